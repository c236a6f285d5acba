/* A CSV file that is being imported. Its bytes arrive in pieces and are decoded to UTF-8; the start
 * of that text goes to csv_header.c, and every whole row after the header to csv_rows.c. */
#ifndef TWI_TABLE_IMPORT_CSV_FILE_H
#define TWI_TABLE_IMPORT_CSV_FILE_H

#include "format/csv_read.h"
#include "format/encoding.h"
#include "tickwood/import.h"

typedef struct twi_csv_file {
    twi_text_decoder decoder;
    tw_bytes text;   /* decoded, and not yet read */
    size_t next_try; /* the size of `text` at which to look for rows again */
    twi_csv csv;
    bool has_columns; /* the start of the file has been read */
    bool has_crlf;
    twi_csv_cell last_label; /* the first cell of the latest row that was taken, while it lasts */
    size_t last_row, label_column;
    bool ends_in_totals;

    /* For the report. */
    size_t header_row; /* 0 if there is none */
    size_t title_rows; /* above the table, and not blank */
    size_t blank_rows, repeated_headers, apostrophes;
} twi_csv_file;

tw_status twi_start_csv(tw_import *import);
tw_status twi_feed_csv(tw_import *import, const uint8_t *bytes, size_t size);
tw_status twi_finish_csv(tw_import *import);
void twi_free_csv(twi_csv_file *file);

#endif
