#include "ecs/entity/sparse.h"

#include "ecs/change/event.h"
#include "ecs/entity/quick_sparse.h"
#include "ecs/query/cursor.h"
#include "ecs/storage/row.h"

tw_status twi_split_values(const tw_world *world, const tw_value *values, size_t count,
                           twi_value_split *split) {
    split->usual = count <= TWI_LENGTH(split->room)
                       ? split->room
                       : twi_alloc(twi_scratch(world), count * sizeof *values);
    if (!split->usual) {
        return TW_NO_MEMORY;
    }
    split->usual_count = split->sparse_count = 0;
    for (size_t i = 0; i < count; i++) {
        if (!twi_is_sparse(twi_key_of(&values[i]))) {
            split->usual[split->usual_count++] = values[i];
        }
    }
    split->sparse = split->usual + split->usual_count;
    for (size_t i = 0; i < count; i++) {
        tw_key key = twi_key_of(&values[i]);
        if (twi_is_sparse(key)) {
            split->sparse[split->sparse_count++] = (tw_value){key, values[i].type, values[i].data};
        }
    }
    return TW_OK;
}

void twi_end_split(const tw_world *world, twi_value_split *split) {
    if (split->usual != split->room) {
        twi_free(twi_scratch(world), split->usual,
                 (split->usual_count + split->sparse_count) * sizeof(tw_value));
    }
}

static bool is_repeated(const twi_value_split *split, size_t index) {
    for (size_t i = 0; i < index; i++) {
        if (split->sparse[i].key == split->sparse[index].key) {
            return true;
        }
    }
    return false;
}

tw_status twi_own_sets_for(tw_world *world, twi_value_split *split) {
    for (size_t i = 0; i < split->sparse_count; i++) {
        tw_value *value = &split->sparse[i];
        const tw_type *type;
        TW_TRY(twi_define_value(world, value, &type));
        value->type = type;
        if (is_repeated(split, i)) {
            return tw_fail(TW_INVALID, "%s is given twice", type->name);
        }
        twi_sparse_set *set;
        TW_TRY(twi_own_sparse(world, type, &set));
    }
    return TW_OK;
}

static tw_status keep_blobs_of(tw_world *world, const tw_type *type, const void *data) {
    return data && twi_facts(type)->has_blobs ? twi_keep_blobs(world, type, data, 1) : TW_OK;
}

/* Writes each value just past its set's last row, even one that will overwrite another: the memory
 * that it comes from may move before the commit. */
static tw_status prepare_joining(tw_world *world, tw_entity entity, twi_slot slot,
                                 twi_value_split *split) {
    TW_TRY(twi_own_sets_for(world, split));
    for (size_t i = 0; i < split->sparse_count; i++) {
        const tw_value *value = &split->sparse[i];
        twi_sparse_set *set = twi_find_sparse(&world->state, value->key);
        uint32_t place = twi_place_of_slot(set, slot);
        if (place != 0) {
            TW_TRY(twi_claim_sparse_row(world, set, place - 1));
        }
        if (!twi_write_place(world, set, slot)) {
            return TW_NO_MEMORY;
        }
        TW_TRY(keep_blobs_of(world, set->type, value->data));
        size_t spare = set->rows->rows;
        TW_TRY(twi_claim_sparse_row(world, set, spare));
        *(tw_entity *)twi_column_at(set->rows->columns[TWI_HANDLES], spare) = entity;
        if (set->type->size > 0) {
            twi_store_value(twi_sparse_value(set, spare), set->type, value->data);
        }
    }
    return TW_OK;
}

static void copy_sparse_value(const twi_sparse_set *set, size_t to, size_t from) {
    if (set->type->size > 0) {
        twi_copy_item(twi_sparse_value(set, to), twi_sparse_value(set, from), set->type->size);
    }
}

static void commit_joining(const twi_state *state, twi_slot slot, const twi_value_split *split) {
    for (size_t i = 0; i < split->sparse_count; i++) {
        twi_sparse_set *set = twi_find_sparse(state, split->sparse[i].key);
        uint32_t *place = twi_prepared_place(set, slot);
        if (*place == 0) {
            *place = ++set->rows->rows;
        } else {
            copy_sparse_value(set, *place - 1, set->rows->rows);
        }
    }
}

/* Queues the events of the whole change, and makes the archetypes' part of it unobserved. `given`
 * is for a spawn. */
static tw_status change_archetypes(tw_world *world, const twi_happening *happening,
                                   const twi_value_split *split, tw_entity given) {
    twi_vector *observers = world->observers;
    struct twi_event *last = world->last_event;
    if (observers) {
        TW_TRY(twi_queue_events(world, happening));
    }
    world->observers = NULL;
    tw_status status = TW_OK;
    if (!happening->from) {
        status = twi_spawn(world, &given, split->usual, split->usual_count);
    } else if (happening->to != happening->from->shape) {
        status = twi_add(world, happening->entity, split->usual, split->usual_count);
    } else if (split->usual_count > 0) {
        status = twi_set(world, happening->entity, split->usual, split->usual_count);
    }
    world->observers = observers;
    if (status != TW_OK) {
        twi_cancel_events(world, last);
    }
    return status;
}

static bool have_quick_room(const twi_state *state, tw_entity entity,
                            const twi_value_split *split) {
    bool have_room = true;
    for (size_t i = 0; have_room && i < split->sparse_count; i++) {
        have_room =
            twi_has_quick_room(state, entity, split->sparse[i].key) && !is_repeated(split, i);
    }
    return have_room;
}

/* Each of the next three completes a happening that has only its entity and its values. */
typedef tw_status split_change(tw_world *world, twi_happening *happening, twi_value_split *split);

static tw_status spawn_split(tw_world *world, twi_happening *spawn, twi_value_split *split) {
    twi_state *state = &world->state;
    if (world->observers) {
        uint32_t number;
        TW_TRY(twi_archetype_for(world, split->usual, split->usual_count, &number));
        spawn->to = twi_archetype_at(state, number)->shape;
    }
    tw_entity given = spawn->entity;
    twi_slot slot;
    TW_TRY(twi_slot_for_spawn(&world->heap, state, &spawn->entity, &slot));
    if (!world->observers && have_quick_room(state, spawn->entity, split)) {
        TW_TRY(twi_spawn(world, &given, split->usual, split->usual_count));
        for (size_t i = 0; i < split->sparse_count; i++) {
            twi_try_adding_sparse(world, given, &split->sparse[i]);
        }
        return TW_OK;
    }
    TW_TRY(prepare_joining(world, spawn->entity, slot, split));
    TW_TRY(change_archetypes(world, spawn, split, given));
    commit_joining(state, slot, split);
    return TW_OK;
}

/* As things stand, for a live entity that stays in its archetype. */
static void locate(const tw_world *world, twi_happening *happening) {
    happening->from = tw_archetype_of(world, happening->entity, NULL);
    happening->to = happening->from->shape;
}

static tw_status add_split(tw_world *world, twi_happening *add, twi_value_split *split) {
    twi_state *state = &world->state;
    locate(world, add);
    if (split->usual_count > 0) {
        uint32_t number;
        TW_TRY(twi_archetype_with(world, add->to, split->usual, split->usual_count, &number));
        locate(world, add);
        add->to = twi_archetype_at(state, number)->shape;
    }
    twi_slot slot = twi_slot_of(state, add->entity);
    TW_TRY(prepare_joining(world, add->entity, slot, split));
    TW_TRY(change_archetypes(world, add, split, 0));
    commit_joining(state, slot, split);
    return TW_OK;
}

tw_status twi_write_sparse(tw_world *world, tw_entity entity, const tw_value *value,
                           uint8_t **stored) {
    tw_key key = twi_key_of(value);
    const twi_sparse_set *set = twi_find_sparse(&world->state, key);
    uint32_t place = twi_place_in(&world->state, set, entity);
    if (place == 0) {
        return twi_refuse_missing(world, entity, key, value->type);
    }
    TW_TRY(twi_check_may_write(world, key));
    return twi_write_sparse_value(world, set, place - 1, stored);
}

static tw_status set_split(tw_world *world, twi_happening *set, twi_value_split *split) {
    const twi_state *state = &world->state;
    for (size_t i = 0; i < split->sparse_count; i++) {
        const tw_value *value = &split->sparse[i];
        uint8_t *stored;
        TW_TRY(twi_write_sparse(world, set->entity, value, &stored));
        TW_TRY(keep_blobs_of(world, twi_find_sparse(state, value->key)->type, value->data));
    }
    locate(world, set);
    TW_TRY(change_archetypes(world, set, split, 0));
    for (size_t i = 0; i < split->sparse_count; i++) {
        const tw_value *value = &split->sparse[i];
        void *stored = (void *)twi_get_sparse(state, set->entity, value->key);
        if (stored) {
            twi_store_value(stored, twi_find_sparse(state, value->key)->type, value->data);
        }
    }
    return TW_OK;
}

static tw_status split_and(split_change *change, tw_world *world, tw_entity *entity,
                           const tw_value *values, size_t count) {
    twi_value_split split;
    TW_TRY(twi_split_values(world, values, count, &split));
    twi_happening happening = {.entity = *entity, .values = values, .value_count = count};
    tw_status status = change(world, &happening, &split);
    twi_end_split(world, &split);
    if (status == TW_OK) {
        *entity = happening.entity;
    }
    return status;
}

tw_status twi_spawn_sparse(tw_world *world, tw_entity *entity, const tw_value *values,
                           size_t count) {
    return split_and(spawn_split, world, entity, values, count);
}

tw_status twi_add_sparse(tw_world *world, tw_entity entity, const tw_value *values, size_t count) {
    if (count == 1 && !world->observers && twi_try_adding_sparse(world, entity, values)) {
        return TW_OK;
    }
    return tw_alive(world, entity) ? split_and(add_split, world, &entity, values, count)
                                   : twi_refuse_dead(entity);
}

tw_status twi_set_sparse(tw_world *world, tw_entity entity, const tw_value *values, size_t count) {
    return tw_alive(world, entity) ? split_and(set_split, world, &entity, values, count)
                                   : twi_refuse_dead(entity);
}

static tw_status prepare_leaving(tw_world *world, const tw_type *type, twi_slot slot) {
    twi_sparse_set *set;
    TW_TRY(twi_own_sparse(world, type, &set));
    size_t last = set->rows->rows - 1;
    TW_TRY(twi_claim_sparse_row(world, set, twi_place_of_slot(set, slot) - 1));
    TW_TRY(twi_claim_sparse_row(world, set, last));
    twi_slot moved = twi_slot_of(&world->state, twi_entity_in_row(set->rows, last));
    return twi_write_place(world, set, slot) && twi_write_place(world, set, moved) ? TW_OK
                                                                                   : TW_NO_MEMORY;
}

static void commit_leaving(tw_world *world, const twi_sparse_set *set, twi_slot slot) {
    tw_archetype *rows = set->rows;
    uint32_t *place = twi_prepared_place(set, slot);
    size_t last = --rows->rows;
    if (*place - 1 != last) {
        tw_entity moved = twi_entity_in_row(rows, last);
        *(tw_entity *)twi_column_at(rows->columns[TWI_HANDLES], *place - 1) = moved;
        copy_sparse_value(set, *place - 1, last);
        *twi_prepared_place(set, twi_slot_of(&world->state, moved)) = *place;
    }
    *place = 0;
    twi_shed_chunk(&world->heap, rows);
}

tw_status twi_remove_sparse(tw_world *world, tw_entity entity, tw_key key) {
    const twi_state *state = &world->state;
    if (!world->observers && twi_try_removing_sparse(world, entity, key)) {
        return TW_OK;
    }
    if (!tw_alive(world, entity)) {
        return twi_refuse_dead(entity);
    }
    const twi_sparse_set *set = twi_find_sparse(state, key);
    twi_slot slot = twi_slot_of(state, entity);
    if (!set || twi_place_of_slot(set, slot) == 0) {
        return TW_OK;
    }
    TW_TRY(prepare_leaving(world, set->type, slot));
    if (world->observers) {
        twi_happening removal = {.entity = entity, .removed = key};
        locate(world, &removal);
        TW_TRY(twi_queue_events(world, &removal));
    }
    commit_leaving(world, twi_find_sparse(state, key), slot);
    return TW_OK;
}

tw_status twi_prepare_leaving_sets(tw_world *world, twi_slot slot) {
    for (size_t i = 0; i < twi_sparse_count(&world->state); i++) {
        const twi_sparse_set *set = twi_sparse_in_order(&world->state, i);
        if (twi_place_of_slot(set, slot) != 0) {
            TW_TRY(prepare_leaving(world, set->type, slot));
        }
    }
    return TW_OK;
}

void twi_commit_leaving_sets(tw_world *world, twi_slot slot) {
    for (size_t i = 0; i < twi_sparse_count(&world->state); i++) {
        const twi_sparse_set *set = twi_sparse_in_order(&world->state, i);
        if (twi_place_of_slot(set, slot) != 0) {
            commit_leaving(world, set, slot);
        }
    }
}
