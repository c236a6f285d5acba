/* Which archetypes a query matches, and where each has its terms. */
#ifndef TWI_ECS_QUERY_MATCH_H
#define TWI_ECS_QUERY_MATCH_H

#include "ecs/storage/layout.h"

typedef struct twi_term {
    tw_key key;
    tw_match match;
    tw_access access;
} twi_term;

/* One archetype that matches. */
typedef struct twi_hit {
    uint16_t number;
    uint16_t position;       /* in the order of archetypes */
    twi_type_place places[]; /* per term; TWI_STORAGE_NONE if it gives no values */
} twi_hit;

/* Good while the world's layout stands. */
typedef struct twi_match {
    struct twi_match *next;
    size_t bytes;
    size_t count; /* of hits, empty archetypes included */
    size_t hit_size;
    uint8_t *hits;
    /* For a query that may need a join: by archetype number, whether that is a hit. */
    bool *is_hit;
    uint32_t number_count;
    uint32_t term_count;
    bool exact;
    bool takes_all;   /* it is for the NULL query */
    bool passes_over; /* some dormant archetype would be a hit, were it not dormant */
    bool is_cached;
    bool writes;
    bool has_sparse;   /* so only some entities of a hit may match; see join.h */
    bool is_scattered; /* some of the values that it gives are not in columns */
    twi_term terms[];
} twi_match;

static inline const twi_hit *twi_hit_at(const twi_match *match, size_t index) {
    return (const twi_hit *)(match->hits + index * match->hit_size);
}

/* Checks the terms, and puts them in `terms` with their keys filled in. */
tw_status twi_read_terms(const tw_query *query, twi_term *terms);

/* Which of up to 64 entities pass a query's terms, a bit for each. */
typedef struct twi_sifting {
    uint64_t all;
    uint64_t any;
    bool wants_any;
} twi_sifting;

static inline twi_sifting twi_start_sifting(uint64_t candidates) {
    return (twi_sifting){.all = candidates};
}

/* `has` says which of them have the term's type. */
static inline void twi_weigh_term(twi_sifting *sifting, tw_match match, uint64_t has) {
    if (match == TW_ALL) {
        sifting->all &= has;
    } else if (match == TW_NONE) {
        sifting->all &= ~has;
    } else if (match == TW_ANY) {
        sifting->any |= has;
        sifting->wants_any = true;
    }
}

static inline uint64_t twi_passing(const twi_sifting *sifting) {
    return sifting->wants_any ? sifting->all & sifting->any : sifting->all;
}

/* Whether an exact query with these terms lets an entity have a type. */
bool twi_names_type(const twi_term *terms, size_t count, tw_key key);

/* False only if no entity can be dormant. */
static inline bool twi_may_have_dormant(const twi_state *state) {
    return twi_schema_find(state->schema, TW_KEY(TwDisabled)) ||
           twi_schema_find(state->schema, TW_KEY(TwPrefab));
}

/* Whether these terms name every tag that makes a shape dormant. */
bool twi_admits_dormancy(const twi_term *terms, size_t count, const twi_shape *shape);

/* Adds the terms that keep a query from passing over dormant entities. */
tw_status twi_include_dormant(tw_query *query);

/* Starts a query for all that have a type, dormant or not. The type is its first term. */
tw_status twi_query_holders(tw_query *query, const tw_type *type, tw_access access);

/* Opens a query for its entities alone, so that one with written terms can be listed too. */
void twi_open_for_listing(tw_iter *iter, const tw_world *world, const tw_query *query);

/* Follow each success with twi_match_done. `query` may be NULL. */
tw_status twi_match_query(const tw_world *world, const tw_query *query, twi_match **match);

static inline void twi_match_done(twi_pool *pool, twi_match *match) {
    if (TWI_UNLIKELY(match && !match->is_cached)) {
        twi_pool_give(pool, match, match->bytes);
    }
}

/* For a layout that is the caller's own. */
void twi_forget_matches(twi_pool *pool, twi_layout *layout);

#endif
