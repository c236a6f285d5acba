#include "ecs/query/match.h"

#include "ecs/world.h"
#include "tickwood/link.h"

/* A server may be sent any number of different queries; the rest are matched afresh each time. */
enum { MOST_CACHED = 4096 };

static const tw_query everything;

static tw_key key_of_term(const tw_term *term) {
    return TWI_LIKELY(term->key) ? term->key : tw_type_key(term->type);
}

static const char *name_of_term(const tw_term *term) {
    return term->type ? term->type->name : "a type";
}

static bool gives_rows(const twi_term *term) {
    return term->access != TW_FILTER && term->match < TW_RESOURCE;
}

static tw_status too_many_terms(void) {
    return tw_fail(TW_LIMIT, "a query has at most %d terms", TW_MAX_TERMS);
}

static tw_status check_term(const twi_term *term, const char *name) {
    if (term->key == 0 || (unsigned)term->match > TW_EVENTS || (unsigned)term->access > TW_WRITE) {
        return tw_fail(TW_INVALID, "a term has no type, or an unknown match or access");
    }
    if (term->access == TW_WRITE && (term->match == TW_NONE || term->match >= TW_RESOURCE)) {
        return tw_fail(TW_INVALID, "%s cannot be written in this kind of term", name);
    }
    if (term->access == TW_WRITE && term->key == TW_KEY(TwLink)) {
        return twi_refuse_link_change();
    }
    return TW_OK;
}

tw_status twi_read_terms(const tw_query *query, twi_term *terms) {
    if (query->term_count > TW_MAX_TERMS) {
        return too_many_terms();
    }
    for (size_t i = 0; i < query->term_count; i++) {
        const tw_term *given = &query->terms[i];
        terms[i] = (twi_term){key_of_term(given), given->match, given->access};
        TW_TRY(check_term(&terms[i], name_of_term(given)));
        for (size_t j = 0; j < i; j++) {
            bool either_writes = terms[i].access == TW_WRITE || terms[j].access == TW_WRITE;
            if (terms[j].key == terms[i].key && gives_rows(&terms[i]) && gives_rows(&terms[j]) &&
                either_writes) {
                return tw_fail(TW_INVALID, "%s is written, so no other term may name its values",
                               name_of_term(given));
            }
        }
    }
    return TW_OK;
}

tw_status tw_query_add(tw_query *query, const tw_type *type, tw_match match, tw_access access) {
    if (query->term_count >= TW_MAX_TERMS) {
        return too_many_terms();
    }
    query->terms[query->term_count++] = (tw_term){tw_type_key(type), type, match, access};
    twi_term terms[TW_MAX_TERMS];
    tw_status status = twi_read_terms(query, terms);
    query->term_count -= status != TW_OK;
    return status;
}

bool twi_names_type(const twi_term *terms, size_t count, tw_key key) {
    for (size_t i = 0; i < count; i++) {
        if (twi_same_but_for_storage(terms[i].key, key) && terms[i].match < TW_RESOURCE) {
            return true;
        }
    }
    return false;
}

bool twi_admits_dormancy(const twi_term *terms, size_t count, const twi_shape *shape) {
    unsigned unnamed = shape->dormancy;
    for (size_t i = 0; unnamed != 0 && i < count; i++) {
        unnamed &= terms[i].match < TW_RESOURCE ? ~twi_dormancy_of(terms[i].key) : ~0u;
    }
    return unnamed == 0;
}

tw_status twi_include_dormant(tw_query *query) {
    TW_TRY(tw_query_add(query, TW_TYPE(TwDisabled), TW_OPTIONAL, TW_FILTER));
    return tw_query_add(query, TW_TYPE(TwPrefab), TW_OPTIONAL, TW_FILTER);
}

tw_status twi_query_holders(tw_query *query, const tw_type *type, tw_access access) {
    *query = (tw_query){0};
    TW_TRY(tw_query_add(query, type, TW_ALL, access));
    return twi_include_dormant(query);
}

static bool names_all_types(const twi_term *terms, size_t count, const twi_shape *shape) {
    for (size_t t = 0; t < shape->count; t++) {
        if (!twi_names_type(terms, count, shape->types[t]->key)) {
            return false;
        }
    }
    return true;
}

/* No archetype tells who has a sparse type, so such a term gets the benefit of the doubt. */
static bool may_match(const twi_shape *shape, const twi_term *terms, size_t count, bool exact) {
    twi_sifting sifting = twi_start_sifting(1);
    for (size_t i = 0; i < count; i++) {
        bool has = twi_is_sparse(terms[i].key) ? terms[i].match != TW_NONE
                                               : twi_find_member(shape, terms[i].key) != NULL;
        twi_weigh_term(&sifting, terms[i].match, has);
    }
    return twi_passing(&sifting) && (!exact || names_all_types(terms, count, shape));
}

static void add_hit(twi_match *match, const twi_state *state, size_t position) {
    const twi_shape *shape = twi_archetype_in_order(state, position)->shape;
    twi_hit *hit = (twi_hit *)twi_hit_at(match, match->count++);
    hit->number = state->layout->order[position];
    hit->position = (uint16_t)position;
    if (match->number_count > 0) {
        match->is_hit[hit->number] = true;
    }
    for (size_t i = 0; i < match->term_count; i++) {
        const twi_member *member = twi_find_member(shape, match->terms[i].key);
        bool has_values = member && gives_rows(&match->terms[i]);
        hit->places[i] =
            has_values ? shape->places[member->index] : (twi_type_place){TWI_STORAGE_NONE, 0, 0};
        match->is_scattered |= twi_is_scattered(&hit->places[i]);
    }
}

static tw_status make_match(const tw_world *world, const tw_query *query, twi_match **made) {
    const twi_state *state = &world->state;
    twi_term terms[TW_MAX_TERMS];
    size_t term_count = query->term_count;
    TW_TRY(twi_read_terms(query, terms));
    bool has_sparse = false;
    for (size_t i = 0; i < term_count; i++) {
        TW_TRY(twi_check_agrees(world, query->terms[i].type));
        has_sparse |= twi_is_sparse(terms[i].key) && terms[i].match < TW_RESOURCE;
    }
    size_t count = 0;
    size_t numbers = 0;
    bool takes_all = query == &everything;
    bool passes_over = false;
    for (size_t i = 0; i < twi_archetype_count(state); i++) {
        const twi_shape *shape = twi_archetype_in_order(state, i)->shape;
        if (!may_match(shape, terms, term_count, query->exact)) {
            continue;
        }
        if (takes_all || twi_admits_dormancy(terms, term_count, shape)) {
            count++;
            numbers =
                twi_max(numbers, has_sparse || query->exact ? state->layout->order[i] + 1u : 0);
        } else {
            passes_over = true;
        }
    }

    size_t hit_size = sizeof(twi_hit) + term_count * sizeof(twi_type_place);
    size_t bytes = sizeof(twi_match) + term_count * sizeof(twi_term) + count * hit_size +
                   numbers * sizeof(bool);
    twi_match *match = twi_pool_take(world->heap.pool, bytes, TWI_LINE);
    if (!match) {
        return TW_NO_MEMORY;
    }
    *match = (twi_match){.bytes = bytes,
                         .hit_size = hit_size,
                         .hits = (uint8_t *)(match->terms + term_count),
                         .term_count = (uint32_t)term_count,
                         .number_count = (uint32_t)numbers,
                         .exact = query->exact,
                         .takes_all = takes_all,
                         .passes_over = passes_over,
                         .has_sparse = has_sparse};
    match->is_hit = memset(match->hits + count * hit_size, 0, numbers * sizeof(bool));
    for (size_t i = 0; i < term_count; i++) {
        match->terms[i] = terms[i];
        match->writes |= terms[i].access == TW_WRITE;
    }
    for (size_t i = 0; match->count < count; i++) {
        const twi_shape *shape = twi_archetype_in_order(state, i)->shape;
        if (may_match(shape, terms, term_count, query->exact) &&
            (!passes_over || twi_admits_dormancy(terms, term_count, shape))) {
            add_hit(match, state, i);
        }
    }
    *made = match;
    return TW_OK;
}

static bool is_for(const twi_match *match, const tw_query *query) {
    bool same = match->term_count == query->term_count && match->exact == query->exact &&
                match->takes_all == (query == &everything);
    for (size_t i = 0; same && i < match->term_count; i++) {
        const tw_term *term = &query->terms[i];
        same = match->terms[i].key == key_of_term(term) && match->terms[i].match == term->match &&
               match->terms[i].access == term->access;
    }
    return same;
}

static struct twi_match *_Atomic *bucket_of(twi_layout *layout, const tw_query *query) {
    uint64_t hash = 0;
    for (size_t i = 0; i < twi_min(query->term_count, TW_MAX_TERMS); i++) {
        hash = hash * 3 + key_of_term(&query->terms[i]) + query->terms[i].match;
    }
    return &layout->matches[hash % TWI_MATCH_BUCKETS];
}

tw_status twi_match_query(const tw_world *world, const tw_query *query, twi_match **match) {
    query = query ? query : &everything;
    twi_layout *layout = world->state.layout;
    if (!layout) {
        return make_match(world, query, match);
    }
    struct twi_match *_Atomic *bucket = bucket_of(layout, query);
    twi_match *first = atomic_load_explicit(bucket, memory_order_acquire);
    for (*match = first; *match; *match = (*match)->next) {
        if (is_for(*match, query)) {
            return TW_OK;
        }
    }

    /* Two threads may each add the same query, which does no harm. */
    TW_TRY(make_match(world, query, match));
    if (atomic_load_explicit(&layout->match_count, memory_order_relaxed) < MOST_CACHED) {
        atomic_fetch_add_explicit(&layout->match_count, 1, memory_order_relaxed);
        (*match)->is_cached = true;
        do {
            (*match)->next = first;
        } while (!atomic_compare_exchange_weak(bucket, &first, *match));
    }
    return TW_OK;
}

void twi_forget_matches(twi_pool *pool, twi_layout *layout) {
    for (size_t i = 0; i < TWI_MATCH_BUCKETS; i++) {
        twi_match *match = atomic_load_explicit(&layout->matches[i], memory_order_relaxed);
        atomic_store_explicit(&layout->matches[i], NULL, memory_order_relaxed);
        while (match) {
            twi_match *next = match->next;
            twi_pool_give(pool, match, match->bytes);
            match = next;
        }
    }
    atomic_store_explicit(&layout->match_count, 0, memory_order_relaxed);
}
