/* Printing rows as a table, CSV or JSON Lines: those in a JSON reply, and those that a route
 * streams. */
#ifndef CLI_ROWS_H
#define CLI_ROWS_H

#include "cli/args.h"
#include "cli/table.h"
#include "format/csv_read.h"

typedef enum cli_format { CLI_TABLE, CLI_CSV, CLI_JSON_LINES } cli_format;

/* What --format asks for. */
cli_format cli_format_of(const cli_args *args);

/* ---- From a reply ---- */

/* Members of an object; "" and 0 if they are missing or of another kind. */
const char *cli_text(const json_t *object, const char *key);
long long cli_integer(const json_t *object, const char *key);

/* A value as people read it: no quotes, lists of words with commas, objects as KEY=VALUE. */
void cli_put_plain(twi_writer *writer, const json_t *value);

/* A value as a cell of CSV that no spreadsheet will run. */
void cli_put_csv_cell(twi_writer *writer, const json_t *value);

/* A list of objects. `columns` is a list of keys, or NULL for all that the rows have. JSON Lines
 * always has every key. */
tw_status cli_print_rows(cli_format format, const json_t *rows, const json_t *columns);

/* Rows that can be gone through more than once, until `visit` fails. Each lasts for its visit. */
typedef tw_status cli_row_visitor(const json_t *row, void *context);
typedef struct cli_row_source {
    tw_status (*each)(void *user, cli_row_visitor *visit, void *context);
    void *user;
} cli_row_source;

/* The keys of all the rows, in order of first appearance, for the caller to release. */
tw_status cli_find_columns(const cli_row_source *rows, json_t **columns);

/* As a table or as CSV. */
tw_status cli_print_columns(cli_format format, const cli_row_source *rows, const json_t *columns);

/* As cli_print_rows, with the keys separated by spaces. */
tw_status cli_print_list(cli_format format, const json_t *rows, const char *keys);

/* An object as a line for each member that is not null. */
tw_status cli_print_members(const json_t *object);

/* ---- From a stream ---- */

/* Takes CSV for a table or for CSV, and otherwise JSON Lines. Set the first three, and leave the
 * rest zero. */
typedef struct cli_stream {
    cli_format format;
    bool drops_tick; /* the first column */
    uint64_t limit;  /* rows; 0 for all */

    uint64_t lines;
    bool is_terminal;
    tw_bytes pending; /* the start of a row that has not all come */
    twi_csv csv;
    cli_table table;
} cli_stream;

/* Fails with TW_STOPPED once it has printed `limit` rows. */
tw_status cli_stream_write(void *user, const void *data, size_t size);

/* Takes the status of the request, and returns that of the whole. */
tw_status cli_stream_finish(cli_stream *stream, tw_status status);

#endif
