#include "frame.h"

#include "definitions.inc"

static tw_status example(tw_world *world) {
#include "parents-and-children.inc"
    assert(tw_parent(world, turret) == tank);

#include "parents-first.inc"
    assert(count == 2 && tw_get(world, turret, Pose)->x == 11);

#include "copies-and-prefabs.inc"
    assert(tw_has(world, wing, TwPrefab) && tw_get(world, ship, Offset)->x == 50);

#include "disabled-entities.inc"
    assert(awake == 2 && all == 4);
    return TW_OK;
}
