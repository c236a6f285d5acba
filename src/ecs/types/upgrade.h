/* Converting a world's values when a type's declaration has changed. */
#ifndef TWI_ECS_TYPES_UPGRADE_H
#define TWI_ECS_TYPES_UPGRADE_H

#include "ecs/world.h"
#include "tickwood/state.h"

/* Turns every value of one of the world's types into one of `newer`, which may have another name,
 * or removes them and the type if that is NULL. Whole or not at all. Only the migrations of fields
 * count here, and they may be NULL. */
tw_status twi_upgrade(tw_world *world, const tw_type *older, const tw_type *newer,
                      const tw_migration *migrations);

#endif
