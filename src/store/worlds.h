/* Finding a stored world by its name or id, and saying which ticks it has. */
#ifndef TWI_STORE_WORLDS_H
#define TWI_STORE_WORLDS_H

#include "store/catalog/worlds.h"
#include "store/store.h"

/* Finds a world. If it does not yet have tick `needed`, its queued ticks are waited for. If they
 * cannot be written, that is the failure, except for TW_PRESENT: the durable present can always be
 * read. */
tw_status twi_locate(tw_store *store, const char *name, int64_t needed, twi_stored *stored);
tw_status twi_load_world(tw_store *store, int64_t serial, twi_stored *stored);

/* Passes a reader's `status` on, unless what looks like damage has another cause: TW_IO if the
 * folder was moved, and TW_NOT_FOUND if gc has forgotten the world since it was found. */
tw_status twi_explain_loss(tw_store *store, const twi_stored *stored, tw_status status);

/* Its name, or else its id. */
const char *twi_label(const twi_stored *stored);

/* TW_NOT_FOUND, saying which ticks there are, unless the world has had that one. It may have been
 * dropped since: see read/kept.h. */
tw_status twi_expect_tick(const twi_stored *stored, int64_t tick);

#endif
