#include "ecs/world.h"

#include <inttypes.h>

#include "ecs/change/defer.h"
#include "ecs/change/event.h"
#include "ecs/entity/adjacency.h"
#include "ecs/entity/quick_spawn.h"
#include "ecs/lineage.h"
#include "ecs/query/forest.h"
#include "ecs/query/plan.h"
#include "ecs/storage/local.h"
#include "ecs/storage/sparse.h"

tw_status twi_refuse_write(const tw_world *world) {
    if (world->mode == TWI_IN_PASS) {
        return tw_fail(TW_BUSY, "a chunk processor may change only its own rows; use tw_later");
    }
    return tw_fail(TW_READ_ONLY, "a snapshot cannot be changed; fork it first");
}

tw_status twi_refuse_dead(tw_entity entity) {
    return tw_fail(TW_NOT_FOUND, "entity %" PRIu64 " is not alive", entity);
}

tw_status twi_refuse_missing(const tw_world *world, tw_entity entity, tw_key key,
                             const tw_type *type) {
    TW_TRY(twi_check_agrees(world, type));
    type = type ? type : twi_schema_find(world->state.schema, key);
    return tw_fail(TW_NOT_FOUND, "entity %" PRIu64 " has no %s", entity,
                   type ? type->name : "such component");
}

tw_status twi_refuse_link_change(void) {
    return tw_fail(TW_READ_ONLY, "TwLink and TwChildOf can only be given in a spawn; "
                                 "despawn the link and make another");
}

tw_status twi_check_closed(const tw_world *world, const char *action) {
    TW_TRY(twi_check_writable(world));
    return world->open ? tw_fail(TW_BUSY, "cannot %s inside an open query", action) : TW_OK;
}

tw_status twi_check_at_rest(const tw_world *world, const char *action) {
    TW_TRY(twi_check_closed(world, action));
    if (world->holds > 0) {
        return tw_fail(TW_BUSY, "cannot %s from an observer or inside tw_atomically", action);
    }
    return TW_OK;
}

void twi_settle_now(tw_world *world) {
    if (world->holds == 0) {
        twi_deliver_events(world);
    }
    if (world->holds == 0 && !world->step) { /* a tick that fails revives its dead */
        twi_destroy_doomed_locals(world);
    }
    twi_heap_drain(&world->heap);
}

static bool may_run_out_of_rows(const twi_state *state, size_t arrivals) {
    if (state->entity_count + arrivals <= TW_MAX_ROWS) {
        return false;
    }
    size_t fullest = 0;
    for (size_t i = 0; i < twi_archetype_count(state); i++) {
        fullest = twi_max(fullest, twi_archetype_in_order(state, i)->rows);
    }
    for (size_t i = 0; i < twi_sparse_count(state); i++) {
        fullest = twi_max(fullest, twi_sparse_in_order(state, i)->rows->rows);
    }
    return fullest + arrivals > TW_MAX_ROWS;
}

/* Each arrival makes at most one archetype, and each way at most doubles them. */
static bool may_run_out_of_archetypes(const twi_state *state, size_t arrivals, size_t ways) {
    size_t count = twi_archetype_count(state);
    return count + arrivals > TW_MAX_ARCHETYPES &&
           (ways >= TWI_MANY_WAYS || (count + 1) << ways > TW_MAX_ARCHETYPES);
}

twi_guard twi_guard_for(const tw_world *world, size_t arrivals, size_t ways) {
    bool is_near_limit = may_run_out_of_rows(&world->state, arrivals) ||
                         may_run_out_of_archetypes(&world->state, arrivals, ways);
    return is_near_limit ? TWI_GUARD_ALWAYS : TWI_GUARD_MEMORY;
}

void twi_begin_batch(tw_world *world, twi_batch *batch, twi_guard guard) {
    bool may_refuse = world->heap.pool->allocator.allocate != NULL;
    bool wants_saving = guard == TWI_GUARD_ALWAYS || (may_refuse && !world->is_guarded);
    /* An open query points into blocks, so they must not become shared. Changes wait there anyway.
     */
    batch->is_saved = wants_saving && !world->open;
    batch->deferred_changes = twi_mark_deferral(world);
    batch->was_guarded = world->is_guarded;
    batch->skipped_changes = world->skipped_changes;
    batch->last_event = world->last_event;
    if (batch->is_saved) {
        twi_state_copy(&batch->saved, &world->state);
        batch->moment = twi_copy_moment(world);
    }
    world->is_guarded = true;
    world->holds++;
}

tw_status twi_end_batch(tw_world *world, twi_batch *batch, tw_status status) {
    world->holds--;
    world->is_guarded = batch->was_guarded;
    if (world->open) {
        twi_unless_failed(world, batch->deferred_changes, status);
    } else if (batch->is_saved && status != TW_OK) {
        twi_cancel_events(world, batch->last_event);
        twi_replace_state(world, &batch->saved);
        twi_drop_unborn_locals(world, batch->moment);
        world->skipped_changes = batch->skipped_changes;
    } else if (batch->is_saved) {
        twi_state_release(world->heap.pool, &batch->saved);
    } else if (status == TW_NO_MEMORY && !batch->was_guarded) {
        tw_fail(status, "%s; the changes are partly applied", tw_error());
    }
    return twi_settle(world, status);
}

tw_status tw_atomically(tw_world *world, tw_status (*change)(tw_world *world, void *user),
                        void *user) {
    TW_TRY(twi_check_closed(world, "change atomically"));
    twi_batch batch;
    twi_begin_batch(world, &batch, TWI_GUARD_ALWAYS);
    world->is_guarded = false; /* `change` may carry on after a failed call */
    return twi_end_batch(world, &batch, change(world, user));
}

void twi_replace_state(tw_world *world, twi_state *state) {
    twi_state old = world->state;
    world->state = *state;
    world->brief_below = 0;
    twi_end_epoch(&world->heap);
    twi_note_state(world, &old);
    twi_state_release(world->heap.pool, &old);
    twi_doom_all_locals(world);
}

void twi_open_view(tw_world *view, const tw_world *world) {
    *view =
        (tw_world){.heap.pool = world->heap.pool, .family = world->family, .mode = TWI_SNAPSHOT};
    view->moment = TWI_NOWHERE;
    twi_state_copy(&view->state, &world->state);
}

void twi_close_world(tw_world *world) {
    twi_pool *pool = world->heap.pool;
    twi_free_locals(world);
    twi_free_moulds(world);
    twi_free_plans(world);
    twi_free_adjacencies(world);
    twi_free_forest(world);
    twi_free_cache(world);
    twi_free_deferral(world);
    twi_heap_drain(&world->heap);
    twi_release(pool, world->observers);
    twi_release(pool, world->opaques);
    twi_state_release(pool, &world->state);
}

bool tw_is_snapshot(const tw_world *world) {
    return world->mode == TWI_SNAPSHOT;
}

int64_t tw_tick(const tw_world *world) {
    return world->state.tick;
}

uint64_t tw_seed(const tw_world *world) {
    return world->state.seed;
}

size_t tw_entity_count(const tw_world *world) {
    return world->state.entity_count;
}

const tw_allocator *tw_world_allocator(const tw_world *world) {
    return &world->heap.pool->allocator;
}
