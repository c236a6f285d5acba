/* Writing the cells of CSV. The caller puts the commas and line feeds between them. */
#ifndef TWI_FORMAT_CSV_WRITE_H
#define TWI_FORMAT_CSV_WRITE_H

#include "base/bytes.h"

enum {
    /* An apostrophe goes before whatever a spreadsheet would run as a formula. */
    TWI_CSV_GUARD = 1,
    /* Quotes even where none are needed. They tell empty text from a null, keep spaces at its ends,
     * and keep it one cell in a spreadsheet that also splits at semicolons or tabs. */
    TWI_CSV_QUOTE = 2
};

void twi_put_csv_cell(twi_writer *out, const char *text, size_t size, unsigned flags);

#endif
