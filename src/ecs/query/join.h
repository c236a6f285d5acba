/* Joins: queries in which sparse types have a say, so that an archetype alone does not decide a
 * match. A join takes its candidates from a source. That is the smallest set which it requires, its
 * leader; or, if it requires none, each archetype that may match. It looks at them a window of 64
 * rows at a time, and keeps what it learns of them in masks, a bit for each row.
 *
 * point.h finds the values of the matches. runs.h hands them to an iterator, and sim/gather.h to a
 * chunk processor. */
#ifndef TWI_ECS_QUERY_JOIN_H
#define TWI_ECS_QUERY_JOIN_H

#include "ecs/query/match.h"
#include "ecs/storage/sparse.h"

enum { TWI_WINDOW = 64 };

typedef struct twi_join {
    tw_world *world;
    const twi_match *match;
    const tw_world *changed_since;
    tw_key leader; /* 0 if it has none */
    /* These four have a bit for each term. */
    uint32_t required;    /* sparse types, other than the leader */
    uint32_t varying;     /* types that one match of a source may have, and the next lack */
    uint32_t pointed;     /* values that are not in a column of a source archetype */
    uint32_t marked;      /* the sparse types among the varying */
    bool is_whole;        /* it asks for nothing but the leader, so every row of that matches */
    bool asks_archetypes; /* it is exact, passes over the dormant, or has a term that is not sparse
                           */
    bool is_writable;     /* all that it writes is unshared already */
    size_t excluded_rows; /* in all the sets that it excludes */
    size_t varying_rows;  /* in the sets of the `marked` terms */
    size_t plane_size;    /* in words */
    TWI_ARRAY(uint64_t) marks;    /* see twi_mark_members */
    uint32_t sizes[TW_MAX_TERMS]; /* of the values that each term gives, or 0 */
} twi_join;

typedef struct twi_window {
    const twi_hit *hit; /* the source archetype; NULL for the leader */
    size_t first_row;   /* a multiple of TWI_WINDOW */
    size_t count;
    const tw_entity *entities;
    uint64_t matches;
    uint64_t has[TW_MAX_TERMS];     /* for the varying terms */
    twi_record records[TWI_WINDOW]; /* of the leader's rows, if the join asks_archetypes */
} twi_window;

/* An exact query excludes every sparse type that it does not name. */
static inline bool twi_needs_join(const twi_state *state, const twi_match *match) {
    return match->has_sparse || (match->exact && state->sparse);
}

/* A join is good while no entity gains or loses a type. `changed_since` may be NULL. */
void twi_open_join(twi_join *join, tw_world *world, const twi_match *match,
                   const tw_world *changed_since);
void twi_close_join(twi_join *join);

/* For an entity that is known to be alive. */
TW_INLINE twi_record twi_live_record(const twi_state *state, tw_entity entity) {
    return *twi_record_at(state, twi_slot_of(state, entity));
}

/* The rows of a hit's archetype, or without a hit those of the leader; NULL if that has no set. */
TW_INLINE tw_archetype *twi_source(const twi_join *join, const twi_hit *hit) {
    if (hit) {
        return twi_archetype_at(&join->world->state, hit->number);
    }
    const twi_sparse_set *set = twi_find_sparse(&join->world->state, join->leader);
    return set ? set->rows : NULL;
}

/* If the sets that it asks about are small beside the source archetypes, marks their members' rows
 * now, which spares each window a look at the index for each row. It changes no result. */
tw_status twi_mark_members(twi_join *join);

/* The marks are in planes, with a bit for each row. Plane 0 has rows that cannot match, and each
 * later one the members for a `marked` term. Before them comes a word for each archetype number:
 * where its words are in plane 0, or 0 if it is no hit. */
static inline uint64_t twi_marks_at(const twi_join *join, size_t plane, const twi_hit *hit,
                                    size_t first_row) {
    const uint64_t *marks = join->marks.items;
    return marks[marks[hit->number] + plane * join->plane_size + first_row / TWI_WINDOW];
}

/* The mask of a window's first rows. There are 1 to 64. */
static inline uint64_t twi_first_rows(size_t count) {
    return UINT64_MAX >> (TWI_WINDOW - count);
}

/* Whether every row of a hit matches unless it is marked, and has its values in that archetype. */
static inline bool twi_needs_only_marks(const twi_join *join) {
    return !join->leader && !join->varying && !join->pointed && !join->changed_since &&
           (join->excluded_rows == 0 || join->marks.count > 0);
}

/* Fills in the window that starts at a row of a source. */
void twi_sift(const twi_join *join, const twi_hit *hit, size_t first_row, twi_window *window);

#endif
