#include <stdatomic.h>

#include "frame.h"

TW_COMPONENT(Position, (float, x));
TW_COMPONENT(Velocity, (float, x));
TW_COMPONENT(Params, (float, dt));
TW_TAG(Dead);

TW_WORLD_PROCESSOR(think) {
    return tw_fail(TW_FAILED, "it is too early to think");
}

#include "definitions.inc"

static tw_status example(tw_world *world) {
    tw_entity ship, wreck;
    TW_TRY(tw_set_resource(world, TW_NEW(Params, 0.5f)));
    TW_TRY(tw_spawn(world, &ship, TW_NEW(Position, 0), TW_NEW(Velocity, 4)));
    TW_TRY(tw_spawn(world, &wreck, TW_DEFAULT(Dead)));

#include "processors.inc"
    TW_TRY(tw_add_processor(world, reap, 20));
    TW_TRY(tw_add_processor(world, wander, 30));
#include "intervals-and-conditions.inc"
    TW_TRY(tw_step(world));
    assert(tw_get(world, ship, Position)->x == 2 && !tw_alive(world, wreck));
    assert(fabsf(tw_get(world, ship, Velocity)->x) <= 1);

    atomic_bool flag = true;
    assert(run_until_set(world, &flag) == TW_STOPPED && tw_tick(world) == 1);

    TW_TRY(tw_add_processor(world, detect, 50));
    TW_TRY(tw_add_processor(world, wreck_crashed, 60));
    TW_TRY(tw_set(world, ship, TW_NEW(Position, 9)));
    TW_TRY(tw_step(world));
    assert(tw_has(world, ship, Dead));
    return TW_OK;
}
