/* The shortcut for spawning. A world mostly spawns a few kinds of entity again and again, each with
 * its values in one order. For each it keeps a mould in its cache: where in the archetype's last
 * chunk each of those values goes. A spawn that fits a mould cannot fail, and looks nothing up. */
#ifndef TWI_ECS_ENTITY_QUICK_SPAWN_H
#define TWI_ECS_ENTITY_QUICK_SPAWN_H

#include "ecs/world.h"

/* twi_spawn, with the shortcut, for a handle that was issued earlier. */
tw_status twi_spawn_issued(tw_world *world, tw_entity entity, const tw_value *values, size_t count);

void twi_free_moulds(tw_world *world);

#endif
