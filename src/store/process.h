/* What becomes of open stores when the process forks. The child gets a copy of each, without its
 * writer thread and with SQLite connections that must not be used. So the copy gives up the
 * folder's lock at once, and refuses every call. */
#ifndef TWI_STORE_PROCESS_H
#define TWI_STORE_PROCESS_H

#include "store/store.h"

/* Call these once a store is open, and before it begins to close. */
void twi_watch_for_forks(tw_store *store);
void twi_stop_watching(tw_store *store);

/* Call before opening a catalog. SQLite shares what it knows of a file among a process's
 * connections, so those that were inherited are closed first. TW_BUSY if one on `folder` cannot be.
 */
tw_status twi_drop_inherited(const char *folder);

#endif
