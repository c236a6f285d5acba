#include "service/commands/log.h"

#include <sodium.h>

#include "service/commit.h"
#include "service/request/write.h"

enum { ID_SIZE = 36, NUMBER_DIGITS = 12 };

twi_submission twi_begin_submission(const twi_served *served, const twi_actor *actor) {
    twi_submission submission = {served, actor, twi_now(served->service), 0};
    randombytes_buf(&submission.salt, sizeof submission.salt);
    return submission;
}

static void put_hex(char *text, uint64_t value, int digits) {
    for (; digits > 0; value >>= 4) {
        text[--digits] = "0123456789abcdef"[value & 15];
    }
}

tw_id twi_command_id(const twi_submission *submission, int64_t number) {
    tw_id id = {"tttttttt-tttt-7sss-vsss-nnnnnnnnnnnn"};
    put_hex(id.text, (uint64_t)submission->time >> 16, 8);
    put_hex(id.text + 9, (uint64_t)submission->time, 4);
    put_hex(id.text + 15, submission->salt, 3);
    put_hex(id.text + 19, 0x8000 | submission->salt >> 50, 4);
    put_hex(id.text + ID_SIZE - NUMBER_DIGITS, (uint64_t)number, NUMBER_DIGITS);
    return id;
}

/* ---- Writing ---- */

/* A statement that inserts many rows opens the table and its index only once. OR FAIL spares it a
 * journal of its own: a failure rolls back the whole transaction anyway. */
#define INSERT_COMMANDS                                                                            \
    "INSERT OR FAIL INTO service_commands(world_id, actor, actor_key, submitted_at, number, id, "  \
    "type, tick, priority, payload) VALUES"
#define ROW "(?1, ?2, ?3, ?4, ?, ?, ?, ?, ?, ?)"
#define FOUR(rows) rows "," rows "," rows "," rows

enum { MANY_ROWS = 16, SHARED_ARGUMENTS = 4, ROW_ARGUMENTS = 6 };

/* `count` is 1 or MANY_ROWS. */
static tw_status insert_commands(twi_db *db, const twi_submission *submission,
                                 twi_waiting *const *commands, size_t count) {
    tw_id ids[MANY_ROWS];
    twi_argument arguments[SHARED_ARGUMENTS + MANY_ROWS * ROW_ARGUMENTS + 1], *next = arguments;
    *next++ = twi_text(submission->served->id.text);
    *next++ = twi_text(submission->actor->grant.name);
    *next++ = twi_int(submission->actor->key);
    *next++ = twi_int(submission->time);
    for (size_t i = 0; i < count; i++) {
        const twi_waiting *command = commands[i];
        ids[i] = twi_command_id(submission, command->number);
        *next++ = twi_int(command->number);
        *next++ = twi_text(ids[i].text);
        *next++ = twi_text(command->type->name);
        *next++ = twi_int(command->tick);
        *next++ = twi_int(command->priority);
        *next++ = twi_text(command->payload);
    }
    *next = (twi_argument){0};
    return twi_execute(db, count == 1 ? INSERT_COMMANDS ROW : INSERT_COMMANDS FOUR(FOUR(ROW)),
                       arguments);
}

tw_status twi_log_commands(twi_db *db, const twi_submission *submission,
                           twi_waiting *const *commands, size_t count) {
    const twi_served *served = submission->served;
    TW_TRY(TWI_EXECUTE(db, "INSERT OR IGNORE INTO service_queues VALUES(?, ?, 0)",
                       twi_text(served->id.text), twi_int(served->storage.history == TWI_DURABLE)));
    for (size_t done = 0, rows; done < count; done += rows) {
        rows = count - done >= MANY_ROWS ? MANY_ROWS : 1;
        TW_TRY(insert_commands(db, submission, commands + done, rows));
    }
    return TW_OK;
}

#define INSERT_OUTCOMES "INSERT OR REPLACE INTO service_outcomes VALUES"
#define OUTCOME "(?, ?, ?, ?)"

/* `count` is 1 or MANY_ROWS. */
static tw_status insert_outcomes(twi_db *db, int64_t tick, const twi_outcome *outcomes,
                                 size_t count) {
    twi_argument arguments[MANY_ROWS * 4 + 1], *next = arguments;
    for (size_t i = 0; i < count; i++) {
        *next++ = twi_int(outcomes[i].number);
        *next++ = twi_int(tick);
        *next++ = twi_text(outcomes[i].result);
        *next++ = twi_text(outcomes[i].error);
    }
    *next = (twi_argument){0};
    return twi_execute(
        db, count == 1 ? INSERT_OUTCOMES OUTCOME : INSERT_OUTCOMES FOUR(FOUR(OUTCOME)), arguments);
}

tw_status twi_log_outcomes(twi_db *db, int64_t tick, const twi_outcome *outcomes, size_t count) {
    for (size_t done = 0, rows; done < count; done += rows) {
        rows = count - done >= MANY_ROWS ? MANY_ROWS : 1;
        TW_TRY(insert_outcomes(db, tick, outcomes + done, rows));
    }
    return TW_OK;
}

tw_status twi_log_first_waiting(twi_db *db, const tw_id *world, int64_t number) {
    return TWI_EXECUTE(
        db,
        "UPDATE service_queues SET first_waiting = ?1 WHERE world_id = ?2 AND first_waiting < ?1",
        twi_int(number), twi_text(world->text));
}

#define WAITING_COMMANDS                                                                           \
    " FROM service_commands AS c WHERE world_id = ?1"                                              \
    " AND number >= (SELECT first_waiting FROM service_queues WHERE world_id = ?1)"                \
    " AND NOT EXISTS (SELECT 1 FROM service_outcomes WHERE number = c.number)"

static tw_status close_log(twi_db *db, void *user) {
    const twi_served *served = user;
    twi_argument id = twi_text(served->id.text);
    if (served->storage.history == TWI_DURABLE) {
        return TWI_EXECUTE(db,
                           "INSERT INTO service_outcomes SELECT number, NULL, NULL, 'the world was "
                           "removed'" WAITING_COMMANDS,
                           id);
    }
    TW_TRY(TWI_EXECUTE(db,
                       "DELETE FROM service_outcomes WHERE number IN"
                       " (SELECT number FROM service_commands WHERE world_id = ?)",
                       id));
    TW_TRY(TWI_EXECUTE(db, "DELETE FROM service_commands WHERE world_id = ?", id));
    return TWI_EXECUTE(db, "DELETE FROM service_queues WHERE world_id = ?", id);
}

tw_status twi_log_close(twi_served *served) {
    twi_mutex_lock(&served->lock);
    bool has_rows = served->queue.logged || served->storage.history == TWI_DURABLE;
    twi_mutex_unlock(&served->lock);
    return has_rows ? twi_commit_shared(served->service, close_log, served) : TW_OK;
}

/* ---- Reading ---- */

typedef struct reading {
    const twi_served *served;
    twi_command_queue *queue;
    const char *id;
    const twi_actor *actor;
    int64_t limit;
    const int64_t *ticks;
    twi_writer *out;
} reading;

static tw_status requeue(twi_command_queue *queue, const twi_query *row) {
    const twi_command_type *type;
    TW_TRY(twi_find_command_type(twi_text_at(row, 1), &type));
    const char *payload = twi_text_at(row, 5);
    twi_waiting *command = twi_waiting_create(queue->allocator, type, payload, strlen(payload));
    if (!command) {
        return TW_NO_MEMORY;
    }
    command->number = twi_int_at(row, 0);
    command->tick = twi_int_at(row, 2);
    command->priority = (int32_t)twi_int_at(row, 3);
    command->actor_key = twi_int_at(row, 4);
    tw_status status = twi_queue_reserve(queue, command, 0);
    if (status == TW_OK) {
        twi_queue_push(queue, command);
    } else {
        twi_waiting_free(queue->allocator, command);
    }
    return status;
}

static tw_status read_waiting(twi_db *db, void *user) {
    reading *r = user;
    twi_query query =
        TWI_QUERY(db,
                  "SELECT number, type, tick, priority, actor_key, payload" WAITING_COMMANDS
                  " ORDER BY number",
                  twi_text(r->served->id.text));
    while (twi_next_row(&query)) {
        query.status = requeue(r->queue, &query);
    }
    return twi_end_query(&query);
}

tw_status twi_log_read_waiting(const twi_served *served, twi_command_queue *queue) {
    return twi_catalog_read(served->service->store, read_waiting,
                            &(reading){.served = served, .queue = queue});
}

#define COMMAND_COLUMNS                                                                            \
    "id, type, payload, tick, priority, actor, submitted_at, applied_tick, result, error"
#define COMMANDS_AND_OUTCOMES " FROM service_commands LEFT JOIN service_outcomes USING (number)"

static void put_command(twi_writer *out, const twi_query *row) {
    twi_put_open(out, NULL, '{');
    twi_put_text(out, "id", twi_text_at(row, 0));
    twi_put_text(out, "type", twi_text_at(row, 1));
    twi_put_raw(out, "payload", twi_text_at(row, 2));
    twi_put_int(out, "tick", twi_int_at(row, 3));
    twi_put_int(out, "priority", twi_int_at(row, 4));
    twi_put_text(out, "actor", twi_text_at(row, 5));
    twi_put_time(out, "submitted_at", twi_int_at(row, 6));
    twi_put_text(out, "status",
                 !twi_null_at(row, 9)  ? "failed"
                 : twi_null_at(row, 7) ? "pending"
                                       : "applied");
    twi_put_int_or_null(out, "applied_tick", !twi_null_at(row, 7), twi_int_at(row, 7));
    twi_put_raw(out, "result", twi_text_at(row, 8));
    twi_put_text(out, "error", twi_text_at(row, 9));
    twi_put_close(out, '}');
}

static tw_status find(twi_db *db, void *user) {
    reading *r = user;
    int64_t number =
        strlen(r->id) == ID_SIZE ? strtoll(r->id + ID_SIZE - NUMBER_DIGITS, NULL, 16) : 0;
    twi_query query = TWI_QUERY(
        db,
        "SELECT " COMMAND_COLUMNS COMMANDS_AND_OUTCOMES
        " WHERE number = ? AND id = ? AND world_id = ? AND actor_key = coalesce(?, actor_key)",
        twi_int(number), twi_text(r->id), twi_text(r->served->id.text),
        r->actor ? twi_int(r->actor->key) : twi_null());
    if (twi_next_row(&query)) {
        put_command(r->out, &query);
    } else if (query.status == TW_OK) {
        query.status = tw_fail(TW_NOT_FOUND, "the world \"%s\" has no command \"%.100s\"%s",
                               r->served->name, r->id, r->actor ? " of yours" : "");
    }
    return twi_end_query(&query);
}

tw_status twi_log_find(const twi_served *served, const char *id, const twi_actor *actor,
                       twi_writer *out) {
    return twi_catalog_read(served->service->store, find,
                            &(reading){.served = served, .id = id, .actor = actor, .out = out});
}

static tw_status list(twi_db *db, void *user) {
    reading *r = user;
    twi_query query =
        TWI_QUERY(db,
                  "SELECT " COMMAND_COLUMNS COMMANDS_AND_OUTCOMES
                  " WHERE number IN (SELECT number" COMMANDS_AND_OUTCOMES
                  " WHERE world_id = ?1 AND (?2 IS NULL OR applied_tick BETWEEN ?2 AND ?3)"
                  " ORDER BY number DESC LIMIT ?4) ORDER BY number",
                  twi_text(r->served->id.text), r->ticks ? twi_int(r->ticks[0]) : twi_null(),
                  r->ticks ? twi_int(r->ticks[1]) : twi_null(), twi_int(r->limit));
    twi_put_open(r->out, NULL, '[');
    while (r->out->status == TW_OK && twi_next_row(&query)) {
        put_command(r->out, &query);
    }
    twi_put_close(r->out, ']');
    return twi_end_query(&query);
}

tw_status twi_log_list(const twi_served *served, int64_t limit, const int64_t *ticks,
                       twi_writer *out) {
    return twi_catalog_read(
        served->service->store, list,
        &(reading){.served = served, .limit = limit, .ticks = ticks, .out = out});
}
