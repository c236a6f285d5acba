/* A scene that spawns, despawns, links, draws random numbers and uses every kind of storage. */
#ifndef TESTS_CORE_SCENE_H
#define TESTS_CORE_SCENE_H

#include "support/check.h"

TW_COMPONENT(Position, (float, x), (float, y));
TW_COMPONENT(Velocity, (float, vx), (float, vy));
TW_COMPONENT(Life, (uint8_t, stage), (int64_t, left, 6), (tw_entity, mother));
TW_COMPONENT(Label, (tw_text, name, "nameless"), (list, tw_entity, kin));
TW_STABLE_COMPONENT(Heat, (double, degrees, 20));
TW_COMPONENT(Census, (int64_t, births), (double, wind, 0.25));
TW_TAG(Frozen);

tw_status scene_start(tw_world *world, size_t entities);
tw_world *scene_new(const tw_world_options *options, size_t entities);

#endif
