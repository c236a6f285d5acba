/* Reaching any tick of a world: its own or an ancestor's, from its rows or by replay. */
#include <inttypes.h>

#include "store/read/lineage.h"
#include "store/read/replay.h"

/* A flush can move rows to a new file while they are being looked for in the old. */
enum { READ_ATTEMPTS = 3 };

static tw_status bind_listed(const tw_processor *const *offered, tw_world *world, bool strict) {
    TWI_ARRAY(tw_processor_info) infos = {0};
    for (; *offered; offered++) {
        infos.count = 0;
        size_t count = tw_list_processors(world, NULL, 0);
        TW_TRY(TWI_RESERVE(NULL, &infos, count));
        tw_list_processors(world, infos.items, count);
        bool waits = false;
        for (size_t i = 0; i < count; i++) {
            waits |= !infos.items[i].code && strcmp(infos.items[i].name, (*offered)->name) == 0;
        }
        tw_processor borrowed = **offered;
        borrowed.release = NULL;
        tw_status status = waits ? tw_bind_processor(world, &borrowed) : TW_OK;
        if (status != TW_OK && (strict || status != TW_MISMATCH)) {
            TWI_ARRAY_FREE(NULL, &infos);
            return status;
        }
    }
    TWI_ARRAY_FREE(NULL, &infos);
    return TW_OK;
}

tw_status twi_bind_world(tw_store *store, const twi_stored *stored, tw_world *world, bool strict) {
    const tw_store_options *options = &store->options;
    TW_TRY(options->processors ? bind_listed(options->processors, world, strict) : TW_OK);
    return options->bind ? options->bind(world, stored->info.id.text, options->user) : TW_OK;
}

typedef struct search {
    tw_store *store;
    const twi_stored *stored;
    int64_t tick;
    int64_t owner;
    int64_t full;
    tw_world *world;
} search;

static tw_status find_full(twi_db *db, void *user) {
    search *s = user;
    twi_tick_owner owner;
    TW_TRY(twi_find_owner(s->store, db, s->stored, s->tick, &owner));
    s->owner = owner.serial;
    twi_query row = TWI_QUERY(db,
                              "SELECT tick FROM store_ticks WHERE world = ? AND tick <= ? AND"
                              " whole_at NOT NULL ORDER BY tick DESC LIMIT 1",
                              twi_int(owner.serial), twi_int(s->tick));
    bool found = twi_next_row(&row);
    s->full = found ? twi_int_at(&row, 0) : 0;
    TW_TRY(twi_end_query(&row));
    return found ? TW_OK : tw_fail(TW_CORRUPT, "the catalog has lost tick %" PRId64, s->tick);
}

tw_status twi_find_full_tick(tw_store *store, const twi_stored *stored, int64_t tick,
                             int64_t *owner, int64_t *full) {
    search s = {.store = store, .stored = stored, .tick = tick};
    TW_TRY(twi_catalog_read(store, find_full, &s));
    *owner = s.owner;
    *full = s.full;
    return TW_OK;
}

static tw_status read_full(twi_db *db, void *user) {
    const search *s = user;
    return twi_read_rows(s->store, db, s->owner, s->full, s->world);
}

static tw_status load_full(search *s, tw_world **world) {
    tw_status status = TW_CORRUPT;
    for (int attempt = 0; attempt < READ_ATTEMPTS && status == TW_CORRUPT; attempt++) {
        tw_destroy(world);
        TW_TRY(twi_new_world(s->store, world));
        s->world = *world;
        status = twi_catalog_read(s->store, read_full, s);
    }
    TW_TRY(status);
    return twi_bind_world(s->store, s->stored, *world, false);
}

static tw_status replay_to(const search *s, tw_world *world, twi_tick_inputs *inputs) {
    TW_TRY(twi_bind_world(s->store, s->stored, world, true));
    for (int64_t tick = tw_tick(world); tick <= s->tick; tick++) {
        TW_TRY(twi_read_inputs(s->store, s->stored, tick, inputs));
        TW_TRY(twi_run_inputs(s->store, s->stored, inputs, world, NULL));
        if (tw_hash(world) != inputs->hash) {
            return tw_fail(TW_MISMATCH,
                           "it has no stored rows, and replay gave another state at tick %" PRId64,
                           tick);
        }
    }
    return TW_OK;
}

static tw_status reach(search *s, tw_world **world) {
    TW_TRY(twi_catalog_read(s->store, find_full, s));
    bool is_on_the_way = *world && tw_tick(*world) > s->full && tw_tick(*world) <= s->tick;
    TW_TRY(is_on_the_way ? TW_OK : load_full(s, world));
    if (s->full == s->tick) {
        return TW_OK;
    }
    twi_tick_inputs inputs = {0};
    tw_status status = replay_to(s, *world, &inputs);
    twi_free_inputs(&inputs);
    return status;
}

tw_status twi_reach_tick(tw_store *store, const twi_stored *stored, int64_t tick,
                         tw_world **world) {
    TW_TRY(twi_expect_tick(stored, tick));
    tw_status status = reach(&(search){.store = store, .stored = stored, .tick = tick}, world);
    if (status != TW_OK) {
        return tw_fail(status, "cannot read tick %" PRId64 " of world \"%s\": %s", tick,
                       twi_label(stored), tw_error());
    }
    return TW_OK;
}

/* ---- The present ---- */

typedef struct head {
    twi_stored *stored;
    tw_bytes *edits;
} head;

/* The world's row is read again, as the edits must be those that go with its last tick. */
static tw_status read_present(twi_db *db, void *user) {
    const head *h = user;
    TW_TRY(twi_world_by_serial(db, h->stored->serial, h->stored));
    return twi_read_edits(db, h->stored->serial, h->stored->info.tick, h->edits);
}

tw_status twi_load_present(tw_store *store, twi_stored *stored, twi_stored_present *present) {
    *present = (twi_stored_present){0};
    TW_TRY(twi_catalog_read(store, read_present, &(head){stored, &present->edits}));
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
    tw_status status = edits->size ? tw_load(world, edits->data, edits->size) : TW_OK;
    if (status != TW_OK) {
        return tw_fail(status, "cannot apply the edits that were saved to world \"%s\": %s",
                       twi_label(stored), tw_error());
    }
    return TW_OK;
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

tw_status tw_store_each_tick(tw_store *store, const char *name, int64_t from, int64_t to,
                             uint64_t every,
                             tw_status (*visit)(int64_t tick, const tw_world *snapshot, void *user),
                             void *user) {
    twi_stored stored;
    TW_TRY(twi_locate(store, name, to, &stored));
    TW_TRY(twi_settle_range(&stored, &from, &to));
    every = every ? every : 1;
    tw_world *world = NULL;
    tw_status status = TW_OK;
    for (uint64_t i = 0; status == TW_OK && i <= (uint64_t)(to - from) / every; i++) {
        int64_t tick = from + (int64_t)(i * every);
        tw_world *snapshot = NULL;
        status = twi_reach_tick(store, &stored, tick, &world);
        status = status == TW_OK ? tw_snapshot(world, &snapshot) : status;
        status = status == TW_OK ? visit(tick, snapshot, user) : status;
        tw_destroy(&snapshot);
    }
    tw_destroy(&world);
    return status;
}
