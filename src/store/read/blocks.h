/* Reading columns from data files. No block is used before its checksum has passed. Those that
 * several ticks need are kept decoded: a packed batch's, and any that a tick shares with the one
 * before. A kept block is known by its checksum, so it can never be out of date. */
#ifndef TWI_STORE_READ_BLOCKS_H
#define TWI_STORE_READ_BLOCKS_H

#include "store/cells.h"
#include "store/index.h"
#include "store/layout.h"
#include "store/store.h"

typedef struct twi_kept_block {
    twi_file_block block; /* the last that was read in this place */
    bool has_cells;
    twi_cells cells;
} twi_kept_block;

/* A table that has been met. */
typedef struct twi_read_table {
    twi_table_row row; /* its text points into `names` */
    tw_bytes names;
    twi_table_layout layout;
    TWI_ARRAY(twi_kept_block) kept; /* by place, and then by column */

    uint64_t indexed; /* the source whose blocks `index` lists; see window.h */
    twi_index index;
    uint64_t last_source; /* window.c's, as is the next */
    int64_t last_batch;
    tw_bytes wanted; /* slices.c's: a bool for each column, or empty until it is needed */
} twi_read_table;

/* Start with only the store. With no `budget`, no block is kept. */
typedef struct twi_block_cache {
    tw_store *store;
    size_t budget;
    size_t bytes;
    twi_map tables; /* by serial */
    void *scratch[TWI_BACKENDS];
    twi_file file;
    tw_bytes encoded;
    twi_cells spare;
} twi_block_cache;

/* Forgets every table, and leaves the cache usable. */
void twi_empty_block_cache(twi_block_cache *cache);

/* NULL if it has not been met. */
twi_read_table *twi_known_table(const twi_block_cache *cache, int64_t serial);
tw_status twi_meet_table(twi_block_cache *cache, const twi_table_row *row, twi_read_table **table);

/* One block of the table's `index`, whose cells last until the next call. The file stays open for
 * the next block, until twi_close_blocks. */
typedef struct twi_block_address {
    twi_read_table *table;
    const char *file;
    size_t place; /* within its column */
    bool is_packed;
} twi_block_address;

tw_status twi_read_block(twi_block_cache *cache, const twi_block_address *at, size_t column,
                         const twi_cells **cells);
void twi_close_blocks(twi_block_cache *cache);

tw_status twi_damaged_catalog(const tw_store *store);

#endif
