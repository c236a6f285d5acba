/* Spawning and despawning one entity. */
#include <inttypes.h>

#include "ecs/change/defer.h"
#include "ecs/change/event.h"
#include "ecs/entity/link.h"
#include "ecs/entity/sparse.h"
#include "ecs/storage/local.h"
#include "ecs/storage/row.h"
#include "ecs/types/twin.h"

/* Whether a spawn or a despawn has nothing to keep up but rows and records. */
TW_INLINE bool is_plain(const tw_world *world, const twi_shape *shape) {
    return shape->is_plain && !world->observers && !world->state.has_local_index;
}

/* The rest of a spawn that is not plain, once its columns are written. */
static TWI_NOINLINE tw_status finish_spawn(tw_world *world, const tw_archetype *archetype,
                                           twi_slot slot, const twi_happening *spawn) {
    twi_state *state = &world->state;
    const twi_shape *shape = archetype->shape;
    TW_TRY(twi_keep_values(world, shape, spawn->values, spawn->value_count));
    uint32_t local = TW_NO_INDEX;
    if (state->has_local_index) {
        TW_TRY(twi_prepare_local(world, slot, &local));
    }
    for (size_t i = 0; shape->has_stable && i < spawn->value_count; i++) {
        const tw_value *value = &spawn->values[i];
        const tw_type *type = shape->types[twi_index_of(shape, value)];
        if (twi_storage_of(type) == TWI_STORAGE_STABLE) {
            TW_TRY(twi_stable_store(world, type, local, value->data));
        }
    }
    const TwLink *link = shape->is_link ? twi_link_in_row(archetype, archetype->rows) : NULL;
    if (link) {
        TW_TRY(twi_check_new_link(world, link, shape->is_child_link));
        TW_TRY(twi_prepare_link(world, slot, link));
    }
    if (world->observers) {
        TW_TRY(twi_queue_events(world, spawn));
    }

    if (link) {
        twi_commit_link(state, spawn->entity, slot, link);
    }
    if (state->has_local_index) {
        twi_commit_local(state, slot, local, spawn->entity);
    }
    return TW_OK;
}

static tw_status spawn(tw_world *world, tw_entity given, const tw_value *values, size_t count,
                       tw_entity *entity) {
    if (TWI_UNLIKELY(twi_any_sparse(values, count))) {
        TW_TRY(twi_spawn_sparse(world, &given, values, count));
        if (entity) {
            *entity = given;
        }
        return TW_OK;
    }
    twi_state *state = &world->state;
    uint32_t number;
    TW_TRY(twi_archetype_for(world, values, count, &number));

    world->last_spawned = number;
    tw_entity handle = given;
    twi_slot slot;
    TW_TRY(twi_slot_for_spawn(&world->heap, state, &handle, &slot));
    twi_record *record = twi_write_record(&world->heap, state, slot);
    if (TWI_UNLIKELY(!record)) {
        return TW_NO_MEMORY;
    }
    twi_row row;
    TW_TRY(twi_prepare_append(world, number, handle, &row));
    twi_write_row(&row, values, count);
    if (TWI_UNLIKELY(!is_plain(world, row.archetype->shape))) {
        twi_happening happening = {handle, NULL, row.archetype->shape, values, count, 0};
        TW_TRY(finish_spawn(world, row.archetype, slot, &happening));
    }

    if (given == 0) {
        twi_take_handle(state);
    }
    *record = twi_make_record(handle, number, row.archetype->rows++);
    state->entity_count++;
    if (entity) {
        *entity = handle;
    }
    return TW_OK;
}

tw_status twi_spawn(tw_world *world, tw_entity *entity, const tw_value *values, size_t count) {
    return spawn(world, *entity, values, count, entity);
}

static TWI_NOINLINE tw_status finish_despawn(tw_world *world, tw_entity entity, twi_slot slot) {
    size_t row;
    const tw_archetype *archetype = tw_archetype_of(world, entity, &row);
    if (world->state.has_local_index) {
        TW_TRY(twi_prepare_local_release(world, slot));
    }
    const TwLink *link = archetype->shape->is_link ? twi_link_in_row(archetype, row) : NULL;
    if (link) {
        TW_TRY(twi_prepare_unlink(world, slot, link));
    }
    TW_TRY(twi_prepare_leaving_sets(world, slot));
    if (world->observers) {
        TW_TRY(twi_queue_events(world, &(twi_happening){entity, archetype, .to = NULL}));
    }

    twi_commit_leaving_sets(world, slot);
    if (link) {
        twi_commit_unlink(&world->state, slot, link);
    }
    if (world->state.has_local_index) {
        twi_commit_local_release(&world->state, slot);
    }
    return TW_OK;
}

TW_INLINE tw_status despawn(tw_world *world, tw_entity entity, bool follows_links) {
    twi_state *state = &world->state;
    twi_slot slot;
    twi_record *record;
    TW_TRY(twi_claim_entity(world, entity, &slot, &record));
    if (TWI_UNLIKELY(follows_links && state->link_count > 0) && twi_is_linked(state, entity)) {
        return twi_despawn_linked(world, entity);
    }
    /* An id whose generation would wrap is retired, so no handle is ever issued twice. */
    bool is_reusable =
        slot.side == TWI_HOME && tw_entity_generation(entity) < world->family->last_generation;
    tw_entity *next_handle = twi_write_free_handle(&world->heap, state);
    if (TWI_UNLIKELY(!next_handle)) {
        return TW_NO_MEMORY;
    }
    twi_removal removal;
    TW_TRY(twi_prepare_removal(world, *record, &removal));
    if (TWI_UNLIKELY(!is_plain(world, removal.hole.archetype->shape) || state->sparse)) {
        TW_TRY(finish_despawn(world, entity, slot));
    }

    twi_commit_removal(&world->heap, &removal);
    *record = is_reusable ? TWI_FREE : 0;
    *next_handle = twi_next_generation(entity);
    state->free_count += is_reusable;
    state->entity_count--;
    if (TWI_UNLIKELY(world->locals)) {
        twi_doom_locals(world, entity);
    }
    return TW_OK;
}

tw_status twi_despawn_unlinked(tw_world *world, tw_entity entity) {
    return despawn(world, entity, false);
}

tw_status twi_despawn(tw_world *world, tw_entity entity) {
    return despawn(world, entity, true);
}

tw_status twi_spawn_general(tw_world *world, tw_entity *entity, const tw_value *values,
                            size_t count) {
    TW_TRY(twi_check_writable(world));
    if (world->open) {
        return twi_defer_spawn(world, entity, values, count);
    }
    tw_status status = spawn(world, 0, values, count, entity);
    twi_state old;
    if (TWI_UNLIKELY(status == TW_MISMATCH) &&
        twi_take_up_storage_of(world, values, count, NULL, &old)) {
        status = twi_spawn_general(world, entity, values, count);
        twi_state_release(world->heap.pool, &old);
    }
    return twi_settle(world, status);
}

tw_status twi_despawn_general(tw_world *world, tw_entity entity) {
    TW_TRY(twi_check_writable(world));
    if (world->open) {
        return twi_defer_despawn(world, entity);
    }
    return twi_settle(world, twi_despawn(world, entity));
}

tw_status tw_adopt(tw_world *world, tw_entity entity, const tw_value *values, size_t count) {
    TW_TRY(twi_check_closed(world, "adopt"));
    if (entity == 0 || twi_is_home(&world->state, entity)) {
        return tw_fail(TW_INVALID, "entity %" PRIu64 " is not from another domain", entity);
    }
    tw_status status = twi_spawn(world, &entity, values, count);
    if (status == TW_OK) {
        twi_drop_locals(world, entity); /* of one that had this handle a moment ago */
    }
    return twi_settle(world, status);
}

size_t twi_override_values(tw_value *values, size_t count, const tw_value *overrides,
                           size_t override_count) {
    size_t total = count;
    for (size_t i = 0; i < override_count; i++) {
        size_t at = 0;
        while (at < count && values[at].key != twi_key_of(&overrides[i])) {
            at++;
        }
        values[at < count ? at : total++] = overrides[i];
    }
    return total;
}

tw_status tw_clone(tw_world *world, tw_entity original, tw_entity *copy, const tw_value *overrides,
                   size_t override_count) {
    if (!tw_alive(world, original)) {
        return twi_refuse_dead(original);
    }
    size_t count = tw_list_values(world, original, NULL, 0);
    TWI_ARRAY(tw_value) values = {0};
    TW_TRY(TWI_RESERVE(twi_scratch(world), &values, count + override_count + 1));
    tw_list_values(world, original, values.items, count);
    values.count = twi_override_values(values.items, count, overrides, override_count);
    tw_status status = tw_spawn_values(world, copy, values.items, values.count);
    TWI_ARRAY_FREE(twi_scratch(world), &values);
    return status;
}
