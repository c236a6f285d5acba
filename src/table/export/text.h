/* The rows of a report's batch, as CSV and as JSON. */
#ifndef TWI_TABLE_EXPORT_TEXT_H
#define TWI_TABLE_EXPORT_TEXT_H

#include "base/bytes.h"
#include "table/export/columns.h"

void twi_report_put_csv_header(twi_writer *out, const twi_report_columns *columns);
void twi_report_put_csv_row(twi_writer *out, const twi_report_columns *columns, size_t row,
                            tw_bytes *scratch);

/* An object, with no line ending. */
void twi_report_put_json_row(twi_writer *out, const twi_report_columns *columns, size_t row);

#endif
