/* A world with every kind and form of field, awkward values in them, and every sort of change. */
#ifndef TESTS_READERS_SCENE_H
#define TESTS_READERS_SCENE_H

#include "tickwood/tickwood.h"

/* Beside these there are Scalars, Arrays and Lists, whose fields are named after their kinds. */
TW_STABLE_COMPONENT(Mass, (double, value), (int16_t, grade));
TW_TAG(Frozen);

/* Spawns `count` entities with those three, and a few with less. */
tw_status scene_start(tw_world *world, size_t count);

/* Changes some values, and spawns, despawns and moves entities. Each variant does so differently.
 */
tw_status scene_change(tw_world *world, uint64_t variant);

/* An item of any kind but text: an extreme, a small number or noise, as `choice` has it. */
void scene_item(tw_kind kind, uint64_t choice, void *item);

#endif
