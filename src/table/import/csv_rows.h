/* Reads the rows of a CSV file into batches. It also decides which rows are not data, such as blank
 * ones and repeats of the header. */
#ifndef TWI_TABLE_IMPORT_CSV_ROWS_H
#define TWI_TABLE_IMPORT_CSV_ROWS_H

#include "format/csv_read.h"
#include "tickwood/import.h"

/* Looks through the text at hand for a number that shows the decimal mark. */
void twi_look_for_decimal_mark(tw_import *import);

/* Reads all the whole rows of that text. */
tw_status twi_read_csv_rows(tw_import *import);

/* Fails for an outcome of twi_csv_next that is neither TWI_ROW nor TWI_NO_ROW. */
tw_status twi_fail_split(const tw_import *import, twi_split outcome);

#endif
