/* Finding the values of a join's matches. Those that are not in a column of the source archetype
 * are pointed at, one address for each row. */
#ifndef TWI_ECS_QUERY_POINT_H
#define TWI_ECS_QUERY_POINT_H

#include "ecs/query/join.h"

/* Finds a pointed term's value in each matching row, or NULL where there is none. A written one is
 * made writable, which only one thread may do unless the join `is_writable`. */
tw_status twi_point_at_values(const twi_join *join, size_t term, const twi_window *window,
                              void *values[TWI_WINDOW]);

/* Binds a chunk of the leader of a join that `is_whole`. It unshares as twi_point_at_values does.
 */
tw_status twi_bind_leader(const twi_join *join, size_t first_row, tw_chunk *chunk);

#endif
