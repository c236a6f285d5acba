/* Finds the table in a CSV file: its delimiter, and the row that is its header. */
#ifndef TWI_TABLE_IMPORT_CSV_HEADER_H
#define TWI_TABLE_IMPORT_CSV_HEADER_H

#include "tickwood/import.h"

/* Makes the import's columns from the start of the file, and leaves `csv` at the first data. */
tw_status twi_read_csv_header(tw_import *import);

#endif
