/* The catalog's rows for dropped ticks. A gap is a longest run of a world's own ticks that were
 * dropped. Such a tick has no slices and no remainder. If its world has kept ticks on both sides,
 * it keeps its commands and edits, so that a replay can cross the gap; and so it may still have a
 * row among the ticks. */
#ifndef TWI_STORE_CATALOG_DROPPED_H
#define TWI_STORE_CATALOG_DROPPED_H

#include "store/catalog/db.h"

typedef struct twi_tick_span {
    int64_t first;
    int64_t last;
} twi_tick_span;

/* The world's first gap that ends at `tick` or later. If there is none, both ends are INT64_MAX. */
tw_status twi_find_gap(twi_db *db, int64_t world, int64_t tick, twi_tick_span *gap);

/* Adds a gap, in place of any that lie within it. */
tw_status twi_insert_gap(twi_db *db, int64_t world, twi_tick_span gap);

/* Brings a world's `first_tick` and `dropped_ticks` into line with its own gaps and its ancestors'.
 */
tw_status twi_count_dropped(twi_db *db, int64_t world);

#endif
