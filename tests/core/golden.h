/* A scene that spawns, despawns, links, draws random numbers and uses every kind of storage.
 * It needs no cmocka, so that tests/install can build it as a user's code. */
#ifndef TESTS_CORE_GOLDEN_H
#define TESTS_CORE_GOLDEN_H

#include "tickwood/tickwood.h"

/* With seed 7 and 6,000 entities, after 12 ticks, on every platform. It may never change. */
#define GOLDEN_HASH UINT64_C(0x5f58c06351be03c4)

TW_COMPONENT(Position, (float, x), (float, y));
TW_COMPONENT(Velocity, (float, vx), (float, vy));
TW_COMPONENT(Life, (uint8_t, stage), (int64_t, left, 6), (tw_entity, mother));
TW_COMPONENT(Label, (tw_text, name, "nameless"), (list, tw_entity, kin));
TW_STABLE_COMPONENT(Heat, (double, degrees, 20));
TW_COMPONENT(Census, (int64_t, births), (double, wind, 0.25));
TW_TAG(Frozen);

tw_status scene_start(tw_world *world, size_t entities);

#endif
