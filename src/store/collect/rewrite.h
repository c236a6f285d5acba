/* Rewriting data files: one new file takes the place of some sealed ones, in one commit. It leaves
 * out the rows of dropped ticks, does the mends of the others (see catalog/spoilt.h), and joins
 * small packed batches. Whatever needs none of that is copied as it is. */
#ifndef TWI_STORE_COLLECT_REWRITE_H
#define TWI_STORE_COLLECT_REWRITE_H

#include "store/write/table_writer.h"

/* Stages the new version, with no older one kept. The table must have no tail and no journal. With
 * no files, it does the mends for which the table has no slice. */
tw_status twi_rewrite_files(twi_table_writer *writer, twi_table *table, const int64_t *files,
                            size_t count);

#endif
