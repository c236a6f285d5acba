/* The catalog's rows for worlds and their notes. */
#ifndef TWI_STORE_CATALOG_WORLDS_H
#define TWI_STORE_CATALOG_WORLDS_H

#include "store/catalog/catalog.h"

typedef struct twi_stored {
    int64_t serial;   /* the number by which the catalog's other rows name the world */
    int64_t parent;   /* serials, or 0 */
    int64_t base;     /* the ancestor that had tick `forked_at` when this world was added */
    int64_t began_at; /* its first tick, dropped or not */
    tw_stored_info info;
} twi_stored;

/* An unknown serial is TW_CORRUPT, and an unknown name or id TW_NOT_FOUND. */
tw_status twi_world_by_serial(twi_db *db, int64_t serial, twi_stored *stored);
tw_status twi_world_by_name(twi_db *db, const char *name, twi_stored *stored);
bool twi_next_world(twi_query *query, bool with_removed, twi_stored *stored);
bool twi_next_world_after(twi_query *query, int64_t serial, twi_stored *stored); /* or removed */

/* Replaces a world that has a `base` with that. An ancestor must be older than its heir, so not
 * even a forged catalog can lead a walk in a circle. */
tw_status twi_move_to_base(twi_db *db, twi_stored *stored);

/* Sets its serial, and counts its dropped ticks anew unless it has none. A name or an id that is
 * taken is TW_EXISTS. */
tw_status twi_insert_world(twi_db *db, twi_stored *stored);
tw_status twi_mark_removed(twi_db *db, int64_t world);

/* Notes the present's size and hash. If it `is_tick`, it is the world's last stored tick too. */
tw_status twi_stage_present(tw_bytes *staged, int64_t world, const tw_world *state, uint64_t hash,
                            bool is_tick);

/* Writes all that changes in a world's row, as `stored` has it. */
tw_status twi_write_summary(twi_db *db, const twi_stored *stored);

tw_status twi_read_note(twi_db *db, int64_t world, tw_bytes *text);
tw_status twi_write_note(twi_db *db, int64_t world, const char *text);

#endif
