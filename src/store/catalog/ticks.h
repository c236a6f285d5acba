/* The catalog's rows for ticks, and for the edits that were made before a tick ran.
 *
 * A tick's record holds its remainder (all of the state but its rows) as a varint size and the
 * bytes, each command as its type and payload with terminators, and a checksum that covers the hash
 * too. Most remainders are deltas, in a chain that starts from a whole one. A chain is the rows
 * from tick `whole_at` on: if that tick has been dropped, the first of them is whole. */
#ifndef TWI_STORE_CATALOG_TICKS_H
#define TWI_STORE_CATALOG_TICKS_H

#include "store/catalog/db.h"

typedef struct twi_tick_row {
    int64_t world;
    int64_t tick;
    uint64_t hash;
    bool is_start;
    bool has_rows;
    int64_t whole_at; /* if it has rows: the tick that its chain starts from */
    bool is_damaged;  /* and then the next two mean nothing */
    twi_reader remainder;
    twi_reader commands;
} twi_tick_row;

/* `record` is working memory. */
tw_status twi_stage_tick_row(tw_bytes *staged, const twi_tick_row *row, tw_bytes *record);
tw_status twi_stage_rewritten_tick(tw_bytes *staged, const twi_tick_row *row, tw_bytes *record);

/* All ticks, by world and tick (give zeros); the one named; or its chain, up to itself. */
typedef enum twi_which_ticks { TWI_ALL_TICKS, TWI_ONE_TICK, TWI_TICK_CHAIN } twi_which_ticks;
bool twi_next_tick(twi_query *query, twi_which_ticks which, int64_t world, int64_t tick,
                   twi_tick_row *row);
bool twi_next_tick_between(twi_query *query, int64_t world, int64_t first, int64_t last,
                           twi_tick_row *row);

/* The newest tick up to `tick` that has rows. TW_CORRUPT if there is none. */
tw_status twi_last_full_tick(twi_db *db, int64_t world, int64_t tick, int64_t *full);

/* Moves `*tick` on to the first at which the worlds' hashes differ, or else to `last` + 1. */
tw_status twi_skip_equal_ticks(twi_db *db, int64_t a, int64_t b, int64_t last, int64_t *tick);

/* Edits are a saved state or delta. Staging replaces those of the tick, and reading appends. */
tw_status twi_stage_saved_edits(tw_bytes *staged, int64_t world, int64_t tick,
                                const tw_bytes *edits);
tw_status twi_read_edits(twi_db *db, int64_t world, int64_t tick, tw_bytes *edits);

/* Moves `*tick` on to the first that has a row or edits, or else to `last` + 1. */
tw_status twi_skip_bare_ticks(twi_db *db, int64_t world, int64_t last, int64_t *tick);
bool twi_next_edited_tick(twi_query *query, int64_t *world, int64_t *tick);
bool twi_next_edited_between(twi_query *query, int64_t world, int64_t first, int64_t last,
                             int64_t *tick);

#endif
