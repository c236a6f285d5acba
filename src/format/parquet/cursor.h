/* Reading one leaf column, a page at a time, into the batch that is being gathered. */
#ifndef TWI_FORMAT_PARQUET_CURSOR_H
#define TWI_FORMAT_PARQUET_CURSOR_H

#include "format/parquet/encodings.h"
#include "format/parquet/file.h"

/* One leaf's share of a batch. A level that can only be 0 is not kept. */
typedef struct twi_parquet_gathered {
    size_t count;             /* items, nulls and empty lists */
    tw_bytes repeats, depths; /* a byte for each of those */
    tw_bytes values;          /* the items alone; of byte arrays, the size of each as a u32 */
    tw_bytes text;            /* and their bytes */
} twi_parquet_gathered;

typedef struct twi_parquet_cursor {
    const twi_parquet_node *leaf;
    twi_parquet_stored_chunk chunk; /* what is left of it after the page at hand */
    twi_parquet_decoded dictionary, page;
    tw_bytes repeats, depths;
    size_t level_count, next_level, next_value; /* in that page */
    twi_parquet_gathered gathered;
} twi_parquet_cursor;

void twi_parquet_open_cursor(twi_parquet_cursor *cursor, const twi_parquet_node *leaf,
                             twi_parquet_budget *budget);
void twi_parquet_close_cursor(twi_parquet_cursor *cursor);

void twi_parquet_start_chunk(twi_parquet_cursor *cursor, const twi_parquet_stored_chunk *chunk);

/* Adds rows to `gathered`, and counts what they will take against `batch`. With `are_last`, nothing
 * of the chunk may be left. */
tw_status twi_parquet_gather(twi_parquet_cursor *cursor, size_t rows, bool are_last,
                             twi_parquet_account *batch);

void twi_parquet_empty_gathered(twi_parquet_gathered *gathered);

#endif
