/* Each full chunk gets a Bloom filter of its keys, labelled with the hash of the values that it was
 * made from. A search passes over the chunks whose filters lack the key. Nothing has to tell the
 * filters of a change, a rewind or a load, and the answer is that of a plain scan. */
#include "model/key_filter.h"

#include "ecs/query/match.h"
#include "ecs/storage/values.h"
#include "sim/hash.h"
#include "tickwood/resource.h"

enum { FILTER_WORDS = TW_CHUNK_ROWS / 2, BITS_A_KEY = 6 };

typedef struct chunk_filter {
    uint64_t values_hash;
    uint64_t words[FILTER_WORDS];
} chunk_filter;

typedef TWI_ARRAY(chunk_filter) filter_list; /* in the order that a search meets the chunks */

typedef struct key_search {
    tw_world *world;
    const twi_keyed_type *keyed;
    const void *wanted;
    uint64_t hash, bits; /* of its key */
    filter_list *filters;
    size_t next_filter;
    tw_entity found;
} key_search;

/* A fork starts with none. */
static tw_status new_filters(void *original, void **made) {
    (void)original;
    *made = twi_alloc_zeroed(NULL, sizeof(filter_list));
    return *made ? TW_OK : TW_NO_MEMORY;
}

static void free_filters(void *pointer) {
    filter_list *filters = pointer;
    TWI_ARRAY_FREE(NULL, filters);
    twi_free(NULL, filters, sizeof *filters);
}

static tw_status attach_filters(key_search *search) {
    tw_opaque opaque = {.clone = new_filters, .destroy = free_filters};
    TW_TRY(new_filters(NULL, &opaque.pointer));
    tw_status status = tw_set_opaque(search->world, search->keyed->cache_name, &opaque);
    if (status != TW_OK) {
        free_filters(opaque.pointer);
        return status;
    }
    search->filters = opaque.pointer;
    return TW_OK;
}

/* The low bits of a hash choose a word, and the high ones these bits in it. */
static uint64_t bits_of(uint64_t hash) {
    uint64_t bits = 0;
    for (size_t i = 0; i < BITS_A_KEY; i++, hash <<= 6) {
        bits |= UINT64_C(1) << (hash >> 58);
    }
    return bits;
}

static tw_status test_chunk(key_search *search, const tw_archetype *archetype, size_t index,
                            size_t first, bool *may_have) {
    if (!search->filters) {
        TW_TRY(attach_filters(search));
    }
    filter_list *filters = search->filters;
    bool is_new = search->next_filter == filters->count;
    if (is_new) {
        TW_TRY(TWI_RESERVE(NULL, filters, 1));
        filters->count++;
    }
    chunk_filter *own = &filters->items[search->next_filter++];
    size_t end = first + ((size_t)1 << archetype->shape->shift);
    uint64_t values_hash = twi_hash_chunk(search->world, archetype, index, first);
    if (is_new || own->values_hash != values_hash) {
        *own = (chunk_filter){.values_hash = values_hash};
        for (size_t row = first; row < end; row++) {
            uint64_t hash =
                search->keyed->hash_key(twi_value_at(&search->world->state, archetype, index, row));
            own->words[hash % FILTER_WORDS] |= bits_of(hash);
        }
    }
    *may_have = (own->words[search->hash % FILTER_WORDS] & search->bits) == search->bits;
    return TW_OK;
}

static tw_status search_archetype(key_search *search, const twi_hit *hit) {
    const twi_state *state = &search->world->state;
    const tw_archetype *archetype = twi_archetype_at(state, hit->number);
    size_t index = hit->places[0].index, chunk_rows = (size_t)1 << archetype->shape->shift;
    for (size_t first = 0; first < archetype->rows && !search->found; first += chunk_rows) {
        size_t end = twi_min(first + chunk_rows, archetype->rows);
        bool may_have = true;
        if (end - first == chunk_rows && hit->places[0].storage == TWI_STORAGE_COLUMN) {
            TW_TRY(test_chunk(search, archetype, index, first, &may_have));
        }
        for (size_t row = first; may_have && row < end && !search->found; row++) {
            const void *value = twi_value_at(state, archetype, index, row);
            if (search->keyed->same_key(value, search->wanted)) {
                search->found = twi_entity_in_row(archetype, row);
            }
        }
    }
    return TW_OK;
}

tw_status twi_find_by_key(tw_world *world, const twi_keyed_type *keyed, const void *wanted,
                          tw_entity *found) {
    tw_query query;
    twi_match *match;
    TW_TRY(twi_query_holders(&query, keyed->type, TW_READ));
    TW_TRY(twi_match_query(world, &query, &match));
    uint64_t hash = keyed->hash_key(wanted);
    key_search search = {world, keyed,         wanted,
                         hash,  bits_of(hash), .filters = tw_get_opaque(world, keyed->cache_name)};
    tw_status status = TW_OK;
    for (size_t i = 0; status == TW_OK && i < match->count && !search.found; i++) {
        status = search_archetype(&search, twi_hit_at(match, i));
    }
    twi_match_done(world->heap.pool, match);
    *found = search.found;
    return status;
}
