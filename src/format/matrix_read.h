/* Reads a table of numbers, as NumPy, R, pandas, a spreadsheet or a GIS saves one: a line for each
 * row, perhaps with comments, a heading and names for the rows. docs/layers.md has the rules. */
#ifndef TWI_FORMAT_MATRIX_READ_H
#define TWI_FORMAT_MATRIX_READ_H

#include "tickwood/type.h"

/* What the file must hold, and where that goes. */
typedef struct twi_matrix {
    size_t width, height;
    tw_kind kind;        /* anything but text */
    const void *missing; /* the item for a blank, NA or NODATA_value; NULL for NaN or an error */
    bool has_header;     /* the first row is not values, even if it is all numbers */
    void *items;         /* room for all of them, row by row */
} twi_matrix;

/* `text` is UTF-8. An error names its line, and its column in the table. */
tw_status twi_read_matrix(const char *text, size_t size, const twi_matrix *matrix);

#endif
