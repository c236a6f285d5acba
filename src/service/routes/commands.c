/* Submitting commands, withdrawing them, and reading what became of them. */
#include "base/error.h"
#include "service/commands/broker.h"
#include "service/commands/log.h"
#include "service/commands/withdraw.h"
#include "service/routes/shapes.h"

static tw_status add_command(twi_command_batch *batch, const json_t *command) {
    json_t *payload = json_object_get(command, "payload");
    const char *type = twi_text_member(command, "type");
    tw_status status = twi_batch_add(batch, type, json_is_null(payload) ? NULL : payload,
                                     twi_int_member(command, "tick", TWI_NEXT_TICK),
                                     (int32_t)twi_int_member(command, "priority", 0));
    /* Only a processor's faults have a path, which starts at the processor. */
    if (status == TW_INVALID && strcmp(type, "add_processor") == 0 && twi_last_error()->path[0] &&
        json_object_size(payload) == 1 && json_is_object(json_object_get(payload, "processor"))) {
        batch->call->is_placed = true;
        return twi_in_member(twi_in_member(status, "processor"), "payload");
    }
    return status;
}

static tw_status submit(twi_route_call *call) {
    twi_command_batch batch = {.call = call};
    return twi_submit_one(&batch, add_command(&batch, call->args));
}

static tw_status add_commands(twi_command_batch *batch, const json_t *commands) {
    for (size_t i = 0; i < json_array_size(commands); i++) {
        tw_status status = add_command(batch, json_array_get(commands, i));
        TW_TRY(
            twi_at(twi_in_member(twi_in_item(status, i), "commands"), "commands: item %zu", i + 1));
    }
    return TW_OK;
}

static tw_status submit_batch(twi_route_call *call) {
    twi_command_batch batch = {.call = call};
    return twi_submit_batch(&batch, add_commands(&batch, twi_given(call->args, "commands")));
}

static tw_status get_command(twi_route_call *call) {
    const twi_actor *only = twi_may_read(call->actor, call->served) ? NULL : call->actor;
    return twi_log_find(call->served, call->variables[1], only,
                        (twi_command_visitor){twi_put_command, &call->out});
}

static tw_status withdraw(twi_route_call *call) {
    return twi_withdraw(call, call->variables[1]);
}

static tw_status count_pending(twi_route_call *call) {
    size_t waiting;
    TW_TRY(twi_count_waiting(call->served, &waiting));
    twi_begin_reply(call);
    twi_put_int(&call->out, "pending_count", (int64_t)waiting);
    twi_put_close(&call->out, '}');
    return TW_OK;
}

static tw_status list_commands(twi_route_call *call) {
    int64_t limit;
    TW_TRY(twi_page_limit(call, 100, &limit));
    int64_t ticks[] = {twi_int_member(call->args, "from", -1),
                       twi_int_member(call->args, "to", INT64_MAX)};
    bool by_tick = twi_given(call->args, "from") || twi_given(call->args, "to");
    /* Payloads can be large, so the page is gathered within a limit. */
    tw_bytes page = {.allocator = &call->scratch->allocator};
    tw_status status =
        twi_log_list(call->served, limit, by_tick ? ticks : NULL, &(twi_writer){.bytes = &page});
    if (status == TW_OK) {
        status = twi_send_piece(call, page.data, page.size);
    }
    tw_bytes_free(&page);
    return status;
}

/* clang-format off */
#define PRIORITY_RANGE .least = INT32_MIN, .most = INT32_MAX

static const twi_json_shape queued_members[] = {
    TWI_MUST("id", TWI_A_STRING, "The command's id."),
    TWI_MUST("type", TWI_A_STRING, ""),
    TWI_MUST("tick", TWI_AN_INTEGER, "When it is due."),
    TWI_MUST("priority", TWI_AN_INTEGER, "", PRIORITY_RANGE),
    {0}};

const twi_json_shape twi_queued_shape = {
    .kind = TWI_AN_OBJECT, .title = "Queued", .of = queued_members};
const twi_json_shape twi_ids_shape = {
    .kind = TWI_A_LIST, .about = "The commands' ids.", .of = TWI_STRINGS};

static const twi_json_shape submission_shape = {
    .kind = TWI_AN_OBJECT, .title = "Submission", .of = TWI_MEMBERS(
    TWI_MUST("type", TWI_A_STRING,
             "Such as spawn. It decides the payload, the cost and the roles."),
    TWI_MAY("payload", TWI_AN_OBJECT, ""),
    TWI_MAY("tick", TWI_AN_INTEGER, "When it is due. By default, the world's next tick."),
    TWI_MAY("priority", TWI_AN_INTEGER, "In a tick, the lowest goes first.", PRIORITY_RANGE))};

static const twi_json_shape command_shape = {
    .kind = TWI_AN_OBJECT, .title = "Command", .of = TWI_MEMBERS(
    TWI_ALSO(queued_members),
    TWI_MUST("payload", TWI_AN_OBJECT, ""),
    TWI_MUST("actor", TWI_A_STRING, "A token's name, or owner."),
    TWI_MAY("submitted_at", TWI_A_STRING, "In UTC."),
    TWI_MUST("status", TWI_A_STRING, "", .choices = "pending|applied|failed|withdrawn"),
    TWI_MAY("applied_tick", TWI_AN_INTEGER, "The tick in which it applied or failed."),
    TWI_MAY("result", TWI_AN_OBJECT, "A spawn's has entity_id."),
    TWI_MAY("error", TWI_A_STRING, "Why it failed."))};

static const twi_json_shape history_shape = {.kind = TWI_A_LIST, .of = &command_shape};

static const twi_json_shape history_query[] = {
    TWI_LIMIT_ROWS("The latest so many: 100."),
    TWI_MAY("from", TWI_A_TICK, "Only those that applied in this tick or later."),
    TWI_MAY("to", TWI_A_TICK, "Only those that applied in this tick or earlier."),
    {0}};

const twi_route twi_command_routes[] = {
    {"POST", "/worlds/{world}/commands", "submit", "Queue a command", TWI_REACH, .retry = TWI_ONCE,
     .body = &submission_shape, .reply = &twi_queued_shape, .handle = submit},

    {"GET", "/worlds/{world}/commands", "list_commands", "The latest commands, oldest first",
     TWI_READ,
     .query = history_query, .reply = &history_shape, .handle = list_commands},

    {"GET", "/worlds/{world}/history", "get_history", "The latest commands, oldest first", TWI_READ,
     .query = history_query, .reply = &history_shape, .handle = list_commands},

    {"POST", "/worlds/{world}/commands/batch", "submit_batch", "Queue commands, all or none",
     TWI_REACH,
     .retry = TWI_ONCE,
     .body = TWI_OBJECT_OF(TWI_MUST("commands", TWI_A_LIST, "", .of = &submission_shape)),
     .reply = &twi_ids_shape, .handle = submit_batch},

    {"GET", "/worlds/{world}/commands/pending", "count_pending", "How many commands wait", TWI_READ,
     .reply = TWI_OBJECT_OF(TWI_WORLD_SHOWN, TWI_MUST("pending_count", TWI_AN_INTEGER, "")),
     .handle = count_pending},

    {"GET", "/worlds/{world}/commands/{command}", "get_command",
     "A command and its outcome: one's own, or with a role that reads, any", TWI_REACH,
     .reply = &command_shape, .handle = get_command},

    {"DELETE", "/worlds/{world}/commands/{command}", "withdraw_command",
     "Withdraw a waiting command: one's own, or with a role that steps the world, any", TWI_REACH,
     .reply = &command_shape, .handle = withdraw},

    {0}};
/* clang-format on */
