/* What the footer of any writer's file says: the schema, and where each column's chunk of each row
 * group lies. Everything points into the file's bytes. */
#ifndef TWI_FORMAT_PARQUET_FILE_H
#define TWI_FORMAT_PARQUET_FILE_H

#include "format/parquet/schema.h"

typedef struct twi_parquet_stored_chunk {
    twi_reader pages;
    uint64_t value_count;
    int codec;
} twi_parquet_stored_chunk;

typedef struct twi_parquet_pair {
    twi_parquet_slice key, value;
} twi_parquet_pair;

typedef struct twi_parquet_file {
    twi_parquet_schema schema;
    TWI_ARRAY(uint64_t) group_rows;
    TWI_ARRAY(twi_parquet_stored_chunk) chunks; /* by row group, and then by leaf */
    TWI_ARRAY(twi_parquet_pair) pairs;          /* the writer's own metadata */
    tw_bytes arrow_schema;
} twi_parquet_file;

/* `file` starts all zero, and is to be freed even after a failure. */
tw_status twi_parquet_read_footer(const uint8_t *bytes, size_t size, twi_parquet_file *file);
void twi_parquet_free_file(twi_parquet_file *file);

#endif
