#include "ecs/family.h"

#include "ecs/entity/index.h"
#include "ecs/types/type.h"

static void *allocate_counted(void *user, size_t size, size_t align) {
    twi_pool *pool = &((twi_family *)user)->pool;
    void *memory = twi_alloc_aligned(&pool->allocator, size, align);
    if (memory) {
        atomic_fetch_add_explicit(&pool->counted_bytes, size, memory_order_relaxed);
    }
    return memory;
}

/* The family's own struct counts while it has members, and goes with the last byte. */
static void discount(twi_family *family, size_t size) {
    if (atomic_fetch_sub_explicit(&family->pool.counted_bytes, size, memory_order_acq_rel) ==
        size) {
        tw_allocator allocator = family->pool.allocator;
        twi_free(&allocator, family, sizeof *family);
    }
}

static void release_counted(void *user, void *memory, size_t size) {
    twi_family *family = user;
    twi_free(&family->pool.allocator, memory, size);
    discount(family, size);
}

twi_family *twi_family_new(const tw_world_options *options) {
    twi_family *family = twi_alloc_zeroed(&options->allocator, sizeof *family);
    if (family) {
        twi_pool_init(&family->pool, &options->allocator);
        family->pool.counted = (tw_allocator){allocate_counted, release_counted, family};
        atomic_init(&family->pool.counted_bytes, sizeof *family);
        atomic_init(&family->members, 1);
        family->chunk_bytes = options->chunk_bytes;
        family->unfused = options->unfused;
        family->no_avx2 = options->no_avx2;
        family->types.allocator = family->pool.slabs.allocator = &family->pool.counted;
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
        twi_free_types(family);
        twi_pool_trim(&family->pool);
        discount(family, sizeof *family);
    }
}
