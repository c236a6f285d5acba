/* Packing. A tick with few rows in a table waits in the catalog's journal, as blocks of its own
 * would cost more than they hold. Here many such ticks become one batch, with one block to a
 * column.
 */
#ifndef TWI_STORE_WRITE_JOURNAL_H
#define TWI_STORE_WRITE_JOURNAL_H

#include "store/write/table_writer.h"

/* The slices that are to be a table's next packed batch. */
typedef struct twi_journal_pack {
    twi_table_writer *writer;
    twi_table *table;
    twi_cells *columns;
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

#endif
