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

/* Who asks, and when, for the audit. */
typedef struct twi_asker {
    const char *name;
    int64_t time;
} twi_asker;

/* tw_store_gc and tw_store_thin, which ask as the folder's owner. The line in the audit is
 * committed before any tick is dropped. */
tw_status twi_store_gc(tw_store *store, twi_asker asker, bool dry_run, tw_collected *collected);
tw_status twi_store_thin(tw_store *store, twi_asker asker, const char *name, int64_t before,
                         uint32_t keep_every, bool dry_run, tw_collected *collected);

#endif
