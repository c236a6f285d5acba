/* The store's SQLite catalog, for higher layers that keep tables of their own in it. Their names
 * must not start with store_. */
#ifndef TWI_STORE_CATALOG_CATALOG_H
#define TWI_STORE_CATALOG_CATALOG_H

#include "store/catalog/db.h"
#include "tickwood/store.h"

/* tw_store_open on other files; NULL means the system's. */
tw_status twi_store_open(const char *folder, const tw_store_options *options,
                         const twi_files *files, tw_store **store);

/* Runs `work` in a transaction that is durable on return, or rolled back. There is one at a time,
 * so `work` must not call the store. */
tw_status twi_catalog_write(tw_store *store, twi_transaction *work, void *user);

/* Runs `work` on one view of what is committed. Any number may run at once, beside a write. */
tw_status twi_catalog_read(tw_store *store, twi_transaction *work, void *user);

/* Writes that commit together with a tick. */
typedef struct twi_commit_hook {
    twi_transaction *write;      /* on the writer's thread; again if the transaction is retried */
    void (*release)(void *user); /* optional: called on any thread once it is done or dropped */
    void *user;
} twi_commit_hook;

/* Sends `rider` with the recorded world's next tick or tw_store_save; it can be called from the
 * step's inputs. It drops the one that was waiting, as after a failed step, and NULL only does
 * that. On failure the rider is released. */
tw_status twi_store_set_commit_hook(tw_store *store, const char *name,
                                    const twi_commit_hook *rider);

/* tw_store_add, with `also` (which may be NULL) run in the same transaction. */
tw_status twi_store_add(tw_store *store, tw_world *world, const tw_stored_options *options,
                        twi_transaction *also, void *user, tw_stored_info *info);

#endif
