/* The arena's `custom` actions. `player` is 0 unless given, and x and y are -1, 0 or 1. */
#ifndef TICKWOOD_MODELS_ARENA_TEXT_H
#define TICKWOOD_MODELS_ARENA_TEXT_H

#include "tickwood/arena.h"

/* {"action": "steer", "player": 0, "x": 1, "y": -1} */
tw_status twi_arena_steer(tw_world *world, const char *payload);

/* {"action": "fire", "player": 0} */
tw_status twi_arena_fire(tw_world *world, const char *payload);

#endif
