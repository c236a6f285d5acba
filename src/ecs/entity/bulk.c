/* Spawning many entities at once, and reserving room for them. */
#include "ecs/change/defer.h"
#include "ecs/entity/sparse.h"
#include "ecs/storage/row.h"
#include "ecs/storage/values.h"
#include "ecs/types/twin.h"

typedef struct bulk {
    size_t count;
    const tw_value *values;
    size_t value_count;
    bool is_arrays; /* or else one value for all */
} bulk;

static tw_status spawn_singly(tw_world *world, const bulk *job, tw_entity *entities,
                              tw_value *row) {
    for (size_t v = 0; v < job->value_count; v++) {
        row[v] = job->values[v];
        TW_TRY(twi_define_value(world, &job->values[v], &row[v].type));
    }
    for (size_t i = 0; i < job->count; i++) {
        tw_entity entity = 0;
        if (world->open) {
            TW_TRY(twi_defer_spawn(world, &entity, row, job->value_count));
        } else {
            TW_TRY(twi_spawn(world, &entity, row, job->value_count));
        }
        for (size_t v = 0; job->is_arrays && v < job->value_count; v++) {
            row[v].data = row[v].data ? (const char *)row[v].data + row[v].type->size : NULL;
        }
        if (entities) {
            entities[i] = entity;
        }
    }
    return TW_OK;
}

/* For when each spawn has more to do than fill a row. */
static tw_status spawn_as_batch(tw_world *world, const bulk *job, tw_entity *entities,
                                twi_guard guard) {
    size_t bytes = job->value_count * sizeof(tw_value);
    tw_value *row = twi_alloc(twi_scratch(world), bytes);
    if (!row) {
        return TW_NO_MEMORY;
    }
    twi_batch batch;
    twi_begin_batch(world, &batch, guard);
    tw_status status = spawn_singly(world, job, entities, row);
    twi_free(twi_scratch(world), row, bytes);
    return twi_end_batch(world, &batch, status);
}

static tw_status check_count(const twi_state *state, size_t count) {
    if (count > TW_MAX_ROWS) {
        return twi_too_many_rows();
    }
    tw_entity last;
    return count > 0 ? twi_peek_handle(state, count - 1, &last) : TW_OK;
}

/* Makes the rows and the records of the next `count` entities writable. */
static tw_status prepare(tw_world *world, uint32_t number, size_t count, tw_archetype **archetype) {
    twi_state *state = &world->state;
    twi_heap *heap = &world->heap;
    if (!(*archetype = twi_own_archetype(world, number))) {
        return TW_NO_MEMORY;
    }
    TW_TRY(twi_prepare_rows(heap, *archetype, (*archetype)->rows, (*archetype)->rows + count));
    size_t recycled = twi_min(count, state->free_count);
    for (size_t i = 0; i < recycled; i++) {
        tw_entity entity;
        TW_TRY(twi_peek_handle(state, i, &entity));
        if (!twi_write_record(heap, state, twi_slot_of(state, entity))) {
            return TW_NO_MEMORY;
        }
    }
    if (!state->records[TWI_HOME] && !twi_write_record(heap, state, (twi_slot){TWI_HOME, 0})) {
        return TW_NO_MEMORY;
    }
    return twi_column_prepare(heap, &state->records[TWI_HOME], state->issued,
                              state->issued + count - recycled);
}

static void count_up(uint64_t *numbers, uint64_t first, size_t count) {
    for (size_t i = 0; i < count; i++) {
        numbers[i] = first + i;
    }
}

static void issue_handles(twi_state *state, tw_archetype *archetype, uint32_t number, size_t count,
                          tw_entity *entities) {
    state->has_new_handles = true;
    for (size_t done = 0, run; done < count; done += run) {
        tw_entity entity = state->first_id + state->issued;
        twi_slot slot = {TWI_HOME, state->issued};
        if (state->free_count > 0) {
            entity = *(tw_entity *)twi_column_at(state->free_handles, --state->free_count);
            slot = twi_slot_of(state, entity);
            run = 1;
        } else {
            run = twi_column_run(archetype->columns[TWI_HANDLES], archetype->rows, count - done);
            run = twi_column_run(state->records[TWI_HOME], slot.index, run);
            state->issued += (uint32_t)run;
        }
        count_up((tw_entity *)twi_column_at(archetype->columns[TWI_HANDLES], archetype->rows),
                 entity, run);
        count_up(twi_record_at(state, slot), twi_make_record(entity, number, archetype->rows), run);
        if (entities) {
            count_up(entities + done, entity, run);
        }
        archetype->rows += (uint32_t)run;
    }
    state->entity_count += (uint32_t)count;
}

/* Writes one of the job's values in the rows past an archetype's last, which are writable. */
static tw_status fill_new_rows(tw_world *world, const bulk *job, const tw_archetype *archetype,
                               const tw_value *value) {
    const twi_member *member = twi_member_of(archetype->shape, twi_key_of(value));
    const tw_type *type = archetype->shape->types[member->index];
    if (value->data && twi_facts(type)->has_blobs) {
        TW_TRY(twi_keep_blobs(world, type, value->data, job->is_arrays ? job->count : 1));
    }
    if (value->data && job->is_arrays) {
        twi_scatter(&world->state, archetype, member->index, archetype->rows, job->count,
                    value->data);
    } else if (twi_has_column(member)) {
        twi_column_fill(archetype->columns[member->column], archetype->rows,
                        value->data ? value->data : twi_facts(type)->defaults, job->count);
    }
    return TW_OK;
}

/* Makes the rows and the places of the next `count` entities writable in each value's set. */
static tw_status prepare_sets(tw_world *world, twi_value_split *split, size_t count) {
    twi_state *state = &world->state;
    TW_TRY(twi_own_sets_for(world, split));
    for (size_t v = 0; count > 0 && v < split->sparse_count; v++) {
        twi_sparse_set *set = twi_find_sparse(state, split->sparse[v].key);
        TW_TRY(twi_check_sparse_room(set, set->rows->rows + count));
        TW_TRY(twi_prepare_rows(&world->heap, set->rows, set->rows->rows, set->rows->rows + count));
        for (size_t i = 0; i < count; i++) {
            tw_entity entity;
            TW_TRY(twi_peek_handle(state, i, &entity));
            if (!twi_write_place(world, set,
                                 (twi_slot){TWI_HOME, tw_entity_id(entity) - state->first_id})) {
                return TW_NO_MEMORY;
            }
        }
    }
    return TW_OK;
}

/* Makes the last `count` rows of an archetype members of a set that is prepared for them. */
static void enter_set(const twi_state *state, const twi_sparse_set *set,
                      const tw_archetype *archetype, size_t count) {
    for (size_t row = archetype->rows - count; row < archetype->rows; row++) {
        tw_entity entity = twi_entity_in_row(archetype, row);
        *(tw_entity *)twi_column_at(set->rows->columns[TWI_HANDLES], set->rows->rows) = entity;
        *twi_prepared_place(set, twi_slot_of(state, entity)) = ++set->rows->rows;
    }
}

static tw_status spawn_split(tw_world *world, const bulk *job, twi_value_split *split,
                             tw_entity *entities) {
    twi_state *state = &world->state;
    uint32_t number;
    TW_TRY(twi_archetype_for(world, split->usual, split->usual_count, &number));
    const twi_shape *shape = twi_archetype_at(state, number)->shape;
    if (world->observers || state->has_local_index || shape->is_link) {
        return spawn_as_batch(world, job, entities,
                              shape->is_link ? TWI_GUARD_ALWAYS
                                             : twi_guard_for(world, job->count, 0));
    }

    tw_archetype *archetype;
    TW_TRY(prepare(world, number, job->count, &archetype));
    TW_TRY(prepare_sets(world, split, job->count));
    for (size_t i = 0; i < split->usual_count; i++) {
        TW_TRY(fill_new_rows(world, job, archetype, &split->usual[i]));
    }
    for (const tw_value *value = split->sparse; value != split->sparse + split->sparse_count;
         value++) {
        TW_TRY(fill_new_rows(world, job, twi_find_sparse(state, value->key)->rows, value));
    }
    issue_handles(state, archetype, number, job->count, entities);
    for (size_t i = 0; i < split->sparse_count; i++) {
        enter_set(state, twi_find_sparse(state, split->sparse[i].key), archetype, job->count);
    }
    return TW_OK;
}

static tw_status spawn_many(tw_world *world, const bulk *job, tw_entity *entities) {
    TW_TRY(check_count(&world->state, job->count));
    if (world->open) {
        return spawn_as_batch(world, job, entities, TWI_GUARD_MEMORY);
    }
    twi_value_split split;
    TW_TRY(twi_split_values(world, job->values, job->value_count, &split));
    tw_status status = spawn_split(world, job, &split, entities);
    twi_end_split(world, &split);
    return status;
}

static tw_status run_job(tw_world *world, const bulk *job, tw_entity *entities) {
    TW_TRY(twi_check_writable(world));
    tw_status status = spawn_many(world, job, entities);
    twi_state old;
    if (status == TW_MISMATCH &&
        twi_take_up_storage_of(world, job->values, job->value_count, NULL, &old)) {
        status = spawn_many(world, job, entities);
        twi_state_release(world->heap.pool, &old);
    }
    return twi_settle(world, status);
}

tw_status tw_spawn_arrays(tw_world *world, size_t count, tw_entity *entities,
                          const tw_value *arrays, size_t array_count) {
    bulk job = {count, arrays, array_count, true};
    return run_job(world, &job, entities);
}

tw_status tw_spawn_copies(tw_world *world, size_t count, tw_entity *entities,
                          const tw_value *values, size_t value_count) {
    bulk job = {count, values, value_count, false};
    return run_job(world, &job, entities);
}

static tw_status reserve(tw_world *world, size_t count, twi_value_split *split) {
    uint32_t number;
    TW_TRY(twi_archetype_for(world, split->usual, split->usual_count, &number));
    TW_TRY(prepare_sets(world, split, count));
    tw_archetype *archetype;
    return prepare(world, number, count, &archetype);
}

tw_status tw_reserve(tw_world *world, size_t count, const tw_value *values, size_t value_count) {
    TW_TRY(twi_check_closed(world, "reserve"));
    TW_TRY(check_count(&world->state, count));
    twi_value_split split;
    TW_TRY(twi_split_values(world, values, value_count, &split));
    tw_status status = reserve(world, count, &split);
    twi_end_split(world, &split);
    return twi_settle(world, status);
}
