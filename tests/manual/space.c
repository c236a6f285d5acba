#include "frame.h"

#include "definitions.inc"

static tw_status example(tw_world *world) {
    for (int32_t i = 0; i < 4; i++) {
        TW_TRY(tw_spawn(world, NULL, TW_NEW(Position, i % 2, i / 2)));
    }
    TW_TRY(tw_add_processor(world, spread_out, 0));
    TW_TRY(tw_step(world));

    /* Once one of the four has left, the others are content. */
    int stayed = 0;
    TW_EACH(world, entity, (read, Position, p)) {
        stayed += p->x < 2 && p->y < 2;
    }
    assert(stayed == 3);
    return TW_OK;
}
