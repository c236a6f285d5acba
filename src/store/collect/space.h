/* What each world takes, worked out from the catalog. */
#ifndef TWI_STORE_COLLECT_SPACE_H
#define TWI_STORE_COLLECT_SPACE_H

#include "store/collect/needs.h"

typedef tw_status twi_footprint_visitor(const tw_footprint *footprint, void *user);

/* Loads the needs, and sets the `ticks`, `worlds` and `freed_bytes` that dropping the doomed ticks
 * would come to. Unless the needs are those of a thinning, merging counts too. `visit` may be NULL.
 */
tw_status twi_survey_space(tw_store *store, twi_tick_needs *needs, twi_footprint_visitor *visit,
                           void *user, tw_collected *collected);

#endif
