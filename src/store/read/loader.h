/* Making worlds of the ticks in a window. The remainder is carried from one tick to the next, and
 * each world is a fork of it that is given the tick's rows.
 *
 * A world that is whole is checked against its hash. No hash can check a part, so there the slices
 * must be vouched for instead: the blocks, which have checksums, must bear out where the catalog
 * says that the tick's rows are, and no slice may seem to be lost. If in doubt, the whole tick is
 * loaded. */
#ifndef TWI_STORE_READ_LOADER_H
#define TWI_STORE_READ_LOADER_H

#include "store/read/window.h"

/* Start with twi_start_loader. */
typedef struct twi_loader {
    twi_block_cache blocks;
    twi_tick_window window;
    tw_world *remainder;
    size_t applied;      /* how many of the window's ticks it has been through */
    bool has_only_types; /* of the remainder */

    /* What a part consists of. */
    tw_entity entity;     /* or 0 for all */
    tw_bytes columns;     /* names, each between commas; empty for all */
    int64_t entity_table; /* where the entity was last seen, and is looked for first */
    size_t entity_place;
    TWI_ARRAY(int64_t) watched_tables; /* see watch_tables */

    /* Working memory for slices.c. */
    twi_cells cells;
    tw_bytes entities;
    tw_bytes structs;
    TWI_ARRAY(tw_value) arrays;
} twi_loader;

void twi_start_loader(twi_loader *loader, tw_store *store);
void twi_free_loader(twi_loader *loader);

/* Forgets the window and all that is kept, as after a failure. */
void twi_reset_loader(twi_loader *loader);

/* As the `narrow` of a tw_source. */
tw_status twi_narrow_loader(twi_loader *loader, tw_entity entity, const char *columns);

/* As twi_fill_window. */
tw_status twi_move_loader(twi_loader *loader, twi_db *db, int64_t owner, int64_t first,
                          int64_t last);

/* The tick, if it is in the window, with its chain if it has rows; or else NULL. */
const twi_window_tick *twi_loadable_tick(const twi_loader *loader, int64_t tick);

/* Gives a new live world for a tick that has rows. It may be only a part, unless `*is_whole` comes
 * in true; afterwards that says which it is. */
tw_status twi_load_tick(twi_loader *loader, const twi_window_tick *tick, tw_world **world,
                        bool *is_whole);

#endif
