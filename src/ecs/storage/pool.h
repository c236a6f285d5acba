/* The memory of a family: a world, and every fork and snapshot that descends from it. What one
 * member frees, any other may reuse from any thread, so a steady tick never calls the allocator. */
#ifndef TWI_ECS_STORAGE_POOL_H
#define TWI_ECS_STORAGE_POOL_H

#include "base/map.h"
#include "base/spinlock.h"

enum { TWI_LINE = 64, TWI_SIZE_CLASSES = 136 };

typedef struct twi_pool {
    tw_allocator allocator;
    tw_allocator recycler; /* this pool as an allocator, for scratch arrays */
    /* The allocator, for what is not pooled and may outlive the family, such as text; see family.c.
     */
    tw_allocator counted;
    atomic_size_t counted_bytes;
    _Atomic uint64_t last_claim;
    atomic_uint stashes; /* that are open */
    twi_spinlock lock;
    size_t allocated;
    size_t idle;
    struct twi_slab *carving;
    twi_map slabs; /* by address */
    struct twi_idle *idle_lists[TWI_SIZE_CLASSES];
} twi_pool;

void twi_pool_init(twi_pool *pool, const tw_allocator *allocator);

/* Aligned to at least TWI_LINE. Give it back with the same size. */
void *twi_pool_take(twi_pool *pool, size_t size, size_t align);
void twi_pool_give(twi_pool *pool, void *memory, size_t size);

/* Threads that each work on a family's small worlds would spend their time waiting for its lock. So
 * a thread may open a stash: small pieces then pass between it and the pool many at a time. */
enum { TWI_STASHED_CLASSES = 16 };

typedef struct twi_stash {
    twi_pool *pool;
    struct twi_stash *outer;
    struct twi_idle *lists[TWI_STASHED_CLASSES];
    uint32_t counts[TWI_STASHED_CLASSES];
} twi_stash;

/* Both on one thread, while something keeps the family alive. Stashes nest. */
void twi_open_stash(twi_stash *stash, twi_pool *pool);
void twi_close_stash(twi_stash *stash);

/* Returns what is idle to the allocator. Once everything is idle, nothing is left. */
void twi_pool_trim(twi_pool *pool);

#endif
