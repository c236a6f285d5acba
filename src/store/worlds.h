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

/* Passes a reader's `status` on, unless gc has forgotten the world since it was found. What looked
 * like damage is then TW_NOT_FOUND. */
tw_status twi_unless_forgotten(tw_store *store, const twi_stored *stored, tw_status status);

/* Its name, or else its id. */
const char *twi_label(const twi_stored *stored);

/* TW_NOT_FOUND, saying which ticks there are, unless the world has had that one. It may have been
 * dropped since: see read/kept.h. */
tw_status twi_expect_tick(const twi_stored *stored, int64_t tick);

#endif
