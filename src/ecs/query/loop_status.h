/* What became of this thread's TW_EACH loops. A loop is a statement, so it cannot return a failure.
 * The first failure is kept instead, until tw_loop_status is asked for it. If nobody asks, the tick
 * takes it, so that a skipped loop never passes for an empty one. C++ observers and conditions,
 * which cannot return a failure either, leave theirs here too. */
#ifndef TWI_ECS_QUERY_LOOP_STATUS_H
#define TWI_ECS_QUERY_LOOP_STATUS_H

#include "tickwood/query.h"

/* For tw_iter_close, whose caller has the status already. */
void twi_note_closed_query(tw_status status);

/* Fails, once, for a loop whose failure nobody has asked for. */
tw_status twi_take_loop_failure(void);

/* Of the program's callback that has just returned `status`. Its own failure comes first. */
tw_status twi_after_callback(tw_status status);

#endif
