/* Power cuts and full disks. One session is run; before each of its writes, syncs and changes of a
 * name, the disk is copied as a crash would leave it, and the copy must recover and run on.
 * Only a sample of the moments is tried, unless TICKWOOD_EVERY_CRASH is set. */
#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/hash.h"
#include "rig.h"

enum { TICKS = 7, EDIT_AT = 3, NOTHING = -1, RECOVERIES_APART = 97, ENOUGH_RECOVERIES = 150 };

static unsigned stride_of(unsigned sampled) {
    return getenv("TICKWOOD_EVERY_CRASH") ? 1 : sampled;
}

/* Two tables: one that is journalled, and one that goes straight to its file. */
TW_PROCESSOR(drift, (write, Position, p)) {
    for (size_t i = 0; i < twi_min(count, 2); i++) {
        p[i].x += 1 + p[i].y;
    }
}

static const tw_processor *const processors[] = {TW_PROCESSOR_OF(drift), NULL};
static const tw_store_options options = {.processors = processors};

static tw_status make_world(tw_backend backend, tw_world **world) {
    TW_TRY(tw_create(NULL, world));
    TW_TRY(tw_spawn(*world, NULL, TW_NEW(Position, .y = 1), TW_DEFAULT(Frozen)));
    TW_TRY(
        tw_spawn_copies(*world, many_rows(backend), NULL, (tw_value[]){TW_DEFAULT(Position)}, 1));
    return tw_add_processor(*world, drift, 0);
}

static tw_status edit(tw_world *world) {
    return tw_tick(world) == EDIT_AT && tw_alive(world, 7) ? tw_despawn(world, 7) : TW_OK;
}

typedef struct trial {
    tw_backend backend;
    uint64_t hashes[TICKS + 1]; /* of the uninterrupted run, by tw_tick */
    atomic_int acknowledged;    /* the tw_tick that is known to be durable */
    atomic_bool edit_is_acknowledged;
    uint64_t points;
    uint64_t recovery_points;
    char failure[TW_MAX_ERROR + 64];
} trial;

static void prepare(trial *t, tw_backend backend) {
    *t = (trial){.backend = backend, .acknowledged = NOTHING};
    tw_world *world = NULL;
    assert_ok(make_world(backend, &world));
    while (tw_tick(world) < TICKS) {
        assert_ok(edit(world));
        run_noting(world, 1, t->hashes);
    }
    tw_destroy(&world);
}

static tw_status add_world(const trial *t, tw_store *store, tw_world **world) {
    tw_destroy(world);
    TW_TRY(make_world(t->backend, world));
    return tw_store_add(store, *world, &(tw_stored_options){"w", .backend = t->backend}, NULL);
}

/* The checks run inside the disk's hook, perhaps on the writer's thread, so they cannot assert. */
static tw_status check_hashes(const trial *t, tw_store *store) {
    for (int tick = -1; tick < TICKS; tick++) {
        uint64_t hash = 0;
        TW_TRY(tw_store_hash(store, "w", tick, &hash));
        TW_TRY(hash == t->hashes[tick + 1] ? TW_OK : tw_fail(TW_MISMATCH, "tick %d", tick));
    }
    tw_world *past = NULL; /* which is checked against its hash; verify covers the others' bytes */
    tw_status status = tw_store_read(store, "w", (int64_t)(t->points % TICKS), &past);
    tw_destroy(&past);
    return status;
}

static tw_status refuse(const tw_damage *damage, void *user TW_I_UNUSED) {
    return tw_fail(TW_CORRUPT, "%s %s", damage->file, damage->problem);
}

static tw_status run_on(trial *t, tw_store *store, tw_world **world) {
    tw_verified verified; /* first, since running on replaces the small files that were sealed */
    TW_TRY(tw_store_verify(store, refuse, NULL, &verified));
    tw_status status = tw_store_resume(store, "w", world);
    TW_TRY(status == TW_NOT_FOUND && t->acknowledged == NOTHING ? add_world(t, store, world)
                                                                : status);
    if (tw_tick(*world) < t->acknowledged || (t->edit_is_acknowledged && tw_alive(*world, 7))) {
        return tw_fail(TW_MISMATCH, "it opened before what was acknowledged");
    }
    while (tw_tick(*world) < TICKS) {
        TW_TRY(edit(*world));
        TW_TRY(tw_step(*world));
    }
    TW_TRY(tw_store_flush(store));
    TW_TRY(check_hashes(t, store));
    return tw_store_verify(store, refuse, NULL, &verified);
}

static int crash_in_recovery(const disk *d, const char *verb, void *user);

static void check_survivor(trial *t, const disk *d, crash_kind kind, bool crash_again) {
    disk *after = disk_after_crash(d, kind, twi_mix(t->points, t->recovery_points));
    tw_store *store = NULL;
    tw_world *world = NULL;
    disk_set_hook(after, crash_again ? crash_in_recovery : NULL, t);
    tw_status status = open_on(after, &options, &store);
    disk_set_hook(after, NULL, NULL);
    status = status == TW_OK ? run_on(t, store, &world) : status;
    if (status != TW_OK && !t->failure[0]) {
        snprintf(t->failure, sizeof t->failure, "crash %d of kind %d: %s", (int)t->points, kind,
                 tw_error());
    }
    tw_destroy(&world);
    (void)tw_store_close(&store);
    disk_destroy(after);
}

static int crash_in_recovery(const disk *d, const char *verb TW_I_UNUSED, void *user) {
    trial *t = user;
    if (++t->recovery_points % stride_of(7) == 0) {
        check_survivor(t, d, t->recovery_points % 2 ? CRASH_LOSES : CRASH_TEARS, false);
    }
    return 0;
}

static int crash(const disk *d, const char *verb, void *user) {
    trial *t = user;
    bool crash_again =
        ++t->points % RECOVERIES_APART == 0 && t->recovery_points < ENOUGH_RECOVERIES;
    /* What is safely on the disk changes only at a sync, and other crashes would leave the same. */
    if (strcmp(verb, "sync") == 0) {
        check_survivor(t, d, CRASH_LOSES, false);
    }
    if (crash_again || t->points % stride_of(11) == 0) {
        check_survivor(t, d, t->points % 3 ? CRASH_TEARS : CRASH_KEEPS, crash_again);
    }
    return 0;
}

static tw_status run_durably(trial *t, tw_store *store, tw_world *world, int until) {
    TW_TRY(tw_run(world, until - tw_tick(world)));
    TW_TRY(tw_store_sync(store));
    t->acknowledged = until;
    return TW_OK;
}

/* Several flushes, so that a table has several versions. */
static tw_status run_session(trial *t, disk *d, tw_store **store, tw_world **world) {
    TW_TRY(open_on(d, &options, store));
    TW_TRY(add_world(t, *store, world));
    t->acknowledged = 0;
    TW_TRY(run_durably(t, *store, *world, 2));
    TW_TRY(run_durably(t, *store, *world, EDIT_AT));
    TW_TRY(edit(*world));
    TW_TRY(tw_store_save(*store, "w", *world));
    t->edit_is_acknowledged = true;
    tw_destroy(world);
    TW_TRY(tw_store_close(store));
    TW_TRY(open_on(d, &options, store));
    TW_TRY(tw_store_resume(*store, "w", world));
    for (int until = EDIT_AT + 1; until < TICKS; until++) {
        TW_TRY(run_durably(t, *store, *world, until));
        TW_TRY(tw_store_flush(*store));
    }
    return tw_store_close(store);
}

RIG_TEST(a_crash_at_any_moment_loses_nothing_acknowledged) {
    trial t;
    prepare(&t, r->backend);
    disk *d = disk_create();
    tw_store *store = NULL;
    tw_world *world = NULL;
    disk_set_hook(d, crash, &t);
    assert_ok(run_session(&t, d, &store, &world));
    assert_string_equal(t.failure, "");
    assert_true(t.points > 200 && t.recovery_points > 20);
    print_message("%d moments, and %d in recovery\n", (int)t.points, (int)t.recovery_points);
    tw_destroy(&world);
    disk_destroy(d);
}

typedef struct fault {
    int countdown; /* operations that still work */
    int error;
    atomic_bool happened;
} fault;

static int fail_from_then_on(const disk *d TW_I_UNUSED, const char *verb, void *user) {
    fault *f = user;
    if (f->countdown-- > 0 || (f->error == ENOSPC && strcmp(verb, "remove") == 0)) {
        return 0;
    }
    f->happened = true;
    return f->error;
}

/* The disk fails at one point after another, and is then mended with the store still open. */
RIG_TEST(a_failing_disk_is_reported_and_the_run_goes_on_later) {
    trial t;
    prepare(&t, r->backend);
    for (int point = 0;; point += (int)stride_of(9)) {
        disk *d = disk_create();
        tw_store *store = NULL;
        tw_world *world = NULL;
        fault f = {point, point % 2 ? EIO : ENOSPC, false};
        assert_ok(open_on(d, &options, &store));
        assert_ok(add_world(&t, store, &world));
        disk_set_hook(d, fail_from_then_on, &f);
        tw_status status = tw_run(world, 3);
        status = status == TW_OK ? tw_store_flush(store) : status;
        disk_set_hook(d, NULL, NULL);
        assert_int_equal(status != TW_OK, f.happened);
        tw_destroy(&world);
        assert_ok(run_on(&t, store, &world));
        tw_destroy(&world);
        assert_ok(tw_store_close(&store));
        disk_destroy(d);
        if (!f.happened) {
            assert_true(point > 30);
            break;
        }
    }
}

RIG_TEST(a_full_disk_stops_the_run_at_a_whole_tick) {
    uint64_t hashes[200];
    r->options.queue_bytes = 1;
    reopen(r);
    tw_world *world = add_scene(r, "w", many_rows(r->backend), 5);
    run_noting(world, 4, hashes);
    assert_ok(tw_store_sync(r->store));
    disk_set_hook(r->disk, fail_from_then_on, &(fault){.error = ENOSPC});
    tw_status status;
    while ((status = tw_step(world)) == TW_OK) {
        assert_true(tw_tick(world) <= 6); /* the queue holds two */
        hashes[tw_tick(world)] = tw_hash(world);
    }
    assert_fails(status, TW_DISK_FULL, "the last durable tick of world \"w\" is 3");
    assert_fails(tw_step(world), TW_DISK_FULL, "/data/");
    assert_fails(tw_store_sync(r->store), TW_DISK_FULL, "is 3");
    assert_int_equal(tw_hash(world), hashes[tw_tick(world)]);
    assert_history(r->store, "w", -1, 3, hashes);

    disk_set_hook(r->disk, NULL, NULL);
    run_noting(world, 10 - tw_tick(world), hashes);
    assert_history(r->store, "w", -1, 9, hashes);
    assert_replays(r->store, "w");

    disk_set_hook(r->disk, fail_from_then_on, &(fault){.error = ENOSPC});
    assert_ok(tw_step(world));
    assert_fails(tw_store_close(&r->store), TW_DISK_FULL, "is 9");
    tw_destroy(&world);
    assert_ok(open_on(r->disk, &r->options, &r->store)); /* still full, and still readable */
    assert_history(r->store, "w", -1, 9, hashes);
    disk_set_hook(r->disk, NULL, NULL);
    assert_ok(tw_store_resume(r->store, "w", &world));
    run_noting(world, 2, hashes);
    assert_history(r->store, "w", 9, 11, hashes);
    tw_destroy(&world);
}

typedef struct stumble {
    int syncs; /* that work before one fails */
    disk *killed[8];
    size_t count;
} stumble;

static int fail_one_sync(const disk *d, const char *verb, void *user) {
    stumble *s = user;
    if (s->syncs < 0 && s->count < TWI_LENGTH(s->killed)) {
        s->killed[s->count++] = disk_after_crash(d, CRASH_KEEPS, 0);
    }
    return strcmp(verb, "sync") == 0 && s->syncs-- == 0 ? EIO : 0;
}

/* A commit whose sync failed is in the log even so, and counts if the process dies. */
RIG_TEST(a_kill_during_a_retry_loses_nothing_acknowledged) {
    for (int point = 0; point < 8; point++) {
        disk *d = disk_create();
        tw_store *store = NULL;
        tw_world *world = NULL;
        uint64_t hashes[3];
        stumble s = {.syncs = point};
        assert_ok(open_on(d, &options, &store));
        assert_ok(tw_create(NULL, &world));
        assert_ok(tw_spawn(world, NULL, TW_NEW(Position, .y = 1)));
        assert_ok(
            tw_store_add(store, world, &(tw_stored_options){"w", .backend = r->backend}, NULL));
        run_noting(world, 2, hashes);
        tw_destroy(&world);
        assert_ok(tw_store_sync(store));
        disk_set_hook(d, fail_one_sync, &s);
        (void)tw_store_flush(store);
        assert_ok(tw_store_close(&store));
        disk_destroy(d);
        assert_true(s.count > 0);
        for (size_t i = 0; i < s.count; i++) {
            assert_ok(open_on(s.killed[i], &options, &store));
            assert_history(store, "w", -1, 1, hashes);
            assert_ok(tw_store_close(&store));
            disk_destroy(s.killed[i]);
        }
    }
}

RIG_TEST(text_counts_towards_the_size_of_the_queue) {
    static char text[1 << 16];
    r->options.queue_bytes = 4 * sizeof text;
    reopen(r);
    tw_world *world = NULL;
    assert_ok(tw_create(NULL, &world));
    assert_ok(tw_spawn(world, NULL, TW_DEFAULT(Things)));
    assert_ok(tw_store_add(r->store, world, NULL, NULL));
    fault full = {.error = ENOSPC};
    disk_set_hook(r->disk, fail_from_then_on, &full);
    for (tw_status status = TW_OK; status == TW_OK; status = tw_step(world)) {
        assert_true(tw_tick(world) < 4);
        Things things = {0};
        memset(text, 'a' + (int)tw_tick(world), sizeof text);
        assert_ok(tw_make_text_sized(world, text, sizeof text, &things.name));
        assert_ok(tw_set(world, 1, TW_VALUE(Things, &things)));
    }
    disk_set_hook(r->disk, NULL, NULL);
    tw_destroy(&world);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_BOTH(a_full_disk_stops_the_run_at_a_whole_tick),
        ON_BOTH(a_failing_disk_is_reported_and_the_run_goes_on_later),
        ON_BOTH(a_crash_at_any_moment_loses_nothing_acknowledged),
        ON_BOTH(a_kill_during_a_retry_loses_nothing_acknowledged),
        ON_LANCE(text_counts_towards_the_size_of_the_queue),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
