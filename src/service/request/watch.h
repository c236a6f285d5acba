/* A watch decides when work is no longer wanted: the service is closing, the token has ended, the
 * client has gone, someone asked for a stop, or a confined token's time is up. It is the interrupt
 * of the thread that does the work, so ticks, expressions and reports consult it as they go. */
#ifndef TWI_SERVICE_REQUEST_WATCH_H
#define TWI_SERVICE_REQUEST_WATCH_H

#include "service/worlds/served.h"
#include "tickwood/interrupt.h"

typedef enum twi_verdict { TWI_WANTED, TWI_UNWANTED, TWI_OUT_OF_TIME } twi_verdict;

/* Fill in the first group, and leave the rest zero. */
typedef struct twi_watch {
    const twi_actor *actor;
    const tw_request *request; /* NULL in the background */
    const twi_served *served;  /* whose stops reach this work, or NULL */
    bool is_run;               /* it is that world's run */

    uint64_t cancellations; /* the world's, when the watch began */
    tw_interrupt outer;
    _Atomic twi_verdict verdict;               /* once against, it stays so */
    atomic_uint_least64_t deadline, next_poll; /* nanoseconds; no deadline is 0 */
    twi_mutex lock;                            /* over the request's callback, and what follows */
    int64_t done, total;
} twi_watch;

/* Both on the thread that works. */
void twi_begin_watch(twi_watch *watch);
void twi_end_watch(twi_watch *watch);

/* Tells the request of progress. TW_STOPPED if the work is no longer wanted. */
tw_status twi_watch_progress(twi_watch *watch, int64_t done, int64_t total);

/* Gives a confined actor its full time again, as for each tick. */
void twi_restart_time_limit(twi_watch *watch);

/* Passes `status` on, unless it is a failure that the time limit caused: that becomes TW_LIMIT. */
tw_status twi_blame_time_limit(const twi_watch *watch, tw_status status);

#endif
