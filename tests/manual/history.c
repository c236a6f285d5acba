#include <tickwood/store.h>

#include "frame.h"

TW_COMPONENT(Position, (float, x));

TW_PROCESSOR(move, (write, Position, p)) {
    for (size_t i = 0; i < count; i++) {
        p[i].x++;
    }
}

static tw_status example(tw_world *world) {
    tw_entity ship;
    TW_TRY(tw_spawn(world, &ship, TW_NEW(Position, 0)));
    TW_TRY(tw_add_processor(world, move, 0));

#include "record-go-back-fork-replay.inc"
    assert(x == 501);
    assert(parted.tick == 500 && parted.difference.entity == ship);
    assert(replayed.tick == 999 && replayed.difference.kind == TW_SAME);
    return TW_OK;
}
