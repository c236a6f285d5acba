/* Dropping doomed ticks from the catalog, and forgetting worlds that nothing descends from. This
 * touches no data file: the ticks' rows stay in batches that are now marked as spoilt, for tidy.c.
 */
#ifndef TWI_STORE_COLLECT_DROP_H
#define TWI_STORE_COLLECT_DROP_H

#include "store/collect/needs.h"

/* Works in short transactions, each of which leaves every kept tick as it read before. Adds to the
 * `ticks` and `worlds` of `collected`. */
tw_status twi_drop_doomed(tw_store *store, twi_tick_needs *needs, tw_collected *collected);

#endif
