#include "frame.h"

#include "definitions.inc"

static tw_status example(tw_world *world) {
    tw_entity ship;
    TW_TRY(tw_spawn(world, &ship, TW_DEFAULT(Unit), TW_DEFAULT(Body), TW_DEFAULT(Matrix)));
    assert(tw_get(world, ship, Unit)->team == BLUE && tw_get(world, ship, Body)->shape == BOX);
    assert(tw_find_field(tw_find_type(world, "Unit"), "route.2.x"));

#include "types-at-run-time.inc"
    assert(tw_get(world, ship, Vec2)->y == 4);
    return TW_OK;
}
