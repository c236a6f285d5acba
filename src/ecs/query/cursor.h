/* The private part of a tw_iter. */
#ifndef TWI_ECS_QUERY_CURSOR_H
#define TWI_ECS_QUERY_CURSOR_H

#include "ecs/query/plan.h"

#ifdef TW_I_GNU_EXTENSIONS
#define TWI_MAY_ALIAS __attribute__((may_alias))
#else
#define TWI_MAY_ALIAS
#endif

typedef struct TWI_MAY_ALIAS twi_cursor {
    tw_world *world; /* NULL once closed */
    twi_match *match;
    struct twi_cursor *outer;
    const tw_world *changed_since;
    struct twi_runs *runs; /* for a join, in place of the next four */
    const twi_hit *hit;
    size_t next_hit;
    size_t next_row;
    size_t rows;               /* of the archetype at `hit` */
    const twi_plan_step *step; /* the next, while it follows a plan */
    twi_epoch epoch;           /* of that plan */
    size_t step_size;
    bool is_listed; /* among the world's open queries, which a snapshot does not track */
    bool writes;
    bool gives_whole_chunks;
    tw_status status;
} twi_cursor;

static inline twi_cursor *twi_cursor_of(tw_iter *iter) {
    return (twi_cursor *)iter->opaque;
}

tw_status twi_check_open_queries(const tw_world *world, tw_key key);

/* A write could move a block from under an open query that only reads it. Whether it would depends
 * on who else shares the block, so to keep results the same it is always refused. */
static inline tw_status twi_check_may_write(const tw_world *world, tw_key key) {
    return TWI_LIKELY(!world->open) ? TW_OK : twi_check_open_queries(world, key);
}

#endif
