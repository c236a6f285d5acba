#include "frame.h"

TW_COMPONENT(Position, (float, x));
TW_COMPONENT(Velocity, (float, x));
TW_COMPONENT(Fuel, (double, litres));
TW_TAG(Frozen);

static void burn(Fuel *fuel, size_t count) {
    for (size_t i = 0; i < count; i++) {
        fuel[i].litres--;
    }
}

static tw_status example(tw_world *world) {
    tw_entity ship, wreck;
    TW_TRY(tw_spawn(world, &ship, TW_NEW(Position, 0), TW_NEW(Velocity, 1), TW_NEW(Fuel, 80)));
    TW_TRY(tw_spawn(world, &wreck, TW_NEW(Position, 0), TW_NEW(Velocity, 1), TW_DEFAULT(Frozen)));

#include "queries.inc"
    assert(tw_get(world, ship, Position)->x == 1 && tw_get(world, wreck, Position)->x == 0);

#include "loops.inc"
    assert(tw_get(world, ship, Position)->x == 2 && tw_get(world, wreck, Position)->x == 1);

#include "sorted-lists.inc"
    assert(runners == 2 && leaders[0] == ship && leaders[1] == wreck);

#include "queries-as-values.inc"
    size_t count;
    TW_TRY(tw_count(world, &moving, &count));
    assert(count == 1 && tw_get(world, ship, Fuel)->litres == 79);

#include "archetypes-and-chunks.inc"
    assert(type_count == 3 && strcmp(types[0]->name, "Fuel") == 0);
    assert(((const Fuel *)first_column)->litres == 79);
    return TW_OK;
}
