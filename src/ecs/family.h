/* What a world shares with all its forks and snapshots: memory, options, and every type that any of
 * them has seen. */
#ifndef TWI_ECS_FAMILY_H
#define TWI_ECS_FAMILY_H

#include "ecs/storage/pool.h"
#include "tickwood/world.h"

typedef struct twi_family {
    twi_pool pool;
    atomic_uint members;
    atomic_uint lines; /* started so far; see lineage.h */
    uint32_t chunk_bytes;
    bool unfused;
    bool no_avx2;

    twi_spinlock types_lock;
    twi_map types; /* chains of twi_type, by key */
    size_t type_bytes;
    size_t loaded_type_bytes; /* counted apart, so that bad bytes cannot crowd out the rest */
    uint32_t stable_types;

    /* Constant, but for the tests that make rare things common. */
    uint64_t signature_mask;
    uint32_t last_generation;
    bool always_spread; /* use the threads however little work there is */
} twi_family;

/* With one member. */
twi_family *twi_family_new(const tw_world_options *options);
void twi_family_join(twi_family *family);
void twi_family_leave(twi_family *family);

#endif
