/* Files of JSON records, as programs write them: one a line (JSON Lines), one after another over
 * any number of lines, or as the items of a list. None of these can be mistaken for another. */
#ifndef TWI_FORMAT_JSON_RECORDS_H
#define TWI_FORMAT_JSON_RECORDS_H

#include "format/json_read.h"

/* Calls `take` with each record of a UTF-8 text and the line that it starts on, until one fails.
 * The record is released after the call. The limits of json.h hold for each record. */
typedef tw_status twi_take_record(void *user, json_t *record, size_t line);
tw_status twi_json_each_record(const char *text, size_t size, twi_take_record *take, void *user);

#endif
