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

/* Brings the types that a loaded world has up to the program's, a list that ends with NULL. Either
 * list may be NULL. After a failure, throw the world away. */
tw_status twi_apply_patch(tw_world *world, const tw_type *const *types,
                          const tw_migration *migrations);

/* A save may have a type in another storage than the program, which had not defined it, declares.
 * This converts such a type, if no query is open, and says whether it did. Calls try it when they
 * meet a TW_MISMATCH, and then try again. */
bool twi_take_up_storage(tw_world *world, const tw_type *declared);
bool twi_take_up_storage_of(tw_world *world, const tw_value *values, size_t count);
bool twi_take_up_storage_for(tw_world *world, const tw_query *query);

/* The world's type, if that is such a one; otherwise NULL. */
const tw_type *twi_loaded_twin(const tw_world *world, const tw_type *declared);

/* Gives a recorded value the world's own type, which is defined if need be. Nothing can be
 * converted while changes are deferred, so the value takes such a type's storage as it is. */
tw_status twi_define_deferred(tw_world *world, tw_value *value);

#endif
