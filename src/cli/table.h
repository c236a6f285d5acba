/* Aligned columns on standard output. The first row is the header. Rows are printed a few thousand
 * at a time, so a table of any length takes little memory. */
#ifndef CLI_TABLE_H
#define CLI_TABLE_H

#include "base/bytes.h"

typedef struct cli_column {
    size_t width;
    bool has_text; /* otherwise it is all numbers, which align to the right */
} cli_column;

typedef struct cli_cell {
    size_t size, width;
    bool ends_row;
} cli_cell;

/* Start from all zero. It remembers its first failure. */
typedef struct cli_table {
    TWI_ARRAY(cli_column) columns;
    TWI_ARRAY(cli_cell) cells; /* not yet printed */
    tw_bytes text;             /* theirs, escaped, end to end */
    size_t row, column;        /* of the next cell */
    tw_status status;
} cli_table;

void cli_table_add(cli_table *table, const char *text, size_t size);
void cli_table_end_row(cli_table *table);

/* Prints the rest and frees the table. */
tw_status cli_table_finish(cli_table *table);

#endif
