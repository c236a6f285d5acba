/* The one shortcut of quick.c that is not a public call. */
#ifndef TWI_ECS_ENTITY_QUICK_H
#define TWI_ECS_ENTITY_QUICK_H

#include "ecs/world.h"

/* Removes a type that the entity has and adds one that it lacks, in one move and with the same
 * result as two. It returns false, and has changed nothing, if that is not to be had quickly. */
bool twi_try_swapping(tw_world *world, tw_entity entity, tw_key removed, const tw_value *added);

#endif
