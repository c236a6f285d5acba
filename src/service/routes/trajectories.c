/* Recorded runs of agents. They go in as commands, and come out of the world's entities. */
#include "model/trajectories.h"
#include "base/error.h"
#include "service/commands/broker.h"
#include "service/routes/shapes.h"

static tw_status add_line(twi_command_batch *batch, size_t number, const char *line, size_t size) {
    json_t *trajectory;
    TW_TRY(twi_json_parse_from(number, line, size, &trajectory));
    tw_status status = twi_check_shape(TWI_OBJECTS, trajectory);
    if (status == TW_OK) {
        status = twi_batch_add(batch, "ingest_trajectory", trajectory, TWI_NEXT_TICK, 0);
    }
    json_decref(trajectory);
    return status;
}

static bool is_blank(const char *text, size_t size) {
    while (size > 0 &&
           (text[size - 1] == ' ' || text[size - 1] == '\t' || text[size - 1] == '\r')) {
        size--;
    }
    return size == 0;
}

static tw_status add_lines(twi_command_batch *batch, tw_bytes *utf8) {
    const char *text;
    size_t size, at = 0;
    TW_TRY(twi_whole_body(batch->call, &text, &size));
    const char *encoding = twi_text_member(batch->call->args, "encoding");
    TW_TRY(tw_to_utf8(text, size, encoding ? encoding : "UTF-8", utf8));
    text = (const char *)utf8->data;
    size = utf8->size;
    for (size_t line = 1; at < size; line++) {
        const char *end = memchr(text + at, '\n', size - at);
        size_t length = end ? (size_t)(end - text) - at : size - at;
        tw_status status =
            is_blank(text + at, length) ? TW_OK : add_line(batch, line, text + at, length);
        if (status != TW_OK) {
            return twi_last_error()->line > 0 ? status : twi_at(status, "line %zu", line);
        }
        at += length + 1;
    }
    return batch->commands.count > 0 ? TW_OK
                                     : tw_fail(TW_INVALID, "there is no trajectory in the body");
}

static tw_status ingest(twi_route_call *call) {
    twi_command_batch batch = {.call = call};
    tw_bytes utf8 = {0};
    tw_status status = add_lines(&batch, &utf8);
    tw_bytes_free(&utf8);
    return twi_submit_batch(&batch, status);
}

static tw_status label(twi_route_call *call) {
    if (json_object_set_new(call->args, "trajectory_id", json_string(call->variables[1])) != 0) {
        return twi_no_memory();
    }
    twi_command_batch batch = {.call = call};
    return twi_submit_one(&batch,
                          twi_batch_add(&batch, "label_trajectory", call->args, TWI_NEXT_TICK, 0));
}

static tw_status list(twi_route_call *call) {
    const json_t *args = call->args;
    double least = json_number_value(twi_given(args, "min_score"));
    double most = json_number_value(twi_given(args, "max_score"));
    int64_t limit;
    TW_TRY(twi_page_limit(call, 10000, &limit));
    tw_trajectory_filter filter = {
        .source = twi_text_member(args, "source"),
        .outcome = twi_text_member(args, "outcome"),
        .tag = twi_text_member(args, "tag"),
        .technique = twi_text_member(args, "technique"),
        .value = twi_text_member(args, "value"),
        .min_score = twi_given(args, "min_score") ? &least : NULL,
        .max_score = twi_given(args, "max_score") ? &most : NULL,
        .after = (tw_entity)twi_int_member(args, "after", 0),
        .limit = (size_t)limit,
    };
    TW_TRY(twi_load_view(call));
    twi_put_open(&call->out, NULL, '[');
    twi_put_trajectories(&call->out, call->view->world, &filter);
    twi_put_close(&call->out, ']');
    return TW_OK;
}

static tw_status get_one(twi_route_call *call) {
    tw_trajectory_filter filter = {
        .trajectory_id = call->variables[1], .with_turns = true, .limit = 1};
    TW_TRY(twi_load_view(call));
    twi_put_trajectories(&call->out, call->view->world, &filter);
    TW_TRY(call->out.status);
    return call->out.bytes->size > 0
               ? TW_OK
               : tw_fail(TW_NOT_FOUND, "there is no trajectory \"%.100s\"", call->variables[1]);
}

/* clang-format off */
static const twi_json_shape trajectory_shape = {
    .kind = TWI_AN_OBJECT, .title = "Trajectory", .of = TWI_MEMBERS(
    TWI_MUST("entity_id", TWI_AN_INTEGER, ""),
    TWI_MUST("trajectory_id", TWI_A_STRING, ""),
    TWI_MAY("source", TWI_A_STRING, ""),
    TWI_MAY("outcome", TWI_A_STRING, ""),
    TWI_MAY("tags", TWI_A_LIST, "", .of = TWI_STRINGS),
    TWI_MAY("metadata", TWI_ANY_VALUE, ""),
    TWI_MUST("total_turns", TWI_A_NUMBER, ""),
    TWI_MUST("total_tokens", TWI_A_NUMBER, ""),
    TWI_MUST("total_duration_ms", TWI_A_NUMBER, ""),
    TWI_MUST("labels", TWI_A_LIST, "One per technique, with who gave it.", .of = TWI_OBJECTS),
    TWI_MAY("turns", TWI_A_LIST, "Left out of a list.", .of = TWI_OBJECTS))};

const twi_route twi_trajectory_routes[] = {
    {"POST", "/worlds/{world}/trajectories", "ingest_trajectories",
     "Queue trajectories from JSON Lines, all or none", TWI_REACH,
     .command = "ingest_trajectory", .retry = TWI_ONCE, .upload = "application/x-ndjson",
     .query = TWI_MEMBERS(TWI_ENCODING), .reply = &twi_ids_shape, .handle = ingest},

    {"GET", "/worlds/{world}/trajectories", "list_trajectories", "Trajectories, by entity id",
     TWI_READ,
     .query = TWI_MEMBERS(
         TWI_AT_TICK,
         TWI_MAY("technique", TWI_A_STRING, "With a label of this technique,"),
         TWI_MAY("value", TWI_A_STRING, "of this value,"),
         TWI_MAY("min_score", TWI_A_NUMBER, "that scores at least this,"),
         TWI_MAY("max_score", TWI_A_NUMBER, "and at most this."),
         TWI_MAY("source", TWI_A_STRING, ""),
         TWI_MAY("outcome", TWI_A_STRING, ""),
         TWI_MAY("tag", TWI_A_STRING, ""),
         TWI_LIMIT_ROWS("At most so many: 10,000."),
         TWI_MAY("after", TWI_AN_INTEGER, "The last entity_id of the page before.")),
     .reply = TWI_SHAPE(TWI_A_LIST, .of = &trajectory_shape), .handle = list},

    {"GET", "/worlds/{world}/trajectories/{trajectory}", "get_trajectory",
     "A trajectory, with its turns", TWI_READ,
     .query = TWI_MEMBERS(TWI_AT_TICK), .reply = &trajectory_shape, .handle = get_one},

    {"POST", "/worlds/{world}/trajectories/{trajectory}/labels", "label_trajectory",
     "Queue a label", TWI_REACH, .command = "label_trajectory", .retry = TWI_ONCE,
     .body = TWI_OBJECT_OF(
         TWI_MUST("technique", TWI_A_STRING, "How it was judged."),
         TWI_MAY("value", TWI_A_STRING, "The verdict."),
         TWI_MAY("score", TWI_A_NUMBER, "From 0 to 1."),
         TWI_MAY("rationale", TWI_A_STRING, "")),
     .reply = &twi_queued_shape, .handle = label},

    {0}};
/* clang-format on */
