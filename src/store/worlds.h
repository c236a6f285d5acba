/* Stored worlds and their lineage, as the catalog has them. */
#ifndef TWI_STORE_WORLDS_H
#define TWI_STORE_WORLDS_H

#include "store/store.h"

typedef struct twi_stored {
    int64_t serial;
    int64_t parent; /* serials, or 0 */
    int64_t base;
    tw_stored_info info;
} twi_stored;

/* Finds a world. If it does not yet have tick `needed`, its queued ticks are waited for. */
tw_status twi_locate(tw_store *store, const char *name, int64_t needed, twi_stored *stored);
tw_status twi_world_by_serial(twi_db *db, int64_t serial, twi_stored *stored);

/* Its name, or else its id. */
const char *twi_label(const twi_stored *stored);

/* TW_NOT_FOUND, saying which ticks there are, unless the world can read that one. */
tw_status twi_expect_tick(const twi_stored *stored, int64_t tick);

tw_status twi_write_note(twi_db *db, int64_t world, const char *text);

#endif
