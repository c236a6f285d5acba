/* Where a batch's blocks are, as the catalog keeps it; and the checksum on the catalog's blobs. */
#ifndef TWI_STORE_INDEX_H
#define TWI_STORE_INDEX_H

#include "store/backend.h"

/* What a twi_file_batch points into. All zero is empty. */
typedef struct twi_index {
    TWI_ARRAY(twi_file_block) blocks;
    TWI_ARRAY(size_t) starts; /* one more than the finished columns */
} twi_index;

tw_status twi_start_index(twi_index *index);
tw_status twi_add_block(twi_index *index, const twi_file_block *block);
tw_status twi_end_column(twi_index *index);
void twi_free_index(twi_index *index);

/* NULL past the column's last block, and in an index that is all zero. */
const twi_file_block *twi_block_at(const twi_index *index, size_t column, size_t place);

/* The blob ends with a checksum. Taking replaces the index's contents; damage is TW_CORRUPT. */
tw_status twi_put_index(const twi_index *index, tw_bytes *blob);
tw_status twi_take_index(twi_reader blob, size_t column_count, twi_index *index);

/* Ends all that was written with a checksum, which also covers `context`: a number that is kept
 * beside the blob. Taking checks it and leaves the rest to be read. */
void twi_put_checksum(twi_writer *writer, uint64_t context);
bool twi_take_checksum(twi_reader *blob, uint64_t context);

#endif
