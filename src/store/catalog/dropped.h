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

/* The ticks in its own gaps. */
tw_status twi_count_own_dropped(twi_db *db, int64_t world, uint64_t *count);

/* A world's wish to do without its ticks up to `last_tick`, but for those that end a multiple of
 * `every` steps; with an `every` of 0, without any of them. */
typedef struct twi_thinning {
    int64_t world;
    int64_t last_tick;
    int64_t every;
} twi_thinning;

/* It replaces those that it makes needless. */
tw_status twi_insert_thinning(twi_db *db, const twi_thinning *thinning);
bool twi_next_thinning(twi_query *query, int64_t world, twi_thinning *thinning);

/* Deletes the ticks' rows and slices, and marks their batches as spoilt: see spoilt.h. */
tw_status twi_delete_ticks(twi_db *db, int64_t world, twi_tick_span span);

/* Deletes what was kept of dropped ticks for a replay. */
tw_status twi_delete_inputs(twi_db *db, int64_t world, twi_tick_span span);

/* For a world with no forks, all of whose ticks were dropped. Its serial is never used again. */
tw_status twi_delete_world(twi_db *db, int64_t world);

/* About how much of the catalog the ticks take; and how many active rows they have in each batch.
 */
tw_status twi_measure_ticks(twi_db *db, int64_t world, twi_tick_span span, uint64_t *bytes);
bool twi_next_batch_share(twi_query *query, int64_t world, twi_tick_span span, int64_t *batch,
                          uint64_t *rows);

#endif
