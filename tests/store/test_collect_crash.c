/* Thinning and gc under power cuts, failing and full disks, and interruptions. Whenever they end,
 * each needed tick must read as before, and doing them again must come to the same tables.
 *
 * Only a sample of the moments is tried, unless TICKWOOD_EVERY_CRASH is set. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/hash.h"
#include "rig.h"
#include "tickwood/interrupt.h"

enum { TICKS = 8, FORKED_AT = 1, EVERY = 3 };

typedef struct trial {
    uint64_t hashes[TICKS + 1];
    char tables[200]; /* as the work leaves them when nothing goes wrong */
    uint64_t points;
    uint64_t stride;
    char failure[TW_MAX_ERROR + 64];
} trial;

/* A table with batches of its own, a packed one, and one that everyone leaves at a dropped tick. */
static void change(tw_world *world) {
    int64_t tick = tw_tick(world);
    assert_ok(tw_despawn(world, 10 + (tw_entity)tick));
    assert_ok(tw_spawn(world, NULL, TW_NEW(Velocity, .vx = (double)tick)));
    if (tick == 3) {
        assert_ok(tw_despawn(world, 1));
    }
}

static tw_world *add_world(rig *r, const char *name, size_t rows) {
    tw_world *world = NULL;
    assert_ok(tw_create(NULL, &world));
    assert_ok(tw_spawn(world, NULL, TW_DEFAULT(Frozen)));
    assert_ok(tw_spawn_copies(world, rows, NULL, (tw_value[]){TW_DEFAULT(Position)}, 1));
    assert_ok(
        tw_store_add(r->store, world, &(tw_stored_options){name, .backend = r->backend}, NULL));
    return world;
}

static void fill_folder(rig *r, trial *t) {
    tw_world *world = add_world(r, "w", many_rows(r->backend)), *fork = NULL;
    tw_world *gone = add_world(r, "gone", 20);
    run_noting(world, 1, t->hashes);
    while (tw_tick(world) < TICKS) {
        change(world);
        run_noting(world, 1, t->hashes);
        assert_ok(tw_step(gone));
        if (tw_tick(world) == TICKS / 2) {
            assert_ok(tw_store_flush(r->store));
        }
    }
    assert_ok(
        tw_store_fork(r->store, "w", FORKED_AT, NULL, &(tw_stored_options){.name = "f"}, &fork));
    assert_ok(tw_store_remove(r->store, "gone"));
    tw_destroy(&world);
    tw_destroy(&fork);
    tw_destroy(&gone);
    reopen(r);
}

static tw_status work(tw_store *store) {
    TW_TRY(tw_store_thin(store, "w", TW_PRESENT, EVERY, false, NULL));
    return tw_store_gc(store, false, NULL);
}

/* These checks run inside the disk's hook, so they cannot assert. */
static tw_status check_ticks(const trial *t, tw_store *store) {
    for (int64_t tick = -1; tick < TICKS; tick++) {
        bool is_needed = tick <= FORKED_AT || (tick + 1) % EVERY == 0 || tick == TICKS - 1;
        tw_world *past = NULL;
        tw_status status = tw_store_read(store, tick <= FORKED_AT ? "f" : "w", tick, &past);
        if (status == TW_OK && tw_hash(past) != t->hashes[tick + 1]) {
            status = tw_fail(TW_MISMATCH, "tick %d has changed", (int)tick);
        }
        tw_destroy(&past);
        if (is_needed || status != TW_NOT_FOUND) {
            TW_TRY(status);
        }
    }
    return TW_OK;
}

static tw_status describe_tables(twi_db *db, void *text) {
    twi_query row =
        TWI_QUERY(db, "SELECT printf('%d files, %d rows, %d ticks, %d to do', count(*), sum(rows),"
                      " (SELECT count(*) FROM store_ticks),"
                      " (SELECT count(*) FROM store_spoilt) + (SELECT count(*) FROM store_mends))"
                      " FROM store_files WHERE size > 0");
    twi_next_row(&row);
    twi_copy_text_at(&row, 0, text, sizeof((trial *)NULL)->tables);
    return twi_end_query(&row);
}

static tw_status refuse(const tw_damage *damage, void *user TW_I_UNUSED) {
    return tw_fail(TW_CORRUPT, "%s %s", damage->file, damage->problem);
}

static tw_status finish_work(const trial *t, tw_store *store) {
    char tables[sizeof t->tables];
    tw_verified verified;
    TW_TRY(check_ticks(t, store));
    TW_TRY(tw_store_verify(store, refuse, NULL, &verified));
    TW_TRY(work(store));
    TW_TRY(check_ticks(t, store));
    TW_TRY(twi_catalog_read(store, describe_tables, tables));
    if (strcmp(tables, t->tables) != 0) {
        return tw_fail(TW_MISMATCH, "%s, and not %s", tables, t->tables);
    }
    return tw_store_verify(store, refuse, NULL, &verified);
}

static disk *open_copy(const disk *d, tw_store **store) {
    disk *copy = disk_after_crash(d, CRASH_KEEPS, 0);
    assert_ok(open_on(copy, NULL, store));
    return copy;
}

static void prepare(rig *r, trial *t, uint64_t stride) {
    *t = (trial){.stride = getenv("TICKWOOD_EVERY_CRASH") ? 1 : stride};
    fill_folder(r, t);
    tw_store *store = NULL;
    disk *copy = open_copy(r->disk, &store);
    assert_ok(work(store));
    assert_ok(twi_catalog_read(store, describe_tables, t->tables));
    assert_non_null(strstr(t->tables, "3 files"));
    assert_non_null(strstr(t->tables, "6 ticks, 0 to do"));
    assert_ok(tw_store_close(&store));
    disk_destroy(copy);
}

static void check_survivor(trial *t, const disk *d, crash_kind kind) {
    disk *after = disk_after_crash(d, kind, t->points);
    tw_store *store = NULL;
    tw_status status = open_on(after, NULL, &store);
    status = status == TW_OK ? finish_work(t, store) : status;
    if (status == TW_OK && disk_count(after, "/data/0") != 3) {
        status = tw_fail(TW_MISMATCH, "a stray is left");
    }
    if (status != TW_OK && !t->failure[0]) {
        snprintf(t->failure, sizeof t->failure, "crash %d of kind %d: %s", (int)t->points, kind,
                 tw_error());
    }
    (void)tw_store_close(&store);
    disk_destroy(after);
}

static int crash(const disk *d, const char *verb TW_I_UNUSED, void *user) {
    trial *t = user;
    t->points++;
    for (int kind = CRASH_LOSES; kind <= CRASH_KEEPS; kind++) {
        if ((t->points * 3 + (uint64_t)kind) % t->stride == 0) {
            check_survivor(t, d, (crash_kind)kind);
        }
    }
    return 0;
}

RIG_TEST(a_crash_at_any_moment_loses_no_needed_tick) {
    trial t;
    prepare(r, &t, 149);
    disk_set_hook(r->disk, crash, &t);
    assert_ok(work(r->store));
    disk_set_hook(r->disk, NULL, NULL);
    assert_string_equal(t.failure, "");
    assert_true(t.points > 200);
    cut_power(r); /* what was dropped stays so */
    tw_world *past = NULL;
    assert_fails(tw_store_read(r->store, "w", 3, &past), TW_NOT_FOUND, "was dropped");
}

typedef struct fault {
    int64_t countdown;
    int error;
} fault;

static int fail_for_a_while(const disk *d TW_I_UNUSED, const char *verb TW_I_UNUSED, void *user) {
    fault *f = user;
    return --f->countdown < 0 && f->countdown > -4 ? f->error : 0;
}

static bool stop_at_last(void *user) {
    return --((fault *)user)->countdown < 0;
}

static void try_each_fault(rig *r, bool interrupts) {
    trial t;
    prepare(r, &t, interrupts ? 17 : 101);
    for (uint64_t point = 0;; point += t.stride) {
        tw_store *store = NULL;
        disk *copy = open_copy(r->disk, &store);
        fault f = {(int64_t)point, point % 2 ? EIO : ENOSPC};
        disk_set_hook(copy, interrupts ? NULL : fail_for_a_while, &f);
        tw_set_interrupt(interrupts ? &(tw_interrupt){stop_at_last, &f} : NULL, NULL);
        tw_status status = work(store);
        tw_set_interrupt(NULL, NULL);
        disk_set_hook(copy, NULL, NULL);
        if (interrupts || f.countdown >= 0) {
            assert_int_equal(status, f.countdown < 0 ? TW_STOPPED : TW_OK);
        }
        assert_ok(finish_work(&t, store));
        assert_ok(tw_store_close(&store));
        disk_destroy(copy);
        if (f.countdown >= 0) {
            assert_true(point > 30);
            break;
        }
    }
}

RIG_TEST(the_work_can_be_finished_after_the_disk_has_failed) {
    try_each_fault(r, false);
}

RIG_TEST(the_work_can_be_stopped_and_finished_later) {
    try_each_fault(r, true);
}

static void run_with_noise(tw_world *world, int ticks, uint64_t *hashes) {
    for (int i = 0; i < ticks; i++) {
        for (tw_entity entity = 2; tw_alive(world, entity); entity++) {
            uint64_t noise = twi_mix(entity, (uint64_t)tw_tick(world));
            *tw_get_mut(world, entity, Position) = (Position){(double)noise, (double)~noise / 3};
        }
        run_noting(world, 1, hashes);
    }
}

/* Half of each of six files is to stay, and there is room for less than one and a half of them. */
RIG_TEST(a_nearly_full_disk_is_enough) {
    enum { FILES = 6, EACH = 4 };
    uint64_t hashes[FILES * EACH + 2];
    tw_world *world = add_world(r, "w", 4200);
    run_noting(world, 1, hashes);
    for (int i = 0; i < FILES; i++) {
        run_with_noise(world, EACH, hashes);
        assert_ok(tw_store_flush(r->store));
    }
    tw_destroy(&world);
    reopen(r);
    size_t tables = disk_size(r->disk, "/archetypes");
    disk_set_capacity(r->disk, disk_size(r->disk, "/data/") + tables / FILES * 5 / 4);
    assert_ok(tw_store_thin(r->store, "w", TW_PRESENT, 2, false, NULL));
    assert_in_range(disk_size(r->disk, "/archetypes"), tables / 3, tables * 2 / 3);
    for (int64_t tick = -1; tick < FILES * EACH; tick += 2) {
        assert_history(r->store, "w", tick, tick, hashes);
    }

    assert_ok(tw_store_remove(r->store, "w"));
    reopen(r);
    disk_set_capacity(r->disk, disk_size(r->disk, "/data/") + (150 << 10));
    assert_ok(tw_store_gc(r->store, false, NULL));
    assert_int_equal(disk_count(r->disk, "/archetypes"), 0);
    assert_true(disk_size(r->disk, "/data/") < 250 << 10);
}

RIG_TEST(a_world_that_filled_the_disk_can_be_removed_and_collected) {
    uint64_t hashes[12];
    tw_world *world = add_world(r, "w", 36000);
    run_noting(world, 1, hashes);
    run_with_noise(world, 2, hashes);
    assert_ok(tw_store_sync(r->store));
    disk_set_capacity(r->disk, disk_size(r->disk, "/data/") + (350 << 10));
    run_with_noise(world, 1, hashes);
    assert_fails(tw_store_sync(r->store), TW_DISK_FULL, "the last durable tick");
    assert_ok(tw_store_remove(r->store, "w"));
    assert_ok(tw_store_gc(r->store, false, NULL));
    assert_int_equal(disk_count(r->disk, "/archetypes"), 0);
    tw_destroy(&world);
}

/* ---- A disk that is full to the last byte ---- */

enum { RESERVE = 512 << 10, MOST_TICKS = 200 };

static void take_all_room(rig *r) {
    disk_set_capacity(r->disk, disk_size(r->disk, "/data/"));
}

/* Gives the last durable tick of "w". */
static int64_t run_until_full(rig *r, uint64_t *hashes) {
    tw_world *world = add_world(r, "w", 20000);
    run_noting(world, 1, hashes);
    disk_set_capacity(r->disk, 6 << 20);
    while (tw_store_sync(r->store) == TW_OK) {
        assert_true(tw_tick(world) < MOST_TICKS);
        run_with_noise(world, 1, hashes);
    }
    assert_fails(tw_store_sync(r->store), TW_DISK_FULL, "the last durable tick");
    assert_true(disk_size(r->disk, ".reserve") >= RESERVE);
    int64_t last = tw_tick(world) - 2;
    tw_destroy(&world);
    return last;
}

/* Whatever closing frees, someone else takes. */
static void reopen_full(rig *r) {
    (void)tw_store_close(&r->store);
    take_all_room(r);
    assert_ok(open_on(r->disk, &r->options, &r->store));
    take_all_room(r);
}

static void assert_records(rig *r) {
    uint64_t hashes[4];
    tw_world *world = add_world(r, "next", 20000);
    run_noting(world, 2, hashes);
    assert_ok(tw_store_flush(r->store));
    assert_history(r->store, "next", -1, 1, hashes);
    tw_destroy(&world);
}

RIG_TEST(the_reserve_is_enough_to_remove_and_collect) {
    uint64_t hashes[MOST_TICKS + 2];
    run_until_full(r, hashes);
    reopen_full(r);
    assert_ok(tw_store_remove(r->store, "w"));
    reopen_full(r);
    assert_ok(tw_store_gc(r->store, false, NULL));
    assert_int_equal(disk_count(r->disk, "/archetypes"), 0);
    assert_records(r);
    reopen(r);
    assert_int_equal(disk_count(r->disk, ".reserve"), 0);
}

RIG_TEST(a_thinning_without_room_says_how_to_go_on) {
    uint64_t hashes[MOST_TICKS + 2];
    int64_t last = run_until_full(r, hashes);
    reopen_full(r);
    assert_fails(tw_store_thin(r->store, "w", TW_PRESENT, 2, false, NULL), TW_DISK_FULL,
                 "Drop more");
    assert_history(r->store, "w", 1, 1, hashes);
    assert_true(disk_size(r->disk, ".reserve") >= RESERVE / 2);

    disk_set_capacity(r->disk, disk_size(r->disk, "/data/") + (500 << 10));
    assert_ok(tw_store_thin(r->store, "w", TW_PRESENT, 0, false, NULL));
    assert_history(r->store, "w", last, last, hashes);
    assert_records(r);
    assert_verifies(r->store);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_BOTH(a_crash_at_any_moment_loses_no_needed_tick),
        ON_BOTH(the_work_can_be_finished_after_the_disk_has_failed),
        ON_LANCE(the_work_can_be_stopped_and_finished_later),
        ON_BOTH(a_nearly_full_disk_is_enough),
        ON_LANCE(a_world_that_filled_the_disk_can_be_removed_and_collected),
        ON_BOTH(the_reserve_is_enough_to_remove_and_collect),
        ON_BOTH(a_thinning_without_room_says_how_to_go_on),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
