#include "frame.h"

#include "definitions.inc"

TW_STABLE_COMPONENT(Body, (double, mass));
TW_COMPONENT(DockedAt, (int32_t, bay));

static int sounds;

static void play_ice_sound(tw_world *world, const tw_event *event, void *user) {
    (void)user;
    sounds += tw_has(world, event->entity, Frozen);
}

static tw_status introduction(void) {
#include "entities-and-components.inc"
    return TW_OK;
}

static tw_status example(tw_world *world) {
    tw_entity ship, station, links[1];
    const size_t capacity = 1;
    TW_TRY(tw_spawn(world, &station, TW_DEFAULT(Unit), TW_NEW(Body, 900)));
    TW_TRY(tw_spawn(world, &ship, TW_NEW(Body, 5)));

    tw_entity entity = ship;
#include "storage.inc"
    assert(body->mass == 5);

    TW_TRY(tw_add(world, ship, TW_NEW(Unit, .leader = station)));
#include "accessors.inc"
    assert(tw_get(world, station, Unit)->health == 99);

#include "sparse-types.inc"
    assert(tw_get(world, ship, Burning)->ticks_left == 4 && tw_has(world, ship, Stunned));

#include "observers.inc"
    TW_TRY(tw_add(world, ship, TW_DEFAULT(Frozen)));
    assert(sounds == 1);

#include "links-and-hierarchy.inc"
    assert(docked == 1 && tw_get(world, links[0], DockedAt)->bay == 4);
    return introduction();
}
