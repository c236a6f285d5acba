#include "store/read/window.h"

#include <inttypes.h>

#include "store/catalog/dropped.h"
#include "store/catalog/ticks.h"

enum { ENOUGH_BYTES = 1 << 20, ENOUGH_SLICES = 1 << 14 };

void twi_clear_window(twi_tick_window *window) {
    window->earlier_sources += window->sources.count;
    window->ticks.count = window->slices.count = window->sources.count = window->bytes.size = 0;
    window->first = window->end = 0;
    window->has_chain = false;
}

void twi_free_window(twi_tick_window *window) {
    TWI_ARRAY_FREE(NULL, &window->ticks);
    TWI_ARRAY_FREE(NULL, &window->slices);
    TWI_ARRAY_FREE(NULL, &window->sources);
    tw_bytes_free(&window->bytes);
}

const twi_window_tick *twi_window_from(const twi_tick_window *window, int64_t tick) {
    if (tick < window->first || tick >= window->end) {
        return NULL;
    }
    size_t low = 0, high = window->ticks.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (window->ticks.items[middle].tick < tick) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low < window->ticks.count ? &window->ticks.items[low] : NULL;
}

static tw_status keep(twi_tick_window *window, twi_reader bytes, twi_window_part *part) {
    *part = (twi_window_part){window->bytes.size, bytes.left};
    return tw_bytes_append(&window->bytes, bytes.at, bytes.left);
}

/* ---- Ticks ---- */

static tw_status add_tick(twi_tick_window *window, const twi_tick_row *row, int64_t full) {
    TW_TRY(TWI_RESERVE(NULL, &window->ticks, 1));
    twi_window_tick *added = &window->ticks.items[window->ticks.count++];
    *added = (twi_window_tick){.tick = row->tick,
                               .full = row->has_rows ? row->tick : full,
                               .hash = row->hash,
                               .is_damaged = row->is_damaged};
    if (row->is_damaged) {
        return TW_OK;
    }
    TW_TRY(keep(window, row->remainder, &added->remainder));
    return row->has_rows ? TW_OK : keep(window, row->commands, &added->commands);
}

static const twi_window_tick *newest(const twi_tick_window *window) {
    return window->ticks.count > 0 ? &window->ticks.items[window->ticks.count - 1] : NULL;
}

/* A tick that has rows comes with its chain, and one that has none comes alone. */
static tw_status add_first_tick(twi_tick_window *window, twi_db *db, int64_t tick) {
    int64_t full = 0;
    TW_TRY(twi_last_full_tick(db, window->owner, tick, &full));
    window->has_chain = full == tick;
    twi_which_ticks which = window->has_chain ? TWI_TICK_CHAIN : TWI_ONE_TICK;
    twi_query rows = {.db = db};
    for (twi_tick_row row; twi_next_tick(&rows, which, window->owner, tick, &row);) {
        rows.status = add_tick(window, &row, full);
    }
    TW_TRY(twi_end_query(&rows));
    if (!newest(window) || newest(window)->tick != tick) {
        return tw_fail(TW_CORRUPT, "the catalog has lost tick %" PRId64, tick);
    }
    return TW_OK;
}

/* Moves the end past the tick before it, and past the gap that follows, if one does. */
static tw_status pass_tick(twi_tick_window *window, twi_db *db, twi_tick_span *gap) {
    if (++window->end < gap->first) {
        return TW_OK;
    }
    window->end = gap->last + 1;
    return twi_find_gap(db, window->owner, window->end, gap);
}

/* It ends at a tick that is missing without having been dropped, which then fails by itself. */
static tw_status add_later_ticks(twi_tick_window *window, twi_db *db, int64_t last) {
    twi_tick_span gap;
    TW_TRY(twi_find_gap(db, window->owner, window->first + 1, &gap));
    TW_TRY(pass_tick(window, db, &gap));
    twi_query rows = {.db = db};
    twi_tick_row row;
    while (window->bytes.size < ENOUGH_BYTES &&
           twi_next_tick_between(&rows, window->owner, window->end, last, &row) &&
           row.tick <= window->end) {
        if (row.tick == window->end &&
            (rows.status = add_tick(window, &row, newest(window)->full)) == TW_OK) {
            rows.status = pass_tick(window, db, &gap);
        }
    }
    window->end = window->end <= last ? window->end : last + 1;
    return twi_end_query(&rows);
}

static twi_window_tick *tick_at(twi_tick_window *window, int64_t tick) {
    const twi_window_tick *found = twi_window_from(window, tick);
    return found && found->tick == tick ? window->ticks.items + (found - window->ticks.items)
                                        : NULL;
}

static tw_status mark_edits(twi_tick_window *window, twi_db *db) {
    twi_query edits = {.db = db};
    for (int64_t tick;
         twi_next_edited_between(&edits, window->owner, window->first, window->end - 1, &tick);) {
        twi_window_tick *edited = tick_at(window, tick);
        if (edited) {
            edited->has_edits = true;
        }
    }
    return twi_end_query(&edits);
}

/* ---- Slices ---- */

static tw_status keep_source(twi_tick_window *window, twi_block_cache *cache,
                             const twi_slice_source *found) {
    twi_window_source source = {.number = window->earlier_sources + window->sources.count + 1,
                                .table = twi_known_table(cache, found->table.serial),
                                .is_own_batch = found->is_own_batch,
                                .journal_rows = found->journal.rows};
    if (!source.table) {
        TW_TRY(twi_meet_table(cache, &found->table, &source.table));
    }
    twi_reader file = {(const uint8_t *)found->file, strlen(found->file) + 1, false};
    TW_TRY(keep(window, file, &source.file));
    TW_TRY(keep(window, found->slice.batch ? found->index : found->journal.cells, &source.blob));
    TW_TRY(TWI_RESERVE(NULL, &window->sources, 1));
    window->sources.items[window->sources.count++] = source;
    source.table->last_source = source.number;
    source.table->last_batch = found->is_own_batch ? 0 : found->slice.batch;
    return TW_OK;
}

/* The ticks of a packed batch share one source. */
static tw_status find_source(twi_tick_window *window, twi_block_cache *cache, twi_db *db,
                             const twi_slice *slice, size_t *source) {
    const twi_read_table *table = twi_known_table(cache, slice->table);
    if (table && slice->batch && slice->batch == table->last_batch &&
        table->last_source > window->earlier_sources) {
        *source = (size_t)(table->last_source - window->earlier_sources - 1);
        return TW_OK;
    }
    *source = window->sources.count;
    twi_query query = {.db = db};
    twi_slice_source found;
    if (twi_next_source(&query, slice->world, slice->tick, slice->table, 0, &found)) {
        query.status = keep_source(window, cache, &found);
    } else if (query.status == TW_OK) {
        query.status = twi_damaged_catalog(cache->store);
    }
    return twi_end_query(&query);
}

static tw_status add_slice(twi_tick_window *window, twi_block_cache *cache, twi_db *db,
                           twi_window_tick *tick, const twi_slice *slice) {
    twi_window_slice added = {*slice, 0};
    TW_TRY(find_source(window, cache, db, slice, &added.source));
    TW_TRY(TWI_RESERVE(NULL, &window->slices, 1));
    if (tick->slice_count++ == 0) {
        tick->first_slice = window->slices.count;
    }
    if (tick->first_slice + tick->slice_count != window->slices.count + 1) {
        return twi_damaged_catalog(cache->store); /* which gave them out of order */
    }
    window->slices.items[window->slices.count++] = added;
    return TW_OK;
}

/* Cuts the window short if they are too much. */
static tw_status add_slices(twi_tick_window *window, twi_block_cache *cache, twi_db *db) {
    size_t most_bytes = window->bytes.size + ENOUGH_BYTES;
    twi_query query = {.db = db};
    twi_slice slice;
    while (twi_next_slice_between(&query, window->owner, window->first, window->end - 1, &slice)) {
        twi_window_tick *tick = tick_at(window, slice.tick);
        if (!tick) {
            continue;
        }
        if (tick->slice_count == 0 &&
            (window->bytes.size > most_bytes || window->slices.count >= ENOUGH_SLICES)) {
            window->end = tick->tick;
            window->ticks.count = (size_t)(tick - window->ticks.items);
            break;
        }
        query.status = add_slice(window, cache, db, tick, &slice);
    }
    return twi_end_query(&query);
}

static tw_status fill(twi_tick_window *window, twi_block_cache *cache, twi_db *db, int64_t last) {
    TW_TRY(add_first_tick(window, db, window->first));
    if (last > window->first) {
        TW_TRY(add_later_ticks(window, db, last));
    } else {
        window->end++;
    }
    TW_TRY(add_slices(window, cache, db));
    return mark_edits(window, db);
}

tw_status twi_fill_window(twi_tick_window *window, twi_block_cache *cache, twi_db *db,
                          int64_t owner, int64_t first, int64_t last) {
    twi_clear_window(window);
    window->owner = owner;
    window->first = window->end = first;
    tw_status status = fill(window, cache, db, last);
    if (status != TW_OK) {
        twi_clear_window(window);
    }
    return status;
}
