/* Recording, reading back, resuming and forking. */
#include <stdio.h>

#include "rig.h"

static void assert_same(const tw_world *a, const tw_world *b) {
    tw_difference difference;
    assert_ok(tw_compare(a, b, &difference));
    assert_int_equal(difference.kind, TW_SAME);
}

static void check_round_trip(rig *r, const char *name, size_t size, uint32_t chunk_bytes) {
    enum { TICKS = 8 };
    tw_world *world = NULL;
    tw_world *kept[TICKS + 1];
    assert_ok(make_scene(size, size, &(tw_world_options){.chunk_bytes = chunk_bytes}, &world));
    assert_ok(
        tw_store_add(r->store, world, &(tw_stored_options){name, .backend = r->backend}, NULL));
    for (int i = 0; i <= TICKS; i++) {
        assert_ok(i ? tw_step(world) : TW_OK);
        assert_ok(tw_snapshot(world, &kept[i]));
    }
    for (int pass = 0; pass < 2; pass++) { /* from the journal and open files, then sealed ones */
        for (int i = 0; i <= TICKS; i++) {
            tw_world *past = NULL;
            assert_ok(tw_store_read(r->store, name, i - 1, &past));
            assert_true(tw_is_snapshot(past));
            assert_same(past, kept[i]);
            tw_destroy(&past);
        }
        reopen(r);
    }
    for (int i = 0; i <= TICKS; i++) {
        tw_destroy(&kept[i]);
    }
    assert_fails(tw_step(world), TW_READ_ONLY, "is closed");
    tw_destroy(&world);
}

RIG_TEST(every_tick_reads_back_exactly) {
    check_round_trip(r, "empty", 0, 0);
    check_round_trip(r, "few", 13, 0);
    check_round_trip(r, "near the journal's limit", 256, 0);
    check_round_trip(r, "near one block", TW_CHUNK_ROWS + 1, 0);
    check_round_trip(r, "small chunks", 2 * TW_CHUNK_ROWS + 100, 4096);
    assert_verifies(r->store);
}

TW_ALIGNED_COMPONENT(Slab, 256, (array, float, cells, 5120, 1.5f), (bool, is_warm, true));

RIG_TEST(the_most_types_and_a_wide_aligned_one_read_back) {
    static const tw_field field = {.name = "number", .kind = TW_U16};
    static tw_value values[TW_MAX_TYPES - 1];
    static uint16_t numbers[TW_MAX_TYPES - 1];
    tw_world *world = NULL, *past = NULL;
    assert_ok(tw_create(NULL, &world));
    for (size_t i = 0; i < TW_MAX_TYPES - 1; i++) {
        char name[16];
        snprintf(name, sizeof name, "T%u", (unsigned)i);
        numbers[i] = (uint16_t)i;
        values[i] = (tw_value){.data = &numbers[i]};
        assert_ok(tw_define(world, &(tw_type){.name = name, .fields = &field, .field_count = 1},
                            &values[i].type));
    }
    tw_entity slab = 0;
    assert_ok(tw_spawn_values(world, NULL, values, TW_MAX_TYPES - 1));
    assert_ok(tw_spawn(world, &slab, TW_DEFAULT(Slab)));
    assert_ok(
        tw_store_add(r->store, world, &(tw_stored_options){"w", .backend = r->backend}, NULL));
    assert_ok(tw_step(world));
    reopen(r);
    assert_ok(tw_store_read(r->store, "w", 0, &past));
    assert_same(past, world);
    assert_int_equal((uintptr_t)tw_get(past, slab, Slab) % 256, 0);
    tw_destroy(&past);
    tw_destroy(&world);
}

RIG_TEST(long_text_reads_back) {
    enum { SIZE = 300000 };
    char *text = test_calloc(SIZE + 1, 1);
    memset(text, 'x', SIZE);
    tw_world *world = add_scene(r, "w", 1, 0), *past = NULL;
    tw_entity book = 0;
    Things things = {0};
    assert_ok(tw_make_text(world, text, &things.name));
    assert_ok(tw_spawn(world, &book, TW_VALUE(Things, &things)));
    assert_ok(tw_run(world, 3));
    assert_ok(tw_past(world, 1, &past));
    assert_string_equal(tw_text_string(&tw_get(past, book, Things)->name), text);
    tw_destroy(&past);
    tw_destroy(&world);
    test_free(text);
}

RIG_TEST(a_resumed_world_has_the_same_future) {
    uint64_t expected[41], hashes[41];
    tw_world *plain = NULL, *world = add_scene(r, "w", 300, 10), *second = NULL;
    assert_ok(make_scene(300, 10, NULL, &plain));
    run_noting(plain, 40, expected);
    for (int leg = 0; leg <= 4; leg++) {
        run_noting(world, leg ? 10 : 0, hashes);
        assert_fails(tw_store_resume(r->store, "w", &second), TW_BUSY, "being recorded already");
        tw_destroy(&world);
        if (leg % 2 == 0) {
            reopen(r);
        }
        assert_ok(tw_store_resume(r->store, "w", &world));
    }
    assert_memory_equal(hashes, expected, sizeof hashes);
    assert_history(r->store, "w", -1, 39, expected);
    assert_verifies(r->store);
    tw_destroy(&world);
    tw_destroy(&plain);
}

static void assert_present(rig *r, const char *name, const tw_world *expected) {
    tw_world *present = NULL;
    tw_stored_info info;
    assert_ok(tw_store_read(r->store, name, TW_PRESENT, &present));
    assert_same(present, expected);
    assert_ok(tw_store_find(r->store, name, &info));
    assert_int_equal(info.tick, tw_tick(expected));
    assert_int_equal(info.entity_count, tw_entity_count(expected));
    assert_int_equal(info.hash, tw_hash(expected));
    tw_destroy(&present);
}

RIG_TEST(saved_edits_survive_a_power_cut_and_replay) {
    tw_world *world = add_scene(r, "w", 20, 3);
    for (int round = 0; round < 4; round++) {
        assert_ok(tw_spawn(world, NULL, TW_NEW(Position, .x = round)));
        assert_ok(tw_store_save(r->store, "w", world));
        cut_power(r);
        assert_present(r, "w", world);
        tw_world *resumed = NULL;
        assert_ok(tw_store_resume(r->store, "w", &resumed));
        assert_same(resumed, world);
        tw_destroy(&world);
        world = resumed;
        if (round % 2) { /* more edits, on top of those that were loaded */
            assert_ok(tw_despawn(world, 15 + (tw_entity)round));
        }
        assert_ok(tw_run(world, 2));
    }
    assert_replays(r->store, "w");
    tw_destroy(&world);
}

RIG_TEST(edits_that_were_saved_and_undone_are_not_replayed) {
    tw_world *world = add_scene(r, "w", 20, 3), *before = NULL;
    assert_ok(tw_step(world));
    assert_ok(tw_snapshot(world, &before));
    assert_ok(tw_despawn(world, 19));
    assert_ok(tw_store_save(r->store, "w", world));
    assert_ok(tw_restore(world, before));
    assert_ok(tw_step(world));
    assert_replays(r->store, "w");
    tw_destroy(&before);
    tw_destroy(&world);
}

RIG_TEST(a_fork_of_the_past_follows_its_parent) {
    uint64_t hashes[31], again[31];
    tw_world *world = add_scene(r, "w", 300, 10), *fork = NULL;
    run_noting(world, 30, hashes);
    assert_ok(tw_store_fork(r->store, "w", 11, NULL, &(tw_stored_options){.name = "f"}, &fork));
    assert_history(r->store, "f", -1, 11, hashes);
    run_noting(fork, 18, again);
    assert_history(r->store, "f", -1, 29, hashes);

    tw_stored_info parent, info;
    assert_ok(tw_store_find(r->store, "w", &parent));
    assert_ok(tw_store_find(r->store, "f", &info));
    assert_string_equal(info.parent_id.text, parent.id.text);
    assert_int_equal(info.forked_at, 11);
    assert_int_equal(info.backend, r->backend);
    assert_fails(tw_store_fork(r->store, "w", 30, NULL, NULL, &fork), TW_NOT_FOUND,
                 "no tick 30: its stored ticks are -1 to 29");
    tw_destroy(&fork);
    tw_destroy(&world);
}

RIG_TEST(forks_of_forks_outlive_their_ancestors) {
    uint64_t first[21], second[21], third[21];
    tw_world *a = add_scene(r, "a", 300, 10), *b = NULL, *c = NULL, *d = NULL;
    run_noting(a, 20, first);
    tw_stored_options elsewhere = {.name = "b",
                                   .name_space = "other",
                                   .backend = r->backend == TW_LANCE ? TW_ICEBERG : TW_LANCE};
    assert_ok(tw_store_fork(r->store, "a", 4, &(tw_fork_options){.seed = 3, .reseed = true},
                            &elsewhere, &b));
    memcpy(second, first, sizeof first);
    second[5] = tw_hash(b);
    run_noting(b, 15, second);
    assert_ok(tw_store_fork(r->store, "b", 9, NULL, &(tw_stored_options){.name = "c"}, &c));
    assert_ok(tw_set_resource(c, TW_NEW(Params, .dt = 2)));
    memcpy(third, second, sizeof first);
    third[10] = tw_hash(c);
    run_noting(c, 10, third);
    assert_ok(tw_store_fork(r->store, "c", 2, NULL, &(tw_stored_options){.name = "d"}, &d));

    assert_ok(tw_store_remove(r->store, "a"));
    assert_ok(tw_store_remove(r->store, "b"));
    assert_fails(tw_step(a), TW_NOT_FOUND, "has been removed");
    reopen(r);
    assert_int_not_equal(third[20], second[20]);
    assert_history(r->store, "c", -1, 19, third);
    assert_history(r->store, "d", -1, 2, first);
    assert_present(r, "d", d);
    assert_replays(r->store, "c");
    tw_destroy(&a);
    tw_destroy(&b);
    tw_destroy(&c);
    tw_destroy(&d);
}

/* The parent's own tick 4 appears only after the fork has been measured against the ancestor's. */
RIG_TEST(a_fork_of_a_world_that_has_not_started_keeps_its_state) {
    tw_world *a = add_scene(r, "a", 20, 2), *b = NULL, *c = NULL, *early = NULL;
    assert_ok(tw_store_fork(r->store, "a", TW_PRESENT, NULL, &(tw_stored_options){.name = "early"},
                            &early));
    assert_ok(tw_run(a, 5));
    assert_ok(tw_store_fork(r->store, "a", 4, NULL, &(tw_stored_options){.name = "b"}, &b));
    assert_ok(tw_despawn(b, 20));
    assert_ok(tw_fork(b, NULL, &c));
    assert_ok(tw_store_add(r->store, c, &(tw_stored_options){.name = "c", .parent = "b"}, NULL));
    assert_ok(tw_despawn(b, 19));
    assert_ok(tw_step(b));
    reopen(r);
    assert_present(r, "c", c);
    assert_present(r, "early", early);
    tw_destroy(&c);
    assert_ok(tw_store_resume(r->store, "c", &c));
    assert_true(tw_alive(c, 19));
    assert_ok(tw_run(c, 2));
    assert_replays(r->store, "c");
    tw_destroy(&a);
    tw_destroy(&b);
    tw_destroy(&c);
    tw_destroy(&early);
}

static tw_status check_tick(int64_t tick, const tw_world *snapshot, void *user) {
    uint64_t *hashes = user;
    assert_int_equal(tw_hash(snapshot), hashes[tick + 1]);
    hashes[tick + 1] = 0;
    return TW_OK;
}

RIG_TEST(ticks_between_the_recorded_ones_come_by_replay) {
    uint64_t hashes[38];
    tw_world *world = NULL, *fork = NULL;
    assert_ok(make_scene(300, 10, NULL, &world));
    tw_stored_options sparse = {.name = "w", .backend = r->backend, .record_every = 10};
    assert_ok(tw_store_add(r->store, world, &sparse, NULL));
    run_noting(world, 13, hashes);
    assert_ok(tw_despawn(world, 200));
    run_noting(world, 10, hashes);
    tw_destroy(&world);
    reopen(r);
    assert_ok(tw_store_resume(r->store, "w", &world));
    run_noting(world, 14, hashes);
    assert_history(r->store, "w", -1, 36, hashes);
    assert_ok(tw_store_fork(r->store, "w", 24, NULL, &(tw_stored_options){.name = "f"}, &fork));
    assert_ok(tw_run(fork, 12));
    assert_history(r->store, "f", 20, 36, hashes);
    assert_ok(tw_store_each_tick(r->store, "f", 0, TW_PRESENT, 3, check_tick, hashes));
    assert_true(hashes[1] == 0 && hashes[2] != 0 && hashes[37] == 0);
    tw_destroy(&fork);
    tw_destroy(&world);

    r->options = (tw_store_options){0}; /* without the code, only the ticks with rows are left */
    reopen(r);
    assert_ok(tw_store_read(r->store, "w", 19, &world));
    tw_destroy(&world);
    assert_int_not_equal(tw_store_read(r->store, "w", 20, &world), TW_OK);
    assert_non_null(strstr(tw_error(), "cannot read tick 20"));
}

RIG_TEST(a_caller_can_send_the_ticks_itself) {
    uint64_t hashes[4];
    tw_world *world = NULL;
    tw_recorder recorder;
    assert_ok(make_scene(20, 2, NULL, &world));
    tw_stored_options options = {.name = "w", .backend = r->backend, .detached = true};
    assert_ok(tw_store_add(r->store, world, &options, NULL));
    assert_ok(tw_store_recorder(r->store, "w", &recorder));
    assert_ok(recorder.record(recorder.user, &(tw_record){-1, world, .is_start = true}));
    for (int64_t tick = 0; tick < 3; tick++) {
        run_noting(world, 1, hashes);
        assert_ok(recorder.record(recorder.user, &(tw_record){.tick = tick, .state = world}));
    }
    assert_fails(recorder.record(recorder.user, &(tw_record){.tick = 2, .state = world}),
                 TW_OUT_OF_ORDER, "never rewound");
    recorder.release(recorder.user);
    assert_history(r->store, "w", -1, 2, hashes);
    tw_destroy(&world);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_BOTH(every_tick_reads_back_exactly),
        ON_BOTH(the_most_types_and_a_wide_aligned_one_read_back),
        ON_BOTH(long_text_reads_back),
        ON_BOTH(a_resumed_world_has_the_same_future),
        ON_BOTH(saved_edits_survive_a_power_cut_and_replay),
        ON_BOTH(edits_that_were_saved_and_undone_are_not_replayed),
        ON_BOTH(a_fork_of_the_past_follows_its_parent),
        ON_BOTH(forks_of_forks_outlive_their_ancestors),
        ON_BOTH(a_fork_of_a_world_that_has_not_started_keeps_its_state),
        ON_BOTH(ticks_between_the_recorded_ones_come_by_replay),
        ON_BOTH(a_caller_can_send_the_ticks_itself),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
