#include "ecs/query/changed.h"

#include "ecs/storage/sparse.h"
#include "ecs/storage/values.h"
#include "ecs/types/value.h"

static bool gives_values(const twi_term *term) {
    return term->access != TW_FILTER && term->match != TW_NONE;
}

/* What `then` has in place of the rows; or NULL. */
static const tw_archetype *earlier_rows(const tw_world *then, const tw_archetype *rows) {
    if (!twi_is_sparse_shape(rows->shape)) {
        return twi_counterpart(then, rows);
    }
    const twi_sparse_set *set = twi_find_sparse(&then->state, rows->shape->types[0]->key);
    return set ? set->rows : NULL;
}

bool twi_surely_unchanged(const tw_world *now, const tw_world *then, const twi_match *match,
                          const tw_archetype *rows, size_t row) {
    const tw_archetype *earlier = earlier_rows(then, rows);
    size_t chunk = row >> rows->shape->shift;
    bool same = twi_shares_handles(rows, earlier, chunk);
    for (const twi_term *term = match->terms; same && term != match->terms + match->term_count;
         term++) {
        const twi_member *member = twi_find_member(rows->shape, term->key);
        if (!gives_values(term)) {
            continue;
        }
        if (member) {
            same =
                twi_shares_values(&now->state, rows, &then->state, earlier, member->index, chunk);
        } else if (twi_is_sparse(term->key)) {
            same =
                twi_find_sparse(&now->state, term->key) == twi_find_sparse(&then->state, term->key);
        } else {
            same = !twi_is_sparse_shape(rows->shape); /* no row of an archetype has it */
        }
    }
    return same;
}

bool twi_entity_changed(const tw_world *now, const tw_world *then, const twi_match *match,
                        tw_entity entity) {
    for (const twi_term *term = match->terms; term != match->terms + match->term_count; term++) {
        const void *value = gives_values(term) ? tw_get_key(now, entity, term->key) : NULL;
        const void *earlier = value ? tw_get_key(then, entity, term->key) : NULL;
        if (value && (!earlier || !twi_values_equal(twi_schema_find(now->state.schema, term->key),
                                                    earlier, value))) {
            return true;
        }
    }
    return !tw_alive(then, entity);
}

/* The same for a row of the cursor's archetype, which needs no search for the value. */
static bool row_changed(const twi_cursor *cursor, const tw_archetype *archetype, size_t row) {
    tw_entity entity = twi_entity_in_row(archetype, row);
    for (size_t i = 0; i < cursor->match->term_count; i++) {
        if (cursor->hit->places[i].storage != TWI_STORAGE_NONE) {
            size_t index = cursor->hit->places[i].index;
            const tw_type *type = archetype->shape->types[index];
            const void *then = tw_get_key(cursor->changed_since, entity, type->key);
            const void *now = twi_value_at(&cursor->world->state, archetype, index, row);
            if (!then || !twi_values_equal(type, then, now)) {
                return true;
            }
        }
    }
    return !tw_alive(cursor->changed_since, entity);
}

bool twi_narrow_to_changed(const twi_cursor *cursor, tw_chunk *chunk) {
    const tw_archetype *archetype = twi_archetype_at(&cursor->world->state, cursor->hit->number);
    size_t first = chunk->first_row;
    size_t end = first + chunk->count;
    if (twi_surely_unchanged(cursor->world, cursor->changed_since, cursor->match, archetype,
                             first)) {
        return false;
    }
    while (first < end && !row_changed(cursor, archetype, first)) {
        first++;
    }
    size_t last = first + 1;
    while (last < end && row_changed(cursor, archetype, last)) {
        last++;
    }
    chunk->first_row = first;
    chunk->count = last - first;
    return first < end;
}
