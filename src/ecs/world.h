/* A world: a state, and what belongs to this one holder of it. It is kept small, because a search
 * makes worlds by the million. */
#ifndef TWI_ECS_WORLD_H
#define TWI_ECS_WORLD_H

#include "ecs/entity/index.h"
#include "ecs/storage/layout.h"
#include "ecs/storage/stable.h"

typedef enum twi_mode {
    TWI_LIVE,
    TWI_IN_PASS, /* chunk processors are running, perhaps on several threads */
    TWI_SNAPSHOT
} twi_mode;

/* It just fits in six cache lines, which is half the memory of a small fork. */
struct tw_world {
    twi_state state;
    twi_heap heap;
    twi_family *family;
    struct twi_cache *_Atomic cache;
    atomic_ushort misses; /* accesses by handle that found no directory in it */
    uint8_t mode;         /* a twi_mode */
    twi_spinlock blobs_lock;
    twi_spinlock cache_lock;
    bool is_guarded; /* a failure will be undone by a caller, so no batch need save the state */
    bool has_doomed_locals;
    bool is_expendable; /* its holder drops the state after a stop, so no tick need be undone */
    uint32_t holds;     /* batches and observers under way; events wait until there is none */
    uint32_t last_observer;
    uint32_t last_spawned; /* an archetype's number, for quick_spawn.c */
    uint32_t brief_below;  /* with fewer entities, the next tick should be brief; see sim/step.c */
    size_t skipped_changes;
    struct twi_cursor *open; /* the innermost open query */
    struct twi_deferral *deferral;
    twi_vector *observers;
    struct twi_event *first_event;
    struct twi_event *last_event;
    struct twi_locals *locals;
    uint64_t moment; /* see lineage.h */
    twi_vector *opaques;

    /* For the tick, which the layer above runs. */
    struct twi_timeline *timeline;
    struct twi_step *step;
    struct twi_context *context;
    int64_t furthest_tick;
};

/* For arrays that last no longer than the world. */
static inline const tw_allocator *twi_scratch(const tw_world *world) {
    return &world->heap.pool->recycler;
}

tw_status twi_refuse_write(const tw_world *world);
tw_status twi_refuse_dead(tw_entity entity);
tw_status twi_refuse_link_change(void);

/* For an entity that lacks a type. `type` may be NULL. */
tw_status twi_refuse_missing(const tw_world *world, tw_entity entity, tw_key key,
                             const tw_type *type);

static inline tw_status twi_check_writable(const tw_world *world) {
    return TWI_LIKELY(world->mode == TWI_LIVE) ? TW_OK : twi_refuse_write(world);
}

/* Whether a change would be made at once, with nobody to tell. Shortcuts need that. */
TW_INLINE bool twi_is_undisturbed(const tw_world *world) {
    return world->mode == TWI_LIVE && !world->open && !world->observers;
}

/* For what needs the world to itself: writable, and with no open query. `action` is a verb. */
tw_status twi_check_closed(const tw_world *world, const char *action);

/* The same, and not from an observer or inside tw_atomically. */
tw_status twi_check_at_rest(const tw_world *world, const char *action);

void twi_settle_now(tw_world *world);

/* Ends every public change: frees replaced blocks, tells observers, and destroys the local values
 * of despawned entities. */
static inline tw_status twi_settle(tw_world *world, tw_status status) {
    if (TWI_UNLIKELY(world->heap.retired || world->first_event || world->has_doomed_locals)) {
        twi_settle_now(world);
    }
    return status;
}

/* Several changes made as one. Each single change is whole or not at all by itself, but undoing a
 * series takes a snapshot, and then a copy of every block that the series touches. */
typedef enum twi_guard {
    /* Only memory can fail, so pay for that only if the world has an allocator that may refuse. */
    TWI_GUARD_MEMORY,
    TWI_GUARD_ALWAYS
} twi_guard;

/* The guard for a batch that puts up to `arrivals` entities into archetypes, by changes that differ
 * in up to `ways` ways. It is TWI_GUARD_ALWAYS only if they could pass the limit on rows or on
 * archetypes. */
twi_guard twi_guard_for(const tw_world *world, size_t arrivals, size_t ways);
enum { TWI_MANY_WAYS = 16 }; /* enough to take any world past the limit */

typedef struct twi_batch {
    bool is_saved;
    bool was_guarded;
    size_t skipped_changes;
    size_t deferred_changes;
    struct twi_event *last_event;
    uint64_t moment;
    twi_state saved;
} twi_batch;

void twi_begin_batch(tw_world *world, twi_batch *batch, twi_guard guard);

/* Undoes the batch unless `status` is TW_OK, settles, and returns `status`. */
tw_status twi_end_batch(tw_world *world, twi_batch *batch, tw_status status);

/* Takes over `state` in place of the world's own. */
void twi_replace_state(tw_world *world, twi_state *state);

/* A snapshot in the caller's memory, which needs no allocation and has nothing but the state. */
void twi_open_view(tw_world *view, const tw_world *world);

/* Releases the state and everything else that this layer keeps in a world or a view. */
void twi_close_world(tw_world *world);

#endif
