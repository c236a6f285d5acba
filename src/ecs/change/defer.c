#include "ecs/change/defer.h"

#include "ecs/entity/quick_sparse.h"
#include "ecs/storage/row.h"
#include "ecs/types/twin.h"
#include "tickwood/link.h"

enum { MOST_KEPT = 1 << 20 }; /* bytes in one part of the log; more go back after the query */

enum { IDS_IN_CACHE = 4096 };

static tw_status record(tw_world *world, twi_change_kind kind, tw_entity entity,
                        const tw_value *values, size_t count) {
    twi_deferral *deferral = world->deferral;
    if (!deferral) {
        deferral = world->deferral = twi_alloc_zeroed(twi_scratch(world), sizeof *deferral);
        if (!deferral) {
            return TW_NO_MEMORY;
        }
        twi_buffer_init(&deferral->log, world->heap.pool);
        deferral->growing = deferral->parent_links = (twi_map){.allocator = twi_scratch(world)};
    }
    tw_buffer *log = &deferral->log;
    twi_deferral_mark mark = log->changes.count;
    TW_TRY(twi_buffer_record(log, kind, entity, values, count));

    /* The caller's types may be gone by the time the query ends. */
    tw_status status = TW_OK;
    for (size_t i = log->values.count - count; status == TW_OK && i < log->values.count; i++) {
        status = twi_define_deferred(world, &log->values.items[i]);
        if (status == TW_OK && kind != TWI_SPAWN && log->values.items[i].key == TW_KEY(TwLink)) {
            status = twi_refuse_link_change();
        }
    }
    return twi_unless_failed(world, mark, status);
}

static tw_status find_growing(tw_world *world, tw_entity entity, bool *is_growing) {
    twi_deferral *deferral = world->deferral;
    for (; deferral && deferral->indexed < deferral->log.changes.count; deferral->indexed++) {
        const twi_change *change = &deferral->log.changes.items[deferral->indexed];
        if ((change->kind == TWI_SPAWN || change->kind == TWI_ADD) &&
            !twi_map_insert(&deferral->growing, change->entity)) {
            return TW_NO_MEMORY;
        }
    }
    *is_growing = deferral && twi_map_find(&deferral->growing, entity);
    return TW_OK;
}

tw_status twi_check_will_be_alive(tw_world *world, tw_entity entity) {
    bool will_be = tw_alive(world, entity);
    if (!will_be) {
        TW_TRY(find_growing(world, entity, &will_be));
    }
    return will_be ? TW_OK : twi_refuse_dead(entity);
}

bool twi_has_or_awaits(const tw_world *world, tw_entity entity, tw_key key) {
    if (tw_alive(world, entity) || !world->deferral || !twi_schema_find(world->state.schema, key)) {
        return tw_has_key(world, entity, key);
    }
    const tw_buffer *log = &world->deferral->log;
    for (size_t i = log->changes.count; i-- > 0;) {
        const twi_change *change = &log->changes.items[i];
        for (size_t v = 0; change->entity == entity && v < change->value_count; v++) {
            if (twi_change_values(log, change)[v].key == key) {
                return change->kind != TWI_REMOVE;
            }
        }
        if (change->entity == entity && change->kind == TWI_SPAWN) {
            break;
        }
    }
    return false;
}

tw_status twi_defer_spawn(tw_world *world, tw_entity *entity, const tw_value *values,
                          size_t count) {
    size_t ahead = world->deferral ? world->deferral->log.spawn_count : 0;
    tw_entity handle;
    TW_TRY(twi_peek_handle(&world->state, ahead, &handle));
    if (!world->deferral || !twi_try_recording(&world->deferral->log, world->state.schema,
                                               TWI_SPAWN, handle, values, count)) {
        TW_TRY(record(world, TWI_SPAWN, handle, values, count));
    }
    if (entity) {
        *entity = handle;
    }
    return TW_OK;
}

TWI_NOINLINE tw_status twi_defer(tw_world *world, twi_change_kind kind, tw_entity entity,
                                 const tw_value *values, size_t count) {
    TW_TRY(twi_check_will_be_alive(world, entity));
    return record(world, kind, entity, values, count);
}

/* Whether a change may skip the tests of twi_defer. Entities of other domains are left to that, so
 * that this needs no call. */
TW_INLINE bool is_usual(const tw_world *world, tw_entity entity, tw_key key) {
    const twi_state *state = &world->state;
    twi_slot slot = {TWI_HOME, tw_entity_id(entity) - state->first_id};
    return TWI_LIKELY(world->deferral && key != TW_KEY(TwLink) && slot.index < state->issued &&
                      twi_is_record_of(*twi_record_at(state, slot), entity));
}

/* Playing a sparse addition starts at the entity's place in the set's index, which in a large world
 * is seldom in cache. */
TW_INLINE void prepare_addition(const twi_state *state, tw_entity entity, tw_key key) {
    bool pays = state->issued > IDS_IN_CACHE && twi_is_sparse(key);
    const twi_sparse_set *set = pays ? twi_find_sparse(state, key) : NULL;
    if (set) {
        twi_prefetch_place(state, set, entity);
    }
}

tw_status twi_defer_add(tw_world *world, tw_entity entity, const tw_value *value) {
    prepare_addition(&world->state, entity, value->key);
    if (is_usual(world, entity, value->key) &&
        twi_try_recording(&world->deferral->log, world->state.schema, TWI_ADD, entity, value, 1)) {
        return TW_OK;
    }
    return twi_defer(world, TWI_ADD, entity, value, 1);
}

static TWI_NOINLINE tw_status defer_unusual_remove(tw_world *world, tw_entity entity,
                                                   const tw_type *type) {
    return twi_defer(world, TWI_REMOVE, entity, &(tw_value){.type = type}, type ? 1 : 0);
}

tw_status twi_defer_remove(tw_world *world, tw_entity entity, tw_key key) {
    const tw_type *type = twi_schema_find(world->state.schema, key);
    if (TWI_UNLIKELY(!type || !is_usual(world, entity, key) ||
                     !twi_has_room(&world->deferral->log, 1))) {
        return defer_unusual_remove(world, entity,
                                    twi_schema_find_either(world->state.schema, key));
    }
    tw_buffer *log = &world->deferral->log;
    log->values.items[log->values.count] = (tw_value){key, type, NULL};
    twi_append_change(log, TWI_REMOVE, entity, 1);
    return TW_OK;
}

tw_status twi_defer_despawn(tw_world *world, tw_entity entity) {
    if (TWI_UNLIKELY(!is_usual(world, entity, 0) || !twi_has_room(&world->deferral->log, 0))) {
        return twi_defer(world, TWI_DESPAWN, entity, NULL, 0);
    }
    twi_append_change(&world->deferral->log, TWI_DESPAWN, entity, 0);
    return TW_OK;
}

tw_status twi_defer_set(tw_world *world, tw_entity entity, const tw_value *values, size_t count) {
    bool is_growing;
    TW_TRY(find_growing(world, entity, &is_growing));
    if (!is_growing) {
        return twi_set(world, entity, values, count);
    }
    twi_deferral_mark mark = twi_mark_deferral(world);
    TW_TRY(record(world, TWI_SET, entity, values, count));

    /* Observers hear of it once, when the recorded change applies. */
    twi_vector *observers = world->observers;
    world->observers = NULL;
    tw_status status = twi_set(world, entity, values, count);
    world->observers = observers;
    return twi_unless_failed(world, mark, status == TW_NOT_FOUND ? TW_OK : status);
}

twi_map *twi_waiting_parent_links(const tw_world *world) {
    return world->deferral ? &world->deferral->parent_links : NULL;
}

twi_deferral_mark twi_mark_deferral(const tw_world *world) {
    return world->deferral ? world->deferral->log.changes.count : 0;
}

tw_status twi_unless_failed(tw_world *world, twi_deferral_mark mark, tw_status status) {
    twi_deferral *deferral = world->deferral;
    if (status != TW_OK && deferral) {
        for (size_t i = mark; i < deferral->indexed; i++) {
            if (deferral->log.changes.items[i].kind == TWI_SPAWN) {
                twi_map_remove(&deferral->growing, deferral->log.changes.items[i].entity);
            }
        }
        deferral->indexed = twi_min(deferral->indexed, mark);
        twi_buffer_truncate(&deferral->log, mark);
    }
    return status;
}

static void forget_changes(tw_world *world) {
    twi_deferral *deferral = world->deferral;
    const tw_buffer *log = &deferral->log;
    if (log->changes.count * sizeof(twi_change) > MOST_KEPT ||
        log->values.count * sizeof(tw_value) > MOST_KEPT ||
        (log->pages && log->pages->size > MOST_KEPT)) {
        twi_free_deferral(world);
        return;
    }
    tw_buffer_clear(&deferral->log);
    if (deferral->growing.entries || deferral->parent_links.entries) {
        twi_map_free(&deferral->growing);
        twi_map_free(&deferral->parent_links);
    }
    deferral->indexed = 0;
}

tw_status twi_end_deferral(tw_world *world, tw_status status) {
    tw_buffer *log = &world->deferral->log;
    if (status == TW_OK) {
        status = TWI_RESERVE(&log->allocator, &log->resolved, log->spawn_count);
    }
    if (status != TW_OK || log->changes.count == 0) {
        forget_changes(world);
        return status;
    }
    twi_batch batch;
    twi_begin_batch(world, &batch, twi_guard_for_log(world, log));
    status = twi_play(world, log, log->resolved.items, false);
    forget_changes(world); /* before observers run, and perhaps defer more */
    return twi_end_batch(world, &batch, status);
}

void twi_free_deferral(tw_world *world) {
    if (world->deferral) {
        twi_buffer_free(&world->deferral->log);
        twi_map_free(&world->deferral->growing);
        twi_map_free(&world->deferral->parent_links);
        twi_free(twi_scratch(world), world->deferral, sizeof *world->deferral);
        world->deferral = NULL;
    }
}
