/* Which of a loaded world's types becomes which of the program's. */
#ifndef TWI_ECS_TYPES_PATCH_H
#define TWI_ECS_TYPES_PATCH_H

#include "tickwood/state.h"

/* Brings the types that a loaded world has up to the program's, a list that ends with NULL. Either
 * list may be NULL. After a failure, throw the world away. */
tw_status twi_apply_patch(tw_world *world, const tw_type *const *types,
                          const tw_migration *migrations);

#endif
