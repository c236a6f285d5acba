/* A data file's batches and their blocks, in memory: what its footer is made from. */
#ifndef TWI_STORE_WRITE_CONTENTS_H
#define TWI_STORE_WRITE_CONTENTS_H

#include "store/catalog/tables.h"
#include "store/index.h"

/* All zero is empty. */
typedef struct twi_contents {
    TWI_ARRAY(twi_file_batch) batches;
    TWI_ARRAY(twi_file_block) blocks;
    TWI_ARRAY(size_t) starts;
} twi_contents;

tw_status twi_add_to_contents(twi_contents *contents, const twi_file_batch *batch,
                              const twi_index *index);

/* Adds the batches that the catalog has for a file. */
tw_status twi_load_contents(twi_db *db, int64_t file, size_t column_count, twi_contents *contents);

/* Makes the footer that follows the file's `length`, and fills in the row's checksum, size, rows,
 * ticks and column sizes. The last point into `sizes`. */
tw_status twi_make_footer(twi_contents *contents, const twi_backend *backend,
                          const twi_table_schema *schema, twi_file_row *file, tw_bytes *footer,
                          tw_bytes *sizes);

void twi_free_contents(twi_contents *contents);

#endif
