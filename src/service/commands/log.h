/* The durable log of commands and their outcomes. Rows are only appended, and a durable world's
 * outcomes commit with their tick, so after a crash a command has applied once or still waits. */
#ifndef TWI_SERVICE_COMMANDS_LOG_H
#define TWI_SERVICE_COMMANDS_LOG_H

#include "base/bytes.h"
#include "service/worlds/served.h"

/* What the commands of one request have in common. */
typedef struct twi_submission {
    const twi_served *served;
    const twi_actor *actor;
    int64_t time;
    uint64_t salt;
} twi_submission;

twi_submission twi_begin_submission(const twi_served *served, const twi_actor *actor);

/* A UUIDv7 that ends with the command's number, so that the log needs no index of ids. */
tw_id twi_command_id(const twi_submission *submission, int64_t number);

tw_status twi_log_commands(twi_db *db, const twi_submission *submission,
                           twi_waiting *const *commands, size_t count);

/* `result` is JSON; one of it and `error` is NULL. */
typedef struct twi_outcome {
    int64_t number;
    const char *result, *error;
} twi_outcome;

tw_status twi_log_outcomes(twi_db *db, int64_t tick, const twi_outcome *outcomes, size_t count);

/* Notes that no command of the world below that number waits. */
tw_status twi_log_first_waiting(twi_db *db, const tw_id *world, int64_t number);

tw_status twi_log_read_waiting(const twi_served *served, twi_command_queue *queue);

/* For a removed world. A durable one keeps its log, where what was waiting has now failed. */
tw_status twi_log_close(twi_served *served);

/* Writes one command as JSON. With an `actor`, only one of that actor's is found. */
tw_status twi_log_find(const twi_served *served, const char *id, const twi_actor *actor,
                       twi_writer *out);

/* Writes the latest as a list, oldest first. With `ticks`, only those that applied from the first
 * of the two through the second. */
tw_status twi_log_list(const twi_served *served, int64_t limit, const int64_t *ticks,
                       twi_writer *out);

#endif
