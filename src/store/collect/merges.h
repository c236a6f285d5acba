/* Choosing the files that gc merges: neighbours in a table that are small, or that mostly hold the
 * same blocks, as the files of a still world do. */
#ifndef TWI_STORE_COLLECT_MERGES_H
#define TWI_STORE_COLLECT_MERGES_H

#include "store/store.h"

typedef struct twi_file_merge {
    int64_t table;
    size_t first; /* in the plan's files */
    size_t count;
} twi_file_merge;

/* All zero is empty. */
typedef struct twi_merge_plan {
    TWI_ARRAY(twi_file_merge) merges;
    TWI_ARRAY(int64_t) files;
    uint64_t saved_bytes; /* in blocks that become one */
} twi_merge_plan;

/* Only the batches that are keys of `kept` count, unless that is NULL. */
tw_status twi_plan_merges(twi_db *db, const twi_map *kept, twi_merge_plan *plan);
void twi_free_merge_plan(twi_merge_plan *plan);

#endif
