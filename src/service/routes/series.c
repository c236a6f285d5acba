/* Reading over a range of ticks: traces, metrics and exports. */
#include <inttypes.h>
#include <math.h>

#include "model/metrics.h"
#include "service/request/table.h"
#include "service/routes/filter.h"
#include "service/routes/shapes.h"
#include "store/read/range.h"

typedef struct series {
    twi_route_call *call;
    int64_t from, to, every;
    bool is_now; /* its one tick is the call's view */
    twi_tick_cursor *cursor;
} series;

static tw_status read_range(series *s) {
    const json_t *args = s->call->args;
    int64_t first, last;
    TW_TRY(twi_make_room_for_past(s->call));
    if (s->call->served->storage.history ==
        TWI_NO_HISTORY) { /* a run would leave the range behind */
        TW_TRY(twi_present(s->call->served, &s->call->only_tick));
        first = last = twi_view_tick(s->call->only_tick);
    } else {
        twi_tick_range(s->call->served, &first, &last);
    }
    s->to = twi_int_member(args, "tick", twi_int_member(args, "to", last));
    s->from = twi_int_member(args, "tick",
                             twi_int_member(args, "from", first < 0 && s->to >= 0 ? 0 : first));
    s->every = twi_int_member(args, "every", 1);
    if (s->from < first || s->from > last) {
        TW_TRY(twi_check_tick(s->call->served, s->from));
    }
    if (s->to < first || s->to > last) {
        TW_TRY(twi_check_tick(s->call->served, s->to));
    }
    if (s->from > s->to) {
        return tw_fail(TW_INVALID, "the range from tick %" PRId64 " to %" PRId64 " is empty",
                       s->from, s->to);
    }
    return TW_OK;
}

static tw_status read_view(const series *s, int64_t tick, twi_view **view) {
    TW_TRY(twi_report_progress(s->call, tick - s->from, s->to - s->from + 1));
    twi_view *at_hand = s->is_now ? s->call->view : s->call->only_tick;
    if (at_hand && twi_view_tick(at_hand) == tick) {
        *view = twi_view_hold(at_hand);
        return TW_OK;
    }
    return twi_read_past(s->call->served, s->cursor, tick, view);
}

/* ---- Reports ---- */

static tw_status read_snapshot(void *user, int64_t tick, tw_world **snapshot) {
    twi_view *view;
    TW_TRY(read_view(user, tick, &view));
    tw_status status = tw_snapshot(view->world, snapshot);
    twi_view_release(view);
    return status;
}

static tw_status skip_dropped(void *user, int64_t *tick) {
    const series *s = user;
    return twi_skip_past(s->call->served, s->cursor, tick);
}

static tw_status narrow(void *user, tw_entity entity, const char *columns) {
    const series *s = user;
    return s->cursor ? twi_narrow_cursor(s->cursor, entity, columns) : TW_OK;
}

static tw_status send_report(const void *bytes, size_t size, void *call) {
    return twi_send_piece(call, bytes, size);
}

static tw_status report(series *s, tw_selection *selection, tw_format format) {
    tw_source source = {.first = s->from,
                        .last = s->to,
                        .read = read_snapshot,
                        .user = s,
                        .skip = skip_dropped,
                        .narrow = narrow};
    selection->columns = twi_text_member(s->call->args, "columns");
    selection->from = s->from;
    selection->to = s->to;
    selection->has_from = selection->has_to = true;
    selection->every = s->every;
    if (!s->is_now) {
        TW_TRY(twi_open_past_cursor(s->call->served, &s->cursor));
    }
    tw_status status = tw_export(&source, selection, format, send_report, s->call);
    twi_close_cursor(&s->cursor);
    return status;
}

static tw_status get_trace(twi_route_call *call) {
    series s = {.call = call};
    tw_selection selection = {0};
    TW_TRY(twi_entity_in_path(call, &selection.entity));
    TW_TRY(read_range(&s));
    const char *format = twi_text_member(call->args, "format");
    if (format && strcmp(format, "jsonl") == 0) {
        call->reply->content_type = tw_format_media_type(TW_JSON_LINES);
        return report(&s, &selection, TW_JSON_LINES);
    }
    twi_begin_reply(call);
    twi_put_int(&call->out, "entity_id", (int64_t)selection.entity);
    twi_put_json_key(&call->out, "rows");
    TW_TRY(report(&s, &selection, TW_JSON));
    twi_put_close(&call->out, '}');
    return TW_OK;
}

static tw_status choose_export_ticks(series *s) {
    twi_route_call *call = s->call;
    s->is_now = twi_flag_member(call->args, "now");
    bool has_range = twi_given(call->args, "from") || twi_given(call->args, "to");
    if (s->is_now + has_range + (twi_given(call->args, "tick") != NULL) > 1) {
        return tw_fail(TW_INVALID, "give only one of a tick, a range and now");
    }
    if (s->is_now || twi_given(call->args, "where")) {
        TW_TRY(twi_present(call->served, &call->view));
    }
    if (!s->is_now) {
        return read_range(s);
    }
    s->from = s->to = twi_view_tick(call->view);
    return TW_OK;
}

static tw_status get_export(twi_route_call *call) {
    series s = {.call = call};
    const char *name = twi_text_member(call->args, "format");
    tw_format format;
    TW_TRY(tw_find_format(name ? name : "csv", &format));
    TW_TRY(choose_export_ticks(&s));
    twi_model model = {0};
    if (call->view) {
        TW_TRY(twi_read_model(call->view->world, &model));
    }
    tw_selection selection = {
        .with = twi_text_member(call->args, "types"),
        .any = twi_text_member(call->args, "any"),
        .without = twi_text_member(call->args, "without"),
        .where = twi_text_member(call->args, "where"),
        .space = &model.space,
    };
    call->reply->content_type = tw_format_media_type(format);
    tw_status status = report(&s, &selection, format);
    json_decref(model.outline);
    return status;
}

/* ---- Metrics ---- */

static tw_status put_measurement(const series *s, twi_number_table *table, const tw_world *newest,
                                 int64_t tick) {
    twi_view *view;
    tw_status status = read_view(s, tick, &view);
    if (status != TW_OK) {
        /* A history in memory may have moved on since the range was read. */
        return status == TW_NOT_FOUND && s->call->served->storage.history != TWI_DURABLE ? TW_OK
                                                                                         : status;
    }
    double values[TW_MAX_METRICS];
    status = twi_read_past_metrics(table->metrics, newest, view->world, values);
    twi_view_release(view);
    return status == TW_OK ? twi_put_table_row(table, &tick, values)
                           : tw_fail(status, "tick %" PRId64 ": %s", tick, tw_error());
}

static tw_status narrow_to_metrics(series *s, const tw_metrics *metrics, const tw_world *world) {
    tw_bytes columns = {0};
    tw_status status = twi_list_metric_columns(metrics, world, &columns);
    if (status == TW_OK) {
        status = narrow(s, 0, (const char *)columns.data);
    }
    tw_bytes_free(&columns);
    return status;
}

static tw_status put_measurements(series *s, const tw_metrics *metrics, const tw_world *world) {
    static const char *const keys[] = {"tick"};
    twi_number_table table = {.call = s->call, .keys = keys, .key_count = 1, .metrics = metrics};
    TW_TRY(twi_open_past_cursor(s->call->served, &s->cursor));
    TW_TRY(narrow_to_metrics(s, metrics, world));
    TW_TRY(twi_begin_table(&table));
    twi_tick_walk range = {s->from, s->to, (uint64_t)s->every, skip_dropped, s};
    int64_t tick = 0;
    TW_TRY(twi_first_in_range(&range, &tick));
    while (tick <= s->to) {
        TW_TRY(put_measurement(s, &table, world, tick));
        TW_TRY(twi_next_in_range(&range, &tick));
    }
    if (twi_end_table(&table)) {
        twi_put_close(&s->call->out, '}');
    }
    return TW_OK;
}

static tw_status get_metrics(twi_route_call *call) {
    series s = {.call = call};
    twi_view *present;
    TW_TRY(read_range(&s));
    TW_TRY(twi_present(call->served, &present));
    twi_strings expressions = {0};
    tw_metrics *metrics = NULL;
    tw_status status = twi_list_strings(twi_given(call->args, "expr"), &expressions);
    if (status == TW_OK) {
        status = tw_metrics_create(present->world, expressions.items, expressions.count, &metrics);
    }
    if (status == TW_OK) {
        status = put_measurements(&s, metrics, present->world);
    }
    twi_close_cursor(&s.cursor);
    tw_metrics_destroy(&metrics);
    TWI_ARRAY_FREE(NULL, &expressions);
    twi_view_release(present);
    return status;
}

/* clang-format off */
#define COLUMNS TWI_MAY("columns", TWI_A_STRING, "Only these components or columns.")

static const twi_json_shape range_members[] = {
    TWI_MAY("from", TWI_A_TICK, "The first tick: 0."),
    TWI_MAY("to", TWI_A_TICK, "The last tick: the latest."),
    TWI_MAY("every", TWI_AN_INTEGER, "Only every so many ticks.", .least = 1),
    {0}};

const twi_route twi_series_routes[] = {
    {"GET", "/worlds/{world}/entities/{entity}/trace", "trace", "One entity, tick by tick",
     TWI_READ,
     .query = TWI_MEMBERS(TWI_ALSO(range_members), COLUMNS,
         TWI_MAY("format", TWI_A_STRING, "With jsonl, only the rows.", .choices = "json|jsonl")),
     .reply = TWI_OBJECT_OF(
         TWI_WORLD_SHOWN,
         TWI_MUST("entity_id", TWI_AN_INTEGER, ""),
         TWI_MUST("rows", TWI_A_LIST, "For the ticks at which it is alive.", .of = TWI_OBJECTS)),
     .media = "application/x-ndjson", .handle = get_trace},

    {"GET", "/worlds/{world}/metrics", "get_metrics", "Aggregates, tick by tick", TWI_READ,
     .query = TWI_MEMBERS(
         TWI_ALSO(range_members),
         TWI_MAY("expr", TWI_A_LIST, "Aggregates, in place of the model's.", .of = TWI_STRINGS),
         TWI_MAY("format", TWI_A_STRING, "By default json.", .choices = TWI_TABLE_FORMATS)),
     .reply = TWI_OBJECT_OF(
         TWI_WORLD_SHOWN,
         TWI_MUST("columns", TWI_A_LIST, "tick, and the metrics.", .of = TWI_STRINGS),
         TWI_MUST("rows", TWI_A_LIST, "", .of = TWI_OBJECTS)),
     .media = TWI_TABLE_MEDIA, .handle = get_metrics},

    {"GET", "/worlds/{world}/export", "export", "Rows over ticks, as a file", TWI_READ,
     .query = TWI_MEMBERS(
         TWI_MAY("format", TWI_A_STRING, "By default csv.",
                 .choices = TWI_TABLE_FORMATS "|parquet"),
         TWI_ALSO(twi_filter_members), COLUMNS, TWI_ALSO(range_members),
         TWI_MAY("tick", TWI_A_TICK, "Only this stored tick."),
         TWI_MAY("now", TWI_A_FLAG, "Only the present.")),
     .reply = TWI_SHAPE(TWI_A_LIST, .of = TWI_OBJECTS),
     .media = TWI_TABLE_MEDIA "|application/vnd.apache.parquet", .handle = get_export},

    {0}};
/* clang-format on */
