#include "store/catalog/server_commands.h"

/* ---- Writing ---- */

/* A statement that inserts many rows opens the table and its index only once. OR FAIL spares it a
 * journal of its own: a failure rolls back the whole transaction anyway. */
#define INSERT_COMMANDS                                                                            \
    "INSERT OR FAIL INTO service_commands(world_id, actor, actor_key, submitted_at, number, id, "  \
    "type, tick, priority, payload) VALUES"
#define COMMAND "(?1, ?2, ?3, ?4, ?, ?, ?, ?, ?, ?)"
#define INSERT_OUTCOMES "INSERT OR REPLACE INTO service_outcomes VALUES"
#define OUTCOME "(?, ?, ?, ?)"
#define FOUR(rows) rows "," rows "," rows "," rows

enum { MANY = 16, SHARED_ARGUMENTS = 4, COMMAND_ARGUMENTS = 6, OUTCOME_ARGUMENTS = 4 };

tw_status twi_insert_commands(twi_db *db, const twi_submission *submission, size_t count,
                              twi_command_row (*next)(void *user), void *user) {
    TW_TRY(TWI_EXECUTE(db, "INSERT OR IGNORE INTO service_queues VALUES(?, ?, 0)",
                       twi_text(submission->world_id), twi_int(submission->is_durable)));
    twi_command_row rows[MANY];
    twi_argument arguments[SHARED_ARGUMENTS + MANY * COMMAND_ARGUMENTS + 1] = {
        twi_text(submission->world_id), twi_text(submission->actor), twi_int(submission->actor_key),
        twi_int(submission->time)};
    for (size_t some; count > 0; count -= some) {
        some = count >= MANY ? MANY : 1;
        twi_argument *at = arguments + SHARED_ARGUMENTS;
        for (twi_command_row *row = rows; row < rows + some; row++) {
            *row = next(user);
            *at++ = twi_int(row->number);
            *at++ = twi_text(row->id.text);
            *at++ = twi_text(row->type);
            *at++ = twi_int(row->tick);
            *at++ = twi_int(row->priority);
            *at++ = twi_text(row->payload);
        }
        *at = (twi_argument){0};
        TW_TRY(twi_execute(
            db, some == 1 ? INSERT_COMMANDS COMMAND : INSERT_COMMANDS FOUR(FOUR(COMMAND)),
            arguments));
    }
    return TW_OK;
}

tw_status twi_insert_outcomes(twi_db *db, int64_t tick, size_t count,
                              twi_outcome (*next)(void *user), void *user) {
    for (size_t some; count > 0; count -= some) {
        some = count >= MANY ? MANY : 1;
        twi_argument arguments[MANY * OUTCOME_ARGUMENTS + 1], *at = arguments;
        for (size_t i = 0; i < some; i++) {
            twi_outcome outcome = next(user);
            *at++ = twi_int(outcome.number);
            *at++ = twi_int(tick);
            *at++ = twi_text(outcome.result);
            *at++ = twi_text(outcome.error);
        }
        *at = (twi_argument){0};
        TW_TRY(twi_execute(
            db, some == 1 ? INSERT_OUTCOMES OUTCOME : INSERT_OUTCOMES FOUR(FOUR(OUTCOME)),
            arguments));
    }
    return TW_OK;
}

tw_status twi_stage_command(tw_bytes *staged, const char *world_id,
                            const twi_command_row *command) {
    twi_argument number = twi_int(command->number);
    TW_TRY(TWI_STAGE(staged, "INSERT OR IGNORE INTO service_queues VALUES(?, 1, 0)",
                     twi_text(world_id)));
    TW_TRY(TWI_STAGE(staged, INSERT_COMMANDS COMMAND, twi_text(world_id), twi_text(command->actor),
                     twi_int(0), twi_int(command->submitted_at), number, twi_text(command->id.text),
                     twi_text(command->type), twi_int(command->tick), twi_int(command->priority),
                     twi_text(command->payload)));
    if (twi_is_waiting(command)) {
        return TW_OK;
    }
    return TWI_STAGE(staged, INSERT_OUTCOMES OUTCOME, number,
                     twi_int_or_null(command->applied_tick, command->has_applied_tick),
                     twi_text(command->result), twi_text(command->error));
}

tw_status twi_insert_withdrawal(twi_db *db, int64_t number) {
    return TWI_EXECUTE(db, "INSERT INTO service_outcomes(number) VALUES(?)", twi_int(number));
}

tw_status twi_note_first_waiting(twi_db *db, const char *world_id, int64_t number) {
    return TWI_EXECUTE(
        db,
        "UPDATE service_queues SET first_waiting = ?1 WHERE world_id = ?2 AND first_waiting < ?1",
        twi_int(number), twi_text(world_id));
}

#define COMMANDS " FROM service_commands LEFT JOIN service_outcomes AS o USING (number)"
#define THAT_WAIT                                                                                  \
    " WHERE world_id = ?1 AND o.number IS NULL AND service_commands.number >="                     \
    " (SELECT first_waiting FROM service_queues WHERE world_id = ?1)"

tw_status twi_close_commands(twi_db *db, const char *world_id, bool is_durable) {
    twi_argument id = twi_text(world_id);
    if (is_durable) {
        return TWI_EXECUTE(db,
                           "INSERT INTO service_outcomes SELECT number, NULL, NULL,"
                           " 'the world was removed'" COMMANDS THAT_WAIT,
                           id);
    }
    return twi_forget_commands(db, world_id);
}

tw_status twi_forget_commands(twi_db *db, const char *world_id) {
    twi_argument id = twi_text(world_id);
    bool exist = false;
    TW_TRY(twi_has_server_tables(db, &exist));
    if (!exist) {
        return TW_OK;
    }
    TW_TRY(TWI_EXECUTE(db,
                       "DELETE FROM service_outcomes WHERE number IN"
                       " (SELECT number FROM service_commands WHERE world_id = ?)",
                       id));
    TW_TRY(TWI_EXECUTE(db, "DELETE FROM service_commands WHERE world_id = ?", id));
    return TWI_EXECUTE(db, "DELETE FROM service_queues WHERE world_id = ?", id);
}

/* ---- Reading ---- */

#define SELECT_COMMANDS                                                                            \
    "SELECT number, id, type, payload, tick, priority, actor, actor_key, submitted_at,"            \
    " applied_tick, result, error, o.number NOT NULL" COMMANDS

static twi_command_row take_command(const twi_query *row) {
    twi_command_row command = {
        .number = twi_int_at(row, 0),
        .type = twi_text_at(row, 2),
        .payload = twi_text_at(row, 3),
        .tick = twi_int_at(row, 4),
        .priority = (int32_t)twi_int_at(row, 5),
        .actor = twi_text_at(row, 6),
        .actor_key = twi_int_at(row, 7),
        .submitted_at = twi_int_at(row, 8),
        .has_applied_tick = !twi_null_at(row, 9),
        .applied_tick = twi_int_at(row, 9),
        .result = twi_null_at(row, 10) ? NULL : twi_text_at(row, 10),
        .error = twi_null_at(row, 11) ? NULL : twi_text_at(row, 11),
    };
    command.is_withdrawn = twi_int_at(row, 12) && !command.has_applied_tick && !command.error;
    twi_copy_text_at(row, 1, command.id.text, sizeof command.id.text);
    return command;
}

static tw_status visit_command(const twi_query *row, void *user) {
    const twi_command_visitor *visitor = user;
    twi_command_row command = take_command(row);
    return visitor->visit(&command, visitor->user);
}

bool twi_next_command(twi_query *query, const char *world_id, twi_command_row *command) {
    if (!TWI_NEXT_ROW(query, SELECT_COMMANDS " WHERE world_id = ? ORDER BY number",
                      twi_text(world_id))) {
        return false;
    }
    *command = take_command(query);
    return true;
}

tw_status twi_read_command(tw_store *store, const char *world_id, int64_t number,
                           twi_command_visitor visitor) {
    return TWI_SERVER_ROWS(store, visit_command, &visitor,
                           SELECT_COMMANDS " WHERE world_id = ? AND number = ?", twi_text(world_id),
                           twi_int(number));
}

tw_status twi_read_waiting_commands(tw_store *store, const char *world_id,
                                    twi_command_visitor visitor) {
    return TWI_SERVER_ROWS(store, visit_command, &visitor,
                           SELECT_COMMANDS THAT_WAIT " ORDER BY number", twi_text(world_id));
}

tw_status twi_read_latest_commands(tw_store *store, const char *world_id, int64_t limit,
                                   const int64_t *ticks, twi_command_visitor visitor) {
    return TWI_SERVER_ROWS(store, visit_command, &visitor,
                           SELECT_COMMANDS
                           " WHERE number IN (SELECT number" COMMANDS
                           " WHERE world_id = ?1 AND (?2 IS NULL OR applied_tick BETWEEN ?2 AND ?3)"
                           " ORDER BY number DESC LIMIT ?4) ORDER BY number",
                           twi_text(world_id), ticks ? twi_int(ticks[0]) : twi_null(),
                           ticks ? twi_int(ticks[1]) : twi_null(), twi_int(limit));
}

static tw_status copy_count(const twi_query *row, void *count) {
    *(size_t *)count = (size_t)twi_int_at(row, 0);
    return TW_OK;
}

tw_status twi_count_waiting_commands(tw_store *store, const char *world_id, size_t *count) {
    *count = 0;
    return TWI_SERVER_ROWS(store, copy_count, count, "SELECT count(*)" COMMANDS THAT_WAIT,
                           twi_text(world_id));
}
