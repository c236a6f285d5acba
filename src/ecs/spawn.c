/* Spawning and despawning one entity. */
#include <inttypes.h>

#include "ecs/defer.h"
#include "ecs/event.h"
#include "ecs/link.h"
#include "ecs/local.h"
#include "ecs/row.h"

tw_status twi_keep_values(tw_world *world, const twi_shape *shape, const tw_value *values,
                          size_t count) {
    for (size_t i = 0; shape->has_blobs && i < count; i++) {
        const tw_type *type = shape->types[twi_find_member(shape, twi_key_of(&values[i]))->index];
        if (values[i].data && twi_facts(type)->has_blobs) {
            TW_TRY(twi_keep_blobs(world, type, values[i].data, 1));
        }
    }
    return TW_OK;
}

/* Whether a spawn or a despawn has nothing to keep up but rows and records. */
static bool is_plain(const tw_world *world, const twi_shape *shape) {
    return !(world->observers || world->state.has_local_index || shape->is_link);
}

/* The rest of a spawn that is not plain, once its chunked values are in place. */
static TWI_NOINLINE tw_status finish_spawn(tw_world *world, const tw_archetype *archetype,
                                           twi_slot slot, const twi_happening *spawn) {
    twi_state *state = &world->state;
    const twi_shape *shape = archetype->shape;
    uint32_t local = TW_NO_INDEX;
    if (state->has_local_index) {
        TW_TRY(twi_prepare_local(world, slot, &local));
    }
    for (size_t i = 0; shape->has_stable && i < spawn->value_count; i++) {
        const tw_value *value = &spawn->values[i];
        const tw_type *type = shape->types[twi_find_member(shape, twi_key_of(value))->index];
        uint8_t *place = twi_is_stable(type) ? twi_stable_write(world, type, local) : NULL;
        if (place) {
            twi_store_value(place, type, value->data);
        } else if (twi_is_stable(type)) {
            return TW_NO_MEMORY;
        }
    }
    const Link *link = shape->is_link ? twi_link_in_row(archetype, archetype->rows) : NULL;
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

static tw_status write_new_values(tw_world *world, tw_archetype *archetype, const tw_value *values,
                                  size_t count) {
    const twi_shape *shape = archetype->shape;
    for (size_t i = 0; i < count; i++) {
        const twi_member *member = twi_find_member(shape, twi_key_of(&values[i]));
        if (member->size > 0) {
            twi_column **column = &archetype->columns[member->index];
            uint8_t *place = twi_column_write(&world->heap, column, archetype->rows);
            if (TWI_UNLIKELY(!place)) {
                return TW_NO_MEMORY;
            }
            twi_store_value(place, shape->types[member->index], values[i].data);
        }
    }
    return TWI_UNLIKELY(shape->has_blobs) ? twi_keep_values(world, shape, values, count) : TW_OK;
}

tw_status twi_spawn(tw_world *world, tw_entity *entity, const tw_value *values, size_t count) {
    twi_state *state = &world->state;
    uint32_t number;
    TW_TRY(twi_archetype_for(world, values, count, &number));

    tw_entity handle = *entity;
    twi_slot slot;
    if (TWI_LIKELY(handle == 0)) {
        TW_TRY(twi_peek_handle(state, 0, &handle));
        slot = (twi_slot){TWI_HOME, tw_entity_id(handle) - state->first_id};
    } else {
        TW_TRY(twi_claim_slot(&world->heap, state, handle, &slot));
    }
    twi_record *record = twi_write_record(&world->heap, state, slot);
    if (TWI_UNLIKELY(!record)) {
        return TW_NO_MEMORY;
    }
    tw_archetype *archetype;
    TW_TRY(twi_prepare_append(world, number, handle, &archetype));
    TW_TRY(write_new_values(world, archetype, values, count));
    if (TWI_UNLIKELY(!is_plain(world, archetype->shape))) {
        twi_happening spawn = {handle, NULL, 0, archetype->shape, values, count};
        TW_TRY(finish_spawn(world, archetype, slot, &spawn));
    }

    if (TWI_LIKELY(*entity == 0)) {
        twi_take_handle(state);
    }
    *record = twi_make_record(handle, number, archetype->rows++);
    state->entity_count++;
    *entity = handle;
    return TW_OK;
}

static TWI_NOINLINE tw_status finish_despawn(tw_world *world, tw_entity entity, twi_slot slot,
                                             const twi_removal *removal) {
    const tw_archetype *archetype = removal->archetype;
    if (world->state.has_local_index) {
        TW_TRY(twi_prepare_local_release(world, slot));
    }
    const Link *link = archetype->shape->is_link ? twi_link_in_row(archetype, removal->row) : NULL;
    if (link) {
        TW_TRY(twi_prepare_unlink(world, slot, link));
    }
    if (world->observers) {
        TW_TRY(
            twi_queue_events(world, &(twi_happening){entity, archetype, removal->row, .to = NULL}));
    }

    if (link) {
        twi_commit_unlink(&world->state, slot, link);
    }
    if (world->state.has_local_index) {
        twi_commit_local_release(&world->state, slot);
    }
    return TW_OK;
}

tw_status twi_despawn_unlinked(tw_world *world, tw_entity entity) {
    twi_state *state = &world->state;
    twi_slot slot = twi_slot_of(state, entity);
    twi_record *record = twi_write_record(&world->heap, state, slot);
    if (TWI_UNLIKELY(!record)) {
        return TW_NO_MEMORY;
    }
    /* An id whose generation would wrap is retired, so no handle is ever issued twice. */
    tw_entity *next_handle = NULL;
    if (slot.side == TWI_HOME && tw_entity_generation(entity) < world->family->last_generation) {
        next_handle = twi_column_make(&world->heap, &state->free_handles, &twi_handle_format,
                                      state->free_count);
        if (TWI_UNLIKELY(!next_handle)) {
            return TW_NO_MEMORY;
        }
    }
    twi_removal removal;
    TW_TRY(twi_prepare_removal(world, *record, &removal));
    if (TWI_UNLIKELY(!is_plain(world, removal.archetype->shape))) {
        TW_TRY(finish_despawn(world, entity, slot, &removal));
    }

    twi_commit_removal(world->heap.pool, &removal);
    *record = next_handle ? TWI_FREE : 0;
    if (next_handle) {
        *next_handle = entity + ((tw_entity)1 << TWI_ID_BITS);
        state->free_count++;
    }
    state->entity_count--;
    if (TWI_UNLIKELY(world->locals)) {
        twi_doom_locals(world, entity);
    }
    return TW_OK;
}

tw_status twi_despawn(tw_world *world, tw_entity entity) {
    if (TWI_UNLIKELY(!twi_find(&world->state, entity))) {
        return twi_refuse_dead(entity);
    }
    if (TWI_UNLIKELY(world->state.link_count > 0) && twi_is_linked(&world->state, entity)) {
        return twi_despawn_linked(world, entity);
    }
    return twi_despawn_unlinked(world, entity);
}

tw_status tw_spawn_values(tw_world *world, tw_entity *entity, const tw_value *values,
                          size_t count) {
    TW_TRY(twi_check_writable(world));
    tw_entity handle = 0;
    tw_status status = TWI_UNLIKELY(world->open) ? twi_defer_spawn(world, &handle, values, count)
                                                 : twi_spawn(world, &handle, values, count);
    if (entity && status == TW_OK) {
        *entity = handle;
    }
    return twi_settle(world, status);
}

tw_status tw_despawn(tw_world *world, tw_entity entity) {
    TW_TRY(twi_check_writable(world));
    if (TWI_UNLIKELY(world->open)) {
        return twi_defer(world, TWI_DESPAWN, entity, NULL, 0);
    }
    return twi_settle(world, twi_despawn(world, entity));
}

tw_status tw_adopt(tw_world *world, tw_entity entity, const tw_value *values, size_t count) {
    TW_TRY(twi_check_closed(world, "adopt"));
    if (entity == 0 || twi_is_home(&world->state, entity)) {
        return tw_fail(TW_INVALID, "entity %" PRIu64 " is not from another domain", entity);
    }
    return twi_settle(world, twi_spawn(world, &entity, values, count));
}

tw_status tw_clone(tw_world *world, tw_entity original, tw_entity *copy, const tw_value *overrides,
                   size_t override_count) {
    if (!tw_alive(world, original)) {
        return twi_refuse_dead(original);
    }
    size_t count = tw_list_values(world, original, NULL, 0);
    TWI_ARRAY(tw_value) values = {0};
    TW_TRY(TWI_RESERVE(twi_scratch(world), &values, count + override_count + 1));
    values.count = tw_list_values(world, original, values.items, count);
    for (size_t i = 0; i < override_count; i++) {
        size_t at = 0;
        while (at < count && values.items[at].key != twi_key_of(&overrides[i])) {
            at++;
        }
        values.items[at < count ? at : values.count++] = overrides[i];
    }
    tw_status status = tw_spawn_values(world, copy, values.items, values.count);
    TWI_ARRAY_FREE(twi_scratch(world), &values);
    return status;
}
