/* The log of commands and their outcomes. Rows are only appended, and a durable world's outcomes
 * commit with their tick, so after a crash a command has applied once or still waits. */
#ifndef TWI_STORE_CATALOG_SERVER_COMMANDS_H
#define TWI_STORE_CATALOG_SERVER_COMMANDS_H

#include "store/catalog/server_tables.h"

/* What the commands of one request have in common. */
typedef struct twi_submission {
    const char *world_id;
    bool is_durable; /* the world outlives the process */
    const char *actor;
    int64_t actor_key, time;
    uint64_t salt; /* for their ids */
} twi_submission;

/* `result` is JSON; one of it and `error` is NULL. */
typedef struct twi_outcome {
    int64_t number;
    const char *result, *error;
} twi_outcome;

typedef struct twi_command_row {
    int64_t number; /* in order of arrival, across all worlds */
    tw_id id;
    const char *type, *payload;
    int64_t tick;
    int32_t priority;

    const char *actor; /* the rest are only read */
    int64_t actor_key, submitted_at;
    bool has_applied_tick;
    int64_t applied_tick;
    const char *result, *error;
    bool is_withdrawn; /* its outcome is a row of nulls */
} twi_command_row;

static inline bool twi_is_waiting(const twi_command_row *command) {
    return !command->is_withdrawn && !command->has_applied_tick && !command->error;
}

/* Each asks `next` for `count` rows, whose text must last until it returns. */
tw_status twi_insert_commands(twi_db *db, const twi_submission *submission, size_t count,
                              twi_command_row (*next)(void *user), void *user);
tw_status twi_insert_outcomes(twi_db *db, int64_t tick, size_t count,
                              twi_outcome (*next)(void *user), void *user);

tw_status twi_insert_withdrawal(twi_db *db, int64_t number);

/* Notes that no command of the world below that number waits. */
tw_status twi_note_first_waiting(twi_db *db, const char *world_id, int64_t number);

/* For a removed world. A durable one keeps its log, where what was waiting has now failed. */
tw_status twi_close_commands(twi_db *db, const char *world_id, bool is_durable);
tw_status twi_forget_commands(twi_db *db, const char *world_id);

typedef struct twi_command_visitor {
    tw_status (*visit)(const twi_command_row *command, void *user);
    void *user;
} twi_command_visitor;

/* These go oldest first. With `ticks`, the latest are among those that applied from the first of
 * the two through the second. */
tw_status twi_read_command(tw_store *store, const char *world_id, int64_t number,
                           twi_command_visitor visitor);
tw_status twi_read_waiting_commands(tw_store *store, const char *world_id,
                                    twi_command_visitor visitor);
tw_status twi_read_latest_commands(tw_store *store, const char *world_id, int64_t limit,
                                   const int64_t *ticks, twi_command_visitor visitor);

/* All of a world's commands, oldest first. The catalog must have the server's tables. */
bool twi_next_command(twi_query *query, const char *world_id, twi_command_row *command);

/* Stages one such row for a durable world, with its outcome if it has one, as the owner's. */
tw_status twi_stage_command(tw_bytes *staged, const char *world_id, const twi_command_row *command);

tw_status twi_count_waiting_commands(tw_store *store, const char *world_id, size_t *count);

#endif
