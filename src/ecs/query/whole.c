/* Changing every entity that a query matches. */
#include "ecs/change/defer.h"
#include "ecs/entity/link.h"
#include "ecs/query/cursor.h"
#include "ecs/query/join.h"
#include "ecs/storage/row.h"
#include "ecs/types/twin.h"

typedef struct job {
    twi_change_kind kind;
    const tw_value *values; /* for a removal, one that names the type */
    size_t count;
} job;

typedef TWI_ARRAY(tw_entity) entity_list;

static bool entity_has_all(const tw_world *world, tw_entity entity, const job *self) {
    for (size_t i = 0; i < self->count; i++) {
        if (!tw_has_key(world, entity, twi_key_of(&self->values[i]))) {
            return false;
        }
    }
    return true;
}

static tw_status change_one(tw_world *world, const job *self, tw_entity entity) {
    if (!tw_alive(world, entity) ||
        (self->kind == TWI_SET && !entity_has_all(world, entity, self))) {
        return TW_OK; /* it died with an earlier one, or lacks the type */
    }
    if (!world->open) {
        return twi_apply_change(world, self->kind, entity, self->values, self->count);
    }
    return self->kind == TWI_SET ? twi_defer_set(world, entity, self->values, self->count)
                                 : twi_defer(world, self->kind, entity, self->values, self->count);
}

/* Despawning backwards moves no row, and leaves the ids to be issued in their old order. */
static tw_status change_each(tw_world *world, const job *self, const entity_list *entities) {
    for (size_t i = 0; i < entities->count; i++) {
        size_t at = self->kind == TWI_DESPAWN ? entities->count - 1 - i : i;
        TW_TRY(change_one(world, self, entities->items[at]));
    }
    return TW_OK;
}

static tw_status change_matches(tw_world *world, const job *self, const tw_query *query,
                                entity_list *entities) {
    size_t count;
    TW_TRY(tw_count(world, query, &count));
    TW_TRY(TWI_RESERVE(twi_scratch(world), entities, count));
    TW_TRY(tw_list_entities(world, query, entities->items, count, &entities->count));
    return change_each(world, self, entities);
}

static tw_status change_rows(tw_world *world, const job *self, uint32_t number,
                             entity_list *entities) {
    const tw_archetype *archetype = twi_archetype_at(&world->state, number);
    entities->count = 0;
    TW_TRY(TWI_RESERVE(twi_scratch(world), entities, archetype->rows));
    for (; entities->count < archetype->rows; entities->count++) {
        entities->items[entities->count] = twi_entity_in_row(archetype, entities->count);
    }
    return change_each(world, self, entities);
}

/* Overwrites every row of an archetype that is the caller's own. */
static tw_status fill_rows(tw_world *world, const job *self, tw_archetype *archetype, size_t rows) {
    TW_TRY(twi_keep_values(world, archetype->shape, self->values, self->count));
    for (size_t i = 0; i < self->count; i++) {
        const twi_member *member = twi_member_of(archetype->shape, twi_key_of(&self->values[i]));
        const tw_type *type = archetype->shape->types[member->index];
        const void *value = self->values[i].data ? self->values[i].data : twi_facts(type)->defaults;
        if (twi_has_column(member)) {
            TW_TRY(twi_column_prepare(&world->heap, &archetype->columns[member->column], 0, rows));
            twi_column_fill(archetype->columns[member->column], 0, value, rows);
        }
    }
    return TW_OK;
}

static void swap_columns(twi_column **a, twi_column **b) {
    twi_column *was_a = *a;
    *a = *b;
    *b = was_a;
}

static bool is_given(const job *self, tw_key key) {
    for (size_t i = 0; self->kind == TWI_ADD && i < self->count; i++) {
        if (twi_key_of(&self->values[i]) == key) {
            return true;
        }
    }
    return false;
}

/* Hands the columns to the empty archetype, which also takes the other's number, so that no row
 * moves and no record changes. */
static tw_status relabel(tw_world *world, const job *self, uint32_t source, uint32_t destination) {
    tw_archetype *from = twi_own_archetype(world, source);
    tw_archetype *to = from ? twi_own_archetype(world, destination) : NULL;
    if (!to) {
        return TW_NO_MEMORY;
    }
    if (self->kind == TWI_ADD) {
        TW_TRY(fill_rows(world, self, to, from->rows));
    }
    TW_TRY(twi_swap_archetypes(world, source, destination));
    twi_drop_claims(&world->state);
    swap_columns(&from->columns[TWI_HANDLES], &to->columns[TWI_HANDLES]);
    for (size_t c = TWI_FIRST_VALUES; c < to->shape->column_count; c++) {
        const twi_member *had = twi_find_member(from->shape, to->shape->column_types[c]->key);
        if (had && !is_given(self, had->key)) {
            swap_columns(&from->columns[had->column], &to->columns[c]);
        }
    }
    to->rows = from->rows;
    from->rows = 0;
    return TW_OK;
}

static tw_status change_archetype(tw_world *world, const job *self, uint32_t number,
                                  entity_list *entities) {
    const twi_shape *shape = twi_archetype_at(&world->state, number)->shape;
    uint32_t destination = number;
    if (self->kind == TWI_REMOVE) {
        TW_TRY(twi_archetype_without(world, shape, self->values[0].key, &destination));
    } else if (self->kind == TWI_ADD) {
        TW_TRY(twi_archetype_with(world, shape, self->values, self->count, &destination));
    }
    const tw_archetype *to = twi_archetype_at(&world->state, destination);
    if (destination == number) {
        tw_archetype *own = twi_own_archetype(world, number);
        return own ? fill_rows(world, self, own, own->rows) : TW_NO_MEMORY;
    }
    if (to->rows == 0 && to->shape->shift == shape->shift) {
        return relabel(world, self, number, destination);
    }
    return change_rows(world, self, number, entities);
}

static bool is_affected(const tw_archetype *archetype, const job *self) {
    return archetype->rows > 0 &&
           (self->kind == TWI_ADD || twi_has_values(archetype->shape, self->values, self->count));
}

/* An archetype that gains rows here has the values already, so it is never moved from afterwards.
 */
static tw_status change_archetypes(tw_world *world, const job *self, const tw_query *query,
                                   entity_list *entities) {
    twi_match *match;
    TW_TRY(twi_match_query(world, query, &match));
    if (twi_needs_join(&world->state, match)) {
        twi_match_done(world->heap.pool, match);
        return change_matches(world, self, query, entities);
    }
    TWI_ARRAY(uint16_t) numbers = {0};
    tw_status status = TWI_RESERVE(twi_scratch(world), &numbers, match->count);
    for (size_t i = 0; status == TW_OK && i < match->count; i++) {
        uint16_t number = twi_hit_at(match, i)->number;
        if (is_affected(twi_archetype_at(&world->state, number), self)) {
            numbers.items[numbers.count++] = number;
        }
    }
    twi_match_done(world->heap.pool, match);
    for (size_t i = 0; status == TW_OK && i < numbers.count; i++) {
        status = change_archetype(world, self, numbers.items[i], entities);
    }
    TWI_ARRAY_FREE(twi_scratch(world), &numbers);
    return status;
}

/* Defines the types, and tells whether columns can be filled without a look at each entity. */
static tw_status check_values(tw_world *world, const job *self, bool *is_simple) {
    for (size_t i = 0; i < self->count; i++) {
        const tw_type *type;
        TW_TRY(twi_define_value(world, &self->values[i], &type));
        if (twi_is_link_type(type)) {
            return twi_refuse_link_change();
        }
        if (self->kind == TWI_SET) {
            TW_TRY(twi_check_may_write(world, type->key));
        }
        *is_simple &= twi_storage_of(type) != TWI_STORAGE_STABLE && !twi_is_sparse(type->key);
    }
    return TW_OK;
}

static tw_status try_changing_all(tw_world *world, const job *self, const tw_query *query) {
    TW_TRY(twi_check_writable(world));
    bool is_simple = self->kind != TWI_DESPAWN && !world->open && !world->observers &&
                     !(query && query->changed_since);
    TW_TRY(check_values(world, self, &is_simple));

    entity_list entities = {0};
    bool moves = self->kind == TWI_ADD || self->kind == TWI_REMOVE;
    twi_batch batch;
    twi_begin_batch(world, &batch, twi_guard_for(world, moves ? world->state.entity_count : 0, 1));
    tw_status status =
        (is_simple ? change_archetypes : change_matches)(world, self, query, &entities);
    TWI_ARRAY_FREE(twi_scratch(world), &entities);
    return twi_end_batch(world, &batch, status);
}

static tw_status change_all(tw_world *world, const job *self, const tw_query *query) {
    tw_status status = try_changing_all(world, self, query);
    twi_state old;
    if (status == TW_MISMATCH &&
        twi_take_up_storage_of(world, self->values, self->count, query, &old)) {
        status = try_changing_all(world, self, query);
        twi_state_release(world->heap.pool, &old);
    }
    return status;
}

tw_status tw_despawn_all(tw_world *world, const tw_query *query) {
    return change_all(world, &(job){TWI_DESPAWN, NULL, 0}, query);
}

tw_status tw_clear(tw_world *world) {
    return tw_despawn_all(world, NULL);
}

tw_status tw_add_all_values(tw_world *world, const tw_query *query, const tw_value *values,
                            size_t count) {
    return change_all(world, &(job){TWI_ADD, values, count}, query);
}

tw_status tw_set_all_values(tw_world *world, const tw_query *query, const tw_value *values,
                            size_t count) {
    return change_all(world, &(job){TWI_SET, values, count}, query);
}

static bool takes_all_members(const tw_world *world, const tw_query *query, tw_key key) {
    if (!query) {
        return true;
    }
    const tw_term *first = query->terms;
    bool asks_for_it = query->term_count == 1 && first->match == TW_ALL &&
                       (first->key ? first->key : tw_type_key(first->type)) == key;
    return !query->exact && !query->changed_since && (query->term_count == 0 || asks_for_it) &&
           !twi_may_have_dormant(&world->state);
}

/* This costs only what the set holds, however large the world. */
static tw_status remove_from_all_members(tw_world *world, const tw_value *value) {
    TW_TRY(twi_check_writable(world));
    if (!world->open && !world->observers) {
        return twi_settle(world, twi_clear_sparse(world, value->key));
    }
    tw_query members;
    TW_TRY(twi_query_holders(&members, value->type, TW_FILTER));
    return change_all(world, &(job){TWI_REMOVE, value, 1}, &members);
}

tw_status tw_remove_all_key(tw_world *world, const tw_query *query, tw_key key) {
    const tw_type *type = twi_schema_find_either(world->state.schema, key);
    if (!type) {
        return twi_check_writable(world);
    }
    tw_value value = {type->key, type, NULL};
    if (twi_is_sparse(type->key) && takes_all_members(world, query, type->key)) {
        return remove_from_all_members(world, &value);
    }
    tw_query naming_it;
    if (query && twi_dormancy_of(key) != 0) { /* or it would pass over all that have the tag */
        naming_it = *query;
        query = &naming_it;
        TW_TRY(tw_query_add(&naming_it, type, TW_OPTIONAL, TW_FILTER));
    }
    return change_all(world, &(job){TWI_REMOVE, &value, 1}, query);
}
