/* Finding an entity by a key in one of its values, without reading every row. */
#ifndef TWI_MODEL_KEY_FILTER_H
#define TWI_MODEL_KEY_FILTER_H

#include "tickwood/world.h"

typedef struct twi_keyed_type {
    const tw_type *type;
    const char *cache_name; /* of the opaque resource that holds its filters */
    uint64_t (*hash_key)(const void *value);
    bool (*same_key)(const void *a, const void *b);
} twi_keyed_type;

/* The first entity, in the order of a query, whose value has the key of `wanted`; 0 if none. */
tw_status twi_find_by_key(tw_world *world, const twi_keyed_type *keyed, const void *wanted,
                          tw_entity *found);

#endif
