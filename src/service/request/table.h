/* Rows of numbers as a reply: whole-number keys such as the tick, then a value per metric. */
#ifndef TWI_SERVICE_REQUEST_TABLE_H
#define TWI_SERVICE_REQUEST_TABLE_H

#include "service/request/call.h"
#include "tickwood/report.h"

#define TWI_TABLE_FORMATS "json|csv|jsonl"
#define TWI_TABLE_MEDIA "text/csv|application/x-ndjson"

typedef struct twi_number_table {
    twi_route_call *call;
    const char *const *keys;
    size_t key_count;
    const tw_metrics *metrics;
    tw_format format;
    size_t rows;
} twi_number_table;

/* Takes the `format` of the call's `args`. As JSON the reply is {world_id, columns, rows}. */
tw_status twi_begin_table(twi_number_table *table);

/* A value that is not finite is null, or in CSV, empty. */
tw_status twi_put_table_row(twi_number_table *table, const int64_t *keys, const double *values);

/* Leaves a JSON reply's object open, and returns whether there is one. */
bool twi_end_table(twi_number_table *table);

#endif
