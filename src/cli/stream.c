/* Rows that a route streams, printed as they come. */
#include "cli/rows.h"
#include "cli/terminal.h"
#include "tickwood/type.h"

enum { WIDEST = TW_MAX_TYPES * TW_MAX_FIELDS + 2 }; /* every field, the tick and the entity */

static void add_cells(cli_stream *stream) {
    for (size_t i = stream->drops_tick; i < stream->csv.count; i++) {
        char *text = (char *)stream->csv.cells[i].text; /* in `pending` */
        size_t size = twi_csv_unquote(&stream->csv.cells[i], text);
        size_t guard = size > 0 && text[0] == '\''; /* against formulas; not part of the text */
        cli_table_add(&stream->table, text + guard, size - guard);
    }
    cli_table_end_row(&stream->table);
}

static void print_line(const cli_stream *stream, char *line, const char *end) {
    char *comma = stream->drops_tick ? memchr(line, ',', (size_t)(end - line)) : NULL;
    if (comma) {
        *comma = '{';
        line = stream->format == CLI_JSON_LINES ? comma : comma + 1;
    }
    cli_print_data(line, (size_t)(end - line),
                   stream->is_terminal || stream->format == CLI_JSON_LINES);
}

/* Moves `csv.at` past the next row, if all of it has come. */
static bool take_row(cli_stream *stream) {
    twi_csv *csv = &stream->csv;
    if (stream->format != CLI_JSON_LINES) {
        return twi_csv_next(csv) == TWI_ROW;
    }
    const char *end = memchr(csv->at, '\n', (size_t)(csv->end - csv->at));
    csv->at = end ? end + 1 : csv->at;
    return end != NULL;
}

static bool is_full(const cli_stream *stream) {
    uint64_t header = stream->format != CLI_JSON_LINES;
    return stream->limit > 0 && stream->lines >= stream->limit + header;
}

tw_status cli_stream_write(void *user, const void *data, size_t size) {
    cli_stream *stream = user;
    twi_csv *csv = &stream->csv;
    if (!csv->cells) {
        stream->is_terminal = cli_is_terminal(stdout);
        *csv = (twi_csv){.delimiter = ',', .capacity = WIDEST};
        csv->cells = twi_alloc(NULL, WIDEST * sizeof *csv->cells);
    }
    TW_TRY(tw_bytes_append(&stream->pending, data, size));
    if (!csv->cells || tw_bytes_append(&stream->pending, "\n", 1) != TW_OK) {
        return TW_NO_MEMORY;
    }
    csv->at = (const char *)stream->pending.data;
    csv->end = csv->at + stream->pending.size - 1;
    for (const char *row = csv->at; !is_full(stream) && take_row(stream); row = csv->at) {
        if (stream->format == CLI_TABLE) {
            add_cells(stream);
        } else {
            print_line(stream, (char *)row, csv->at);
        }
        stream->lines++;
    }
    stream->pending.size = (size_t)(csv->end - csv->at);
    memmove(stream->pending.data, csv->at, stream->pending.size);
    return is_full(stream) ? tw_fail(TW_STOPPED, "there are enough rows") : cli_check_output();
}

tw_status cli_stream_finish(cli_stream *stream, tw_status status) {
    tw_bytes_free(&stream->pending);
    twi_free(NULL, stream->csv.cells, WIDEST * sizeof *stream->csv.cells);
    TW_TRY(cli_table_finish(&stream->table));
    return is_full(stream) ? TW_OK : status;
}
