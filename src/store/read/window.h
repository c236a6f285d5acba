/* A window is a copy of what the catalog says of a run of one world's own ticks. One transaction
 * fills it, and the ticks are then loaded with none, so a long read pays little for the catalog and
 * never holds it. */
#ifndef TWI_STORE_READ_WINDOW_H
#define TWI_STORE_READ_WINDOW_H

#include "store/catalog/slices.h"
#include "store/read/blocks.h"

/* A part of the window's `bytes`. */
typedef struct twi_window_part {
    size_t start, size;
} twi_window_part;

typedef struct twi_window_tick {
    int64_t tick;
    int64_t full; /* the newest tick up to this one that has rows */
    uint64_t hash;
    bool has_edits;
    bool is_damaged;
    twi_window_part remainder, commands;
    size_t first_slice, slice_count;
} twi_window_tick;

/* A batch, or a row of the journal. */
typedef struct twi_window_source {
    uint64_t number; /* which no other source has had, in this filling or another */
    twi_read_table *table;
    bool is_own_batch;
    size_t journal_rows;
    twi_window_part file; /* its name, with the terminator */
    twi_window_part blob; /* the batch's index, or the journal's cells */
} twi_window_source;

typedef struct twi_window_slice {
    twi_slice slice;
    size_t source;
} twi_window_slice;

/* All zero is empty. */
typedef struct twi_tick_window {
    int64_t owner;
    int64_t first, end; /* it has each kept tick from the one up to before the other */
    bool has_chain;     /* `ticks` begins with a whole remainder, perhaps from before `first` */
    TWI_ARRAY(twi_window_tick) ticks;
    TWI_ARRAY(twi_window_slice) slices;
    TWI_ARRAY(twi_window_source) sources;
    uint64_t earlier_sources;
    tw_bytes bytes;
} twi_tick_window;

/* Replaces the contents with tick `first`, and with as many up to `last` as are worth holding. Its
 * tables are entered in `cache`, and last until that is emptied. */
tw_status twi_fill_window(twi_tick_window *window, twi_block_cache *cache, twi_db *db,
                          int64_t owner, int64_t first, int64_t last);
void twi_clear_window(twi_tick_window *window);
void twi_free_window(twi_tick_window *window);

/* The first tick from `tick` on; NULL if the window does not reach from the one to the other. */
const twi_window_tick *twi_window_from(const twi_tick_window *window, int64_t tick);

static inline twi_reader twi_read_window(const twi_tick_window *window, twi_window_part part) {
    return (twi_reader){part.size ? window->bytes.data + part.start : (const uint8_t *)"",
                        part.size, false};
}

#endif
