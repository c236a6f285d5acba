#include "ecs/query/join.h"

#include "base/bits.h"
#include "ecs/query/changed.h"

static size_t members_of(const twi_state *state, tw_key key) {
    const twi_sparse_set *set = twi_find_sparse(state, key);
    return set ? set->rows->rows : 0;
}

/* Of sets of one size, the first named. */
static tw_key choose_leader(const twi_state *state, const twi_match *match) {
    tw_key leader = 0;
    for (const twi_term *term = match->terms; term != match->terms + match->term_count; term++) {
        if (term->match == TW_ALL && twi_is_sparse(term->key) &&
            (leader == 0 || members_of(state, term->key) < members_of(state, leader))) {
            leader = term->key;
        }
    }
    return leader;
}

/* Gives in turn the sets with members that a match must not be in; then NULL. Start `at` at 0. */
static const twi_sparse_set *next_excluded(const twi_join *join, size_t *at) {
    const twi_state *state = &join->world->state;
    const twi_match *match = join->match;
    size_t end = match->term_count + (match->exact ? twi_sparse_count(state) : 0);
    while (*at < end) {
        size_t i = (*at)++;
        const twi_sparse_set *set = NULL;
        if (i >= match->term_count) {
            set = twi_sparse_in_order(state, i - match->term_count);
            set = twi_names_type(match->terms, match->term_count, set->type->key) ? NULL : set;
        } else if (match->terms[i].match == TW_NONE) {
            set = twi_find_sparse(state, match->terms[i].key);
        }
        if (set && set->rows->rows > 0) {
            return set;
        }
    }
    return NULL;
}

static void study_term(twi_join *join, size_t index) {
    const twi_term *term = &join->match->terms[index];
    uint32_t bit = (uint32_t)1 << index;
    bool is_sparse = twi_is_sparse(term->key);
    bool is_leader = term->key == join->leader && term->match == TW_ALL;
    join->is_whole &= is_leader;
    join->asks_archetypes |= !is_sparse;
    if (is_sparse && term->match == TW_ALL && !is_leader) {
        join->required |= bit;
    }
    const tw_type *type = term->access != TW_FILTER && term->match != TW_NONE
                              ? twi_schema_find(join->world->state.schema, term->key)
                              : NULL;
    if (type && type->size > 0) {
        join->sizes[index] = type->size;
        join->pointed |= join->leader || type->storage != TW_CHUNKED ? bit : 0;
    }
    bool is_by_row = is_sparse || join->leader || join->pointed & bit;
    if (term->match == TW_ANY || (term->match == TW_OPTIONAL && is_by_row)) {
        join->varying |= bit;
        join->marked |= is_sparse ? bit : 0;
        join->varying_rows += members_of(&join->world->state, term->key);
    }
}

void twi_open_join(twi_join *join, tw_world *world, const twi_match *match,
                   const tw_world *changed_since) {
    memset(join, 0, offsetof(twi_join, sizes));
    join->world = world;
    join->match = match;
    join->changed_since = changed_since;
    join->leader = choose_leader(&world->state, match);
    join->is_whole = join->leader && !match->exact && !match->passes_over && !changed_since;
    join->asks_archetypes = match->exact || match->passes_over;
    for (size_t i = 0; i < match->term_count; i++) {
        join->sizes[i] = 0;
        if (match->terms[i].match < TW_RESOURCE) {
            study_term(join, i);
        }
    }
    size_t at = 0;
    for (const twi_sparse_set *set; (set = next_excluded(join, &at)) != NULL;) {
        join->excluded_rows += set->rows->rows;
    }
}

void twi_close_join(twi_join *join) {
    TWI_ARRAY_FREE(twi_scratch(join->world), &join->marks);
}

/* ---- Which rows match ---- */

static void mark_set(const twi_join *join, const tw_archetype *members, size_t plane) {
    const twi_state *state = &join->world->state;
    uint64_t *marks = join->marks.items;
    uint64_t *words = marks + plane * join->plane_size;
    size_t numbers = join->match->number_count;
    for (size_t chunk = 0; chunk < twi_chunk_count(members); chunk++) {
        const tw_entity *entities = (const tw_entity *)members->columns[TWI_HANDLES]->blocks[chunk];
        for (size_t i = 0, count = twi_chunk_size(members, chunk); i < count; i++) {
            twi_record record = twi_live_record(state, entities[i]);
            size_t number = twi_record_archetype(record);
            size_t row = twi_record_row(record);
            if (number < numbers && marks[number] != 0) {
                words[marks[number] + row / TWI_WINDOW] |= (uint64_t)1 << row % TWI_WINDOW;
            }
        }
    }
}

static size_t windows_in(const tw_archetype *source) {
    return (source->rows + TWI_WINDOW - 1) / TWI_WINDOW;
}

/* If only sparse types can satisfy the query's TW_ANY terms, rules out the rows that have none. */
static void mark_rows_without_any(const twi_join *join) {
    const twi_match *match = join->match;
    uint64_t *ruled_out = join->marks.items + match->number_count;
    uint32_t any = 0;
    for (size_t i = 0; i < match->term_count; i++) {
        any |= (uint32_t)(match->terms[i].match == TW_ANY) << i;
    }
    if (any == 0 || any & ~join->marked) {
        return;
    }
    memset(ruled_out, 0xff, join->plane_size * sizeof *ruled_out);
    const uint64_t *members = ruled_out;
    for (uint32_t terms = join->marked; terms; terms &= terms - 1) {
        members += join->plane_size;
        size_t words = any >> tw_i_first_bit(terms) & 1 ? join->plane_size : 0;
        for (size_t i = 0; i < words; i++) {
            ruled_out[i] &= ~members[i];
        }
    }
}

static tw_status make_planes(twi_join *join) {
    const twi_match *match = join->match;
    size_t words = match->number_count + (1 + twi_count_bits(join->marked)) * join->plane_size;
    TW_TRY(TWI_RESERVE(twi_scratch(join->world), &join->marks, words));
    memset(join->marks.items, 0, words * sizeof(uint64_t));
    join->marks.count = words;
    for (size_t i = 0, next = match->number_count; i < match->count; i++) {
        join->marks.items[twi_hit_at(match, i)->number] = next;
        next += windows_in(twi_source(join, twi_hit_at(match, i)));
    }
    return TW_OK;
}

tw_status twi_mark_members(twi_join *join) {
    const twi_match *match = join->match;
    if (join->leader || (join->excluded_rows == 0 && !join->marked)) {
        return TW_OK;
    }
    for (size_t i = 0; i < match->count; i++) {
        join->plane_size += windows_in(twi_source(join, twi_hit_at(match, i)));
    }
    if (join->excluded_rows + join->varying_rows + match->number_count >=
        join->plane_size * TWI_WINDOW / 2) {
        return TW_OK;
    }
    TW_TRY(make_planes(join));
    size_t plane = 1;
    for (uint32_t terms = join->marked; terms; terms &= terms - 1, plane++) {
        const twi_sparse_set *set =
            twi_find_sparse(&join->world->state, match->terms[tw_i_first_bit(terms)].key);
        if (set) {
            mark_set(join, set->rows, plane);
        }
    }
    mark_rows_without_any(join);
    size_t at = 0;
    for (const twi_sparse_set *set; (set = next_excluded(join, &at)) != NULL;) {
        mark_set(join, set->rows, 0);
    }
    return TW_OK;
}

/* The rows whose entities are in a set, which may be NULL. */
static uint64_t rows_in_set(const twi_state *state, const twi_sparse_set *set,
                            const twi_window *window) {
    uint64_t rows = 0;
    for (size_t i = set && set->rows->rows > 0 ? window->count : 0; i-- > 0;) {
        rows = 2 * rows + (twi_place_of_slot(set, twi_slot_of(state, window->entities[i])) != 0);
    }
    return rows;
}

static uint64_t rows_excluded(const twi_join *join, const twi_window *window) {
    if (join->marks.count > 0) {
        return twi_marks_at(join, 0, window->hit, window->first_row);
    }
    uint64_t rows = 0;
    size_t at = 0;
    for (const twi_sparse_set *set; (set = next_excluded(join, &at)) != NULL;) {
        rows |= rows_in_set(&join->world->state, set, window);
    }
    return rows;
}

/* Reads the records of a window of the leader, and gives the rows that are in the query's hits. */
static uint64_t rows_in_hits(const twi_join *join, twi_window *window) {
    const twi_state *state = &join->world->state;
    const tw_entity *entities = window->entities;
    const bool *is_hit = join->match->is_hit;
    size_t number_count = join->match->number_count;
    uint64_t rows = 0;
    for (size_t i = window->count; i-- > 0;) {
        twi_record record = window->records[i] = twi_live_record(state, entities[i]);
        size_t number = twi_record_archetype(record);
        rows = 2 * rows + (TWI_LIKELY(number < number_count) && is_hit[number]);
    }
    return rows;
}

static uint64_t rows_with(const twi_join *join, tw_key key, const twi_window *window) {
    const twi_state *state = &join->world->state;
    if (twi_is_sparse(key)) {
        return rows_in_set(state, twi_find_sparse(state, key), window);
    }
    if (window->hit) {
        return twi_find_member(twi_source(join, window->hit)->shape, key) ? UINT64_MAX : 0;
    }
    uint64_t rows = 0;
    for (size_t i = window->count; i-- > 0;) {
        rows = 2 * rows + tw_has_key(join->world, window->entities[i], key);
    }
    return rows;
}

static uint64_t rows_changed(const twi_join *join, const twi_window *window) {
    uint64_t changed = 0;
    if (twi_surely_unchanged(join->world, join->changed_since, join->match,
                             twi_source(join, window->hit), window->first_row)) {
        return 0;
    }
    for (uint64_t rows = window->matches; rows; rows &= rows - 1) {
        size_t i = tw_i_first_bit(rows);
        changed |= (uint64_t)twi_entity_changed(join->world, join->changed_since, join->match,
                                                window->entities[i])
                   << i;
    }
    return changed;
}

void twi_sift(const twi_join *join, const twi_hit *hit, size_t first_row, twi_window *window) {
    const tw_archetype *source = twi_source(join, hit);
    window->hit = hit;
    window->first_row = first_row;
    window->count = twi_min(source->rows - first_row, TWI_WINDOW);
    window->entities = (const tw_entity *)twi_column_at(source->columns[TWI_HANDLES], first_row);
    twi_sifting sifting = twi_start_sifting(twi_first_rows(window->count));
    if (!hit && join->asks_archetypes) {
        twi_weigh_term(&sifting, TW_ALL, rows_in_hits(join, window));
    }
    if (join->excluded_rows > 0) {
        twi_weigh_term(&sifting, TW_NONE, rows_excluded(join, window));
    }
    size_t plane = 0;
    for (uint32_t terms = join->required | join->varying; terms; terms &= terms - 1) {
        size_t i = tw_i_first_bit(terms);
        bool is_marked = hit && join->marks.count > 0 && join->marked >> i & 1;
        window->has[i] = is_marked ? twi_marks_at(join, ++plane, hit, first_row)
                                   : rows_with(join, join->match->terms[i].key, window);
        twi_weigh_term(&sifting, join->match->terms[i].match, window->has[i]);
    }
    window->matches = twi_passing(&sifting);
    if (join->changed_since) {
        window->matches = rows_changed(join, window);
    }
}
