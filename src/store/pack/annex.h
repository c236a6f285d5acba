/* An annex is a hidden store inside a data folder, in which one world is put together. Nothing else
 * sees it. Once the world is whole, the folder adopts it: the data files move into its tables, and
 * one commit takes over the rows of the catalog. So a failure or a crash leaves at worst an annex,
 * which the next opening deletes, and files that nothing names. */
#ifndef TWI_STORE_PACK_ANNEX_H
#define TWI_STORE_PACK_ANNEX_H

#include "store/store.h"

/* Remove it even if opening fails. All zero is none. */
typedef struct twi_annex {
    tw_store *host;
    twi_path path;
    tw_store *store;
} twi_annex;

/* The first only gives it a path, for a caller that fills the folder and opens it. */
tw_status twi_place_annex(tw_store *host, twi_annex *annex);
tw_status twi_open_annex(tw_store *host, twi_annex *annex);
void twi_remove_annex(twi_annex *annex);

/* For a folder that has just been locked. One that cannot be deleted is left. */
void twi_remove_old_annexes(const tw_store *host);

/* Gives the host all of the annex's worlds, whose rows must be sealed, and its `command_count`
 * commands. `also` runs last in the same transaction. */
tw_status twi_adopt_annex(const twi_annex *annex, int64_t command_count, twi_transaction *also,
                          void *user);

#endif
