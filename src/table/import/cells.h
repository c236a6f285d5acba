/* Reads the text of one cell as a value, in any of the ways that people and spreadsheets write one:
 * with thousands marks, a decimal comma, odd spaces and so on. */
#ifndef TWI_TABLE_IMPORT_CELLS_H
#define TWI_TABLE_IMPORT_CELLS_H

#include "format/csv_read.h"
#include "tickwood/import.h"

/* A number that a message may quote. Its row is 0 until there is one. */
typedef struct twi_quoted_number {
    char text[40];
    size_t row;
} twi_quoted_number;

/* What is known of a table's decimal mark. It matters for 1.234 and 1,234, where the mark could
 * also stand between thousands. */
typedef struct twi_decimal_mark {
    int point;                   /* or TWI_NO_POINT while nothing suggests one */
    bool is_sure;                /* an option or a number has shown it */
    bool groups;                 /* the other mark may be taken for thousands without doubt */
    twi_quoted_number witness;   /* that showed it */
    twi_quoted_number decimals;  /* the first such as 1.234, for want of a witness */
    twi_quoted_number thousands; /* the first such that was read as 1234 without being told */
} twi_decimal_mark;

/* Learns what this number, in that row, shows of the decimal mark. */
void twi_observe_number(tw_import *import, const twi_csv_cell *number, size_t row);

/* Makes `cell` plain UTF-8, in `scratch` if it has to change. */
tw_status twi_clean_cell(tw_import *import, twi_csv_cell *cell);

/* Also removes no-break spaces and the like from both ends. */
void twi_trim_cell(twi_csv_cell *cell);

/* Reads a number or a boolean. */
tw_status twi_cell_number(tw_import *import, twi_csv_cell cell, tw_kind kind, void *item,
                          bool *is_blank);

/* Reads text, a character array, or an enum's label or number. */
tw_status twi_cell_string(tw_import *import, twi_csv_cell cell, const tw_field *field, void *place,
                          bool *is_blank);
tw_status twi_cell_items(tw_import *import, twi_csv_cell cell, const tw_field *field, void *value);

#endif
