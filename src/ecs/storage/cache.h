/* A world's cache: a directory for each type that is often reached by handle, which gives the
 * type's column in every archetype. It is not state. A fork starts without one, and makes one only
 * after enough slow accesses to pay for it.
 *
 * A directory is never out of date. It points at the places where the state keeps its columns, so
 * copy on write and growth do not disturb it, and whoever replaces an archetype or a set corrects
 * it there and then. Readers therefore never change one. They only add new ones, complete and under
 * a lock, which makes the cache safe for the many threads of a snapshot or a pass. */
#ifndef TWI_ECS_STORAGE_CACHE_H
#define TWI_ECS_STORAGE_CACHE_H

#include "ecs/world.h"
#include "tickwood/accessor.h"

enum { TWI_DIRECTORY_BUCKETS = 64, TWI_PLAN_BUCKETS = 31, TWI_MOULDS = 16 };

typedef struct twi_directory {
    tw_i_directory inlined;     /* what accessors read */
    tw_i_holder *short_columns; /* by archetype, those in smaller blocks than accessors know */
    uint32_t item_size;
    uint32_t capacity; /* archetypes, of which a hidden one shows none */
    bool has_all;      /* every archetype with the type is in it */
    bool is_hidden;
    tw_key key;
    struct twi_directory *next_in_bucket;
    struct twi_directory *older;
    struct twi_directory *next_writable;
} twi_directory;

typedef struct twi_cache {
    twi_directory *_Atomic buckets[TWI_DIRECTORY_BUCKETS + 1]; /* the last is for sparse types */
    twi_directory *newest;
    twi_directory *first_writable; /* of those that allow writes */
    size_t count;
    const tw_key *hidden;
    size_t hidden_count;
    struct twi_query_plan *plans[TWI_PLAN_BUCKETS]; /* see query/plan.h */
    size_t plan_count;
    struct twi_mould *moulds[TWI_MOULDS]; /* see entity/quick_spawn.h */
    struct twi_adjacency *adjacencies;    /* see entity/adjacency.h */
    struct twi_forest *forest;            /* see query/forest.h */
} twi_cache;

/* A time during which a live world's blocks and archetypes stay where they are, and those that were
 * writable stay so. What points straight at them is good for one epoch. */
typedef struct twi_epoch {
    uint64_t moves;
    uint64_t claim; /* 0 in no epoch that was taken */
} twi_epoch;

static inline twi_epoch twi_take_epoch(tw_world *world) {
    return (twi_epoch){world->heap.moves, twi_take_claim(world->heap.pool, &world->state)};
}

TW_INLINE bool twi_is_epoch(const tw_world *world, twi_epoch epoch) {
    return epoch.moves == world->heap.moves && epoch.claim == world->state.claim;
}

TW_INLINE tw_i_ids twi_ids_of(const twi_state *state) {
    return state;
}

/* NULL if there is none. */
TW_INLINE twi_cache *twi_cache_of(const tw_world *world) {
    return atomic_load_explicit(&((tw_world *)world)->cache, memory_order_acquire);
}

TW_INLINE twi_directory *twi_search_bucket(const tw_world *world, size_t bucket, tw_key key) {
    twi_cache *cache = twi_cache_of(world);
    if (TWI_UNLIKELY(!cache)) {
        return NULL;
    }
    twi_directory *directory = atomic_load_explicit(&cache->buckets[bucket], memory_order_acquire);
    while (TWI_LIKELY(directory) && TWI_UNLIKELY(directory->key != key)) {
        directory = directory->next_in_bucket;
    }
    return directory;
}

static inline size_t twi_directory_bucket(tw_key key) {
    return twi_is_sparse(key) ? TWI_DIRECTORY_BUCKETS : key % TWI_DIRECTORY_BUCKETS;
}

static inline twi_directory *twi_find_directory(const tw_world *world, tw_key key) {
    return twi_search_bucket(world, twi_directory_bucket(key), key);
}

/* The same, but NULL for a sparse type. */
TW_INLINE twi_directory *twi_find_dense_directory(const tw_world *world, tw_key key) {
    return twi_search_bucket(world, key % TWI_DIRECTORY_BUCKETS, key);
}

/* Zeroed scratch memory, or NULL. Doing without a cache is no failure, so tw_error stays. */
void *twi_cache_alloc(const tw_world *world, size_t size);

/* The cache, made now if need be; NULL when out of memory. */
twi_cache *twi_own_cache(tw_world *world);

/* A live world's cache. Until it has one, this counts as a miss, and mostly gives NULL. */
twi_cache *twi_earn_cache(tw_world *world);

/* Counts an access to a type that has no directory, and makes one if it is time. */
void twi_count_miss(const tw_world *world, tw_key key);

/* Until the next such call, reads of these types find nothing in their directories, and so go the
 * general way; see entity/copies.h. No archetype may be made meanwhile. */
tw_status twi_hide_directories(tw_world *world, const tw_key *keys, size_t count);

/* Lets writes through a directory go straight to claimed blocks. The caller has checked that the
 * type may be written. Whatever could make that untrue calls twi_forbid_quick_writes. */
void twi_allow_quick_writes(tw_world *world, twi_directory *directory);
void twi_forbid_quick_writes(tw_world *world);

/* Corrects the cache, once the world has a new archetype at a number, or a new state. Either
 * archetype may be NULL. The old one must not have been released yet. */
void twi_note_archetype(tw_world *world, uint32_t number, const tw_archetype *old,
                        const tw_archetype *fresh);
void twi_note_state(tw_world *world, const twi_state *old);

/* The same, once a sparse set has been added, dropped or replaced. */
void twi_note_sparse_sets(tw_world *world);

/* Whether all that the directories say is true. */
bool twi_is_cache_right(const tw_world *world);

void twi_free_cache(tw_world *world);

#endif
