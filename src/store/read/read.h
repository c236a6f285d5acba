/* Loading stored ticks. The worlds that come back are live, and the caller's to destroy. */
#ifndef TWI_STORE_READ_READ_H
#define TWI_STORE_READ_READ_H

#include "store/catalog/slices.h"
#include "store/catalog/ticks.h"
#include "store/worlds.h"
#include "tickwood/interrupt.h"

/* An empty world, as the store's options have it. */
tw_status twi_new_world(const tw_store *store, tw_world **world);

/* Loads a tick that has rows into an empty world, and checks its hash. */
tw_status twi_read_rows(tw_store *store, twi_db *db, int64_t owner, int64_t tick, tw_world *world);

/* Replaces `*world`, which may be NULL, with any stored tick. If that has no rows and `*world` is
 * an earlier tick on the way to it, the replay starts there. Destroy it even after a failure. */
tw_status twi_reach_tick(tw_store *store, const twi_stored *stored, int64_t tick, tw_world **world);

/* The newest tick up to `tick` that has rows, and whose they are. */
tw_status twi_find_full_tick(tw_store *store, const twi_stored *stored, int64_t tick,
                             int64_t *owner, int64_t *full);

/* Gives a world the code that the store's options offer. Unless `strict`, a processor that does not
 * fit is left waiting, since an old tick must read whatever the model has become. */
tw_status twi_bind_world(tw_store *store, const twi_stored *stored, tw_world *world, bool strict);

/* Replaces TW_EARLIEST and TW_PRESENT, and checks that the world has those ticks, in order. */
tw_status twi_settle_range(const twi_stored *stored, int64_t *from, int64_t *to);

/* The present is the last tick, if it needs one, and then these edits. */
typedef struct twi_stored_present {
    tw_world *world;
    bool has_tick; /* or else the world is empty, and the edits are a whole state */
    tw_bytes edits;
} twi_stored_present;

/* Loads both, leaving the edits for twi_apply_edits. Free it even after a failure. */
tw_status twi_load_present(tw_store *store, twi_stored *stored, twi_stored_present *present);
tw_status twi_apply_edits(const twi_stored *stored, const tw_bytes *edits, tw_world *world);
void twi_free_present(twi_stored_present *present);

#endif
