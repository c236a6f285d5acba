/* An extract is some of the catalog's rows as bytes, from which another machine makes a catalog of
 * its own that knows a few of the worlds. Only the rows and columns listed in extract.c are taken,
 * so it has no token, no actor's name and no path. It is plain values and not a SQLite file, so
 * whoever loads one runs none of its author's schema.
 *
 * A row is a byte for its table, and then for each column a SQLite type and a value. */
#ifndef TWI_STORE_CATALOG_EXTRACT_H
#define TWI_STORE_CATALOG_EXTRACT_H

#include "store/catalog/slices.h"
#include "store/catalog/worlds.h"

/* A hash that changes whenever an extract would, and is much cheaper to make. */
tw_status twi_stamp_catalog(twi_db *db, uint64_t *stamp);

/* Appends what is not any one world's: the lists of worlds, tables and files. */
tw_status twi_extract_lists(twi_db *db, tw_bytes *rows);

/* Is given about a mebibyte of rows, which only a reader of `first_tick` or a later one needs. */
typedef tw_status twi_piece_taker(const tw_bytes *rows, int64_t world, int64_t first_tick,
                                  void *user);

/* Cuts each world's own rows into pieces. As a world grows, only its last pieces change. */
tw_status twi_extract_worlds(twi_db *db, twi_piece_taker *take, void *user);

/* Gives an empty database the tables that an extract fills. It is not made durable. */
tw_status twi_prepare_for_extracts(twi_db *db, const char *folder);

/* Nonsense is TW_CORRUPT. */
tw_status twi_load_extract(twi_db *db, twi_reader rows);

/* ---- In such a catalog: which batches does a world need? ---- */

/* Notes those that hold a world's own ticks up to `until`. */
tw_status twi_want_batches(twi_db *db, int64_t world, int64_t until);

typedef struct twi_wanted_batch {
    twi_table_row table; /* as far as its layout */
    int64_t file;
    const char *file_name;
    twi_reader index;
} twi_wanted_batch;

/* By file. */
bool twi_next_wanted_batch(twi_query *query, twi_wanted_batch *batch);

#endif
