/* The catalog is a SQLite file that lists a data folder's worlds, ticks, tables and files. It is
 * the truth: bytes in a data file count only once a row here names them. All SQL is in this folder.
 *
 * A function called twi_next_... reads one row of a query that began as {db} and must be ended. The
 * row's text and bytes last until the next. One called twi_stage_... adds to statements that
 * twi_run_staged runs later. */
#ifndef TWI_STORE_CATALOG_CATALOG_H
#define TWI_STORE_CATALOG_CATALOG_H

#include "store/catalog/schema.h"
#include "tickwood/store.h"

/* tw_store_open on another disk, or with another schema. NULL means the usual one. */
tw_status twi_store_open(const char *folder, const tw_store_options *options, const twi_disk *disk,
                         const twi_catalog_schema *schema, tw_store **store);

/* Runs `work` in a transaction that is durable on return, or rolled back. There is one at a time,
 * so `work` must not call the store. */
tw_status twi_catalog_write(tw_store *store, twi_transaction *work, void *user);

/* Runs `work` on one view of what is committed. Any number may run at once, beside a write. */
tw_status twi_catalog_read(tw_store *store, twi_transaction *work, void *user);

/* The same in two halves, as twi_db_begin and twi_db_end. */
tw_status twi_begin_write(tw_store *store, twi_db **db);
tw_status twi_end_write(tw_store *store, tw_status status);
tw_status twi_begin_read(tw_store *store, twi_db **db);
tw_status twi_end_read(tw_store *store, twi_db *db, tw_status status);

/* Runs the staged statements, and then `also` unless that is NULL, in one such transaction. */
tw_status twi_commit_staged(tw_store *store, const tw_bytes *staged, twi_transaction *also,
                            void *user);

/* TW_CORRUPT, in SQLite's words, if the file's own structure is damaged. */
tw_status twi_check_catalog(twi_db *db);

/* tw_store_sync for one world: another's write error is not its concern. */
tw_status twi_store_sync_world(tw_store *store, const char *name);

/* The world's newest durable tick, as `last_tick` has it. This never waits for a write, and for the
 * id of a world that is being recorded it reads nothing and cannot fail. */
tw_status twi_store_durable_tick(tw_store *store, const char *name, int64_t *tick);

/* Writes that commit together with a tick. */
typedef struct twi_commit_hook {
    twi_transaction *write;      /* on the writer's thread; again if the transaction is retried */
    void (*release)(void *user); /* optional: called on any thread once it is done or dropped */
    void *user;
} twi_commit_hook;

/* Sends `hook` with the recorded world's next tick or tw_store_save; it can be called from the
 * step's inputs. It drops the one that was waiting, as after a failed step, and NULL only does
 * that. On failure the hook is released. */
tw_status twi_store_set_commit_hook(tw_store *store, const char *name, const twi_commit_hook *hook);

/* TW_INVALID for a name, namespace, id or back end that no world may have. */
tw_status twi_check_stored_options(const tw_stored_options *options);

/* tw_store_add, with `also` (which may be NULL) run in the same transaction. */
tw_status twi_store_add(tw_store *store, tw_world *world, const tw_stored_options *options,
                        twi_transaction *also, void *user, tw_stored_info *info);

/* tw_store_remove, likewise. */
tw_status twi_store_remove(tw_store *store, const char *name, twi_transaction *also, void *user);

#endif
