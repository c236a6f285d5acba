/* Resources: the values that belong to a world as a whole, at most one of each type. */
#ifndef TWI_ECS_RESOURCE_H
#define TWI_ECS_RESOURCE_H

#include "ecs/world.h"
#include "tickwood/resource.h"

typedef struct twi_resource {
    twi_object object;
    const tw_type *type;
    uint8_t *value; /* in the same allocation */
} twi_resource;

/* `value` is NULL for the defaults. */
twi_resource *twi_resource_new(twi_pool *pool, const tw_type *type, const void *value);

const twi_resource *twi_find_resource(const twi_state *state, tw_key key);

/* Gives a fork its own copy of each opaque resource that can be cloned. */
tw_status twi_clone_opaques(tw_world *fork);

#endif
