/* Reading a world's past and its present, and giving what was read its code. */
#include <inttypes.h>

#include "base/error.h"
#include "expr/recompile.h"
#include "store/read/cursor.h"
#include "store/read/kept.h"
#include "store/read/lineage.h"
#include "store/read/range.h"
#include "store/read/replay.h"

static tw_status bind_listed(const tw_processor *const *offered, tw_world *world, bool strict) {
    TWI_ARRAY(tw_processor_info) infos = {0};
    size_t count = tw_list_processors(world, NULL, 0);
    tw_status status = TWI_RESERVE(NULL, &infos, count);
    for (; status == TW_OK && *offered; offered++) {
        tw_list_processors(world, infos.items, count);
        bool waits = false;
        for (size_t i = 0; i < count; i++) {
            waits |= !infos.items[i].code && strcmp(infos.items[i].name, (*offered)->name) == 0;
        }
        tw_processor borrowed = **offered;
        borrowed.release = NULL;
        status = waits ? tw_bind_processor(world, &borrowed) : TW_OK;
        status = status == TW_MISMATCH && !strict ? TW_OK : status;
    }
    TWI_ARRAY_FREE(NULL, &infos);
    return status;
}

tw_status twi_bind_world(tw_store *store, const twi_stored *stored, tw_world *world, bool strict) {
    const tw_store_options *options = &store->options;
    if (options->processors) {
        TW_TRY(bind_listed(options->processors, world, strict));
    }
    return options->bind ? options->bind(world, stored->info.id.text, options->user) : TW_OK;
}

tw_status twi_find_full_tick(tw_store *store, const twi_stored *stored, int64_t tick,
                             int64_t *owner, int64_t *full) {
    twi_db *db = NULL;
    twi_tick_owner found;
    TW_TRY(twi_begin_read(store, &db));
    tw_status status = twi_find_owner(store, db, stored, tick, &found);
    *owner = found.serial;
    status = status == TW_OK ? twi_expect_kept(store, db, stored, tick) : status;
    return twi_end_read(store, db,
                        status == TW_OK ? twi_last_full_tick(db, *owner, tick, full) : status);
}

/* ---- The present ---- */

/* The world's row is read again, as the edits must be those that go with its last tick. */
static tw_status read_present(twi_db *db, twi_stored *stored, tw_bytes *edits) {
    TW_TRY(twi_world_by_serial(db, stored->serial, stored));
    return twi_read_edits(db, stored->serial, stored->info.tick, edits);
}

tw_status twi_load_present(tw_store *store, twi_stored *stored, twi_stored_present *present) {
    *present = (twi_stored_present){0};
    twi_db *db = NULL;
    TW_TRY(twi_begin_read(store, &db));
    TW_TRY(twi_end_read(store, db, read_present(db, stored, &present->edits)));
    tw_saved_info saved = {.is_delta = true};
    if (present->edits.size > 0) {
        (void)tw_inspect_saved(present->edits.data, present->edits.size, &saved);
    }
    present->has_tick = saved.is_delta && (stored->info.started || stored->base);
    if (!present->has_tick) {
        return twi_new_world(store, &present->world);
    }
    return twi_reach_tick(store, stored, stored->info.tick - 1, &present->world);
}

tw_status twi_apply_edits(const twi_stored *stored, const tw_bytes *edits, tw_world *world) {
    if (edits->size == 0) {
        return TW_OK;
    }
    uint64_t schema = tw_schema_hash(world);
    tw_status status = tw_load(world, edits->data, edits->size);
    if (status == TW_OK) {
        status = twi_recompile_rules(world, schema);
    }
    return twi_at(status, "cannot apply the edits that were saved to world \"%s\"",
                  twi_label(stored));
}

void twi_free_present(twi_stored_present *present) {
    tw_destroy(&present->world);
    tw_bytes_free(&present->edits);
}

static tw_status read_present_state(tw_store *store, twi_stored *stored,
                                    twi_stored_present *present) {
    TW_TRY(twi_load_present(store, stored, present));
    if (present->edits.size == 0) {
        return TW_OK;
    }
    TW_TRY(twi_apply_edits(stored, &present->edits, present->world));
    return twi_bind_world(store, stored, present->world, false);
}

/* ---- Reading ---- */

tw_status tw_store_read(tw_store *store, const char *name, int64_t tick, tw_world **snapshot) {
    twi_stored stored;
    TW_TRY(twi_locate(store, name, tick, &stored));
    twi_stored_present loaded = {0};
    tw_status status = tick == TW_PRESENT ? read_present_state(store, &stored, &loaded)
                                          : twi_reach_tick(store, &stored, tick, &loaded.world);
    if (status == TW_OK) {
        status = tw_snapshot(loaded.world, snapshot);
    }
    twi_free_present(&loaded);
    return status;
}

tw_status twi_settle_range(const twi_stored *stored, int64_t *from, int64_t *to) {
    *from = *from == TW_EARLIEST ? stored->info.first_tick : *from;
    *to = *to == TW_PRESENT ? stored->info.last_tick : *to;
    TW_TRY(twi_expect_tick(stored, *from));
    TW_TRY(twi_expect_tick(stored, *to));
    if (*from > *to) {
        return tw_fail(TW_INVALID, "the first tick, %" PRId64 ", is after the last, %" PRId64,
                       *from, *to);
    }
    return TW_OK;
}

typedef tw_status tick_visitor(int64_t tick, const tw_world *snapshot, void *user);

static tw_status visit_tick(twi_tick_cursor *cursor, int64_t tick, tick_visitor *visit,
                            void *user) {
    tw_world *snapshot = NULL;
    TW_TRY(twi_read_at_cursor(cursor, tick, &snapshot));
    tw_status status = visit(tick, snapshot, user);
    tw_destroy(&snapshot);
    return status;
}

static tw_status skip_dropped(void *cursor, int64_t *tick) {
    return twi_skip_dropped(cursor, tick);
}

static tw_status visit_range(const twi_tick_walk *range, tick_visitor *visit, void *user) {
    int64_t tick = 0;
    TW_TRY(twi_first_in_range(range, &tick));
    while (tick <= range->to) {
        TW_TRY(visit_tick(range->user, tick, visit, user));
        TW_TRY(twi_next_in_range(range, &tick));
    }
    return TW_OK;
}

tw_status tw_store_each_tick(tw_store *store, const char *name, int64_t from, int64_t to,
                             uint64_t every,
                             tw_status (*visit)(int64_t tick, const tw_world *snapshot, void *user),
                             void *user) {
    twi_stored stored;
    twi_tick_cursor *cursor = NULL;
    TW_TRY(twi_locate(store, name, to, &stored));
    TW_TRY(twi_settle_range(&stored, &from, &to));
    TW_TRY(twi_open_cursor(store, stored.info.id.text, &cursor));
    twi_tick_walk range = {from, to, every ? every : 1, skip_dropped, cursor};
    tw_status status = visit_range(&range, visit, user);
    twi_close_cursor(&cursor);
    return status;
}
