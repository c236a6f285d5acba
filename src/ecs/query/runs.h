/* Iterating over a join. An iterator is given values where they lie, never copies, so a write shows
 * at once by every route. tw_iter_next gives each run of matches whose values lie together as a
 * chunk; TW_EACH takes a whole window at a time. */
#ifndef TWI_ECS_QUERY_RUNS_H
#define TWI_ECS_QUERY_RUNS_H

#include "ecs/query/cursor.h"

/* For a cursor that has its world. */
tw_status twi_open_runs(twi_cursor *cursor, const twi_match *match);
void twi_close_runs(twi_pool *pool, twi_cursor *cursor);

/* Counts the matches of a join that has just been opened, and is then only to be closed. */
size_t twi_count_runs(tw_iter *iter);

/* False at the end, or after a failure, which goes in the cursor. */
bool twi_next_run(twi_cursor *cursor, tw_chunk *chunk);

#endif
