/* Rows that a route streams, printed as they come. */
#include "cli/rows.h"
#include "cli/terminal.h"

/* Unquotes each cell in place. The apostrophe that guards a formula is not part of the text. */
static void add_cells(cli_table *table, char *line, size_t size) {
    size_t length = 0;
    bool in_quotes = false;
    for (size_t i = 0; i < size; i++) {
        if (line[i] == '"') {
            in_quotes = !in_quotes;
            if (in_quotes && i > 0 && line[i - 1] == '"') { /* the second of a doubled pair */
                line[length++] = '"';
            }
        } else if (!in_quotes && (line[i] == ',' || line[i] == '\n')) {
            size_t guard = length > 0 && line[0] == '\'';
            cli_table_add(table, line + guard, length - guard);
            length = 0;
        } else {
            line[length++] = line[i];
        }
    }
    cli_table_end_row(table);
}

static tw_status print_line(cli_stream *stream) {
    char *line = (char *)stream->line.data;
    size_t size = stream->line.size;
    char *comma = stream->drops_tick ? memchr(line, ',', size) : NULL;
    if (comma) {
        *comma = '{';
        char *rest = stream->format == CLI_JSON_LINES ? comma : comma + 1;
        size -= (size_t)(rest - line);
        line = rest;
    }
    if (stream->lines++ == 0) {
        stream->is_terminal = cli_is_terminal(stdout);
    }
    if (stream->format == CLI_TABLE) {
        add_cells(&stream->table, line, size);
    } else {
        cli_print_data(line, size, stream->is_terminal || stream->format == CLI_JSON_LINES);
    }
    stream->line.size = 0;
    return cli_check_output();
}

static bool is_full(const cli_stream *stream) {
    uint64_t header = stream->format != CLI_JSON_LINES;
    return stream->limit > 0 && stream->lines >= stream->limit + header;
}

tw_status cli_stream_write(void *stream, const void *data, size_t size) {
    cli_stream *rows = stream;
    const char *text = data;
    size_t start = 0;
    for (size_t i = 0; i < size; i++) {
        rows->in_quotes ^= text[i] == '"' && rows->format != CLI_JSON_LINES;
        if (text[i] == '\n' && !rows->in_quotes) {
            TW_TRY(tw_bytes_append(&rows->line, text + start, i + 1 - start));
            TW_TRY(print_line(rows));
            start = i + 1;
            if (is_full(rows)) {
                return tw_fail(TW_STOPPED, "there are enough rows");
            }
        }
    }
    return tw_bytes_append(&rows->line, text + start, size - start);
}

tw_status cli_stream_finish(cli_stream *stream, tw_status status) {
    tw_bytes_free(&stream->line);
    TW_TRY(cli_table_finish(&stream->table));
    return is_full(stream) ? TW_OK : status;
}
