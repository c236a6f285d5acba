/* The arena's `custom` actions. */
#ifndef TICKWOOD_MODELS_ARENA_ACTIONS_H
#define TICKWOOD_MODELS_ARENA_ACTIONS_H

#include "tickwood/arena.h"

TW_COMPONENT(Steer, (int32_t, player), (int32_t, x), (int32_t, y)); /* x and y are -1, 0 or 1 */
TW_COMPONENT(Fire, (int32_t, player));

tw_status twi_arena_steer(tw_world *world, const void *arguments);
tw_status twi_arena_fire(tw_world *world, const void *arguments);

#endif
