#include "cli/sweep/results.h"

#include <inttypes.h>

#include "cli/reading.h"
#include "format/json_read.h"
#include "format/json_write.h"

tw_status cli_results_open(cli_session *session, cli_results *results) {
    const cli_args *args = session->args;
    const char *path = cli_given(args, "--out");
    *results = (cli_results){.screen = {.format = cli_format_of(args)}, .is_file = path != NULL};
    if (path) {
        TW_TRY(cli_format_of_rows_file(session, path, &results->format));
        TW_TRY(cli_output_open(&results->file, path));
        if (results->file.draft.data) {
            /* It can be written. Until then there is no draft for a kill to leave behind. */
            (void)cli_output_close(&results->file, TW_STOPPED);
            results->ordinary_file = path;
            return TW_OK;
        }
    } else if (cli_given(args, "--json")) {
        results->format = "json";
        results->screen.format = CLI_JSON_LINES;
    } else {
        results->format = results->screen.format == CLI_JSON_LINES ? "jsonl" : "csv";
    }
    results->is_open = true;
    return TW_OK;
}

static bool is_format(const cli_results *results, const char *format) {
    return strcmp(results->format, format) == 0;
}

/* Writes the text out, and frees it. */
static tw_status flush(cli_results *results, twi_writer *text) {
    tw_status status = text->status;
    if (status == TW_OK && text->bytes->size > 0) {
        status = results->is_file
                     ? cli_output_write(&results->file, text->bytes->data, text->bytes->size)
                     : cli_stream_write(&results->screen, text->bytes->data, text->bytes->size);
    }
    tw_bytes_free(text->bytes);
    return status;
}

static void put_csv_row(twi_writer *text, const json_t *cells) {
    for (size_t i = 0; i < json_array_size(cells); i++) {
        cli_put_csv_cell(text, json_array_get(cells, i));
        twi_put_u8(text, i + 1 < json_array_size(cells) ? ',' : '\n');
    }
}

tw_status cli_results_start(cli_results *results, const json_t *columns) {
    twi_writer text = {.bytes = &(tw_bytes){0}};
    results->columns = columns;
    if (results->ordinary_file) {
        TW_TRY(cli_output_open(&results->file, results->ordinary_file));
        results->is_open = true;
    }
    if (is_format(results, "csv")) {
        put_csv_row(&text, columns);
    }
    return flush(results, &text);
}

static tw_status put_row(cli_results *results, const json_t *cells) {
    twi_writer text = {.bytes = &(tw_bytes){0}};
    if (is_format(results, "csv")) {
        put_csv_row(&text, cells);
    } else {
        bool is_list = is_format(results, "json");
        twi_print(&text, "%s{", !is_list ? "" : results->rows == 0 ? "[" : ",\n");
        for (size_t i = 0; i < json_array_size(cells); i++) {
            twi_put_json_key(&text, json_string_value(json_array_get(results->columns, i)));
            twi_put_json(&text, json_array_get(cells, i));
        }
        twi_print(&text, "}%s", is_list ? "" : "\n");
    }
    results->rows++;
    return flush(results, &text);
}

/* `leading` is the episode's own cells, and `row` is [tick, each metric, hash] as text. */
static tw_status add_row(cli_results *results, const json_t *leading, const char *row,
                         size_t size) {
    json_t *measured, *cells = json_copy((json_t *)leading);
    tw_status status = twi_json_parse(row, size, &measured);
    if (status == TW_OK) {
        status =
            json_array_extend(cells, measured) == 0 ? put_row(results, cells) : twi_no_memory();
    }
    json_decref(measured);
    json_decref(cells);
    return status;
}

tw_status cli_results_add(cli_results *results, const json_t *params, uint64_t seed,
                          const char *rows) {
    char digits[24];
    json_t *leading = json_array(), *number;
    int size = snprintf(digits, sizeof digits, "%" PRIu64, seed);
    int failed = 0;
    TWI_JSON_EACH(params, member) {
        failed |= json_array_append(leading, json_object_iter_value(member));
    }
    tw_status status = twi_json_parse(digits, (size_t)size, &number);
    if (status == TW_OK && (json_array_append_new(leading, number) != 0 || failed)) {
        status = twi_no_memory();
    }
    /* One row at a time, since an episode's together may be more than JSON's limits allow. */
    for (const char *row = strchr(rows + 1, '['); status == TW_OK && row;
         row = strchr(row + 1, '[')) {
        status = add_row(results, leading, row, strcspn(row, "]") + 1);
    }
    json_decref(leading);
    return status;
}

tw_status cli_results_close(cli_results *results, tw_status status) {
    if (!results->is_open) {
        return status;
    }
    if (status == TW_OK && is_format(results, "json")) {
        twi_writer text = {.bytes = &(tw_bytes){0}};
        twi_put_literal(&text, "]\n");
        status = flush(results, &text);
    }
    return results->is_file ? cli_output_close(&results->file, status)
                            : cli_stream_finish(&results->screen, status);
}
