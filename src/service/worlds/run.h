/* Runs: ticks one after another, each with its due commands, and each published as it ends, or with
 * its stride. */
#ifndef TWI_SERVICE_WORLDS_RUN_H
#define TWI_SERVICE_WORLDS_RUN_H

#include "service/request/call.h"

typedef struct twi_run_options {
    int64_t steps;
    const char *until; /* or NULL */
    uint32_t threads;  /* 0 to go by the world's size */
    bool profile;
    bool background;
} twi_run_options;

/* Runs the call's world and replies with the report: at the end, or for a background run, at once.
 */
tw_status twi_run_world(twi_route_call *call, const twi_run_options *options);

/* Ends the run in progress, undoing the tick that it is in, and waits for that. False if there was
 * none. */
bool twi_stop_run(twi_served *served);

#endif
