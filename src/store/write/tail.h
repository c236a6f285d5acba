/* A table's tail is its one data file that is not yet sealed. These calls start it, append blocks
 * and batches to it, and seal it. None of that counts until the table writer's next commit. */
#ifndef TWI_STORE_WRITE_TAIL_H
#define TWI_STORE_WRITE_TAIL_H

#include "store/write/table_writer.h"

/* Other tools would take a damaged tail's holes for zeros. It stays hidden, and verify names it. */
tw_status twi_abandon_tail(twi_table_writer *writer, twi_table *table);

/* For a file that is made elsewhere: makes the table's folders, and gives its next file's number.
 * Then a file's name follows from its number. */
tw_status twi_prepare_for_files(twi_table_writer *writer, const twi_table *table, uint64_t *number);
void twi_name_data_file(const twi_table_writer *writer, const twi_table *table, uint64_t number,
                        twi_data_file *data);

/* Gives the table a tail if it has none, or a damaged one. */
tw_status twi_ensure_tail(twi_table_writer *writer, twi_table *table);

/* Gives a table that has no tail one for rows that it holds already. Recovery would take those for
 * new ones, so seal it before the next commit. */
tw_status twi_begin_rewrite(twi_table_writer *writer, twi_table *table);

/* Encodes a block onto the tail; takes the last one back, when an earlier one will serve. */
tw_status twi_append_block(twi_table_writer *writer, twi_table *table, size_t column,
                           const twi_values *values, twi_file_block *block);
void twi_take_back_block(twi_table_writer *writer);

/* Appends bytes that are encoded already, and sets the block's offset; reads a block back. */
tw_status twi_append_encoded(twi_table_writer *writer, twi_table *table, const tw_bytes *bytes,
                             twi_file_block *block);
tw_status twi_read_tail(twi_table_writer *writer, twi_table *table, const twi_file_block *block,
                        tw_bytes *bytes);

/* Stages the batch that the writer's `index` describes, and gives its serial. */
tw_status twi_stage_batch(twi_table_writer *writer, twi_table *table, const twi_file_batch *batch,
                          bool packed, int64_t *serial);

/* The same for a batch that another file had, and that keeps its serial. */
tw_status twi_stage_moved_batch(twi_table_writer *writer, twi_table *table,
                                const twi_file_batch *batch, int64_t serial);

/* For a tail whose batches are all committed. One that has lost bytes or batches is TW_CORRUPT. */
tw_status twi_write_footer(twi_table_writer *writer, twi_table *table);

/* Stages the tail's place in the version that twi_stage_version has opened, and leaves the table
 * without one. A rewrite gets its footer here; any other must just have had it. */
tw_status twi_seal_tail(twi_table_writer *writer, twi_table *table);

/* The first half of a commit: makes durable all that was appended, and stages the new lengths. */
tw_status twi_sync_tails(twi_table_writer *writer);

#endif
