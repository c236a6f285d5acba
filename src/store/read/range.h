/* Which ticks a range visits: `from` and every so many after it, or in place of one that was
 * dropped, the next that was kept. None is visited twice. */
#ifndef TWI_STORE_READ_RANGE_H
#define TWI_STORE_READ_RANGE_H

#include "tickwood/status.h"

typedef struct twi_tick_walk {
    int64_t from, to;
    uint64_t every;
    tw_status (*skip)(void *user, int64_t *tick); /* as a tw_source's; may be NULL */
    void *user;
} twi_tick_walk;

/* If all of the range was dropped, this gives `from`, since reading that says so. */
tw_status twi_first_in_range(const twi_tick_walk *range, int64_t *tick);

/* Moves on to the next tick, or past `to`. */
tw_status twi_next_in_range(const twi_tick_walk *range, int64_t *tick);

#endif
