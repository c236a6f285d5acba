#include "model/trajectories.h"

#include <math.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/hash.h"
#include "ecs/query/match.h"
#include "ecs/storage/blob.h"
#include "model/key_filter.h"
#include "model/model.h"

/* `tags`, `metadata` and `turns` hold JSON. */
TW_COMPONENT(Trajectory, (tw_text, trajectory_id), (tw_text, source), (tw_text, outcome),
             (tw_text, tags, "[]"), (tw_text, metadata, "{}"), (tw_text, turns, "[]"),
             (int64_t, total_turns), (int64_t, total_tokens), (double, total_duration_ms));
TW_COMPONENT(TrajectoryLabel, (tw_entity, trajectory), (tw_text, trajectory_id),
             (tw_text, technique), (tw_text, value), (double, score), (tw_text, rationale),
             (tw_text, labelled_by));

/* A model may have a component of its own under either name. */
const char *twi_sole_writer(const tw_type *type) {
    const char *command = type->key == TW_KEY(Trajectory)        ? "ingest_trajectory"
                          : type->key == TW_KEY(TrajectoryLabel) ? "label_trajectory"
                                                                 : NULL;
    return command && tw_find_field(type, "trajectory_id") ? command : NULL;
}

static bool text_is(const tw_text *text, const char *wanted) {
    return !wanted || strcmp(tw_text_string(text), wanted) == 0;
}

static uint64_t hash_text(const tw_text *text) {
    return twi_blob_at(text) ? twi_blob_at(text)->hash : 0;
}

/* Texts carry their hashes, so a scan reads none of their bytes. */
static bool same_text(const tw_text *a, const tw_text *b) {
    return hash_text(a) == hash_text(b) && tw_text_equal(a, b);
}

static uint64_t hash_id(const void *value) {
    return hash_text(&((const Trajectory *)value)->trajectory_id);
}

static bool same_id(const void *a, const void *b) {
    const Trajectory *left = a, *right = b;
    return same_text(&left->trajectory_id, &right->trajectory_id);
}

static tw_status find_trajectory(tw_world *world, const tw_text *id, tw_entity *found) {
    twi_keyed_type keyed = {TW_TYPE(Trajectory), "tickwood.trajectories", hash_id, same_id};
    return twi_find_by_key(world, &keyed, &(Trajectory){.trajectory_id = *id}, found);
}

tw_status twi_find_trajectory(tw_world *world, const char *id, tw_entity *found) {
    tw_text text;
    TW_TRY(tw_make_text(world, id, &text));
    return find_trajectory(world, &text, found);
}

static tw_status read_text(const twi_call *call, const char *key, bool required, tw_text *text) {
    const char *string = "";
    TW_TRY(twi_json_text(call->payload, key, required, &string));
    if (required && !string[0]) {
        return tw_fail(TW_INVALID, "\"%s\" is empty", key);
    }
    return tw_make_text(call->world, string, text);
}

/* ---- Ingesting ---- */

static tw_status add_turn(const json_t *turn, Trajectory *trajectory) {
    static const char *const keys[] = {"role",        "content", "tool_name", "tokens",
                                       "duration_ms", "error",   NULL};
    const char *text;
    uint32_t tokens = 0;
    double duration = 0;
    TW_TRY(twi_json_check_keys(turn, keys));
    TW_TRY(twi_json_text(turn, "role", true, &text));
    TW_TRY(twi_json_text(turn, "content", false, &text));
    TW_TRY(twi_json_text(turn, "tool_name", false, &text));
    if (!json_is_boolean(json_object_get(turn, "error"))) {
        TW_TRY(twi_json_text(turn, "error", false, &text));
    }
    TW_TRY(twi_json_item(turn, "tokens", false, TW_U32, &tokens));
    TW_TRY(twi_json_item(turn, "duration_ms", false, TW_F64, &duration));
    if (!(duration >= 0 && duration <= 1e15)) {
        return tw_fail(TW_INVALID, "duration_ms must be from 0 to 1e15");
    }
    trajectory->total_turns++;
    trajectory->total_tokens += tokens;
    trajectory->total_duration_ms += duration;
    return TW_OK;
}

static tw_status keep_json(const twi_call *call, const json_t *json, const char *otherwise,
                           tw_text *text) {
    return json && !call->checking ? twi_json_to_text(call->world, json, text)
                                   : tw_make_text(call->world, otherwise, text);
}

static tw_status read_trajectory(const twi_call *call, Trajectory *trajectory) {
    const json_t *tags = NULL, *metadata = NULL, *turns = NULL;
    TW_TRY(read_text(call, "trajectory_id", true, &trajectory->trajectory_id));
    TW_TRY(read_text(call, "source", false, &trajectory->source));
    TW_TRY(read_text(call, "outcome", false, &trajectory->outcome));
    TW_TRY(twi_json_list(call->payload, "tags", false, &tags));
    TW_TRY(twi_json_object(call->payload, "metadata", false, &metadata));
    TW_TRY(twi_json_list(call->payload, "turns", false, &turns));
    for (size_t i = 0; i < json_array_size(tags); i++) {
        if (!twi_json_is_text(json_array_get(tags, i))) {
            return tw_fail(TW_INVALID, "tags[%zu] must be text", i);
        }
    }
    for (size_t i = 0; i < json_array_size(turns); i++) {
        TW_TRY(twi_at(add_turn(json_array_get(turns, i), trajectory), "turns[%zu]", i));
    }
    TW_TRY(keep_json(call, tags, "[]", &trajectory->tags));
    TW_TRY(keep_json(call, metadata, "{}", &trajectory->metadata));
    return keep_json(call, turns, "[]", &trajectory->turns);
}

tw_status twi_ingest_trajectory(const twi_call *call) {
    Trajectory trajectory = {0};
    TW_TRY(read_trajectory(call, &trajectory));
    if (call->checking) {
        return TW_OK;
    }
    const char *id = tw_text_string(&trajectory.trajectory_id);
    tw_entity entity;
    TW_TRY(find_trajectory(call->world, &trajectory.trajectory_id, &entity));
    if (entity) {
        return tw_fail(TW_EXISTS, "there is already a trajectory \"%.100s\"", id);
    }
    TW_TRY(tw_spawn(call->world, &entity, TW_VALUE(Trajectory, &trajectory)));
    twi_reply(call, "entity_id", TW_ENTITY, &entity);
    return TW_OK;
}

/* ---- Labelling ---- */

static uint64_t hash_subject(const void *value) {
    const TrajectoryLabel *label = value;
    return twi_mix(label->trajectory, hash_text(&label->technique));
}

static bool same_subject(const void *a, const void *b) {
    const TrajectoryLabel *left = a, *right = b;
    return left->trajectory == right->trajectory && same_text(&left->technique, &right->technique);
}

/* The label that the same trajectory has for the same technique. */
static tw_status find_label(tw_world *world, const TrajectoryLabel *label, tw_entity *found) {
    twi_keyed_type keyed = {TW_TYPE(TrajectoryLabel), "tickwood.labels", hash_subject,
                            same_subject};
    return twi_find_by_key(world, &keyed, label, found);
}

static tw_status read_label(const twi_call *call, TrajectoryLabel *label) {
    TW_TRY(read_text(call, "trajectory_id", true, &label->trajectory_id));
    TW_TRY(read_text(call, "technique", true, &label->technique));
    TW_TRY(read_text(call, "value", false, &label->value));
    TW_TRY(read_text(call, "rationale", false, &label->rationale));
    TW_TRY(read_text(call, "labelled_by", false, &label->labelled_by));
    label->score = NAN;
    TW_TRY(twi_json_item(call->payload, "score", false, TW_F64, &label->score));
    if (label->score < 0 || label->score > 1) {
        return tw_fail(TW_INVALID, "score must be from 0 to 1, not %g", label->score);
    }
    return TW_OK;
}

tw_status twi_label_trajectory(const twi_call *call) {
    TrajectoryLabel label = {0};
    TW_TRY(read_label(call, &label));
    if (call->checking) {
        return TW_OK;
    }
    const char *id = tw_text_string(&label.trajectory_id);
    TW_TRY(find_trajectory(call->world, &label.trajectory_id, &label.trajectory));
    if (!label.trajectory) {
        return tw_fail(TW_NOT_FOUND, "there is no trajectory \"%.100s\"", id);
    }
    tw_entity entity;
    TW_TRY(find_label(call->world, &label, &entity));
    bool replaced = entity != 0;
    TW_TRY(replaced ? tw_set(call->world, entity, TW_VALUE(TrajectoryLabel, &label))
                    : tw_spawn(call->world, &entity, TW_VALUE(TrajectoryLabel, &label)));
    twi_reply(call, "entity_id", TW_ENTITY, &entity);
    twi_reply(call, "replaced", TW_BOOL, &replaced);
    return TW_OK;
}

/* ---- Listing ---- */

/* The rows of both components, sorted by the trajectory that they are or describe. */
typedef struct row {
    tw_entity trajectory;
    tw_entity entity;
    const void *value;
} row;

typedef TWI_ARRAY(row) rows;

static int compare_rows(const void *a, const void *b) {
    const row *left = a, *right = b;
    int order = twi_order(left->trajectory, right->trajectory);
    return order ? order : twi_order(left->entity, right->entity);
}

static tw_status collect(const tw_world *world, const tw_type *type, rows *found) {
    tw_query query;
    tw_iter iter;
    TW_TRY(twi_query_holders(&query, type, TW_READ));
    tw_status status = tw_iter_read(&iter, world, &query);
    while (status == TW_OK && tw_iter_next(&iter)) {
        status = TWI_RESERVE(NULL, found, iter.chunk.count);
        for (size_t i = 0; status == TW_OK && i < iter.chunk.count; i++) {
            const void *value = (const char *)iter.chunk.columns[0] + i * type->size;
            tw_entity entity = iter.chunk.entities[i];
            const TrajectoryLabel *label = type == TW_TYPE(TrajectoryLabel) ? value : NULL;
            found->items[found->count++] = (row){label ? label->trajectory : entity, entity, value};
        }
    }
    tw_status closed = tw_iter_close(&iter);
    if (found->count > 0) {
        qsort(found->items, found->count, sizeof(row), compare_rows);
    }
    return status == TW_OK ? closed : status;
}

/* A processor or an import can put any text in a field that held JSON; that reads as NULL. */
static json_t *parse_field(twi_writer *writer, const tw_text *text) {
    json_t *json;
    tw_status status = twi_json_parse(tw_text_string(text), tw_text_size(text), &json);
    if (twi_is_temporary(status)) {
        writer->status = status;
    }
    return json;
}

static bool has_tag(twi_writer *writer, const Trajectory *trajectory, const char *wanted) {
    json_t *tags = parse_field(writer, &trajectory->tags);
    bool found = false;
    for (size_t i = 0; i < json_array_size(tags) && !found; i++) {
        const char *tag = json_string_value(json_array_get(tags, i));
        found = tag && strcmp(tag, wanted) == 0;
    }
    json_decref(tags);
    return found;
}

static bool passes(twi_writer *writer, const tw_trajectory_filter *filter,
                   const Trajectory *trajectory, const row *labels, size_t count) {
    bool has_label =
        !filter->technique && !filter->value && !filter->min_score && !filter->max_score;
    for (size_t i = 0; i < count && !has_label; i++) {
        const TrajectoryLabel *label = labels[i].value;
        has_label = text_is(&label->technique, filter->technique) &&
                    text_is(&label->value, filter->value) &&
                    (!filter->min_score || label->score >= *filter->min_score) &&
                    (!filter->max_score || label->score <= *filter->max_score);
    }
    return has_label && text_is(&trajectory->trajectory_id, filter->trajectory_id) &&
           text_is(&trajectory->source, filter->source) &&
           text_is(&trajectory->outcome, filter->outcome) &&
           (!filter->tag || has_tag(writer, trajectory, filter->tag));
}

static void put_json_member(twi_writer *writer, const char *key, const tw_text *text) {
    json_t *json = parse_field(writer, text);
    twi_put_json_key(writer, key);
    twi_put_json(writer, json);
    json_decref(json);
}

static void put_label(twi_writer *writer, const TrajectoryLabel *label) {
    twi_put_open(writer, NULL, '{');
    twi_put_item_member(writer, "technique", TW_TEXT, &label->technique);
    twi_put_item_member(writer, "value", TW_TEXT, &label->value);
    if (isnan(label->score)) {
        twi_put_literal(writer, ",\"score\":null");
    } else {
        twi_put_item_member(writer, "score", TW_F64, &label->score);
    }
    twi_put_item_member(writer, "rationale", TW_TEXT, &label->rationale);
    twi_put_item_member(writer, "labelled_by", TW_TEXT, &label->labelled_by);
    twi_put_u8(writer, '}');
}

static void put_trajectory(twi_writer *writer, const row *found, const row *labels, size_t count,
                           bool with_turns) {
    const Trajectory *trajectory = found->value;
    twi_put_open(writer, NULL, '{');
    twi_put_item_member(writer, "entity_id", TW_ENTITY, &found->entity);
    twi_put_item_member(writer, "trajectory_id", TW_TEXT, &trajectory->trajectory_id);
    twi_put_item_member(writer, "source", TW_TEXT, &trajectory->source);
    twi_put_item_member(writer, "outcome", TW_TEXT, &trajectory->outcome);
    put_json_member(writer, "tags", &trajectory->tags);
    put_json_member(writer, "metadata", &trajectory->metadata);
    twi_put_item_member(writer, "total_turns", TW_I64, &trajectory->total_turns);
    twi_put_item_member(writer, "total_tokens", TW_I64, &trajectory->total_tokens);
    twi_put_item_member(writer, "total_duration_ms", TW_F64, &trajectory->total_duration_ms);
    twi_put_literal(writer, ",\"labels\":[");
    for (size_t i = 0; i < count; i++) {
        put_label(writer, labels[i].value);
    }
    twi_put_u8(writer, ']');
    if (with_turns) {
        put_json_member(writer, "turns", &trajectory->turns);
    }
    twi_put_u8(writer, '}');
}

static tw_entity put_page(twi_writer *writer, const tw_trajectory_filter *filter,
                          const rows *trajectories, const rows *labels) {
    size_t written = 0, next_label = 0;
    tw_entity last = 0;
    for (size_t i = 0; i < trajectories->count; i++) {
        const row *found = &trajectories->items[i], *own = NULL;
        size_t count = 0;
        for (; next_label < labels->count && labels->items[next_label].trajectory <= found->entity;
             next_label++) {
            if (labels->items[next_label].trajectory == found->entity && count++ == 0) {
                own = &labels->items[next_label];
            }
        }
        if (found->entity <= filter->after || !passes(writer, filter, found->value, own, count)) {
            continue;
        }
        if (filter->limit > 0 && written++ == filter->limit) {
            return last;
        }
        put_trajectory(writer, found, own, count, filter->with_turns);
        last = found->entity;
    }
    return 0;
}

tw_entity twi_put_trajectories(twi_writer *writer, const tw_world *world,
                               const tw_trajectory_filter *filter) {
    rows trajectories = {0}, labels = {0};
    if (writer->status == TW_OK) {
        writer->status = collect(world, TW_TYPE(Trajectory), &trajectories);
    }
    if (writer->status == TW_OK) {
        writer->status = collect(world, TW_TYPE(TrajectoryLabel), &labels);
    }
    tw_entity next = writer->status == TW_OK ? put_page(writer, filter, &trajectories, &labels) : 0;
    TWI_ARRAY_FREE(NULL, &trajectories);
    TWI_ARRAY_FREE(NULL, &labels);
    return next;
}

tw_status tw_list_trajectories(const tw_world *world, const tw_trajectory_filter *filter,
                               tw_bytes *json) {
    twi_writer writer = {.bytes = json};
    size_t start = json->size;
    twi_put_literal(&writer, "{\"trajectories\":[");
    tw_entity next =
        twi_put_trajectories(&writer, world, filter ? filter : &(tw_trajectory_filter){0});
    twi_print(&writer, next ? "],\"next\":%llu}" : "],\"next\":null}", (unsigned long long)next);
    return twi_end_json(&writer, start);
}
