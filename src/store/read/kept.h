/* Which of a world's ticks, its ancestors' included, have not been dropped. A tick may be dropped
 * at any moment, so an answer holds only within its transaction. */
#ifndef TWI_STORE_READ_KEPT_H
#define TWI_STORE_READ_KEPT_H

#include "store/catalog/dropped.h"
#include "store/worlds.h"

/* The first kept tick from `tick` on, and the last up to which all are kept and have one owner. If
 * there is none, `kept->first` is past the world's last tick. */
tw_status twi_find_kept(tw_store *store, twi_db *db, const twi_stored *stored, int64_t tick,
                        twi_tick_span *kept);

/* The last kept tick up to `tick`, or else a number below the world's `began_at`. */
tw_status twi_find_kept_before(tw_store *store, twi_db *db, const twi_stored *stored, int64_t tick,
                               int64_t *kept);

/* For a tick that twi_expect_tick passed: TW_NOT_FOUND, naming the nearest kept ones, if it was
 * dropped. */
tw_status twi_expect_kept(tw_store *store, twi_db *db, const twi_stored *stored, int64_t tick);

/* twi_find_kept and twi_expect_kept, each in a transaction of its own. */
tw_status twi_load_kept(tw_store *store, const twi_stored *stored, int64_t tick,
                        twi_tick_span *kept);
tw_status twi_check_kept(tw_store *store, const twi_stored *stored, int64_t tick);

#endif
