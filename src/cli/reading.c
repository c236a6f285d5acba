#include "cli/reading.h"

#include <inttypes.h>
#include <strings.h>

#include "cli/rows.h"
#include "cli/session.h"
#include "cli/terminal.h"

enum { ROWS_IN_A_PIPE = 1000 }; /* so few that a pipe and a socket hold them between them */

/* ---- Rows that the route streams ---- */

static tw_status print_stream(cli_session *session, cli_request *request, cli_stream *stream) {
    cli_request_add(request, "format", stream->format == CLI_JSON_LINES ? "jsonl" : "csv");
    request->write = cli_stream_write;
    request->sink = stream;
    request->may_stall = stream->limit == 0 || stream->limit > ROWS_IN_A_PIPE;
    request->is_printed = cli_is_terminal(stdout);
    return cli_stream_finish(stream, cli_send(session, request, NULL));
}

static tw_status show_count(cli_session *session, const json_t *reply) {
    (void)session;
    printf("%lld\n", cli_integer(reply, "count"));
    return TW_OK;
}

static tw_status print_page(cli_session *session) {
    if (cli_given(session->args, "--columns")) {
        return cli_misuse(session, tw_fail(TW_INVALID, "--json gives every column; for some of "
                                                       "them, use --format jsonl"));
    }
    cli_request request = cli_command_request(session->args);
    json_t *reply = NULL;
    TW_TRY(cli_send(session, &request, &reply));
    cli_print_reply(session);
    if (!json_is_null(json_object_get(reply, "next")) && !cli_given(session->args, "--limit")) {
        cli_warn("that is only the first page of rows; --format jsonl gives them all");
    }
    json_decref(reply);
    return TW_OK;
}

tw_status cli_run_query(cli_session *session) {
    const cli_args *args = session->args;
    cli_request request;
    if (cli_given(args, "--count")) {
        cli_request_start(&request, args, "GET /worlds/{W}/count");
        cli_request_add_options(&request, args, "--columns --limit");
        return cli_send_and_show(session, &request, show_count);
    }
    if (cli_given(args, "--json")) {
        return print_page(session);
    }
    cli_request_start(&request, args, "GET /worlds/{W}/export");
    cli_request_add_options(&request, args, "--limit");
    if (!cli_given(args, "--tick")) {
        cli_request_add(&request, "now", "true");
    }
    cli_stream stream = {
        .format = cli_format_of(args), .drops_tick = true, .limit = cli_amount(args, "--limit", 0)};
    return print_stream(session, &request, &stream);
}

/* ---- Files ---- */

/* The format that the path's ending names, among those listed; or NULL. */
static const char *format_of_path(const char *path, const char *const *formats) {
    const char *dot = strrchr(path, '.');
    for (; dot && *formats; formats++) {
        if (strcasecmp(dot + 1, *formats) == 0) {
            return *formats;
        }
    }
    return NULL;
}

static void report_file(const cli_session *session, const char *path, uint64_t size) {
    if (cli_given(session->args, "--json")) {
        printf("{\"bytes\":%" PRIu64 "}\n", size);
    } else {
        cli_say("Wrote %" PRIu64 " bytes to %s.", size, path);
    }
}

static tw_status save(cli_session *session, const char *path, const char *format) {
    cli_output file;
    TW_TRY(cli_output_open(&file, path));
    if (cli_is_terminal(file.file)) {
        tw_fail(TW_INVALID, "%s is a terminal: redirect it, or name a file", file.path);
        return cli_output_close(&file, cli_misuse(session, TW_INVALID));
    }
    cli_request request = cli_command_request(session->args);
    if (format) {
        cli_request_add(&request, "format", format);
    }
    request.write = cli_output_write;
    request.sink = &file;
    request.may_stall = !file.draft.data;
    TW_TRY(cli_output_close(&file, cli_send(session, &request, NULL)));
    if (strcmp(path, "-") != 0 && strcmp(path, "/dev/stdout") != 0) {
        report_file(session, path, file.size);
    }
    return TW_OK;
}

static tw_status unknown_ending(cli_session *session, const char *path, const char *endings) {
    tw_fail(TW_INVALID, "%s does not end in %s: give --format", path, endings);
    return cli_misuse(session, TW_INVALID);
}

tw_status cli_run_pack(cli_session *session) {
    return save(session, cli_given(session->args, "FILE"), NULL);
}

tw_status cli_run_export(cli_session *session) {
    static const char *const formats[] = {"parquet", "csv", "jsonl", "json", NULL};
    const char *path = cli_given(session->args, "FILE");
    const char *format = cli_given(session->args, "--format");
    format = format ? format : format_of_path(path, formats);
    return format ? save(session, path, format)
                  : unknown_ending(session, path, ".parquet, .csv, .jsonl or .json");
}

tw_status cli_format_of_rows_file(cli_session *session, const char *path, const char **format) {
    static const char *const formats[] = {"csv", "jsonl", "json", NULL};
    *format = cli_format_of(session->args) == CLI_TABLE ? format_of_path(path, formats)
                                                        : cli_given(session->args, "--format");
    return *format ? TW_OK : unknown_ending(session, path, ".csv, .jsonl or .json");
}

tw_status cli_run_rollout(cli_session *session) {
    const cli_args *args = session->args;
    const char *path = cli_given(args, "--out");
    cli_stream stream = {.format = cli_format_of(args)};
    if (path) {
        const char *format;
        TW_TRY(cli_format_of_rows_file(session, path, &format));
        return save(session, path, format);
    }
    cli_request request = cli_command_request(args);
    return cli_given(args, "--json") ? cli_send_and_show(session, &request, NULL)
                                     : print_stream(session, &request, &stream);
}

/* ---- Rows in a reply ---- */

/* Turns the labels into an object, of each technique's value. */
static void shorten_labels(json_t *trajectory) {
    json_t *values = json_object(), *label;
    size_t i;
    json_array_foreach(json_object_get(trajectory, "labels"), i, label) {
        json_object_set(values, cli_text(label, "technique"), json_object_get(label, "value"));
    }
    json_object_set_new(trajectory, "labels", values);
}

/* The route gives a page at a time, and an empty one after the last. */
static tw_status add_later_pages(cli_session *session, json_t *list) {
    for (size_t count = 0; count < json_array_size(list);) {
        count = json_array_size(list);
        char after[24];
        snprintf(after, sizeof after, "%lld",
                 cli_integer(json_array_get(list, count - 1), "entity_id"));
        cli_request request = cli_command_request(session->args);
        cli_request_add(&request, "after", after);
        json_t *page = NULL;
        TW_TRY(cli_send(session, &request, &page));
        int failed = json_array_extend(list, page);
        json_decref(page);
        if (failed) {
            return twi_no_memory();
        }
    }
    return TW_OK;
}

tw_status cli_show_trajectories(cli_session *session, const json_t *reply) {
    if (!cli_given(session->args, "--limit")) {
        TW_TRY(add_later_pages(session, (json_t *)reply));
    }
    cli_format format = cli_format_of(session->args);
    for (size_t i = 0; format == CLI_TABLE && i < json_array_size(reply); i++) {
        shorten_labels(json_array_get(reply, i));
    }
    return cli_print_list(format, reply,
                          "trajectory_id source outcome total_turns total_tokens "
                          "total_duration_ms tags labels");
}

tw_status cli_show_trajectory(cli_session *session, const json_t *reply) {
    (void)session;
    static const struct {
        const char *key, *columns;
    } lists[] = {{"labels", "technique value score labelled_by rationale"},
                 {"turns", "role tool_name tokens duration_ms error content"}};
    json_t *summary = json_copy((json_t *)reply);
    for (size_t i = 0; i < TWI_LENGTH(lists); i++) {
        json_object_del(summary, lists[i].key);
    }
    tw_status status = summary ? cli_print_members(summary) : twi_no_memory();
    json_decref(summary);
    for (size_t i = 0; status == TW_OK && i < TWI_LENGTH(lists); i++) {
        const json_t *rows = json_object_get(reply, lists[i].key);
        if (json_array_size(rows) > 0) {
            putchar('\n');
            status = cli_print_list(CLI_TABLE, rows, lists[i].columns);
        }
    }
    return status;
}
