/* A save may have a type in another storage than the program declares: its twin. A load converts
 * the types that it knows of. Any other twin stays until a call meets it, which fails with
 * TW_MISMATCH, takes up the declared storage, and tries again. */
#ifndef TWI_ECS_TYPES_TWIN_H
#define TWI_ECS_TYPES_TWIN_H

#include "ecs/world.h"
#include "tickwood/query.h"

/* The world's type, if that is a twin that came from a save; otherwise NULL. */
const tw_type *twi_loaded_twin(const tw_world *world, const tw_type *declared);

/* These convert such twins, if no query is open, and say whether there were any. */
bool twi_take_up_storage(tw_world *world, const tw_type *declared);
bool twi_take_up_storage_for(tw_world *world, const tw_query *query);

/* For values, and a query that may be NULL. The values may point into the world. So if this is
 * true, `old` holds the state as it was, which the caller releases when it is done with them. */
bool twi_take_up_storage_of(tw_world *world, const tw_value *values, size_t count,
                            const tw_query *query, twi_state *old);

/* Gives a recorded value the world's own type, which is defined if need be. Nothing can be
 * converted while changes are deferred, so the value takes a twin as it is. */
tw_status twi_define_deferred(tw_world *world, tw_value *value);

#endif
