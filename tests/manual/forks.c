#include "frame.h"

TW_COMPONENT(Position, (float, x));

static tw_status example(tw_world *world) {
    tw_entity ship;
    TW_TRY(tw_spawn(world, &ship, TW_NEW(Position, 7)));
    uint64_t before = tw_hash(world);

#include "forks-and-snapshots.inc"
    assert(tw_hash(world) == before);

#include "saving-and-loading.inc"
    assert(tw_hash(world) == before);
    return TW_OK;
}
