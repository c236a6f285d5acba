#include "service/commands/log.h"

#include <sodium.h>

#include "format/json_write.h"
#include "service/commit.h"

enum { ID_SIZE = 36, NUMBER_DIGITS = 12 };

twi_submission twi_begin_submission(const twi_served *served, const twi_actor *actor) {
    twi_submission submission = {.world_id = served->id.text,
                                 .is_durable = served->storage.history == TWI_DURABLE,
                                 .actor = actor->grant.name,
                                 .actor_key = actor->key,
                                 .time = twi_now(served->service)};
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

typedef struct logging {
    const twi_submission *submission;
    twi_waiting *const *next;
} logging;

static twi_command_row next_row(void *user) {
    logging *l = user;
    const twi_waiting *command = *l->next++;
    return (twi_command_row){.number = command->number,
                             .id = twi_command_id(l->submission, command->number),
                             .type = command->type->name,
                             .payload = command->payload,
                             .tick = command->tick,
                             .priority = command->priority};
}

tw_status twi_log_commands(twi_db *db, const twi_submission *submission,
                           twi_waiting *const *commands, size_t count) {
    return twi_insert_commands(db, submission, count, next_row, &(logging){submission, commands});
}

tw_status twi_log_close_in(twi_db *db, void *user) {
    const twi_served *served = user;
    return twi_close_commands(db, served->id.text, served->storage.history == TWI_DURABLE);
}

/* ---- Reading ---- */

static tw_status requeue(const twi_command_row *row, void *user) {
    twi_command_queue *queue = user;
    const twi_command_type *type;
    TW_TRY(twi_find_command_type(row->type, &type));
    twi_waiting *command =
        twi_waiting_create(queue->allocator, type, row->payload, strlen(row->payload));
    if (!command) {
        return TW_NO_MEMORY;
    }
    command->number = row->number;
    command->tick = row->tick;
    command->priority = row->priority;
    command->actor_key = row->actor_key;
    tw_status status = twi_queue_reserve(queue, command, 0);
    if (status == TW_OK) {
        twi_queue_push(queue, command);
    } else {
        twi_waiting_free(queue->allocator, command);
    }
    return status;
}

tw_status twi_log_read_waiting(const twi_served *served, twi_command_queue *queue) {
    return twi_read_waiting_commands(served->service->store, served->id.text,
                                     (twi_command_visitor){requeue, queue});
}

static const char *status_of(const twi_command_row *row) {
    if (row->is_withdrawn) {
        return "withdrawn";
    }
    return row->error ? "failed" : row->has_applied_tick ? "applied" : "pending";
}

tw_status twi_put_command(const twi_command_row *row, void *user) {
    twi_writer *out = user;
    twi_put_open(out, NULL, '{');
    twi_put_text(out, "id", row->id.text);
    twi_put_text(out, "type", row->type);
    twi_put_raw(out, "payload", row->payload);
    twi_put_int(out, "tick", row->tick);
    twi_put_int(out, "priority", row->priority);
    twi_put_text(out, "actor", row->actor);
    twi_put_time(out, "submitted_at", row->submitted_at);
    twi_put_text(out, "status", status_of(row));
    twi_put_int_or_null(out, "applied_tick", row->has_applied_tick, row->applied_tick);
    twi_put_raw(out, "result", row->result);
    twi_put_text(out, "error", row->error);
    twi_put_close(out, '}');
    return out->status;
}

typedef struct search {
    const char *id;
    const twi_actor *actor;
    twi_command_visitor visitor;
    bool found;
} search;

static tw_status visit_if_wanted(const twi_command_row *row, void *user) {
    search *s = user;
    s->found = strcmp(row->id.text, s->id) == 0 && (!s->actor || s->actor->key == row->actor_key);
    return s->found ? s->visitor.visit(row, s->visitor.user) : TW_OK;
}

tw_status twi_log_find(const twi_served *served, const char *id, const twi_actor *actor,
                       twi_command_visitor visitor) {
    int64_t number = strlen(id) == ID_SIZE ? strtoll(id + ID_SIZE - NUMBER_DIGITS, NULL, 16) : 0;
    search s = {.id = id, .actor = actor, .visitor = visitor};
    TW_TRY(twi_read_command(served->service->store, served->id.text, number,
                            (twi_command_visitor){visit_if_wanted, &s}));
    return s.found ? TW_OK
                   : tw_fail(TW_NOT_FOUND, "the world \"%s\" has no command \"%.100s\"%s",
                             served->name, id, actor ? " of yours" : "");
}

tw_status twi_log_list(const twi_served *served, int64_t limit, const int64_t *ticks,
                       twi_writer *out) {
    twi_put_open(out, NULL, '[');
    TW_TRY(twi_read_latest_commands(served->service->store, served->id.text, limit, ticks,
                                    (twi_command_visitor){twi_put_command, out}));
    twi_put_close(out, ']');
    return out->status;
}
