#include "service/commands/broker.h"

#include <inttypes.h>

#include "base/error.h"
#include "model/commands.h"
#include "service/commands/log.h"

/* ---- Checking ---- */

tw_status twi_make_draft(twi_served *served, tw_world **draft) {
    twi_view *present;
    TW_TRY(twi_present(served, &present));
    tw_bytes definitions = {0};
    twi_writer writer = {.bytes = &definitions};
    twi_mutex_lock(&served->lock);
    twi_view *newer =
        twi_view_hold(served->present); /* a tick may just have applied some of them */
    for (const twi_waiting *at = served->queue.definitions; at; at = at->next_definition) {
        twi_put(&writer, at->payload, at->payload_size + 1);
    }
    twi_mutex_unlock(&served->lock);

    tw_status status = writer.status == TW_OK
                           ? tw_fork((newer ? newer : present)->world, NULL, draft)
                           : writer.status;
    for (size_t at = 0; status == TW_OK && at < definitions.size;) {
        const char *payload = (const char *)definitions.data + at;
        /* One that clashes with another will fail in its tick too. */
        tw_status checked = tw_check_command(*draft, &(tw_command){"define_component", payload});
        status = twi_is_temporary(checked) ? checked : TW_OK;
        at += strlen(payload) + 1;
    }
    twi_view_release(newer);
    twi_view_release(present);
    tw_bytes_free(&definitions);
    return status;
}

static tw_status write_payload(twi_command_batch *batch, const char *type, json_t *payload) {
    const twi_actor *actor = batch->call->actor;
    twi_writer writer = {.bytes = &batch->payload};
    batch->payload.size = 0;
    TW_TRY(twi_sign_payload(type, payload, actor->grant.name));
    if (payload) {
        twi_put_json(&writer, payload);
    } else {
        twi_put_literal(&writer, "{}");
    }
    TW_TRY(twi_end_json(&writer, 0));
    if (twi_is_confined(actor) && batch->payload.size > TWI_CONFINED_PAYLOAD &&
        batch->call->served->keeper) {
        return tw_fail(TW_LIMIT, "a payload for a confined token's fork may have %d bytes",
                       TWI_CONFINED_PAYLOAD);
    }
    return TW_OK;
}

static tw_status check_room(const twi_route_call *call, size_t count) {
    uint64_t most = call->service->options.limits.waiting;
    return count <= most
               ? TW_OK
               : tw_fail(TW_QUOTA, "at most %" PRIu64 " commands may wait in one world", most);
}

tw_status twi_batch_add(twi_command_batch *batch, const char *type_name, json_t *payload,
                        int64_t tick, int32_t priority) {
    twi_route_call *call = batch->call;
    const twi_command_type *type;
    TW_TRY(twi_find_command_type(type_name, &type));
    TW_TRY(twi_check_sender(call->actor, type, call->served));
    if (!type->run) {
        return tw_fail(TW_INVALID, "an import is not queued: post the file to /worlds/%s/import",
                       call->served->name);
    }
    TW_TRY(check_room(call, batch->commands.count + 1));
    TW_TRY(tw_check_interrupt());
    TW_TRY(write_payload(batch, type->name, payload));
    const char *text = (const char *)batch->payload.data;
    if (!batch->draft) {
        TW_TRY(twi_make_draft(call->served, &batch->draft));
    }
    tw_status status =
        twi_check_parsed_command(batch->draft, &(tw_command){type->name, text}, payload);
    if (status != TW_OK) {
        return twi_is_temporary(status) || status == TW_LIMIT ? status : TW_INVALID;
    }
    if (strcmp(type->name, "set_params") == 0) {
        TW_TRY(twi_warn_of_start_params(call, batch->draft, json_object_get(payload, "params")));
    }

    TW_TRY(TWI_RESERVE(NULL, &batch->commands, 1));
    twi_waiting *command =
        twi_waiting_create(&call->served->memory->allocator, type, text, batch->payload.size);
    if (!command) {
        return TW_NO_MEMORY;
    }
    command->tick = tick;
    command->priority = priority;
    command->actor_key = call->actor->key;
    batch->commands.items[batch->commands.count++] = command;
    batch->cost += type->cost;
    return TW_OK;
}

/* ---- Submitting ---- */

static void cancel(twi_command_batch *batch, size_t count) {
    for (size_t i = 0; i < count; i++) {
        twi_queue_cancel(&batch->call->served->queue, batch->commands.items[i]);
    }
}

/* With the world's lock held. A command waits for as long as its sender likes, so without these
 * limits one player could shut a world's queue for good, or fill the memory that it needs to step
 * and to load. */
static tw_status check_share(const twi_command_batch *batch) {
    const twi_served *served = batch->call->served;
    const tw_service_limits *limits = &served->service->options.limits;
    if (served->keeper || (batch->call->actor->grant.roles & TWI_ADMIN)) {
        return TW_OK;
    }
    uint64_t later = 0, bytes = 0;
    for (size_t i = 0; i < batch->commands.count; i++) {
        later += batch->commands.items[i]->tick > served->queue.open_tick;
        bytes += batch->commands.items[i]->payload_size;
    }
    uint64_t most = limits->waiting - limits->waiting / 10, most_bytes = limits->memory / 8;
    if (later > 0 && served->queue.reserved + later > most) {
        return tw_fail(TW_QUOTA,
                       "once %" PRIu64 " commands wait in a world, only those for its next tick "
                       "are taken",
                       most);
    }
    /* Those for later ticks leave half of the bytes, for the same reason. */
    most_bytes /= later > 0 ? 2 : 1;
    if (served->queue.payload_bytes + bytes > most_bytes) {
        return tw_fail(TW_QUOTA, "the commands that wait in a world may take %" PRIu64 " bytes",
                       most_bytes);
    }
    return TW_OK;
}

/* With the world's lock held. */
static tw_status reserve(twi_command_batch *batch) {
    twi_route_call *call = batch->call;
    twi_command_queue *queue = &call->served->queue;
    if (call->served->removed) {
        return twi_fail_removed(call->served);
    }
    TW_TRY(check_room(call, queue->reserved + batch->commands.count));
    TW_TRY(check_share(batch));
    int64_t first = twi_take_command_numbers(call->service->store, (int64_t)batch->commands.count);
    for (size_t i = 0; i < batch->commands.count; i++) {
        twi_waiting *command = batch->commands.items[i];
        command->number = first + (int64_t)i;
        command->tick = command->tick == TWI_NEXT_TICK ? queue->open_tick : command->tick;
        tw_status status = twi_queue_reserve(queue, command, call->actor->grant.commands_per_tick);
        if (status != TW_OK) {
            cancel(batch, i);
            return status;
        }
    }
    queue->logged = true;
    return TW_OK;
}

typedef struct logging {
    twi_command_batch *batch;
    twi_submission submission;
} logging;

static tw_status log_batch(twi_db *db, void *user) {
    logging *l = user;
    TW_TRY(
        twi_log_commands(db, &l->submission, l->batch->commands.items, l->batch->commands.count));
    return twi_settle_in(db, l->batch->call);
}

static void reply_with_ids(const logging *l, twi_writer *out) {
    twi_put_open(out, NULL, '[');
    for (size_t i = 0; i < l->batch->commands.count; i++) {
        twi_put_json_comma(out);
        twi_put_json_string(
            out, twi_command_id(&l->submission, l->batch->commands.items[i]->number).text);
    }
    twi_put_close(out, ']');
}

static void reply_with_command(const logging *l, twi_writer *out) {
    const twi_waiting *command = l->batch->commands.items[0];
    twi_put_open(out, NULL, '{');
    twi_put_text(out, "id", twi_command_id(&l->submission, command->number).text);
    twi_put_text(out, "type", command->type->name);
    twi_put_int(out, "tick", command->tick);
    twi_put_int(out, "priority", command->priority);
    twi_put_close(out, '}');
}

static tw_status queue_batch(twi_command_batch *batch,
                             void (*reply)(const logging *, twi_writer *)) {
    twi_route_call *call = batch->call;
    twi_served *served = call->served;
    logging l = {batch, twi_begin_submission(served, call->actor)};
    if (batch->commands.count == 0) {
        reply(&l, &call->out);
        return TW_OK;
    }
    TW_TRY(twi_charge(&call->bill, batch->cost, 0));
    twi_mutex_lock(&served->lock);
    tw_status status = reserve(batch);
    twi_mutex_unlock(&served->lock);
    TW_TRY(status);

    reply(&l, &call->out);
    status = call->out.status == TW_OK ? twi_commit_shared(call->service, log_batch, &l)
                                       : call->out.status;
    twi_mutex_lock(&served->lock);
    if (status != TW_OK) {
        cancel(batch, batch->commands.count);
    }
    for (size_t i = 0; status == TW_OK && i < batch->commands.count; i++) {
        twi_queue_push(&served->queue, batch->commands.items[i]);
    }
    twi_mutex_unlock(&served->lock);
    TW_TRY(status);
    twi_mark_settled(call);
    call->service->commands_queued += batch->commands.count;
    batch->commands.count = 0;
    return TW_OK;
}

static tw_status submit(twi_command_batch *batch, tw_status filled,
                        void (*reply)(const logging *, twi_writer *)) {
    tw_destroy(&batch->draft);
    tw_status status = filled == TW_OK ? queue_batch(batch, reply) : filled;
    for (size_t i = 0; i < batch->commands.count; i++) {
        twi_waiting_free(&batch->call->served->memory->allocator, batch->commands.items[i]);
    }
    TWI_ARRAY_FREE(NULL, &batch->commands);
    tw_bytes_free(&batch->payload);
    return status;
}

tw_status twi_submit_batch(twi_command_batch *batch, tw_status filled) {
    return submit(batch, filled, reply_with_ids);
}

tw_status twi_submit_one(twi_command_batch *batch, tw_status filled) {
    return submit(batch, filled, reply_with_command);
}
