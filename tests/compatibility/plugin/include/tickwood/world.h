/* Worlds, forks and snapshots.
 *
 * A live world belongs to one thread at a time, and forking it counts as a write. A snapshot is a
 * frozen world: any threads may read, query, hash or fork it at once, and every write is
 * TW_READ_ONLY. A fork or a snapshot takes constant time, shares memory until one side writes, and
 * may outlive its parent. To fork, snapshot, restore or step inside an open query is TW_BUSY. */
#ifndef TICKWOOD_WORLD_H
#define TICKWOOD_WORLD_H

#include "memory.h"
#include "type.h"

TW_BEGIN_C

enum {
    TW_CHUNK_ROWS = 2048,      /* the most rows in a chunk */
    TW_MAX_ARCHETYPES = 65534, /* that hold entities at one time */
    TW_MAX_ROWS = 1 << 26,     /* entities in one archetype */
    TW_MAX_DOMAIN_BITS = 11,
    TW_MAX_HISTORY = 1 << 20 /* ticks kept in memory */
};

/* Zero means the default throughout. */
typedef struct tw_world_options {
    uint64_t seed;
    uint32_t history;     /* keep the last so many ticks in memory, and make ticks atomic */
    uint32_t threads;     /* for chunk processors, the caller included; see threads.h */
    uint32_t chunk_bytes; /* caps the sum of a chunk's columns, down to chunks of 128 rows */
    uint32_t domain_bits; /* the top bits of an id name the agent that made the entity */
    uint32_t domain;      /* this world's own value of those bits */
    bool unfused;         /* run each chunk processor over the whole world before the next */
    bool no_avx2;         /* results are the same either way */
    tw_allocator allocator;
    uint64_t reserved[4];
} tw_world_options;

typedef struct tw_fork_options {
    uint64_t seed;
    bool reseed;       /* take `seed` in place of the parent's */
    bool drop_pending; /* forget the changes and messages that processors deferred */
    uint32_t history;  /* as for a new world; it starts with the parent's ticks */
    uint64_t reserved[4];
} tw_fork_options;

/* `options` may be NULL. */
TW_API tw_status tw_create(const tw_world_options *options, tw_world **world);

/* Destroys a world or a snapshot and clears the pointer. A NULL world is ignored. */
TW_API void tw_destroy(tw_world **world);

/* A new live world with the same future. It carries entities, resources, processors, observers and
 * threads, but no hooks, recorder, inputs or local components. `options` may be NULL. */
TW_API tw_status tw_fork(const tw_world *world, const tw_fork_options *options, tw_world **fork);

TW_API tw_status tw_snapshot(const tw_world *world, tw_world **snapshot);
TW_API bool tw_is_snapshot(const tw_world *world);

/* The next tick to run: 0 in a new world. */
TW_API int64_t tw_tick(const tw_world *world);
TW_API uint64_t tw_seed(const tw_world *world);
TW_API size_t tw_entity_count(const tw_world *world);

/* The allocator that the world and its forks use; it lives as long as any of them. */
TW_API const tw_allocator *tw_world_allocator(const tw_world *world);

/* Runs `change`, and undoes all that it did to the state if it fails. Observers hear of the changes
 * afterwards, and only if they stand. It costs a snapshot. */
TW_API tw_status tw_atomically(tw_world *world, tw_status (*change)(tw_world *world, void *user),
                               void *user);

/* Despawns every entity. Their handles stay dead. */
TW_API tw_status tw_clear(tw_world *world);

/* Gives unused memory back to the allocator. Nothing else changes. */
TW_API tw_status tw_trim(tw_world *world);

typedef struct tw_stats {
    size_t entities;
    size_t archetypes; /* that hold entities */
    size_t chunks;
    size_t types;
    size_t block_bytes;     /* in this world's columns and indexes, shared or not */
    size_t allocated_bytes; /* held from the allocator by the world and all its forks */
    size_t idle_bytes;      /* of those, pooled for reuse */
    size_t pending_changes; /* deferred to the next tick */
    size_t skipped_changes; /* deferred changes that found their entity dead, so far */
    size_t reserved[4];
} tw_stats;

TW_API void tw_read_stats(const tw_world *world, tw_stats *stats);

TW_END_C
#endif
