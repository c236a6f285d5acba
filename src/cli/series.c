#include "cli/series.h"

#include <errno.h>
#include <stdlib.h>

#include "base/hash.h"
#include "base/utf8.h"
#include "cli/chart.h"
#include "cli/rows.h"
#include "cli/session.h"
#include "cli/signals.h"
#include "cli/terminal.h"
#include "format/json_read.h"

enum { MOST_IN_MEMORY = 1 << 20, LONGEST_CHARACTER = 4 };

typedef struct series {
    tw_bytes held; /* the reply, until there is a file */
    FILE *file;
    char *line;
    size_t line_capacity;
} series;

static tw_status cannot_hold(void) {
    return tw_fail(TW_IO, "cannot hold the reply in a temporary file: %s", strerror(errno));
}

/* ---- Setting the reply aside ---- */

static tw_status write_to_file(series *s, const void *data, size_t size) {
    return fwrite(data, 1, size, s->file) == size ? TW_OK : cannot_hold();
}

static tw_status hold(void *user, const void *data, size_t size) {
    series *s = user;
    if (s->file) {
        return write_to_file(s, data, size);
    }
    TW_TRY(tw_bytes_append(&s->held, data, size));
    if (s->held.size < MOST_IN_MEMORY) {
        return TW_OK;
    }
    s->file = tmpfile();
    return s->file ? write_to_file(s, s->held.data, s->held.size) : cannot_hold();
}

/* As JSON Lines, unless the route's own reply is wanted. */
static tw_status fetch(cli_session *session, series *s) {
    cli_request request = cli_command_request(session->args);
    if (!cli_given(session->args, "--json")) {
        cli_request_add(&request, "format", "jsonl");
    }
    request.write = hold;
    request.sink = s;
    TW_TRY(cli_send(session, &request, NULL));
    if (!s->file && s->held.size > 0) {
        s->file = fmemopen(s->held.data, s->held.size, "r");
        return s->file ? TW_OK : twi_no_memory();
    }
    return TW_OK;
}

/* ---- Going through it ---- */

static tw_status go_to_start(const series *s) {
    return fseek(s->file, 0, SEEK_SET) == 0 ? TW_OK : cannot_hold();
}

static tw_status check_going_on(void) {
    return cli_caught_signal() ? tw_fail(TW_STOPPED, "stopped before the last row")
                               : cli_check_output();
}

/* A character that the end of a piece cuts in two waits for the next. */
static tw_status print_as_it_came(series *s) {
    TW_TRY(go_to_start(s));
    char piece[1 << 16], last = '\n';
    size_t waiting = 0;
    for (size_t got; (got = fread(piece + waiting, 1, sizeof piece - waiting, s->file)) > 0;) {
        size_t size = waiting + got;
        waiting = size - twi_utf8_prefix(piece, size);
        waiting = waiting < LONGEST_CHARACTER ? waiting : 0;
        cli_print_escaped(stdout, piece, size - waiting);
        last = piece[size - 1];
        memmove(piece, piece + size - waiting, waiting);
        TW_TRY(check_going_on());
    }
    cli_print_escaped(stdout, piece, waiting);
    fputs(last == '\n' ? "" : "\n", stdout);
    return ferror(s->file) ? cannot_hold() : TW_OK;
}

/* A hash of the texts that a colon follows, which is far quicker than parsing. */
static uint64_t hash_keys(const char *line, size_t size) {
    uint64_t hash = 1;
    for (const char *quote = line; (quote = memchr(quote, '"', size - (size_t)(quote - line)));) {
        const char *end = line + twi_skip_json_string(line, size, (size_t)(quote - line));
        if (*end == ':') {
            hash = twi_mix(hash, twi_hash(quote, (size_t)(end - quote)));
        }
        quote = end;
    }
    return hash;
}

static tw_status visit_lines(series *s, bool only_new_keys, cli_row_visitor *visit, void *context) {
    TW_TRY(go_to_start(s));
    uint64_t last_keys = 0;
    for (ssize_t size; (size = getline(&s->line, &s->line_capacity, s->file)) > 0;) {
        TW_TRY(check_going_on());
        if (only_new_keys) {
            uint64_t keys = hash_keys(s->line, (size_t)size);
            if (keys == last_keys) {
                continue;
            }
            last_keys = keys;
        }
        json_t *row = NULL;
        TW_TRY(cli_parse_reply(s->line, (size_t)size, &row));
        tw_status status = visit(row, context);
        json_decref(row);
        TW_TRY(status);
    }
    return feof(s->file) ? TW_OK : cannot_hold();
}

static tw_status each_row(void *user, cli_row_visitor *visit, void *context) {
    return visit_lines(user, false, visit, context);
}

static tw_status each_row_with_new_keys(void *user, cli_row_visitor *visit, void *context) {
    return visit_lines(user, true, visit, context);
}

/* ---- The commands ---- */

static tw_status print_rows(cli_session *session, series *s, const json_t *columns) {
    cli_format format = cli_format_of(session->args);
    if (format == CLI_JSON_LINES) {
        return print_as_it_came(s);
    }
    return cli_print_columns(format, &(cli_row_source){each_row, s}, columns);
}

static tw_status print_metrics(cli_session *session, series *s, const json_t *columns) {
    if (json_array_size(columns) < 2) {
        return tw_fail(TW_NOT_FOUND, "%s has no metrics of its own: give one with --expr",
                       cli_world(session));
    }
    bool only_charts = cli_given(session->args, "--chart");
    if (!only_charts) {
        TW_TRY(print_rows(session, s, columns));
    }
    if (only_charts || (cli_format_of(session->args) == CLI_TABLE && cli_is_terminal(stdout))) {
        return cli_print_charts(&(cli_row_source){each_row, s}, columns);
    }
    return TW_OK;
}

typedef tw_status series_printer(cli_session *session, series *s, const json_t *columns);

static tw_status print_reply(cli_session *session, series *s, series_printer *print) {
    if (cli_given(session->args, "--json")) {
        return print_as_it_came(s);
    }
    json_t *columns = NULL;
    TW_TRY(cli_find_columns(&(cli_row_source){each_row_with_new_keys, s}, &columns));
    tw_status status = print(session, s, columns);
    json_decref(columns);
    return status;
}

static tw_status run(cli_session *session, series_printer *print) {
    series s = {0};
    tw_status status = fetch(session, &s);
    if (status == TW_OK && s.file) {
        status = print_reply(session, &s, print);
    }
    if (s.file) {
        fclose(s.file);
    }
    free(s.line);
    tw_bytes_free(&s.held);
    return status;
}

tw_status cli_run_trace(cli_session *session) {
    return run(session, print_rows);
}

tw_status cli_run_metrics(cli_session *session) {
    return run(session, print_metrics);
}
