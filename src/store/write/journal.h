/* Packing. Blocks of its own would cost a tick with few rows in a table more than they hold, so
 * many such ticks become one batch, with one block to a column. They wait for each other in memory.
 * Those that are still too few at the next commit wait on in the catalog's journal. */
#ifndef TWI_STORE_WRITE_JOURNAL_H
#define TWI_STORE_WRITE_JOURNAL_H

#include "store/write/tail.h"

enum { TWI_PACK_ROWS = 8192 }; /* reading one tick decodes its whole pack */

/* The slices that are to be a table's next packed batch. */
typedef struct twi_journal_pack {
    twi_table_writer *writer;
    twi_table *table;
    twi_cells *columns;
    tw_id ids[TWI_RUN_ID +
              1]; /* of the first world and run; their columns are empty while all have them */
    twi_file_batch batch;
    size_t bytes;
    TWI_ARRAY(twi_slice) members;
} twi_journal_pack;

/* Adding stages a batch whenever there is enough for one, and finishing stages the rest. */
tw_status twi_begin_journal_pack(twi_journal_pack *p, twi_table_writer *writer, twi_table *table);
tw_status twi_add_to_journal_pack(twi_journal_pack *p, twi_slice slice,
                                  const twi_journal_row *journal);
tw_status twi_finish_journal_pack(twi_journal_pack *p);
void twi_free_journal_pack(twi_journal_pack *p);

/* Lets a small slice wait; or, if there are enough with it, stages a batch of them. */
tw_status twi_stage_small_slice(twi_table_writer *writer, twi_table *table, const twi_slice *slice,
                                const twi_journal_row *journal);

/* Stages the slices that wait in memory as rows of the journal. */
tw_status twi_stage_waiting(twi_table_writer *writer, twi_table *table);

/* Stages the table's journal as batches. */
tw_status twi_pack_journal(twi_table_writer *writer, twi_table *table);
bool twi_journal_is_full(const twi_table *table);

#endif
