/* Which of a world's ancestors has a tick. */
#ifndef TWI_STORE_READ_LINEAGE_H
#define TWI_STORE_READ_LINEAGE_H

#include "store/worlds.h"

/* The world whose rows are this world's tick, and the last tick for which that holds. */
typedef struct twi_tick_owner {
    int64_t serial;
    int64_t until;
} twi_tick_owner;

tw_status twi_find_owner(tw_store *store, twi_db *db, const twi_stored *stored, int64_t tick,
                         twi_tick_owner *owner);

#endif
