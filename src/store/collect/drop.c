#include "store/collect/drop.h"

#include <inttypes.h>

#include "base/error.h"
#include "sim/remainder.h"
#include "store/catalog/spoilt.h"
#include "store/read/loader.h"
#include "store/read/read.h"
#include "store/write/queue.h"

/* One transaction takes little room in SQLite's log. It may last as long as the writer has just had
 * for new ticks, within these bounds, so that neither starves the other. */
enum { MOST_TICKS = 16384, SHORT_NANOSECONDS = 100000000, LONG_NANOSECONDS = 1000000000 };

/* How far the work has come. Owners go from the youngest, as a fork is forgotten before its parent.
 */
typedef struct position {
    size_t owners_left;
    int64_t tick;
    uint64_t ticks;
    uint64_t worlds;
} position;

typedef struct dropping {
    tw_store *store;
    twi_tick_needs *needs;
    twi_db *db;
    position at;
    int64_t most_ticks;
    uint64_t rested_since;
    twi_loader loader; /* which keeps the blocks that ticks share decoded */
    tw_bytes remainder;
    tw_bytes record;
    tw_bytes staged;
} dropping;

/* ---- The tick after a gap ---- */

/* Loads the remainders of ticks `first` to `last`. */
static tw_status load_remainders(dropping *d, int64_t owner, int64_t first, int64_t last,
                                 tw_world *world) {
    twi_query rows = {.db = d->db};
    for (twi_tick_row row; twi_next_tick_between(&rows, owner, first, last, &row);) {
        if (row.is_damaged) {
            rows.status = twi_damaged_catalog(d->store);
        } else if (row.has_rows) {
            rows.status = twi_load_remainder(world, row.remainder.at, row.remainder.left);
        }
    }
    return twi_end_query(&rows);
}

/* If the chain starts before the gap, the new remainder is a delta from there; otherwise it is
 * whole. A chain is whatever rows lie between its `whole_at` and its tick, so the later ticks need
 * no change either way, and no chain grows longer. */
static tw_status make_remainder(dropping *d, const twi_tick_row *row, twi_tick_span gap,
                                tw_world **before, tw_world **world) {
    int64_t from = row->whole_at;
    TW_TRY(twi_new_world(d->store, world));
    if (from < gap.first) {
        TW_TRY(load_remainders(d, row->world, from, gap.first - 1, *world));
        TW_TRY(tw_snapshot(*world, before));
        from = gap.first;
    }
    TW_TRY(load_remainders(d, row->world, from, row->tick, *world));
    d->remainder.size = 0;
    return twi_save_remainder(*before, *world, &d->remainder);
}

static tw_status stage_new_remainder(dropping *d, twi_tick_row *row, twi_tick_span gap) {
    tw_world *before = NULL, *world = NULL;
    tw_status status = make_remainder(d, row, gap, &before, &world);
    tw_destroy(&before);
    tw_destroy(&world);
    TW_TRY(status);
    row->remainder = (twi_reader){d->remainder.data, d->remainder.size, false};
    return twi_stage_rewritten_tick(&d->staged, row, &d->record);
}

static tw_status stage_next_tick(dropping *d, int64_t owner, twi_tick_span gap) {
    twi_query query = {.db = d->db};
    twi_tick_row row;
    if (twi_next_tick(&query, TWI_ONE_TICK, owner, gap.last + 1, &row) && row.whole_at < row.tick) {
        query.status = stage_new_remainder(d, &row, gap);
    }
    return twi_end_query(&query);
}

/* Nothing is dropped for good unless the tick that is to stand for it reads. */
static tw_status expect_readable(dropping *d, int64_t owner, int64_t tick) {
    tw_world *world = NULL;
    TW_TRY(twi_move_loader(&d->loader, d->db, owner, tick, tick));
    const twi_window_tick *found = twi_loadable_tick(&d->loader, tick);
    tw_status status = found ? twi_load_tick(&d->loader, found, &world, &(bool){true})
                             : twi_damaged_catalog(d->store);
    tw_destroy(&world);
    return status;
}

/* ---- A gap ---- */

/* Stages the rows of the ticks that had commands, with nothing else in them. */
static tw_status stage_commands(dropping *d, int64_t owner, twi_tick_span span) {
    twi_query rows = {.db = d->db};
    for (twi_tick_row row; twi_next_tick_between(&rows, owner, span.first, span.last, &row);) {
        if (row.commands.left > 0 && !row.is_damaged) {
            row.has_rows = false;
            row.remainder.left = 0;
            rows.status = twi_stage_rewritten_tick(&d->staged, &row, &d->record);
        }
    }
    return twi_end_query(&rows);
}

/* The span together with the gaps that it touches. */
static tw_status widen(twi_db *db, int64_t owner, twi_tick_span span, twi_tick_span *gap) {
    twi_tick_span before, after;
    TW_TRY(twi_find_gap(db, owner, span.first - 1, &before));
    TW_TRY(twi_find_gap(db, owner, span.last + 1, &after));
    gap->first = before.first < span.first ? before.first : span.first;
    gap->last = after.first == span.last + 1 ? after.last : span.last;
    return TW_OK;
}

static tw_status drop_span(dropping *d, const twi_owner_of_ticks *owner, twi_tick_span span) {
    int64_t world = owner->serial;
    twi_tick_span gap;
    TW_TRY(widen(d->db, world, span, &gap));
    bool has_before = gap.first > owner->own.first, has_after = gap.last < owner->own.last;
    d->staged.size = 0;
    if (has_after) {
        TW_TRY(stage_next_tick(d, world, gap));
    }
    if (has_before && has_after) {
        TW_TRY(stage_commands(d, world, span));
    } else { /* no replay crosses it. After the last tick come the edits of the present. */
        twi_tick_span inputs = {gap.first, has_after ? gap.last : gap.last + 1};
        TW_TRY(twi_delete_inputs(d->db, world, inputs));
    }
    TW_TRY(twi_delete_ticks(d->db, world, span));
    TW_TRY(twi_run_staged(d->db, &d->staged));
    TW_TRY(twi_insert_gap(d->db, world, gap));
    if (!has_after) {
        return TW_OK;
    }
    int64_t previous = has_before ? twi_full_tick_of(owner, gap.first - 1) : gap.last + 1;
    TW_TRY(twi_insert_mends(d->db, world, gap.last + 1, previous));
    return expect_readable(d, world, gap.last + 1);
}

/* Part of a long span. A world's last ticks go from the end, so that none of them has to be read;
 * others go from the start, up to a tick that has rows. */
static tw_status shorten(const dropping *d, const twi_owner_of_ticks *owner, twi_tick_span *span) {
    if (span->last - span->first < d->most_ticks) {
        return TW_OK;
    }
    twi_tick_span gap;
    TW_TRY(widen(d->db, owner->serial, *span, &gap));
    if (gap.last >= owner->own.last) {
        span->first = span->last - d->most_ticks + 1;
        return TW_OK;
    }
    int64_t full = twi_full_tick_of(owner, span->first + d->most_ticks + owner->every - 1);
    span->last = full <= span->last ? full - 1 : span->last;
    return TW_OK;
}

static tw_status explain(const dropping *d, tw_status status, int64_t world, twi_tick_span span) {
    if (status != TW_CORRUPT) {
        return status;
    }
    twi_error failure;
    twi_keep_error(status, &failure);
    twi_stored stored;
    TW_TRY(twi_world_by_serial(d->db, world, &stored));
    return twi_at(twi_restore_error(&failure),
                  "ticks %" PRId64 " to %" PRId64 " of world \"%s\" stay, as the next is damaged",
                  span.first, span.last, twi_label(&stored));
}

/* ---- Transactions ---- */

/* Drops one span of the owner at hand, or else moves on to the next. */
static tw_status advance(dropping *d) {
    twi_owner_of_ticks *owner = &d->needs->owners.items[d->at.owners_left - 1];
    twi_tick_span span;
    TW_TRY(tw_check_interrupt());
    TW_TRY(twi_find_doomed(d->needs, d->db, owner, d->at.tick, &span));
    if (span.first == INT64_MAX) {
        d->at.owners_left--;
        d->at.tick = INT64_MIN;
        if (!twi_is_forgettable(d->needs, owner)) {
            return TW_OK;
        }
        d->at.worlds++;
        return twi_delete_world(d->db, owner->serial);
    }
    d->at.tick = span.first;
    TW_TRY(shorten(d, owner, &span));
    d->at.ticks += (uint64_t)(span.last - span.first + 1);
    owner->dropped_from = span.first < owner->dropped_from ? span.first : owner->dropped_from;
    return explain(d, drop_span(d, owner, span), owner->serial, span);
}

/* For the worlds that read any of the ticks just dropped. Parents come before their forks. */
static tw_status count_again(dropping *d) {
    twi_owner_of_ticks *owners = d->needs->owners.items, *end = owners + d->needs->owners.count;
    for (twi_owner_of_ticks *owner = owners; owner < end; owner++) {
        int64_t inherited = owner->parent ? owners[owner->parent - 1].dropped_from : INT64_MAX;
        if (inherited < owner->own.first) {
            owner->dropped_from = inherited;
        }
        if (owner->dropped_from != INT64_MAX) {
            TW_TRY(twi_count_dropped(d->db, owner->serial));
        }
    }
    for (twi_owner_of_ticks *owner = owners; owner < end; owner++) {
        owner->dropped_from = INT64_MAX;
    }
    return TW_OK;
}

/* The needs are brought up to date within the transaction, so no new fork is overlooked. */
static tw_status drop_some(twi_db *db, void *user) {
    dropping *d = user;
    d->db = db;
    TW_TRY(twi_load_needs(d->needs, db));
    uint64_t most = d->at.ticks + d->at.worlds + (uint64_t)d->most_ticks;
    uint64_t now = twi_nanoseconds(), rested = now - d->rested_since;
    uint64_t end = now + twi_min(twi_max(rested, SHORT_NANOSECONDS), LONG_NANOSECONDS);
    do {
        TW_TRY(advance(d));
    } while (d->at.owners_left > 0 && d->at.ticks + d->at.worlds < most && twi_nanoseconds() < end);
    return count_again(d);
}

static tw_status drop_all(dropping *d) {
    while (d->at.owners_left > 0) {
        position before = d->at;
        twi_table_writer *writer = twi_borrow_table_writer(d->store);
        twi_start_loader(&d->loader, d->store);
        tw_status status = twi_commit(writer, drop_some, d);
        twi_close_blocks(&d->loader.blocks);
        twi_free_loader(&d->loader);
        d->rested_since = twi_nanoseconds();
        twi_give_back_table_writer(writer);
        if (status != TW_OK) {
            d->at = before;
        }
        if (status == TW_DISK_FULL && d->most_ticks > 1) {
            d->most_ticks /= 4;
        } else {
            TW_TRY(status);
        }
        bool is_last_try = status != TW_OK && d->most_ticks == 1;
        twi_empty_log(d->store, is_last_try ? TWI_AFTER_READERS : TWI_IF_IT_TAKES_NO_ROOM);
    }
    return TW_OK;
}

tw_status twi_drop_doomed(tw_store *store, twi_tick_needs *needs, tw_collected *collected) {
    dropping d = {store, needs, .at = {needs->owners.count, .tick = INT64_MIN},
                  .most_ticks = MOST_TICKS, .rested_since = twi_nanoseconds()};
    tw_status status = drop_all(&d);
    collected->ticks += d.at.ticks;
    collected->worlds += d.at.worlds;
    tw_bytes_free(&d.remainder);
    tw_bytes_free(&d.record);
    tw_bytes_free(&d.staged);
    return status;
}
