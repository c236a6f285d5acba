#include "store/read/loader.h"

#include "base/error.h"
#include "sim/remainder.h"
#include "store/read/read.h"
#include "store/read/slices.h"

enum { KEPT_BYTES = 64 << 20 };

tw_status twi_new_world(const tw_store *store, tw_world **world) {
    return tw_create(&(tw_world_options){.allocator = store->options.allocator}, world);
}

void twi_start_loader(twi_loader *loader, tw_store *store) {
    *loader = (twi_loader){.blocks.store = store};
}

void twi_reset_loader(twi_loader *loader) {
    twi_clear_window(&loader->window);
    twi_empty_block_cache(&loader->blocks);
    tw_destroy(&loader->remainder);
}

void twi_free_loader(twi_loader *loader) {
    twi_reset_loader(loader);
    twi_free_window(&loader->window);
    twi_free_cells(&loader->cells);
    tw_bytes_free(&loader->columns);
    tw_bytes_free(&loader->entities);
    tw_bytes_free(&loader->structs);
    TWI_ARRAY_FREE(NULL, &loader->arrays);
    TWI_ARRAY_FREE(NULL, &loader->watched_tables);
}

tw_status twi_narrow_loader(twi_loader *loader, tw_entity entity, const char *columns) {
    twi_reset_loader(loader); /* as each table has worked out which of its columns are wanted */
    loader->entity = entity;
    loader->columns.size = 0;
    twi_writer out = {.bytes = &loader->columns};
    if (columns) {
        twi_print(&out, ",%s,", columns);
    }
    return out.status;
}

/* Blocks are kept from the second window on, so reading one tick keeps none. */
tw_status twi_move_loader(twi_loader *loader, twi_db *db, int64_t owner, int64_t first,
                          int64_t last) {
    twi_block_cache *blocks = &loader->blocks;
    blocks->budget = loader->window.owner ? KEPT_BYTES : 0;
    if (blocks->bytes >= KEPT_BYTES) { /* much of it may be of tables that are no longer in use */
        twi_empty_block_cache(blocks);
    }
    loader->applied = 0;
    return twi_fill_window(&loader->window, blocks, db, owner, first, last);
}

const twi_window_tick *twi_loadable_tick(const twi_loader *loader, int64_t tick) {
    const twi_window_tick *found = twi_window_from(&loader->window, tick);
    bool is_there = found && found->tick == tick;
    return is_there && (found->full != tick || loader->window.has_chain) ? found : NULL;
}

/* ---- Remainders ---- */

/* Takes a world through the remainders of the window's ticks `from` up to `tick`. */
static tw_status apply_remainders(const twi_loader *loader, size_t from,
                                  const twi_window_tick *tick, bool only_types, tw_world *world) {
    const twi_tick_window *window = &loader->window;
    for (const twi_window_tick *link = window->ticks.items + from; link <= tick; link++) {
        if (link->full != link->tick) {
            continue;
        }
        if (link->is_damaged) {
            return twi_damaged_catalog(loader->blocks.store);
        }
        twi_reader bytes = twi_read_window(window, link->remainder);
        TW_TRY((only_types ? twi_load_types : twi_load_remainder)(world, bytes.at, bytes.left));
    }
    return tw_tick(world) == tick->tick + 1 ? TW_OK : twi_damaged_catalog(loader->blocks.store);
}

static tw_status fork_remainder(twi_loader *loader, const twi_window_tick *tick, bool only_types,
                                tw_world **world) {
    size_t through = (size_t)(tick - loader->window.ticks.items) + 1;
    if (loader->applied == 0 || loader->applied > through || only_types != loader->has_only_types) {
        tw_destroy(&loader->remainder);
        loader->applied = 0;
        loader->has_only_types = only_types;
        TW_TRY(twi_new_world(loader->blocks.store, &loader->remainder));
    }
    size_t from = loader->applied;
    loader->applied = 0; /* so that a failure starts it afresh */
    TW_TRY(apply_remainders(loader, from, tick, only_types, loader->remainder));
    loader->applied = through;
    return tw_fork(loader->remainder, NULL, world);
}

/* ---- Whole ticks, and parts ---- */

static tw_status check_hash(const twi_loader *loader, const twi_window_tick *tick,
                            const tw_world *world) {
    if (tw_hash(world) != tick->hash) {
        return tw_fail(TW_CORRUPT, "what was read does not have the hash that %s recorded",
                       loader->blocks.store->catalog.path.text);
    }
    return TW_OK;
}

static tw_status add_all_rows(twi_loader *loader, const twi_window_tick *tick, tw_world *world) {
    twi_slice_reading reading = {.loader = loader, .tick = tick, .world = world};
    TW_TRY(twi_read_slices(&reading));
    TW_TRY(twi_finish_rows(world));
    return check_hash(loader, tick, world);
}

/* If no column turns out to be spared, the world is whole. */
static tw_status add_some_columns(twi_slice_reading *reading, bool *is_whole) {
    TW_TRY(twi_read_slices(reading));
    TW_TRY(twi_finish_rows(reading->world));
    *is_whole = !reading->has_spared;
    if (*is_whole) {
        reading->is_in_doubt = false;
        return check_hash(reading->loader, reading->tick, reading->world);
    }
    reading->is_in_doubt |= !twi_has_every_id(reading->world); /* or else a slice may be lost */
    return TW_OK;
}

/* Nothing in a part would show that a sparse type's slice is lost, or the traced entity's. So if
 * such a table has rows in this tick and none in the next to be loaded, that one is loaded whole.
 */
static tw_status watch_tables(twi_loader *loader, const twi_window_tick *tick) {
    const twi_tick_window *window = &loader->window;
    loader->watched_tables.count = 0;
    TW_TRY(TWI_RESERVE(NULL, &loader->watched_tables, tick->slice_count));
    for (size_t i = 0; i < tick->slice_count; i++) {
        const twi_window_slice *found = &window->slices.items[tick->first_slice + i];
        bool is_watched = window->sources.items[found->source].table->layout.is_sparse ||
                          found->slice.table == loader->entity_table;
        if (is_watched && found->slice.rows > 0) {
            loader->watched_tables.items[loader->watched_tables.count++] = found->slice.table;
        }
    }
    return TW_OK;
}

/* A tick's slices are in the order of their tables. */
static bool has_watched_tables(const twi_loader *loader, const twi_window_tick *tick) {
    size_t seen = 0;
    for (size_t i = 0; i < tick->slice_count && seen < loader->watched_tables.count; i++) {
        const twi_slice *slice = &loader->window.slices.items[tick->first_slice + i].slice;
        seen += slice->rows > 0 && slice->table == loader->watched_tables.items[seen];
    }
    return seen == loader->watched_tables.count;
}

/* False if it fails too: loading the whole tick then tries again, or says best what is wrong. */
static bool load_part(twi_loader *loader, const twi_window_tick *tick, tw_world **world,
                      bool *is_whole) {
    if (!has_watched_tables(loader, tick) ||
        fork_remainder(loader, tick, loader->entity != 0, world) != TW_OK) {
        return false;
    }
    twi_slice_reading reading = {.loader = loader, .tick = tick, .world = *world, .is_part = true};
    tw_status status =
        loader->entity ? twi_read_entity(&reading) : add_some_columns(&reading, is_whole);
    return status == TW_OK && !reading.is_in_doubt;
}

static tw_status load_tick(twi_loader *loader, const twi_window_tick *tick, tw_world **world,
                           bool *is_whole) {
    bool is_narrowed = loader->entity || loader->columns.size > 0;
    if (*is_whole || !is_narrowed || !load_part(loader, tick, world, is_whole)) {
        tw_destroy(world);
        *is_whole = true;
        TW_TRY(fork_remainder(loader, tick, false, world));
        TW_TRY(add_all_rows(loader, tick, *world));
    }
    return watch_tables(loader, tick);
}

tw_status twi_load_tick(twi_loader *loader, const twi_window_tick *tick, tw_world **world,
                        bool *is_whole) {
    *world = NULL;
    tw_status status = load_tick(loader, tick, world, is_whole);
    if (status != TW_OK) {
        tw_destroy(world);
    }
    return status;
}

static tw_status read_rows(twi_loader *loader, twi_db *db, int64_t owner, int64_t tick,
                           tw_world *world) {
    TW_TRY(twi_move_loader(loader, db, owner, tick, tick));
    const twi_window_tick *found = twi_window_from(&loader->window, tick);
    TW_TRY(apply_remainders(loader, 0, found, false, world));
    return add_all_rows(loader, found, world);
}

tw_status twi_read_rows(tw_store *store, twi_db *db, int64_t owner, int64_t tick, tw_world *world) {
    twi_loader loader;
    twi_start_loader(&loader, store);
    tw_status status = read_rows(&loader, db, owner, tick, world);
    twi_free_loader(&loader);
    return status;
}
