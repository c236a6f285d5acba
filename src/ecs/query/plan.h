/* Plans. A plan is a flat list of a query's chunks, with their columns bound already, so that the
 * next chunk is one step away and not a walk through an archetype, its columns and their blocks.
 * A live world keeps plans in its cache, for queries that it repeats while its blocks stay put.
 *
 * A step reads its archetype's number of rows afresh, so entities may come and go under a plan. */
#ifndef TWI_ECS_QUERY_PLAN_H
#define TWI_ECS_QUERY_PLAN_H

#include "ecs/query/match.h"
#include "ecs/storage/cache.h"

/* One chunk. Even an empty archetype has a step, since it may gain rows. */
typedef struct twi_plan_step {
    const uint32_t *rows; /* of the archetype; NULL in the step that ends a plan */
    const tw_entity *entities;
    int32_t first_row;
    int32_t most_left; /* with more rows from `first_row` on, the plan lacks a chunk */
    uint16_t most_rows;
    uint16_t hit;
    void *columns[]; /* per term, and one more if they are odd */
} twi_plan_step;

static inline size_t twi_plan_step_size(size_t term_count) {
    return sizeof(twi_plan_step) + twi_round_up(twi_max(term_count, 1), 2) * sizeof(void *);
}

TW_INLINE const twi_plan_step *twi_step_after(const twi_plan_step *step, size_t step_size) {
    return (const twi_plan_step *)((const uint8_t *)step + step_size);
}

/* The first step of a plan for a match whose values are all in columns; or NULL, if none would pay.
 * The steps may be read only while the world's epoch stays what it is on return. */
const twi_plan_step *twi_plan_for(tw_world *world, const twi_match *match);

/* Drops the steps of a plan of this epoch that lacks a chunk. No query may be following them. */
void twi_outgrow_plan(tw_world *world, const twi_match *match);

void twi_free_plans(tw_world *world);

#endif
