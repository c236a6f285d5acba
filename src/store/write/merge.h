/* Every flush seals a file of only its new rows, so that other tools can follow a table by reading
 * just the new files. Merging keeps those from piling up: it copies several files' blocks into one,
 * without decoding them. If the format allows it, blocks that are equal become one. */
#ifndef TWI_STORE_WRITE_MERGE_H
#define TWI_STORE_WRITE_MERGE_H

#include "store/write/tail.h"

/* Copies blocks to a table's tail. Start from {writer, table}, anew for each tail. */
typedef struct twi_block_copier {
    twi_table_writer *writer;
    twi_table *table;
    twi_map offsets; /* in the tail, by all else that is known of a block */
    tw_bytes bytes;
    tw_bytes earlier;
} twi_block_copier;

/* Moves `block` from the file to its place in the tail. One that is damaged is TW_CORRUPT. */
tw_status twi_copy_block(twi_block_copier *copier, const twi_file *from, twi_file_block *block);
void twi_free_block_copier(twi_block_copier *copier);

/* Stages a version in which one new file replaces these sealed ones, which are in order of number.
 * Their batches keep their serials. The table must have no tail. */
tw_status twi_merge_files(twi_table_writer *writer, twi_table *table, const twi_file_row *files,
                          size_t count);

/* The same for the table's last files, if there are enough small and sound ones. */
tw_status twi_merge_last_files(twi_table_writer *writer, twi_table *table);

#endif
