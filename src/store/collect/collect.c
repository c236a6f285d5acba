#include "store/collect/collect.h"

#include "base/error.h"
#include "store/catalog/server_requests.h"
#include "store/collect/drop.h"
#include "store/collect/litter.h"
#include "store/collect/space.h"
#include "store/collect/tidy.h"
#include "store/write/queue.h"

typedef struct collection {
    tw_store *store;
    twi_audit_line audit;
    twi_tick_needs needs;
    tw_collected collected;
    bool is_requested; /* in the catalog */
    twi_error failure; /* the first */
} collection;

static bool is_thinning(const collection *c) {
    return c->needs.asked.world != 0;
}

static uint64_t folder_size(const tw_store *store) {
    return twi_measure_path(&store->disk, store->folder.text);
}

/* The ticks that would go if no other world read them, less those that do go. */
static tw_status count_held_ticks(twi_db *db, void *user) {
    collection *c = user;
    twi_tick_needs alone = {c->needs.asked, .ignores_others = true};
    uint64_t given_up = 0, doomed = 0;
    tw_status status = twi_load_needs(&alone, db);
    if (status == TW_OK) {
        status = twi_count_doomed(&alone, db, &given_up);
    }
    twi_free_needs(&alone);
    TW_TRY(status);
    TW_TRY(twi_count_doomed(&c->needs, db, &doomed));
    c->collected.held_ticks = given_up - twi_min(given_up, doomed);
    return TW_OK;
}

/* ---- A dry run ---- */

static tw_status add_catalog_slack(twi_db *db, void *freed_bytes) {
    uint64_t slack = 0;
    TW_TRY(twi_measure_slack(db, &slack));
    *(uint64_t *)freed_bytes += slack;
    return TW_OK;
}

static tw_status estimate(collection *c, twi_footprint_visitor *visit, void *user) {
    tw_collected *collected = &c->collected;
    uint64_t retired = 0, strays = 0;
    TW_TRY(twi_expect_own_process(c->store));
    twi_catch_up(c->store, 0);
    TW_TRY(twi_survey_space(c->store, &c->needs, visit, user, collected));
    TW_TRY(twi_measure_retired(c->store, &collected->held_bytes, &retired));
    if (is_thinning(c)) {
        TW_TRY(twi_catalog_read(c->store, count_held_ticks, c));
    } else {
        TW_TRY(twi_measure_strays(c->store, &strays));
        collected->freed_bytes += retired + strays;
    }
    TW_TRY(twi_catalog_read(c->store, add_catalog_slack, &collected->freed_bytes));
    collected->bytes = folder_size(c->store);
    collected->freed_bytes = twi_min(collected->freed_bytes, collected->bytes);
    return TW_OK;
}

/* ---- The real thing ---- */

static tw_status load_needs(twi_db *db, void *user) {
    collection *c = user;
    TW_TRY(twi_load_needs(&c->needs, db));
    return is_thinning(c) ? count_held_ticks(db, c) : TW_OK;
}

static tw_status write_request(twi_db *db, void *user) {
    collection *c = user;
    if (is_thinning(c)) {
        TW_TRY(twi_insert_thinning(db, &c->needs.asked));
    }
    TW_TRY(twi_create_server_tables(c->store, db));
    return twi_insert_audit_line(db, &c->audit);
}

/* A world that is half removed may yet store a tick. */
static tw_status drop_ticks(void *user) {
    collection *c = user;
    if (!c->is_requested) {
        TW_TRY(twi_catalog_write(c->store, write_request, c));
        c->is_requested = true;
    }
    twi_mutex_lock(&c->store->removing);
    tw_status status = twi_catalog_read(c->store, load_needs, c);
    twi_mutex_unlock(&c->store->removing);
    return status == TW_OK ? twi_drop_doomed(c->store, &c->needs, &c->collected) : status;
}

/* Tells whether to go on. */
static bool note(collection *c, tw_status status) {
    bool goes_on = status == TW_OK || twi_is_bearable(status);
    if (status != TW_OK && (c->failure.status == TW_OK || !goes_on)) {
        twi_keep_error(status, &c->failure);
    }
    return goes_on;
}

static tw_status clear_litter(void *store) {
    return twi_clear_litter(store);
}

static tw_status delete_dead_files(void *store) {
    return twi_delete_dead_files(store);
}

static tw_status clear_spoilt(void *store) {
    return twi_clear_spoilt(store);
}

/* The catalog's free pages may be the room that is missing. */
static tw_status rewrite_files(tw_store *store) {
    tw_status status = twi_with_reserve(store, TWI_LOAN_TO_REWRITE, clear_spoilt, store);
    if (status != TW_DISK_FULL) {
        return status;
    }
    TW_TRY(twi_compact_catalog(store));
    return twi_with_reserve(store, TWI_LOAN_TO_REWRITE, clear_spoilt, store);
}

static tw_status explain_leftovers(tw_status status) {
    if (status == TW_DISK_FULL) {
        return twi_at(status, "the ticks are dropped, but there is no room to rewrite the files "
                              "that still have their rows. Drop more, remove a world or free some "
                              "of the disk, and then run gc");
    }
    return twi_at(status, "rows of dropped ticks stay in the tables until gc can finish");
}

static void free_all(collection *c) {
    tw_store *store = c->store;
    bool is_gc = !is_thinning(c);
    twi_scrape_room(store);
    if (is_gc && !note(c, twi_with_reserve(store, TWI_LOAN_TO_FREE, clear_litter, store))) {
        return;
    }
    if (!note(c, twi_with_reserve(store, TWI_LOAN_TO_FREE, drop_ticks, c))) {
        return;
    }
    tw_status status = twi_with_reserve(store, TWI_LOAN_TO_FREE, delete_dead_files, store);
    if (!note(c, explain_leftovers(status))) {
        return;
    }
    if (!note(c, explain_leftovers(rewrite_files(store)))) {
        return;
    }
    if (is_gc && (!note(c, twi_merge_small_files(store)) || !note(c, twi_clear_litter(store)))) {
        return;
    }
    if (note(c, twi_remove_empty_tables(store))) {
        note(c, twi_compact_catalog(store));
    }
}

static tw_status collect(collection *c) {
    tw_store *store = c->store;
    tw_collected *collected = &c->collected;
    TW_TRY(twi_expect_writable(store));
    if (atomic_exchange(&store->is_collecting, true)) {
        return tw_fail(TW_BUSY, "a gc or a thinning is at work in %s already", store->folder.text);
    }
    twi_catch_up(store, 0);
    collected->bytes = folder_size(store);
    free_all(c);
    twi_settle_reserve(store, c->failure.status == TW_OK);
    collected->freed_bytes = collected->bytes - twi_min(collected->bytes, folder_size(store));
    note(c, twi_measure_retired(store, &collected->held_bytes, &(uint64_t){0}));
    store->is_collecting = false;
    return twi_restore_error(&c->failure);
}

static tw_status finish(collection *c, tw_status status, tw_collected *collected) {
    twi_free_needs(&c->needs);
    if (collected) {
        *collected = c->collected;
    }
    return status;
}

tw_status tw_store_space(tw_store *store,
                         tw_status (*visit)(const tw_footprint *footprint, void *user), void *user,
                         tw_collected *all) {
    collection c = {.store = store};
    return finish(&c, estimate(&c, visit, user), all);
}

tw_status twi_store_gc(tw_store *store, twi_asker asker, bool dry_run, tw_collected *collected) {
    collection c = {store, .audit = {asker.time, asker.name, "gc", "data folder", NULL}};
    return finish(&c, dry_run ? estimate(&c, NULL, NULL) : collect(&c), collected);
}

tw_status twi_store_thin(tw_store *store, twi_asker asker, const char *name, int64_t before,
                         uint32_t keep_every, bool dry_run, tw_collected *collected) {
    twi_stored stored;
    TW_TRY(twi_locate(store, name, TW_PRESENT, &stored));
    const char *label = twi_label(&stored);
    if (stored.info.removed) {
        return tw_fail(TW_NOT_FOUND, "world \"%s\" has been removed: gc drops its ticks", label);
    }
    int64_t first_kept = before < stored.info.last_tick ? before : stored.info.last_tick;
    first_kept = first_kept > stored.began_at ? first_kept : stored.began_at;
    collection c = {store,
                    {asker.time, asker.name, "thin_world", label, stored.info.id.text},
                    .needs.asked = {stored.serial, first_kept - 1, keep_every}};
    return finish(&c, dry_run ? estimate(&c, NULL, NULL) : collect(&c), collected);
}

static twi_asker owner_now(void) {
    return (twi_asker){"owner", twi_wall_milliseconds()};
}

tw_status tw_store_gc(tw_store *store, bool dry_run, tw_collected *collected) {
    return twi_store_gc(store, owner_now(), dry_run, collected);
}

tw_status tw_store_thin(tw_store *store, const char *name, int64_t before, uint32_t keep_every,
                        bool dry_run, tw_collected *collected) {
    return twi_store_thin(store, owner_now(), name, before, keep_every, dry_run, collected);
}
