#include "base/platform.h"

#include "base/hash.h"
#include "core/sparse_scene.h"
#include "ecs/world.h"

/* ThreadSanitizer is slow and is there to find races, so it gets all options off and all on. */
#ifdef __SANITIZE_THREAD__
enum { OPTION_STRIDE = 7 };
#else
enum { OPTION_STRIDE = 1 };
#endif

static tw_world *spread_scene(tw_world_options options, size_t entities) {
    options.seed = 7;
    tw_world *world = scene_new(&options, entities);
    world->family->always_spread = true;
    return world;
}

TEST(one_hash_holds_however_the_tick_is_run) {
    static const uint32_t thread_counts[] = {1, 2, 3, 8};
    for (size_t t = 0; t < TWI_LENGTH(thread_counts); t++) {
        for (unsigned bits = 0; bits < 8; bits += OPTION_STRIDE) {
            tw_world *world = spread_scene((tw_world_options){.threads = thread_counts[t],
                                                              .unfused = bits & 1,
                                                              .chunk_bytes = bits & 2 ? 16384 : 0,
                                                              .no_avx2 = bits & 4,
                                                              .history = t % 2 ? 2 : 0},
                                           6000);
            assert_ok(tw_run(world, 12));
            assert_true(tw_resource(world, Census)->births > 5000);
            assert_int_equal(tw_hash(world), GOLDEN_HASH);
            tw_destroy(&world);
        }
    }
}

TEST(so_does_one_with_sparse_types) {
    static const tw_world_options ways[] = {{.threads = 1},
                                            {.threads = 1, .chunk_bytes = 1, .unfused = true},
                                            {.threads = 2, .chunk_bytes = 16384, .history = 2},
                                            {.threads = 3, .no_avx2 = true, .unfused = true},
                                            {.threads = 8, .chunk_bytes = 4096, .history = 1}};
    for (size_t i = 0; i < TWI_LENGTH(ways); i++) {
        tw_world_options options = ways[i];
        options.seed = 7;
        tw_world *world = sparse_scene_new(&options, 6000);
        world->family->always_spread = true;
        assert_ok(tw_run(world, 12));
        assert_true(tw_resource(world, Smoke)->burning > TW_CHUNK_ROWS);
        assert_int_equal(tw_hash(world), SPARSE_GOLDEN_HASH);
        tw_destroy(&world);
    }
}

TEST(the_kernels_agree_with_their_plain_forms) {
    enum { COUNT = 1003 };
    static tw_entity entities[COUNT];
    static double numbers[COUNT];
    for (size_t i = 0; i < COUNT; i++) {
        entities[i] = i * 0x123456789;
    }
    tw_random_fill(99, entities, COUNT, 3, numbers);
    for (size_t i = 0; i < COUNT; i++) {
        tw_rng rng = tw_rng_for(99, entities[i]);
        rng.draw = 3;
        assert_true(numbers[i] == tw_random(&rng));
    }
    for (size_t size = 0; size < sizeof entities; size += 97) {
        assert_int_equal(twi_hash(entities, size), twi_hash_plain(entities, size));
    }
}

typedef struct host_pool {
    size_t calls;
} host_pool;

static void run_backwards(void *user, void (*task)(void *, uint32_t), void *argument,
                          uint32_t count) {
    ((host_pool *)user)->calls++;
    while (count > 0) {
        task(argument, --count);
    }
}

TEST(a_host_may_supply_the_threads) {
    host_pool pool = {0};
    tw_world *world = spread_scene((tw_world_options){0}, 6000);
    assert_ok(tw_set_executor(world, &(tw_executor){run_backwards, &pool, .threads = 4}));
    assert_int_equal(tw_thread_count(world), 4);
    assert_ok(tw_run(world, 12));
    assert_true(pool.calls >= 12);
    assert_int_equal(tw_hash(world), GOLDEN_HASH);
    tw_destroy(&world);
}

TEST(a_small_world_never_calls_for_threads) {
    host_pool pool = {0};
    tw_world *world = scene_new(NULL, 100);
    assert_ok(tw_set_executor(world, &(tw_executor){run_backwards, &pool, .threads = 4}));
    assert_ok(tw_step(world));
    assert_int_equal(pool.calls, 0);
    assert_fails(tw_set_threads(world, TW_MAX_THREADS + 1), TW_LIMIT, "257 threads");
    tw_destroy(&world);
}

TEST(sibling_forks_run_on_different_threads) {
    tw_world *parent = spread_scene((tw_world_options){.threads = 2}, 6000);
    assert_ok(tw_run(parent, 8));
    tw_world *forks[6];
    for (size_t i = 0; i < TWI_LENGTH(forks); i++) {
        assert_ok(tw_fork(parent, &(tw_fork_options){.history = i % 2}, &forks[i]));
    }
    tw_destroy(&parent);
    assert_ok(tw_run_many(forks, TWI_LENGTH(forks), 4, 4));
    for (size_t i = 0; i < TWI_LENGTH(forks); i++) {
        assert_int_equal(tw_hash(forks[i]), GOLDEN_HASH);
        tw_destroy(&forks[i]);
    }
}

static tw_status read_and_fork(size_t index, void *user) {
    const tw_world *snapshot = user;
    size_t seen = 0;
    TW_EACH(snapshot, entity, (read, Position, p), (optional, Heat, heat)) {
        seen += tw_get(snapshot, entity, Position) == p;
    }
    size_t count;
    TW_TRY(tw_count(snapshot, &(tw_query)TW_QUERY((with, Position)), &count));
    tw_world *fork;
    TW_TRY(tw_fork(snapshot, NULL, &fork));
    bool is_right = seen == count && tw_hash(snapshot) == tw_hash(fork) &&
                    tw_run(fork, 2) == TW_OK && tw_hash(fork) == GOLDEN_HASH;
    tw_destroy(&fork);
    return is_right ? TW_OK : tw_fail(TW_FAILED, "reader %zu went wrong", index);
}

typedef struct running_and_read {
    tw_world *world;
    tw_world *snapshot;
} running_and_read;

static tw_status run_or_read(size_t index, void *user) {
    const running_and_read *both = user;
    return index == 0 ? tw_run(both->world, 2) : tw_parallel(6, 3, read_and_fork, both->snapshot);
}

TEST(many_threads_read_a_snapshot_while_its_world_runs) {
    tw_world *world = spread_scene((tw_world_options){0}, 6000);
    assert_ok(tw_run(world, 10));
    tw_world *snapshot;
    assert_ok(tw_snapshot(world, &snapshot));
    assert_ok(tw_parallel(2, 2, run_or_read, &(running_and_read){world, snapshot}));
    assert_int_equal(tw_hash(world), GOLDEN_HASH);
    tw_destroy(&snapshot);
    tw_destroy(&world);
}

static tw_status fail_from_five(size_t index, void *ran) {
    ((bool *)ran)[index] = true;
    return index >= 5 ? tw_fail(TW_INVALID, "job %zu", index) : TW_OK;
}

TEST(parallel_jobs_all_run_and_report_the_first_failure) {
    bool ran[64] = {0};
    assert_fails(tw_parallel(64, 4, fail_from_five, ran), TW_INVALID, "job 5");
    assert_null(memchr(ran, 0, sizeof ran));
}

TW_PROCESSOR(fail_late, (read, Position, p)) {
    for (size_t i = count; i-- > 0;) {
        if (p[i].x >= 9000) {
            tw_fail_row(chunk, i, "too far");
        }
    }
}

TW_PROCESSOR(fail_early, (read, Position, p)) {
    tw_fail_row(chunk, 0, "at once");
}

TEST(the_first_failure_in_order_is_reported) {
    for (uint32_t threads = 1; threads <= 4; threads++) {
        tw_world *world = spread_scene((tw_world_options){.threads = threads, .history = 1}, 20000);
        assert_ok(tw_add_processor(world, fail_late, 1));
        assert_ok(tw_add_processor(world, fail_early, 2));
        uint64_t before = tw_hash(world);
        assert_fails(tw_step(world), TW_FAILED,
                     "tick 0 failed: processor fail_late, entity 9001: too far");
        assert_int_equal(tw_hash(world), before);
        tw_destroy(&world);
    }
}

TW_PROCESSOR(cull, (write, Position, p)) {
    for (size_t i = 0; i < count; i++) {
        p[i].y = (float)(tw_worker_index(chunk) < 3);
        if ((int)p[i].x % 2) {
            tw_buffer_despawn(tw_later(chunk, i), chunk->entities[i]);
        }
    }
}

TEST(a_parallel_query_runs_outside_a_tick) {
    tw_world *world = spread_scene((tw_world_options){.threads = 3}, 20000);
    assert_ok(tw_apply(world, cull));
    assert_int_equal(tw_tick(world), 0);
    assert_int_equal(tw_entity_count(world), 10000);
    TW_EACH(world, entity, (read, Position, p)) {
        assert_true((int)p->x % 2 == 0 && p->y == 1);
    }
    tw_destroy(&world);
}

TW_PROCESSOR(announce, (read, Position, p)) {
    for (size_t i = 0; i < count; i++) {
        tw_entity herald;
        tw_buffer_spawn_values(tw_later(chunk, i), &herald, NULL, 0);
        tw_buffer_send(tw_later(chunk, i), &(tw_message){herald, chunk->entities[i], "", "hello"});
        (void)p;
    }
}

TW_WORLD_PROCESSOR(read_announcements) {
    size_t count;
    const tw_message *inbox = tw_inbox(world, &count);
    assert_int_equal(count, 20000);
    for (size_t i = 0; i < count; i++) {
        assert_true(tw_alive(world, inbox[i].sender) && tw_has(world, inbox[i].receiver, Position));
        assert_string_equal(inbox[i].content, "hello");
    }
    return tw_clear(world);
}

TEST(a_parallel_query_sends_to_the_next_tick) {
    tw_world *world = spread_scene((tw_world_options){.threads = 3}, 20000);
    assert_ok(tw_apply(world, announce));
    assert_ok(tw_add_processor(world, read_announcements, -100));
    assert_ok(tw_step(world));
    assert_int_equal(tw_entity_count(world), 0);
    tw_destroy(&world);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_hash_holds_however_the_tick_is_run),
        cmocka_unit_test(so_does_one_with_sparse_types),
        cmocka_unit_test(the_kernels_agree_with_their_plain_forms),
        cmocka_unit_test(a_host_may_supply_the_threads),
        cmocka_unit_test(a_small_world_never_calls_for_threads),
        cmocka_unit_test(sibling_forks_run_on_different_threads),
        cmocka_unit_test(many_threads_read_a_snapshot_while_its_world_runs),
        cmocka_unit_test(parallel_jobs_all_run_and_report_the_first_failure),
        cmocka_unit_test(the_first_failure_in_order_is_reported),
        cmocka_unit_test(a_parallel_query_runs_outside_a_tick),
        cmocka_unit_test(a_parallel_query_sends_to_the_next_tick),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
