/* Splits CSV text into rows and cells, without copying or changing it. Rows end with LF, CRLF or
 * CR. Spaces around a cell are not part of it, unless they are inside its quotes. If the delimiter
 * is a space, a run of them counts as one, and as none at either end of a row. */
#ifndef TWI_FORMAT_CSV_READ_H
#define TWI_FORMAT_CSV_READ_H

#include "base/common.h"

enum { TWI_MAX_COLUMNS = 16384 };

typedef struct twi_csv_cell {
    const char *text;
    size_t size;
    bool quoted; /* if so, each quote in the text is still doubled */
} twi_csv_cell;

typedef enum twi_split {
    TWI_ROW,
    TWI_NO_ROW,      /* the text is used up, or may end in the middle of a row */
    TWI_OPEN_QUOTE,  /* the file ends inside the last cell's quotes */
    TWI_AFTER_QUOTE, /* something follows the last cell's closing quote */
    TWI_TOO_WIDE
} twi_split;

typedef struct twi_csv {
    const char *at;
    const char *end; /* the byte here must be a line feed, which is not part of the text */
    bool is_last;    /* no more text will come */
    char delimiter;
    twi_csv_cell *cells;
    size_t count, capacity;
} twi_csv;

/* Fills `cells` with as much of the next row as there is. Only TWI_ROW moves `at`. */
twi_split twi_csv_next(twi_csv *csv);

/* Whether a cell is ASCII with no quote, carriage return or zero byte: its text as it stands. */
bool twi_csv_is_plain(const twi_csv_cell *cell);

/* Copies a cell's text to `out`, which may be that text, with doubled quotes made single. */
size_t twi_csv_unquote(const twi_csv_cell *cell, char *out);

/* The delimiter that an option names: a character, "tab" or "space". NULL leaves it as it is. */
tw_status twi_csv_delimiter_named(const char *text, char *delimiter);

#endif
