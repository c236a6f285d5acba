/* Recorded runs of agents. They go in as commands, and come out of the world's entities. */
#include "model/trajectories.h"
#include "base/error.h"
#include "format/json_records.h"
#include "service/commands/broker.h"
#include "service/routes/shapes.h"

/* ---- Ingesting ---- */

/* A file on its way into a batch. */
typedef struct ingestion {
    twi_command_batch batch;
    json_t *ids; /* the line of each so far */
} ingestion;

/* An id that is taken would fail in its tick, and leave the rest of the file applied without it. */
static tw_status claim_id(ingestion *in, const char *id, size_t line) {
    const json_t *first = json_object_get(in->ids, id);
    if (first) {
        return tw_fail(TW_INVALID, "the trajectory \"%.100s\" is on line %lld too", id,
                       json_integer_value(first));
    }
    tw_entity entity;
    TW_TRY(twi_find_trajectory(in->batch.draft, id, &entity));
    if (entity) {
        return tw_fail(TW_EXISTS, "there is already a trajectory \"%.100s\"", id);
    }
    return json_object_set_new(in->ids, id, json_integer((json_int_t)line)) == 0 ? TW_OK
                                                                                 : twi_no_memory();
}

static tw_status add_trajectory(ingestion *in, json_t *trajectory, size_t line) {
    TW_TRY(twi_check_shape(TWI_OBJECTS, trajectory));
    TW_TRY(twi_batch_add(&in->batch, "ingest_trajectory", trajectory, TWI_NEXT_TICK, 0));
    return claim_id(in, twi_text_member(trajectory, "trajectory_id"), line);
}

static tw_status add_value(void *user, json_t *value, size_t line) {
    return twi_at(add_trajectory(user, value, line), "line %zu", line);
}

/* The same goes for an id that a waiting command will bring. */
static tw_status check_waiting(const ingestion *in) {
    twi_served *served = in->batch.call->served;
    tw_status status = TW_OK;
    twi_mutex_lock(&served->lock);
    for (size_t i = 0; status == TW_OK && i < served->queue.heap.count; i++) {
        const twi_waiting *waiting = served->queue.heap.items[i];
        json_t *id = NULL;
        if (waiting->type->run == twi_ingest_trajectory) {
            status = twi_json_parse_text_member(waiting->payload, waiting->payload_size,
                                                "/trajectory_id", &id);
        }
        const json_t *line = id ? json_object_get(in->ids, json_string_value(id)) : NULL;
        if (line) {
            status = tw_fail(TW_EXISTS,
                             "line %lld: the trajectory \"%.100s\" is already waiting for a step",
                             json_integer_value(line), json_string_value(id));
        }
        json_decref(id);
    }
    twi_mutex_unlock(&served->lock);
    return status;
}

static tw_status add_file(ingestion *in, tw_bytes *utf8) {
    const char *text, *encoding = twi_text_member(in->batch.call->args, "encoding");
    size_t size;
    TW_TRY(twi_whole_body(in->batch.call, &text, &size));
    TW_TRY(tw_to_utf8(text, size, encoding ? encoding : "UTF-8", utf8));
    TW_TRY(twi_json_each_record((const char *)utf8->data, utf8->size, add_value, in));
    if (in->batch.commands.count == 0) {
        return tw_fail(TW_INVALID, "there is no trajectory in the body");
    }
    return check_waiting(in);
}

static tw_status ingest(twi_route_call *call) {
    ingestion in = {.batch.call = call, .ids = json_object()};
    tw_bytes utf8 = {0};
    tw_status status = in.ids ? add_file(&in, &utf8) : twi_no_memory();
    tw_bytes_free(&utf8);
    json_decref(in.ids);
    return twi_submit_batch(&in.batch, status);
}

/* ---- Labelling and reading ---- */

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
     "Queue trajectories from JSON Lines or a JSON list, all or none", TWI_REACH,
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
