/* What a world shares with all its forks and snapshots: memory, options, and every type that any of
 * them has seen. */
#ifndef TWI_ECS_FAMILY_H
#define TWI_ECS_FAMILY_H

#include "ecs/storage/pool.h"
#include "tickwood/world.h"

enum { TWI_KEPT_ORIGINS = 256, TWI_KEPT_SAVES = 64 };

typedef struct twi_known_save {
    uint64_t hash;
    uint64_t moment;
} twi_known_save;

/* Two rings: where the latest lines set out from, and when the latest saves were made. See
 * lineage.h. */
typedef struct twi_genealogy {
    twi_spinlock lock;
    uint32_t lines; /* started so far */
    size_t save_count;
    uint64_t origins[TWI_KEPT_ORIGINS];
    twi_known_save saves[TWI_KEPT_SAVES];
} twi_genealogy;

typedef struct twi_family {
    twi_pool pool;
    atomic_uint members;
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

    twi_genealogy genealogy;
} twi_family;

/* With one member. */
twi_family *twi_family_new(const tw_world_options *options);
void twi_family_join(twi_family *family);
void twi_family_leave(twi_family *family);

#endif
