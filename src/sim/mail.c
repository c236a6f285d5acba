#include "sim/mail.h"

#include <stdio.h>

#include "base/error.h"
#include "ecs/query/loop_status.h"
#include "sim/timeline.h"

TW_COMPONENT(Message, (tw_entity, sender), (tw_entity, receiver), (tw_text, channel),
             (tw_text, content));
TW_COMPONENT(Command, (tw_text, type), (tw_text, payload));

const tw_type *twi_mail_type(twi_change_kind kind) {
    return kind == TWI_MESSAGE ? TW_TYPE(Message) : TW_TYPE(Command);
}

static tw_status make_string(const tw_allocator *allocator, const char *string, twi_blob **blob) {
    return twi_blob_new(allocator, TW_TEXT, string, string ? strlen(string) : 0, blob);
}

/* Fills the last two fields of a letter with text, and records it. */
static tw_status post(tw_buffer *log, twi_change_kind kind, const tw_type *type, void *letter,
                      const char *const strings[2]) {
    tw_status status = TW_OK;
    for (size_t i = 0; status == TW_OK && i < 2; i++) {
        twi_blob *blob;
        status = make_string(&log->blob_allocator, strings[i], &blob);
        twi_blob_store((char *)letter + type->fields[type->field_count - 2 + i].offset, blob);
    }
    if (status == TW_OK) {
        tw_key key = kind == TWI_MESSAGE ? TW_KEY(Message) : TW_KEY(Command);
        status = twi_buffer_record(log, kind, 0, &(tw_value){key, type, letter}, 1);
    }
    twi_release_blobs(type, letter);
    return status;
}

static tw_status post_message(tw_buffer *log, const tw_message *message, const tw_type *type) {
    Message letter = {.sender = message->sender, .receiver = message->receiver};
    return post(log, TWI_MESSAGE, type, &letter,
                (const char *[]){message->channel, message->content});
}

static tw_status post_command(tw_buffer *log, const tw_command *command, const tw_type *type) {
    Command letter = {{0}, {0}};
    return post(log, TWI_COMMAND, type, &letter, (const char *[]){command->type, command->payload});
}

tw_status tw_buffer_send(tw_buffer *buffer, const tw_message *message) {
    return twi_buffer_remember(buffer, post_message(buffer, message, TW_TYPE(Message)));
}

tw_status tw_buffer_send_command(tw_buffer *buffer, const tw_command *command) {
    return twi_buffer_remember(buffer, post_command(buffer, command, TW_TYPE(Command)));
}

/* A copy that lasts as long as the step. */
static tw_status keep_string(tw_world *world, const char *string, const char **kept) {
    twi_step *step = world->step;
    twi_blob *blob;
    TW_TRY(TWI_RESERVE(twi_scratch(world), &step->strings, 1));
    TW_TRY(make_string(twi_scratch(world), string, &blob));
    step->strings.items[step->strings.count++] = blob;
    *kept = blob ? blob->bytes : "";
    return TW_OK;
}

static tw_status put_in_inbox(tw_world *world, tw_message message) {
    twi_step *step = world->step;
    TW_TRY(TWI_RESERVE(twi_scratch(world), &step->inbox, 1));
    TW_TRY(keep_string(world, message.channel, &message.channel));
    TW_TRY(keep_string(world, message.content, &message.content));
    step->inbox.items[step->inbox.count++] = message;
    return TW_OK;
}

static tw_status open_pending(tw_world *world, twi_change_kind kind, tw_buffer **log,
                              const tw_type **type) {
    TW_TRY(twi_check_writable(world));
    TW_TRY(twi_intern(world->family, twi_mail_type(kind), type));
    return twi_own_pending(world, log);
}

tw_status tw_send(tw_world *world, const tw_message *message) {
    const twi_step *step = world->step;
    if (step && (step->phase == TWI_PENDING || step->phase == TWI_INPUTS)) {
        return put_in_inbox(world, *message);
    }
    tw_buffer *log;
    const tw_type *type;
    TW_TRY(open_pending(world, TWI_MESSAGE, &log, &type));
    return post_message(log, message, type);
}

tw_status tw_send_command(tw_world *world, const tw_command *command) {
    tw_buffer *log;
    const tw_type *type;
    TW_TRY(open_pending(world, TWI_COMMAND, &log, &type));
    return post_command(log, command, type);
}

const tw_message *tw_inbox(const tw_world *world, size_t *count) {
    *count = world->step ? world->step->inbox.count : 0;
    return *count > 0 ? world->step->inbox.items : NULL;
}

static tw_status carry_out(tw_world *world, const tw_command *command, void *result) {
    const tw_host *host = tw_get_host(world);
    if (!host->apply) {
        return tw_fail(TW_UNSUPPORTED, "the world has no host to carry out commands");
    }
    size_t messages = world->step->inbox.count;
    twi_step_phase phase = world->step->phase;
    world->step->phase = TWI_PENDING; /* a command that applied another would replay it twice */
    tw_status status = twi_after_callback(host->apply(world, command, result, host->user));
    world->step->phase = phase;
    if (status != TW_OK) {
        world->step->inbox.count = messages;
    }
    return status;
}

static bool has_recorder(const tw_world *world) {
    return world->timeline && world->timeline->recorder.record;
}

/* Copies a command, and makes room for it among those of the tick. */
static tw_status prepare_to_record(tw_world *world, const tw_command *command, tw_command *kept) {
    TW_TRY(TWI_RESERVE(twi_scratch(world), &world->step->applied, 1));
    TW_TRY(keep_string(world, command->type, &kept->type));
    return keep_string(world, command->payload, &kept->payload);
}

tw_status tw_apply_command(tw_world *world, const tw_command *command, void *result) {
    twi_step *step = world->step;
    if (!step || step->phase != TWI_INPUTS) {
        return tw_fail(TW_BUSY, "commands apply only from a world's inputs, during a step");
    }
    if (!has_recorder(world)) {
        return carry_out(world, command, result);
    }
    tw_command kept;
    TW_TRY(prepare_to_record(world, command, &kept));
    TW_TRY(carry_out(world, command, result));
    step->applied.items[step->applied.count++] = kept;
    return TW_OK;
}

#define ANSWERS_TYPE "tickwood.answers:" /* and then the processor's name */

const char *twi_answered_processor(const tw_command *command) {
    size_t length = strlen(ANSWERS_TYPE);
    bool has_answers = command->type && strncmp(command->type, ANSWERS_TYPE, length) == 0;
    return has_answers ? command->type + length : NULL;
}

tw_status twi_record_answers(tw_world *world, const char *answers) {
    twi_step *step = world->step;
    if (!step || !step->running) {
        return tw_fail(TW_BUSY, "only a processor that is running can record answers");
    }
    if (!has_recorder(world)) {
        return TW_OK;
    }
    char type[sizeof ANSWERS_TYPE + TW_MAX_NAME];
    snprintf(type, sizeof type, ANSWERS_TYPE "%s", step->running->name);
    tw_command kept;
    TW_TRY(prepare_to_record(world, &(tw_command){type, answers}, &kept));
    step->applied.items[step->applied.count++] = kept;
    return TW_OK;
}

const char *twi_replayed_answers(const tw_world *world) {
    const twi_step *step = world->step;
    if (!step || !step->is_replay || !step->running) {
        return NULL;
    }
    for (size_t i = 0; i < step->replayed_count; i++) {
        const char *name = twi_answered_processor(&step->replayed[i]);
        if (name && strcmp(name, step->running->name) == 0) {
            return step->replayed[i].payload;
        }
    }
    return "";
}

static tw_message open_letter(const Message *letter, const twi_resolver *resolver) {
    return (tw_message){twi_resolve(resolver, letter->sender),
                        twi_resolve(resolver, letter->receiver), tw_text_string(&letter->channel),
                        tw_text_string(&letter->content)};
}

static tw_status deliver(tw_world *world, const tw_buffer *log, const twi_change *change,
                         const twi_resolver *resolver) {
    const tw_value *value = twi_change_values(log, change);
    if (change->kind == TWI_MESSAGE) {
        TW_TRY(twi_check_interrupt_at(world->step->inbox.count));
        return put_in_inbox(world, open_letter(value->data, resolver));
    }
    TW_TRY(tw_check_interrupt());
    const Command *letter = value->data;
    tw_command command = {tw_text_string(&letter->type), tw_text_string(&letter->payload)};
    tw_status status = carry_out(world, &command, NULL);
    world->skipped_changes += status != TW_OK;
    /* A temporary failure would not come again in a replay, so it fails the tick. */
    return twi_unless_stopped(&world->step->stop, twi_is_temporary(status) ? status : TW_OK);
}

static tw_status put_back(tw_world *world, const tw_buffer *log, const twi_change *change,
                          const twi_resolver *resolver) {
    tw_buffer *pending;
    TW_TRY(twi_own_pending(world, &pending));
    TW_TRY(twi_buffer_record(pending, change->kind, 0, twi_change_values(log, change), 1));
    return twi_buffer_map_values(pending, &pending->changes.items[pending->changes.count - 1],
                                 twi_resolve, resolver);
}

typedef tw_status mail_handler(tw_world *world, const tw_buffer *log, const twi_change *change,
                               const twi_resolver *resolver);

static tw_status handle_mail(tw_world *world, const tw_buffer *log, const tw_entity *resolved,
                             mail_handler *handle) {
    twi_resolver resolver = {resolved, log->spawn_count};
    for (size_t i = 0; i < log->changes.count; i++) {
        if (twi_is_mail(log->changes.items[i].kind)) {
            TW_TRY(handle(world, log, &log->changes.items[i], &resolver));
        }
    }
    return TW_OK;
}

static tw_status play_pending(tw_world *world, mail_handler *handle) {
    twi_pending *pending = world->state.pending;
    if (!pending) {
        return TW_OK;
    }
    const tw_buffer *log = &pending->log;
    TWI_ARRAY(tw_entity) resolved = {0};
    TW_TRY(TWI_RESERVE(twi_scratch(world), &resolved, log->spawn_count));

    world->is_guarded = true; /* against a lack of memory: by the tick, or by tw_apply_pending */
    twi_batch batch;
    twi_begin_batch(world, &batch, twi_guard_for_log(world, log));
    world->state.pending = NULL;
    tw_status status =
        twi_end_batch(world, &batch, twi_play(world, log, resolved.items, handle == deliver));
    world->is_guarded = false;

    if (status == TW_OK) {
        status = handle_mail(world, log, resolved.items, handle);
    }
    TWI_ARRAY_FREE(twi_scratch(world), &resolved);
    twi_release(world->heap.pool, pending);
    return status;
}

tw_status twi_deliver_pending(tw_world *world) {
    return play_pending(world, deliver);
}

tw_status tw_apply_pending(tw_world *world) {
    TW_TRY(twi_check_closed(world, "apply pending changes"));
    twi_batch batch;
    twi_begin_batch(world, &batch, TWI_GUARD_MEMORY);
    return twi_end_batch(world, &batch, play_pending(world, put_back));
}

static tw_status send_on(tw_world *world, const tw_buffer *log, const twi_change *change,
                         const twi_resolver *resolver) {
    if (change->kind == TWI_COMMAND) {
        return put_back(world, log, change, resolver);
    }
    tw_message message = open_letter(twi_change_values(log, change)->data, resolver);
    return tw_send(world, &message);
}

tw_status twi_play_and_send(tw_world *world, tw_buffer *log) {
    TW_TRY(TWI_RESERVE(&log->allocator, &log->resolved, log->spawn_count));
    twi_batch batch;
    twi_begin_batch(world, &batch, twi_guard_for_log(world, log));
    tw_status status = twi_play(world, log, log->resolved.items, false);
    if (status == TW_OK) {
        status = handle_mail(world, log, log->resolved.items, send_on);
    }
    return twi_end_batch(world, &batch, status);
}

void twi_close_mail(tw_world *world, twi_step *step) {
    for (size_t i = 0; i < step->strings.count; i++) {
        twi_release(NULL, step->strings.items[i]);
    }
    TWI_ARRAY_FREE(twi_scratch(world), &step->strings);
    TWI_ARRAY_FREE(twi_scratch(world), &step->inbox);
    TWI_ARRAY_FREE(twi_scratch(world), &step->applied);
}
