/* Each call is made again and again on a copy of one folder, with one allocation after another
 * refused. It must succeed, or fail with TW_NO_MEMORY and then succeed, and every tick must be
 * whole.
 *
 * Allocations are only sampled, and SQLite's and Jansson's many thousands most thinly, unless
 * TICKWOOD_EVERY_ALLOCATION is set. */
#include <stdlib.h>

#include "rig.h"
#include "store/pack/unpack.h"
#include "support/shortage.h"
#include "tickwood/report.h"

enum { TICKS = 2 }; /* in the folder at the start */

typedef struct trial {
    tw_backend backend;
    tw_store_options options;
    disk *crashed; /* with a tick for the next opening to seal */
    disk *closed;
    uint64_t hashes[TICKS + 2];

    disk *disk;
    tw_store *store;
    tw_world *world;
} trial;

static tw_status make_world(const trial *t, size_t movers, tw_world **world) {
    return make_scene(movers, 2, &(tw_world_options){.allocator = t->options.allocator}, world);
}

static void make_folders(trial *t, tw_backend backend) {
    *t = (trial){.backend = backend, .options = scene_store_options(), .disk = disk_create()};
    t->options.allocator = shortage_spared_allocator();
    assert_ok(open_on(t->disk, &t->options, &t->store));
    assert_ok(make_world(t, many_rows(TW_LANCE), &t->world));
    assert_ok(
        tw_store_add(t->store, t->world, &(tw_stored_options){"w", .backend = backend}, NULL));
    run_noting(t->world, 1, t->hashes);
    assert_ok(tw_store_flush(t->store));
    run_noting(t->world, 1, t->hashes);
    assert_ok(tw_store_sync(t->store));
    t->crashed = disk_after_crash(t->disk, CRASH_LOSES, 0);
    assert_ok(tw_store_close(&t->store));
    t->closed = disk_after_crash(t->disk, CRASH_LOSES, 0);
    assert_ok(tw_set_recorder(t->world, NULL, false));
    run_noting(t->world, 1, t->hashes);
}

static void end_trial(trial *t) {
    tw_destroy(&t->world);
    assert_ok(tw_store_close(&t->store));
    disk_destroy(t->disk);
}

/* ---- The calls ---- */

static tw_status open_store(trial *t) {
    return open_on(t->disk, &t->options, &t->store);
}

static tw_status open_to_read(trial *t) {
    tw_store_options options = t->options;
    options.read_only = true;
    return open_on(t->disk, &options, &t->store);
}

static tw_status resume(trial *t) {
    return tw_store_resume(t->store, "w", &t->world);
}

static tw_status open_and_resume(trial *t) {
    TW_TRY(open_store(t));
    return resume(t);
}

static tw_status step_and_flush(trial *t) {
    TW_TRY(tw_run(t->world, TICKS + 1 - tw_tick(t->world)));
    return tw_store_flush(t->store);
}

static tw_status open_and_edit(trial *t) {
    TW_TRY(open_and_resume(t));
    return tw_despawn(t->world, 1);
}

static tw_status save(trial *t) {
    return tw_store_save(t->store, "w", t->world);
}

static tw_status fork_world(trial *t) {
    return tw_store_fork(t->store, "w", 0, NULL, &(tw_stored_options){.name = "f"}, &t->world);
}

static tw_status open_and_make(trial *t) {
    TW_TRY(open_store(t));
    return make_world(t, 3, &t->world);
}

static tw_status add(trial *t) {
    return tw_store_add(t->store, t->world, &(tw_stored_options){"f", .note = "new"}, NULL);
}

/* So many rows that they pass the journal by, on either back end. */
static tw_status open_and_add_many(trial *t) {
    TW_TRY(open_store(t));
    TW_TRY(tw_create(&(tw_world_options){.allocator = t->options.allocator}, &t->world));
    TW_TRY(tw_spawn_copies(t->world, many_rows(t->backend), NULL, (tw_value[]){TW_DEFAULT(Frozen)},
                           1));
    return tw_store_add(t->store, t->world, &(tw_stored_options){"f", .backend = t->backend}, NULL);
}

static tw_status step_and_sync(trial *t) {
    TW_TRY(tw_run(t->world, 1 - tw_tick(t->world)));
    return tw_store_sync(t->store);
}

static tw_status replay(trial *t) {
    tw_divergence result;
    TW_TRY(tw_store_replay(t->store, "w", 0, TW_PRESENT, &result));
    assert_int_equal(result.difference.kind, TW_SAME);
    assert_int_equal(result.tick, TICKS - 1);
    return TW_OK;
}

static tw_status verify(trial *t) {
    tw_verified verified;
    TW_TRY(tw_store_verify(t->store, NULL, NULL, &verified));
    assert_int_equal(verified.problems, 0);
    assert_int_equal(verified.ticks, TICKS + 1);
    return TW_OK;
}

static tw_status check_table(const tw_table_info *table, void *count) {
    assert_string_equal(table->name_space, "archetypes");
    ++*(size_t *)count;
    return TW_OK;
}

static tw_status look_around(trial *t) {
    tw_stored_info info;
    tw_divergence parted;
    size_t tables = 0;
    TW_TRY(tw_store_find(t->store, "w", &info));
    assert_string_equal(info.name, "w");
    TW_TRY(tw_store_set_note(t->store, "w", "seen"));
    TW_TRY(tw_store_diff(t->store, "w", "w", TW_EARLIEST, TW_PRESENT, &parted));
    assert_int_equal(parted.tick, TICKS - 1);
    TW_TRY(tw_store_tables(t->store, check_table, &tables));
    assert_true(tables > 1);
    return TW_OK;
}

static tw_status thin_and_collect(trial *t) {
    tw_collected foreseen;
    TW_TRY(tw_store_space(t->store, NULL, NULL, &foreseen));
    TW_TRY(tw_store_thin(t->store, "w", TW_PRESENT, 2, false, NULL));
    return tw_store_gc(t->store, false, NULL);
}

static tw_status pack_and_unpack(trial *t) {
    return twi_copy_world(t->store, "w", t->store, &(tw_stored_options){.name = "f"}, NULL);
}

static tw_status discard(const void *bytes TW_I_UNUSED, size_t size TW_I_UNUSED,
                         void *user TW_I_UNUSED) {
    return TW_OK;
}

static tw_status trace_a_column(trial *t) {
    tw_source source;
    TW_TRY(tw_source_stored(t->store, "w", &source));
    tw_selection selection = {.entity = 1, .columns = "position__x", .from = -1, .has_from = true};
    return tw_export(&source, &selection, TW_CSV, discard, NULL);
}

/* ---- What must hold afterwards ---- */

static void has_its_ticks(trial *t) {
    assert_history(t->store, "w", TICKS - 1, TICKS - 1, t->hashes);
}

static void is_whole(trial *t) {
    has_its_ticks(t);
    assert_verifies(t->store);
}

static void has_a_new_tick(trial *t) {
    assert_history(t->store, "w", TICKS, TICKS, t->hashes);
    assert_verifies(t->store);
}

static void is_present_of(trial *t, const char *name) {
    tw_world *present = NULL;
    assert_ok(tw_store_read(t->store, name, TW_PRESENT, &present));
    assert_int_equal(tw_hash(present), tw_hash(t->world));
    tw_destroy(&present);
}

static void is_present(trial *t) {
    is_present_of(t, "w");
}

static void is_resumed(trial *t) {
    assert_int_equal(tw_hash(t->world), t->hashes[TICKS]);
}

static void is_added(trial *t) {
    is_present_of(t, "f");
}

static void is_copied(trial *t) {
    assert_history(t->store, "f", TICKS - 1, TICKS - 1, t->hashes);
    assert_verifies(t->store);
}

typedef struct call {
    const char *name;
    tw_status (*prepare)(trial *t);
    tw_status (*make)(trial *t);
    void (*check)(trial *t);
    bool meets_back_end;
} call;

static const call calls[] = {
    {"open", NULL, open_store, is_whole, false},
    {"open to read", NULL, open_to_read, has_its_ticks, false},
    {"resume", open_store, resume, is_resumed, true},
    {"step and flush", open_and_resume, step_and_flush, has_a_new_tick, true},
    {"step many rows", open_and_add_many, step_and_sync, is_added, true},
    {"save", open_and_edit, save, is_present, false},
    {"fork", open_store, fork_world, is_added, false},
    {"add", open_and_make, add, is_added, false},
    {"replay", open_to_read, replay, NULL, false},
    {"verify", open_store, verify, NULL, true},
    {"thin and collect", open_store, thin_and_collect, is_whole, false},
    {"pack and unpack", open_store, pack_and_unpack, is_copied, false},
    {"trace a column", open_to_read, trace_a_column, NULL, false},
    {"look around", open_store, look_around, NULL, false},
};

/* Tells whether there was an `nth` allocation. */
static bool run_trial(trial *t, const call *c, shortage_source source, long nth, bool lasts) {
    t->disk = disk_after_crash(c->prepare ? t->closed : t->crashed, CRASH_KEEPS, 0);
    assert_ok(c->prepare ? c->prepare(t) : TW_OK);
    shortage_begin(source, nth, lasts);
    tw_status status = c->make(t);
    bool was_refused = shortage_end();
    if (status == TW_NO_MEMORY && was_refused) {
        status = c->make(t);
    }
    if (status != TW_OK) {
        fail_msg("%s, without allocation %ld of source %d: %s", c->name, nth, source, tw_error());
    }
    if (c->check) {
        c->check(t);
    }
    end_trial(t);
    return was_refused;
}

static void refuse_each(tw_backend backend) {
    static const long strides[SHORTAGE_SOURCES] = {3, 751, 1, 751};
    bool is_thorough = getenv("TICKWOOD_EVERY_ALLOCATION") != NULL;
    long refused[SHORTAGE_SOURCES] = {0};
    trial t;
    make_folders(&t, backend);
    end_trial(&t);
    for (const call *c = calls; c < calls + TWI_LENGTH(calls); c++) {
        for (int source = 0;
             source < SHORTAGE_SOURCES && (backend == TW_LANCE || c->meets_back_end); source++) {
            bool is_long = c->make == thin_and_collect || c->make == pack_and_unpack;
            long stride = is_thorough ? 1 : strides[source] * (is_long ? 31 : 1);
            for (long nth = 0; run_trial(&t, c, (shortage_source)source, nth, nth % 2);
                 nth += stride) {
                if (is_thorough && source == SHORTAGE_OURS) {
                    run_trial(&t, c, SHORTAGE_OURS, nth, !(nth % 2));
                }
                refused[source]++;
            }
        }
    }
    print_message("refused %ld of ours, %ld of SQLite's, %ld of zstd's and %ld of Jansson's\n",
                  refused[0], refused[1], refused[2], refused[3]);
    assert_true(refused[SHORTAGE_OURS] > 10 && refused[SHORTAGE_SQLITE] > 0 &&
                refused[SHORTAGE_ZSTD] > 0);
    assert_true(backend == TW_LANCE || refused[SHORTAGE_JANSSON] > 0);
    disk_destroy(t.crashed);
    disk_destroy(t.closed);
}

TEST(a_refused_allocation_loses_nothing_on_lance) {
    refuse_each(TW_LANCE);
}

TEST(a_refused_allocation_loses_nothing_on_iceberg) {
    refuse_each(TW_ICEBERG);
}

int main(void) {
    shortage_install(disk_is_working);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_refused_allocation_loses_nothing_on_lance),
        cmocka_unit_test(a_refused_allocation_loses_nothing_on_iceberg),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
