/* What each world takes, gc and thinning. */
#include <stdio.h>
#include <stdlib.h>

#include "base/hash.h"
#include "rig.h"
#include "store/collect/drop.h"

enum { MOST_TICKS = 100 };

static tw_collected collect(rig *r) {
    tw_collected collected;
    assert_ok(tw_store_gc(r->store, false, &collected));
    assert_verifies(r->store);
    return collected;
}

static tw_collected thin(rig *r, const char *name, int64_t before, uint32_t every) {
    tw_collected foreseen, collected;
    assert_ok(tw_store_thin(r->store, name, before, every, true, &foreseen));
    assert_ok(tw_store_thin(r->store, name, before, every, false, &collected));
    assert_int_equal(foreseen.ticks, collected.ticks);
    assert_int_equal(foreseen.held_ticks, collected.held_ticks);
    return collected;
}

static tw_status print_tick(int64_t tick, const tw_world *snapshot TW_I_UNUSED, void *text) {
    snprintf(strchr(text, '\0'), 8, "%s%d", *(char *)text ? " " : "", (int)tick);
    return TW_OK;
}

/* Exactly those ticks read, with their hashes, and the others say that they were dropped. */
static void assert_kept(tw_store *store, const char *name, const uint64_t *hashes,
                        const char *expected) {
    char found[8 * MOST_TICKS] = "";
    tw_stored_info info;
    uint64_t dropped = 0, hash = 0;
    assert_ok(tw_store_find(store, name, &info));
    for (int64_t tick = -1; tick <= info.last_tick; tick++) {
        tw_world *past = NULL;
        tw_status status = tw_store_read(store, name, tick, &past);
        if (status == TW_OK) {
            assert_int_equal(tw_hash(past), hashes[tick + 1]);
            assert_true(found[0] || tick == info.first_tick);
            print_tick(tick, past, found);
        } else {
            assert_fails(status, TW_NOT_FOUND, "was dropped");
            assert_fails(tw_store_hash(store, name, tick, &hash), TW_NOT_FOUND, "was dropped");
            dropped++;
        }
        tw_destroy(&past);
    }
    assert_int_equal(dropped, info.dropped_ticks);
    if (expected) {
        assert_string_equal(found, expected);
    }
}

static tw_world *fork_at(rig *r, const char *parent, int64_t tick, const char *name) {
    tw_world *fork = NULL;
    assert_ok(
        tw_store_fork(r->store, parent, tick, NULL, &(tw_stored_options){.name = name}, &fork));
    return fork;
}

RIG_TEST(thinning_keeps_what_was_asked_and_the_world_runs_on) {
    uint64_t hashes[MOST_TICKS];
    tw_world *world = add_scene(r, "w", many_rows(r->backend), 9), *past = NULL;
    run_noting(world, 23, hashes);
    assert_int_equal(thin(r, "w", 15, 5).ticks, 12);
    assert_kept(r->store, "w", hashes, "-1 4 9 14 15 16 17 18 19 20 21 22");
    assert_fails(tw_store_read(r->store, "w", 6, &past), TW_NOT_FOUND,
                 "tick 6 of world \"w\" was dropped: the nearest kept ticks are 4 and 9");
    run_noting(world, 3, hashes);
    thin(r, "w", 9, 0);
    thin(r, "w", TW_PRESENT, 10);
    run_noting(world, 1, hashes);
    assert_kept(r->store, "w", hashes, "9 19 25 26");
    assert_fails(tw_store_fork(r->store, "w", 3, NULL, NULL, &past), TW_NOT_FOUND,
                 "the nearest kept tick is 9");
    assert_replays(r->store, "w");
    assert_int_equal(collect(r).ticks, 0);

    thin(r, "w", TW_PRESENT, 0);
    tw_destroy(&world);
    reopen(r);
    assert_ok(tw_store_resume(r->store, "w", &world));
    run_noting(world, 2, hashes);
    assert_kept(r->store, "w", hashes, "26 27 28");
    assert_replays(r->store, "w");
    assert_verifies(r->store);
    tw_destroy(&world);
}

RIG_TEST(a_replay_crosses_gaps_with_their_commands_and_edits) {
    tw_world *world = add_scene(r, "w", 5, 3);
    for (int tick = 0; tick < 20; tick++) {
        if (tick % 7 == 2) {
            assert_ok(tw_spawn(world, NULL, TW_NEW(Position, .x = tick)));
        }
        assert_ok(tw_step_with(world, &(tw_command){"push", "2.5"}, tick % 3 == 1));
    }
    tw_destroy(&world);
    thin(r, "w", TW_PRESENT, 5);
    thin(r, "w", TW_PRESENT, 10);
    assert_replays(r->store, "w");

    tw_divergence found;
    r->options.bind = NULL; /* so that no command has any effect */
    reopen(r);
    tw_status status = tw_store_replay(r->store, "w", 3, 15, &found);
    assert_true(status != TW_OK || (found.tick == 9 && found.difference.kind != TW_SAME));
}

RIG_TEST(forks_keep_what_they_read_until_they_give_it_up) {
    uint64_t hashes[MOST_TICKS];
    tw_world *world = add_scene(r, "w", many_rows(r->backend), 4);
    run_noting(world, 12, hashes);
    tw_world *early = fork_at(r, "w", 3, "early"), *idle = fork_at(r, "w", 6, "idle");
    assert_ok(tw_run(early, 4));
    tw_collected collected = thin(r, "w", 10, 0);
    assert_int_equal(collected.ticks, 3);
    assert_int_equal(collected.held_ticks, 8);
    assert_kept(r->store, "w", hashes, "-1 0 1 2 3 4 5 6 10 11");

    thin(r, "idle", TW_PRESENT, 0);
    assert_kept(r->store, "idle", hashes, "-1 0 1 2 3 6");
    thin(r, "early", TW_PRESENT, 3);
    assert_kept(r->store, "early", hashes, "-1 2 5 7");
    assert_kept(r->store, "w", hashes, "-1 2 6 10 11");
    tw_divergence parted;
    assert_ok(tw_store_diff(r->store, "w", "early", TW_EARLIEST, TW_PRESENT, &parted));
    assert_true(parted.first_tick == -1 && parted.tick == 2 && parted.difference.kind == TW_SAME);
    assert_fails(tw_store_diff(r->store, "w", "early", 3, 7, &parted), TW_NOT_FOUND, "in common");

    assert_ok(tw_store_remove(r->store, "early"));
    assert_ok(tw_store_remove(r->store, "w"));
    assert_int_equal(collect(r).worlds, 1);
    assert_ok(tw_run(idle, 2));
    assert_kept(r->store, "idle", hashes, "6 7 8");
    assert_replays(r->store, "idle");
    tw_destroy(&world);
    tw_destroy(&early);
    tw_destroy(&idle);
}

RIG_TEST(a_tick_without_rows_keeps_those_that_it_is_replayed_from) {
    uint64_t hashes[MOST_TICKS];
    tw_world *world = NULL;
    assert_ok(make_scene(6, 3, NULL, &world));
    assert_ok(tw_store_add(r->store, world,
                           &(tw_stored_options){"w", .backend = r->backend, .record_every = 4},
                           NULL));
    run_noting(world, 18, hashes);
    thin(r, "w", TW_PRESENT, 10);
    run_noting(world, 3, hashes);
    assert_kept(r->store, "w", hashes, "-1 7 8 9 15 16 17 18 19 20");
    assert_replays(r->store, "w");
    tw_destroy(&world);
}

static tw_status keep_footprint(const tw_footprint *footprint, void *footprints) {
    ((tw_footprint *)footprints)[footprint->world->name[0] - 'a'] = *footprint;
    return TW_OK;
}

static void assert_near(uint64_t found, uint64_t expected) {
    assert_in_range(found, expected - expected / 10, expected + expected / 10);
}

RIG_TEST(space_and_a_dry_run_foresee_what_gc_gives_back) {
    tw_world *a = add_scene(r, "a", 5000, 3), *c = add_scene(r, "c", 5000, 0);
    assert_ok(tw_run(a, 19));
    assert_ok(tw_run(c, 9));
    tw_world *b = fork_at(r, "a", 3, "b");
    assert_ok(tw_run(b, 9));
    assert_ok(tw_store_flush(r->store));
    tw_footprint of[3];
    tw_collected all;
    assert_ok(tw_store_space(r->store, keep_footprint, of, &all));
    assert_true(of[0].ticks == 20 && of[1].ticks == 10 && all.ticks == 0);
    assert_near(of[0].bytes + of[1].bytes + of[2].bytes, disk_size(r->disk, "/data/archetypes"));
    assert_in_range(of[0].shared_bytes, of[0].bytes / 5, of[0].bytes / 2);
    assert_true(of[0].needless_bytes == 0 && of[2].shared_bytes == 0);

    tw_stored_info removed;
    assert_ok(tw_store_find(r->store, "c", &removed));
    assert_ok(tw_store_remove(r->store, "a"));
    assert_ok(tw_store_remove(r->store, "c"));
    size_t before = disk_size(r->disk, "/data/archetypes");
    assert_ok(tw_store_space(r->store, keep_footprint, of, &all));
    assert_int_equal(disk_size(r->disk, "/data/archetypes"), before);
    assert_int_equal(of[2].needless_bytes, of[2].bytes);
    assert_true(all.ticks == 25 && all.worlds == 1);
    tw_collected collected = collect(r);
    assert_true(collected.ticks == 25 && collected.worlds == 1);
    assert_near(before - disk_size(r->disk, "/data/archetypes"),
                of[0].needless_bytes + of[2].needless_bytes);
    assert_int_equal(collected.bytes - collected.freed_bytes, disk_size(r->disk, "/data/"));
    assert_fails(tw_store_find(r->store, removed.id.text, &removed), TW_NOT_FOUND, "no world");
    assert_replays(r->store, "b");
    tw_destroy(&a);
    tw_destroy(&b);
    tw_destroy(&c);
}

RIG_TEST(gc_leaves_no_table_of_removed_worlds_and_they_can_come_back) {
    uint64_t hashes[MOST_TICKS];
    char first_file[200] = "";
    for (int round = 0; round < 3; round++) {
        tw_world *world = add_scene(r, "w", many_rows(r->backend), 4);
        run_noting(world, 4, hashes);
        if (round != 1) { /* which leaves a file that was never sealed */
            assert_ok(tw_store_flush(r->store));
            assert_verifies(r->store);
        }
        assert_history(r->store, "w", -1, 3, hashes);
        assert_string_not_equal(disk_find(r->disk, "/data/0", 0), first_file);
        snprintf(first_file, sizeof first_file, "%s", disk_find(r->disk, "/data/0", 0));
        assert_ok(tw_store_remove(r->store, "w"));
        tw_destroy(&world);
        assert_int_equal(collect(r).ticks, 5);
        assert_int_equal(disk_count(r->disk, "/archetypes"), 0);
        assert_int_equal(disk_size(r->disk, "-wal"), 0);
    }
}

RIG_TEST(gc_deletes_its_own_strays_and_no_other_file) {
    tw_world *world = add_scene(r, "w", many_rows(r->backend), 0);
    assert_ok(tw_step(world));
    assert_ok(tw_store_flush(r->store));
    twi_path stray, foreign;
    assert_ok(twi_make_path(&stray, "%s", disk_find(r->disk, "/data/00000000", 0)));
    assert_ok(twi_make_path(&foreign, "%s.backup", stray.text));
    strstr(stray.text, "/00000000")[1] = '7';
    assert_ok(write_whole(disk_access(r->disk), stray.text, "half", 4));
    assert_ok(write_whole(disk_access(r->disk), foreign.text, "mine", 4));
    collect(r);
    assert_int_equal(disk_count(r->disk, "/70000000"), 0);
    assert_int_equal(disk_count(r->disk, ".backup"), 1);
    tw_destroy(&world);
}

static size_t size_of_still_run(rig *r, const char *name, int flushes) {
    tw_world *world = NULL;
    assert_ok(tw_create(NULL, &world));
    for (uint64_t i = 0; i < 5000; i++) {
        assert_ok(tw_spawn(world, NULL, TW_NEW(Position, .x = (double)twi_mix(i, 1))));
    }
    assert_ok(tw_store_add(r->store, world, &(tw_stored_options){name, .name_space = name}, NULL));
    for (int i = 0; i < flushes; i++) {
        assert_ok(tw_run(world, 20 / flushes));
        assert_ok(tw_store_flush(r->store));
    }
    tw_destroy(&world);
    collect(r);
    return disk_size(r->disk, name);
}

RIG_TEST(gc_makes_many_short_runs_as_small_as_one) {
    size_t often = size_of_still_run(r, "often", 20), once = size_of_still_run(r, "once", 1);
    assert_in_range(often, once / 2, once + once / 10);
    assert_int_equal(disk_count(r->disk, "often/"), 2); /* a file and a manifest */
    assert_replays(r->store, "often");
}

RIG_TEST(damage_holds_back_only_what_it_hits) {
    uint64_t hashes[MOST_TICKS];
    tw_world *world = add_scene(r, "w", many_rows(r->backend), 0);
    run_noting(world, 6, hashes);
    tw_destroy(&world);
    assert_ok(tw_store_flush(r->store));
    for (size_t i = 0; i < disk_count(r->disk, "/data/00000000"); i++) {
        disk_cut(r->disk, disk_find(r->disk, "/data/00000000", i), 10);
    }
    assert_fails(tw_store_thin(r->store, "w", 3, 0, false, NULL), TW_CORRUPT,
                 "ticks -1 to 2 of world \"w\" stay, as the next is damaged");
    assert_ok(tw_store_remove(r->store, "w"));
    collect(r);
    assert_int_equal(disk_count(r->disk, "/archetypes"), 0);
}

RIG_TEST(wrong_requests_are_refused) {
    tw_world *world = add_scene(r, "w", 2, 0);
    tw_stored_info info;
    tw_store *reader = NULL;
    assert_int_equal(thin(r, "w", TW_PRESENT, 0).ticks, 0);
    assert_ok(tw_run(world, 5));
    assert_int_equal(thin(r, "w", TW_EARLIEST, 0).ticks, 0);
    assert_int_equal(thin(r, "w", TW_PRESENT, 1).ticks, 0);
    assert_fails(tw_store_thin(r->store, "x", 2, 0, false, NULL), TW_NOT_FOUND, "no world \"x\"");

    tw_collected foreseen;
    assert_ok(open_on(r->disk, &(tw_store_options){.read_only = true}, &reader));
    assert_ok(tw_store_thin(reader, "w", 2, 0, true, &foreseen));
    assert_int_equal(foreseen.ticks, 3);
    assert_fails(tw_store_thin(reader, "w", 2, 0, false, NULL), TW_READ_ONLY, "only for reading");
    assert_fails(tw_store_gc(reader, false, NULL), TW_READ_ONLY, "only for reading");
    assert_ok(tw_store_close(&reader));

    assert_ok(tw_store_find(r->store, "w", &info));
    assert_ok(tw_store_remove(r->store, "w"));
    assert_fails(tw_store_thin(r->store, info.id.text, 2, 0, false, NULL), TW_NOT_FOUND, "removed");
    tw_destroy(&world);
}

/* ---- Against a reference ---- */

enum { MODELS = 7 };

typedef struct model {
    char name[4];
    tw_world *live; /* NULL if it is removed or not yet made */
    uint64_t hashes[MOST_TICKS];
    bool gave_up[MOST_TICKS];
} model;

static int64_t draw(uint64_t *seed, int64_t below) {
    *seed = twi_mix(*seed, 1);
    return (int64_t)(*seed % (uint64_t)below);
}

static void fork_model(rig *r, const model *parent, model *fork, uint64_t *seed) {
    int64_t tick = draw(seed, tw_tick(parent->live) + 1) - 1;
    tw_stored_options options = {fork->name, .record_every = draw(seed, 3) ? 1 : 3,
                                 .backend = draw(seed, 2) ? TW_LANCE : TW_ICEBERG};
    tw_status status = tw_store_fork(r->store, parent->name, tick, NULL, &options, &fork->live);
    if (status != TW_OK) {
        assert_true(status == TW_NOT_FOUND &&
                    (parent->gave_up[tick + 1] || tw_tick(parent->live) == 0));
        return;
    }
    memcpy(fork->hashes, parent->hashes, sizeof fork->hashes);
    for (int64_t i = 0; i < MOST_TICKS; i++) {
        uint64_t hash = 0;
        fork->gave_up[i] =
            i <= tick && tw_store_hash(r->store, parent->name, i - 1, &hash) != TW_OK;
    }
}

static void thin_model(rig *r, model *m, uint64_t *seed) {
    int64_t last = tw_tick(m->live) - 1, before = draw(seed, last + 4) - 1, every = draw(seed, 5);
    thin(r, m->name, before, (uint32_t)every);
    for (int64_t tick = -1; tick < before && tick < last; tick++) {
        m->gave_up[tick + 1] |= every == 0 || (tick + 1) % every != 0;
    }
}

static void check_model(rig *r, const model *m) {
    if (tw_tick(m->live) > 0) {
        assert_kept(r->store, m->name, m->hashes, NULL);
        assert_replays(r->store, m->name);
    }
    for (int64_t tick = -1; tick < tw_tick(m->live) && tw_tick(m->live) > 0; tick++) {
        uint64_t hash = 0;
        assert_true(m->gave_up[tick + 1] || tw_store_hash(r->store, m->name, tick, &hash) == TW_OK);
    }
}

static void act(rig *r, model models[MODELS], uint64_t *seed) {
    model *m = &models[draw(seed, MODELS)], *other = &models[draw(seed, MODELS)];
    int64_t action = draw(seed, 10);
    if (!m->live && other->live) {
        fork_model(r, other, m, seed);
    } else if (!m->live) {
        return;
    } else if (action < 4 && tw_tick(m->live) < MOST_TICKS - 10) {
        assert_ok(tw_step_with(m->live, &(tw_command){"push", "1"}, (size_t)action % 2));
        m->hashes[tw_tick(m->live)] = tw_hash(m->live);
        assert_ok(tw_spawn(m->live, NULL, TW_NEW(Position, .x = (double)action)));
        run_noting(m->live, 1 + draw(seed, 7), m->hashes);
    } else if (action < 7) {
        thin_model(r, m, seed);
    } else if (action == 7 && m != other && other->live) {
        assert_ok(tw_store_remove(r->store, m->name));
        tw_destroy(&m->live);
    } else if (action == 8) {
        collect(r);
    } else {
        tw_destroy(&m->live);
        assert_ok(tw_store_resume(r->store, m->name, &m->live));
    }
}

RIG_TEST(random_forks_removals_and_thinnings_leave_every_needed_tick) {
    const char *many = getenv("TICKWOOD_EVERY_CRASH");
    for (uint64_t round = 0; round < (many ? 20 : 2); round++) {
        model models[MODELS] = {0};
        uint64_t seed = round;
        for (int i = 0; i < MODELS; i++) {
            models[i].name[0] = (char)('a' + i);
        }
        models[0].live = add_scene(r, "a", round % 2 ? 250 : 8, 6);
        run_noting(models[0].live, 9, models[0].hashes);
        for (int step = 1; step <= 60; step++) {
            act(r, models, &seed);
            for (model *m = models; step % 30 == 0 && m < models + MODELS; m++) {
                if (m->live) {
                    check_model(r, m);
                }
            }
        }
        for (model *m = models; m < models + MODELS; m++) {
            assert_true(!m->live || tw_store_remove(r->store, m->name) == TW_OK);
            tw_destroy(&m->live);
        }
        collect(r);
        assert_int_equal(disk_count(r->disk, "/archetypes"), 0);
    }
}

static tw_status load_needs(twi_db *db, void *needs) {
    return twi_load_needs(needs, db);
}

RIG_TEST(a_fork_that_comes_and_goes_during_gc_keeps_its_parent_known) {
    tw_stored_info info;
    tw_world *world = add_scene(r, "w", 3, 0);
    assert_ok(tw_run(world, 3));
    tw_destroy(&world);
    assert_ok(tw_store_find(r->store, "w", &info));
    assert_ok(tw_store_remove(r->store, "w"));
    twi_tick_needs needs = {0};
    assert_ok(twi_catalog_read(r->store, load_needs, &needs));

    world = fork_at(r, info.id.text, 1, "late");
    tw_destroy(&world);
    assert_ok(tw_store_remove(r->store, "late"));
    assert_ok(twi_drop_doomed(r->store, &needs, &(tw_collected){0}));
    twi_free_needs(&needs);
    assert_int_equal(collect(r).worlds, 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_BOTH(thinning_keeps_what_was_asked_and_the_world_runs_on),
        ON_LANCE(a_replay_crosses_gaps_with_their_commands_and_edits),
        ON_BOTH(forks_keep_what_they_read_until_they_give_it_up),
        ON_LANCE(a_tick_without_rows_keeps_those_that_it_is_replayed_from),
        ON_BOTH(space_and_a_dry_run_foresee_what_gc_gives_back),
        ON_BOTH(gc_leaves_no_table_of_removed_worlds_and_they_can_come_back),
        ON_BOTH(gc_deletes_its_own_strays_and_no_other_file),
        ON_LANCE(gc_makes_many_short_runs_as_small_as_one),
        ON_LANCE(damage_holds_back_only_what_it_hits),
        ON_LANCE(a_fork_that_comes_and_goes_during_gc_keeps_its_parent_known),
        ON_LANCE(wrong_requests_are_refused),
        ON_LANCE(random_forks_removals_and_thinnings_leave_every_needed_tick),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
