/* What edge lists have and CSV files lack: comments, and the attributes that networkx writes.
 *
 *     # FromNodeId ToNodeId
 *     0 1 {'weight': 3} */
#ifndef TWI_TABLE_IMPORT_EDGE_TEXT_H
#define TWI_TABLE_IMPORT_EDGE_TEXT_H

#include "format/csv_read.h"
#include "tickwood/import.h"

/* As twi_csv_next, but a line that is a comment gives a blank row. */
twi_split twi_next_edge_row(const tw_import *import, twi_csv *csv);

/* Moves past blank lines and comments, and counts them. */
size_t twi_skip_comments(twi_csv *csv);

/* The delimiter that the next line has after its first cell. */
char twi_edge_delimiter(const tw_import *import, const twi_csv *csv);

static inline bool twi_has_attributes(const twi_csv *csv) {
    return csv->count > 2 && csv->cells[2].size > 0 && csv->cells[2].text[0] == '{';
}

/* Makes a cell for each of the network's fields from the attributes of the row at hand. */
tw_status twi_spread_attributes(tw_import *import);

#endif
