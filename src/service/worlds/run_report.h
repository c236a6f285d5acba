/* What a world remembers of its run in progress, or of the latest. */
#ifndef TWI_SERVICE_WORLDS_RUN_REPORT_H
#define TWI_SERVICE_WORLDS_RUN_REPORT_H

#include "base/bytes.h"
#include "service/service.h"

typedef enum twi_run_status {
    TWI_NEVER_RUN,
    TWI_RUNNING,
    TWI_COMPLETED,
    TWI_UNTIL,
    TWI_STOPPED,
    TWI_FAILED
} twi_run_status;

typedef struct twi_run_report {
    tw_id id;
    twi_run_status status;
    int64_t steps, ticks_completed, commands_applied, commands_failed, final_tick;
    uint64_t began, ended; /* nanoseconds */
    bool profiled;
    char *error;
} twi_run_report;

typedef struct twi_processor_timing {
    char name[TW_MAX_NAME + 1];
    uint64_t calls, nanoseconds;
} twi_processor_timing;

/* With the world's lock held. */
void twi_put_run(twi_writer *out, const twi_served *served);
void twi_put_durable_tick(twi_writer *out, const twi_served *served);

void twi_put_timing(twi_writer *out, const twi_processor_timing *timing);

/* With the turn: copies the live world's profile to where readers can see it. */
void twi_keep_timings(twi_served *served);

#endif
