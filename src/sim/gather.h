/* Running a chunk processor whose query is a join. It is promised aligned arrays in which every row
 * matches, so unless many such rows lie together, the matches are copied together, and what it
 * wrote is copied back. Matches that differ in their optional types go in different chunks. */
#ifndef TWI_SIM_GATHER_H
#define TWI_SIM_GATHER_H

#include "sim/pass.h"

/* Unshares, before several threads share a stage, every value that it writes and reaches by
 * address. */
tw_status twi_own_pointed(twi_join *join);

/* Runs the worker's stage on the matches among `count` rows of one chunk of a source. `hit` is NULL
 * for the leader. It fails only for want of memory. */
tw_status twi_run_joined(tw_worker *worker, const twi_hit *hit, size_t first_row, size_t count,
                         tw_chunk *chunk);

#endif
