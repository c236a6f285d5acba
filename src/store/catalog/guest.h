/* A guest is a read-only store's connection to the catalog. It creates no file and needs no right
 * to write, which SQLite's own way of reading a database in WAL mode does not promise.
 *
 * If a writer has a log and its shared index, the guest joins in as any SQLite reader would.
 * Otherwise it reads privately, unknown to SQLite's locks. That is sound while nobody folds a log
 * into the database, so it holds a shared lock on the folder during each transaction, and a writer
 * that finds the folder locked goes on adding to its log. Other programs and other machines do not
 * see that lock, so the guest also checks afterwards that the files have not changed. */
#ifndef TWI_STORE_CATALOG_GUEST_H
#define TWI_STORE_CATALOG_GUEST_H

#include "store/store.h"

/* Call these around each transaction. `*db` is an idle connection or NULL, and is replaced if it is
 * out of date. Leaving passes `status` on, or is TW_BUSY if what was read cannot be trusted. */
tw_status twi_enter_as_guest(tw_store *store, twi_db **db);
tw_status twi_leave_as_guest(tw_store *store, twi_db *db, tw_status status);

/* Closes a connection, whether or not it is a guest's. */
void twi_close_reader(twi_db **db);

/* For the writer: false if a guest is reading privately. Either way, let them in again after. */
bool twi_keep_guests_out(const tw_store *store, twi_file *folder);
void twi_let_guests_in(twi_file *folder);

#endif
