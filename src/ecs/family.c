#include "ecs/family.h"

#include "ecs/entity/index.h"
#include "ecs/types/type.h"

twi_family *twi_family_new(const tw_world_options *options) {
    twi_family *family = twi_alloc_zeroed(&options->allocator, sizeof *family);
    if (family) {
        twi_pool_init(&family->pool, &options->allocator);
        atomic_init(&family->members, 1);
        family->chunk_bytes = options->chunk_bytes;
        family->unfused = options->unfused;
        family->no_avx2 = options->no_avx2;
        family->types.allocator = &family->pool.allocator;
        family->signature_mask = UINT64_MAX;
        family->last_generation = TWI_LAST_GENERATION;
    }
    return family;
}

void twi_family_join(twi_family *family) {
    atomic_fetch_add_explicit(&family->members, 1, memory_order_relaxed);
}

void twi_family_leave(twi_family *family) {
    if (atomic_fetch_sub_explicit(&family->members, 1, memory_order_acq_rel) == 1) {
        tw_allocator allocator = family->pool.allocator;
        twi_free_types(family);
        twi_pool_trim(&family->pool);
        twi_free(&allocator, family, sizeof *family);
    }
}
