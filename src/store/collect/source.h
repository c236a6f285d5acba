/* Reading the cells of a batch that is being rewritten, in any of its columns but is_active. */
#ifndef TWI_STORE_COLLECT_SOURCE_H
#define TWI_STORE_COLLECT_SOURCE_H

#include "store/catalog/spoilt.h"
#include "store/write/table_writer.h"

/* It keeps each column's last block decoded. Start from {store, table}. */
typedef struct twi_batch_source {
    tw_store *store;
    const twi_table *table;

    int64_t serial; /* of the batch, or 0 */
    twi_batch_facts facts;
    twi_file file;
    twi_index index;
    struct twi_decoded_block *columns;
    tw_bytes bytes;
} twi_batch_source;

/* Turns to another batch of the table. */
tw_status twi_open_batch_source(twi_batch_source *source, twi_db *db, int64_t batch);
void twi_free_batch_source(twi_batch_source *source);

/* Appends `count` rows of entity_id or of a field. */
tw_status twi_read_cells(twi_batch_source *source, size_t column, size_t first, size_t count,
                         twi_cells *cells);

/* What a row has in its other columns. */
typedef struct twi_row_labels {
    tw_id world;
    tw_id run;
    int64_t tick;
} twi_row_labels;

tw_status twi_read_labels(twi_batch_source *source, size_t row, twi_row_labels *labels);

/* How many rows from `row` on are of the same tick of the same world. */
tw_status twi_measure_slice(twi_batch_source *source, size_t row, size_t *rows);

#endif
