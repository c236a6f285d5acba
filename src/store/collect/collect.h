/* Giving back room. Both gc and thinning go through these parts:
 *
 *     needs.c     says which ticks no live world needs
 *     drop.c      drops them from the catalog: they now read as dropped
 *     tidy.c      replaces the files that have their rows: other tools now agree
 *     rewrite.c   makes one such file
 *
 * and a dry run asks space.c instead. All that is left to do is in the catalog at each commit, so
 * gc goes on from wherever a crash or a failure ended the work. */
#ifndef TWI_STORE_COLLECT_COLLECT_H
#define TWI_STORE_COLLECT_COLLECT_H

#include "store/catalog/catalog.h"

/* tw_store_gc and tw_store_thin. Unless it is NULL or this is a dry run, `also` is committed before
 * any tick is dropped. */
tw_status twi_store_gc(tw_store *store, bool dry_run, twi_transaction *also, void *user,
                       tw_collected *collected);
tw_status twi_store_thin(tw_store *store, const char *name, int64_t before, uint32_t keep_every,
                         bool dry_run, twi_transaction *also, void *user, tw_collected *collected);

#endif
