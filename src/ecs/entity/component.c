/* Reading, writing, adding and removing the components of one entity. */
#include "ecs/change/defer.h"
#include "ecs/change/event.h"
#include "ecs/entity/copies.h"
#include "ecs/entity/sparse.h"
#include "ecs/query/cursor.h"
#include "ecs/storage/row.h"
#include "ecs/storage/values.h"
#include "ecs/types/twin.h"
#include "tickwood/link.h"

static const tw_archetype *archetype_of(const twi_state *state, twi_record record) {
    return twi_archetype_at(state, twi_record_archetype(record));
}

const void *twi_get_general(const tw_world *world, tw_entity entity, tw_key key) {
    const twi_state *state = &world->state;
    key = twi_stored_key(state, key);
    const void *copy =
        TWI_UNLIKELY(world->mode == TWI_IN_PASS) ? twi_find_copy(world, entity, key) : NULL;
    if (copy || twi_is_sparse(key)) {
        return copy ? copy : twi_get_sparse(state, entity, key);
    }
    twi_record record = twi_find(state, entity);
    const tw_archetype *archetype = record ? archetype_of(state, record) : NULL;
    const twi_member *member = archetype ? twi_find_member(archetype->shape, key) : NULL;
    if (TWI_LIKELY(member && twi_has_column(member))) {
        return twi_column_at(archetype->columns[member->column], twi_record_row(record));
    }
    return member ? twi_value_at(state, archetype, member->index, twi_record_row(record)) : NULL;
}

TW_INLINE bool has_in_archetype(const twi_state *state, tw_entity entity, tw_key key) {
    twi_record record = twi_find(state, entity);
    return record && twi_find_member(archetype_of(state, record)->shape, key);
}

static TWI_NOINLINE bool has_among_sets(const twi_state *state, tw_entity entity, tw_key key) {
    key = twi_stored_key(state, key);
    return twi_is_sparse(key) ? twi_place_in(state, twi_find_sparse(state, key), entity) != 0
                              : has_in_archetype(state, entity, key);
}

bool tw_has_key(const tw_world *world, tw_entity entity, tw_key key) {
    const twi_state *state = &world->state;
    return state->sparse ? has_among_sets(state, entity, key)
                         : has_in_archetype(state, entity, twi_stored_key(state, key));
}

size_t tw_list_values(const tw_world *world, tw_entity entity, tw_value *values, size_t capacity) {
    const tw_archetype *archetype = tw_archetype_of(world, entity, NULL);
    size_t count = 0;
    twi_type_walk walk = {0};
    const tw_type *type;
    while (archetype && (type = twi_next_type(&world->state, archetype->shape, &walk)) != NULL) {
        if (tw_has_key(world, entity, type->key) && count++ < capacity) {
            values[count - 1] = (tw_value){type->key, type, tw_get_key(world, entity, type->key)};
        }
    }
    return count;
}

TW_INLINE tw_status prepare_overwrite(tw_world *world, tw_entity entity, twi_record record,
                                      const tw_value *value, uint8_t **place) {
    tw_key key = twi_key_of(value);
    const twi_member *member = twi_find_member(archetype_of(&world->state, record)->shape, key);
    if (TWI_UNLIKELY(!member)) {
        return twi_is_sparse(key) ? twi_write_sparse(world, entity, value, place)
                                  : twi_refuse_missing(world, entity, key, value->type);
    }
    if (TWI_UNLIKELY(key == TW_KEY(TwLink))) {
        return twi_refuse_link_change();
    }
    TW_TRY(twi_check_may_write(world, key));
    tw_archetype *archetype = twi_own_archetype(world, twi_record_archetype(record));
    if (TWI_UNLIKELY(!archetype)) {
        return TW_NO_MEMORY;
    }
    if (TWI_LIKELY(twi_has_column(member))) {
        *place = twi_column_write(&world->heap, &archetype->columns[member->column],
                                  twi_record_row(record));
        return TWI_LIKELY(*place) ? TW_OK : TW_NO_MEMORY;
    }
    return twi_write_value(world, archetype, member->index, twi_record_row(record), place);
}

/* It does not settle, so that a pointer from tw_get just before it stays readable. */
void *twi_get_mut_general(tw_world *world, tw_entity entity, tw_key key) {
    twi_record record = twi_find(&world->state, entity);
    uint8_t *place = NULL;
    if (TWI_UNLIKELY(!record)) {
        twi_refuse_dead(entity);
    } else if (TWI_LIKELY(twi_check_writable(world) == TW_OK)) {
        tw_value value = {.key = twi_stored_key(&world->state, key)};
        prepare_overwrite(world, entity, record, &value, &place);
    }
    return place;
}

/* Stores values whose places are all writable by now. */
static void commit_values(const twi_state *state, const tw_archetype *archetype, size_t row,
                          const tw_value *values, size_t count) {
    for (size_t i = 0; i < count; i++) {
        size_t index = twi_index_of(archetype->shape, &values[i]);
        uint8_t *place = twi_value_at(state, archetype, index, row);
        if (place) {
            twi_store_value(place, archetype->shape->types[index], values[i].data);
        }
    }
}

tw_status twi_set(tw_world *world, tw_entity entity, const tw_value *values, size_t count) {
    if (twi_any_sparse(values, count)) {
        return twi_set_sparse(world, entity, values, count);
    }
    twi_record record = twi_find(&world->state, entity);
    if (TWI_UNLIKELY(!record)) {
        return twi_refuse_dead(entity);
    }
    for (size_t i = 0; i < count; i++) {
        uint8_t *place;
        TW_TRY(prepare_overwrite(world, entity, record, &values[i], &place));
    }
    const tw_archetype *archetype = archetype_of(&world->state, record);
    size_t row = twi_record_row(record);
    if (TWI_UNLIKELY(archetype->shape->has_blobs)) {
        TW_TRY(twi_keep_values(world, archetype->shape, values, count));
    }
    if (TWI_UNLIKELY(world->observers)) {
        twi_happening set = {entity, archetype, archetype->shape, values, count, 0};
        TW_TRY(twi_queue_events(world, &set));
    }
    commit_values(&world->state, archetype, row, values, count);
    return TW_OK;
}

/* Copies the columns that two rows have in common. One has all the types of the other. */
TW_INLINE void carry_values(const twi_row *from, const twi_row *to, bool is_growing) {
    const tw_archetype *larger = (is_growing ? to : from)->archetype;
    const tw_archetype *smaller = (is_growing ? from : to)->archetype;
    for (size_t i = TWI_FIRST_VALUES, j = i, count = smaller->shape->column_count; i < count;
         i++, j++) {
        while (larger->shape->column_types[j] != smaller->shape->column_types[i]) {
            j++;
        }
        const twi_column *source = is_growing ? smaller->columns[i] : larger->columns[j];
        const twi_column *target = is_growing ? larger->columns[j] : smaller->columns[i];
        twi_copy_item(twi_cell(target, to), twi_cell(source, from), source->format.item_size);
    }
}

static TWI_NOINLINE tw_status prepare_unusual_move(tw_world *world, tw_archetype *to,
                                                   const twi_happening *move) {
    const twi_shape *from = move->from->shape;
    if (from->is_link != to->shape->is_link || from->is_child_link != to->shape->is_child_link) {
        return twi_refuse_link_change();
    }
    for (size_t i = 0; i < move->value_count; i++) {
        if (twi_key_of(&move->values[i]) == TW_KEY(TwLink)) {
            return twi_refuse_link_change();
        }
        uint8_t *place;
        TW_TRY(twi_write_value(world, to, twi_index_of(to->shape, &move->values[i]), to->rows,
                               &place));
    }
    TW_TRY(twi_keep_values(world, to->shape, move->values, move->value_count));
    return world->observers ? twi_queue_events(world, move) : TW_OK;
}

/* Inlined once for adding and once for removing. */
TW_INLINE tw_status move(tw_world *world, tw_entity entity, twi_record *record, uint32_t number,
                         const tw_value *values, size_t count, bool is_growing) {
    twi_state *state = &world->state;
    twi_removal removal;
    twi_row row;
    TW_TRY(twi_prepare_removal(world, *record, &removal));
    TW_TRY(twi_prepare_append(world, number, entity, &row));
    carry_values(&removal.hole, &row, is_growing);
    const tw_archetype *from = removal.hole.archetype;
    tw_archetype *to = row.archetype;
    if (TWI_LIKELY((is_growing ? to : from)->shape->is_plain && !world->observers)) {
        twi_write_row(&row, values, count);
    } else {
        twi_happening happening = {entity, from, to->shape, values, count, 0};
        TW_TRY(prepare_unusual_move(world, to, &happening));
        commit_values(state, to, to->rows, values, count);
    }

    twi_commit_removal(&world->heap, &removal);
    *record = twi_make_record(entity, number, to->rows++);
    return TW_OK;
}

tw_status twi_add(tw_world *world, tw_entity entity, const tw_value *values, size_t count) {
    if (twi_any_sparse(values, count)) {
        return twi_add_sparse(world, entity, values, count);
    }
    twi_slot slot;
    twi_record *record;
    TW_TRY(twi_claim_entity(world, entity, &slot, &record));
    uint32_t to;
    TW_TRY(
        twi_archetype_with(world, archetype_of(&world->state, *record)->shape, values, count, &to));
    return to == twi_record_archetype(*record)
               ? twi_set(world, entity, values, count)
               : move(world, entity, record, to, values, count, true);
}

tw_status twi_remove(tw_world *world, tw_entity entity, tw_key key) {
    key = twi_stored_key(&world->state, key);
    if (twi_is_sparse(key)) {
        return twi_remove_sparse(world, entity, key);
    }
    twi_slot slot;
    twi_record *record;
    TW_TRY(twi_claim_entity(world, entity, &slot, &record));
    const twi_shape *shape = archetype_of(&world->state, *record)->shape;
    if (!twi_find_member(shape, key)) {
        return TW_OK;
    }
    uint32_t to;
    TW_TRY(twi_archetype_without(world, shape, key, &to));
    return move(world, entity, record, to, NULL, 0, false);
}

typedef tw_status storing(tw_world *world, tw_entity entity, const tw_value *values, size_t count);

static TWI_NOINLINE tw_status retry_past_twins(tw_world *world, storing *store, tw_entity entity,
                                               const tw_value *values, size_t count) {
    twi_state old;
    if (!twi_take_up_storage_of(world, values, count, NULL, &old)) {
        return TW_MISMATCH;
    }
    tw_status status = store(world, entity, values, count);
    twi_state_release(world->heap.pool, &old);
    return status;
}

tw_status tw_set_values(tw_world *world, tw_entity entity, const tw_value *values, size_t count) {
    TW_TRY(twi_check_writable(world));
    if (TWI_UNLIKELY(world->open)) {
        return twi_settle(world, twi_defer_set(world, entity, values, count));
    }
    tw_status status = twi_set(world, entity, values, count);
    if (TWI_UNLIKELY(status == TW_MISMATCH)) {
        status = retry_past_twins(world, twi_set, entity, values, count);
    }
    return twi_settle(world, status);
}

tw_status twi_add_general(tw_world *world, tw_entity entity, const tw_value *values, size_t count) {
    TW_TRY(twi_check_writable(world));
    if (TWI_UNLIKELY(world->open)) {
        return twi_defer(world, TWI_ADD, entity, values, count);
    }
    tw_status status = twi_add(world, entity, values, count);
    if (TWI_UNLIKELY(status == TW_MISMATCH)) {
        status = retry_past_twins(world, twi_add, entity, values, count);
    }
    return twi_settle(world, status);
}

tw_status twi_remove_general(tw_world *world, tw_entity entity, tw_key key) {
    TW_TRY(twi_check_writable(world));
    return twi_settle(world, twi_remove(world, entity, key));
}
