/* Calls that overlap: with the writer, and with each other. */
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>

#include "base/hash.h"
#include "rig.h"

enum { SHARED_TICKS = 150 };

typedef struct watcher {
    tw_store *store;
    const uint64_t *hashes;
    const atomic_int *ticks_run;
    int mistakes;
} watcher;

static void *watch(void *user) {
    watcher *w = user;
    for (int i = 0; i < 60; i++) {
        int ticks = atomic_load(w->ticks_run), tick = i % 2 ? ticks - 1 : i * 7 % ticks;
        tw_world *past = NULL;
        w->mistakes += tw_store_read(w->store, "w", tick, &past) != TW_OK ||
                       tw_hash(past) != w->hashes[tick + 1];
        w->mistakes += i % 20 == 0 && tw_store_flush(w->store) != TW_OK;
        tw_destroy(&past);
    }
    return NULL;
}

RIG_TEST(threads_read_and_flush_while_the_world_runs) {
    uint64_t hashes[SHARED_TICKS + 1];
    tw_world *world = add_scene(r, "w", 300, 10);
    run_noting(world, 1, hashes);
    atomic_int ticks_run = 1;
    watcher watchers[3];
    pthread_t threads[3];
    for (int i = 0; i < 3; i++) {
        watchers[i] = (watcher){r->store, hashes, &ticks_run, 0};
        assert_int_equal(pthread_create(&threads[i], NULL, watch, &watchers[i]), 0);
    }
    while (tw_tick(world) < SHARED_TICKS) {
        run_noting(world, 1, hashes);
        atomic_store(&ticks_run, (int)tw_tick(world));
        assert_ok(tw_tick(world) % 5 ? TW_OK : tw_store_sync(r->store));
    }
    for (int i = 0; i < 3; i++) {
        pthread_join(threads[i], NULL);
        assert_int_equal(watchers[i].mistakes, 0);
    }
    assert_verifies(r->store);
    tw_destroy(&world);
}

/* The `bind` callback stands in for another thread, at the worst moment. */
typedef struct intruder {
    tw_store *store;
    tw_world *world;
    bool is_due;
} intruder;

static tw_status step_once(tw_world *loaded TW_I_UNUSED, const char *id, void *user) {
    intruder *in = user;
    if (!in->is_due) {
        return TW_OK;
    }
    in->is_due = false;
    TW_TRY(in->world ? TW_OK : tw_store_resume(in->store, id, &in->world));
    tw_status status = tw_step(in->world);
    tw_destroy(&in->world);
    return status;
}

static void let_in(rig *r, intruder *in) {
    r->options.bind = step_once;
    r->options.user = in;
    r->options.processors = scene_processors;
    reopen(r);
    *in = (intruder){.store = r->store};
}

RIG_TEST(a_world_that_moves_on_while_it_is_resumed_is_busy) {
    intruder in;
    let_in(r, &in);
    tw_world *world = add_scene(r, "w", 5, 0);
    assert_ok(tw_run(world, 2));
    tw_destroy(&world);
    in.is_due = true;
    assert_fails(tw_store_resume(r->store, "w", &world), TW_BUSY, "\"w\"");
    tw_recorder recorder;
    in.is_due = true;
    assert_fails(tw_store_recorder(r->store, "w", &recorder), TW_BUSY, "\"w\"");
    assert_ok(tw_store_resume(r->store, "w", &world));
    assert_int_equal(tw_tick(world), 4);
    assert_ok(tw_step(world));
    assert_replays(r->store, "w");
    tw_destroy(&world);
}

RIG_TEST(a_fork_keeps_its_state_though_its_parent_starts_meanwhile) {
    intruder in;
    let_in(r, &in);
    uint64_t hashes[4];
    tw_world *root = add_scene(r, "root", 300, 0), *fork = NULL;
    run_noting(root, 2, hashes);
    assert_ok(
        tw_store_fork(r->store, "root", 1, NULL, &(tw_stored_options){.name = "a"}, &in.world));
    assert_ok(tw_set(in.world, 7, TW_NEW(Velocity, .vx = 99)));
    in.is_due = true;
    assert_ok(tw_store_fork(r->store, "a", 1, NULL, &(tw_stored_options){.name = "b"}, &fork));
    run_noting(fork, 1, hashes);
    assert_history(r->store, "b", -1, 2, hashes);
    assert_replays(r->store, "b");
    tw_destroy(&fork);
    tw_destroy(&root);
}

enum { RUNNERS = 3, RUNNER_TICKS = 40 };

typedef struct runner {
    tw_store *store;
    char name[2];
    tw_world *world;
    uint64_t hashes[RUNNER_TICKS + 1];
    int refusals;
    int mistakes;
} runner;

static int fail_now_and_then(const disk *d TW_I_UNUSED, const char *verb TW_I_UNUSED, void *seed) {
    uint64_t *state = seed;
    *state = twi_mix(*state, 1);
    return *state % 50 == 0 ? ENOSPC : 0;
}

static void *run_despite_errors(void *user) {
    runner *r = user;
    r->hashes[0] = tw_hash(r->world);
    while (tw_tick(r->world) < RUNNER_TICKS && r->mistakes == 0) {
        int64_t durable = 0;
        tw_status status = tw_step(r->world);
        r->hashes[tw_tick(r->world)] = tw_hash(r->world);
        if (status == TW_OK && tw_tick(r->world) % 3 == 0 &&
            (status = twi_store_sync_world(r->store, r->name)) == TW_OK) {
            r->mistakes += twi_store_durable_tick(r->store, r->name, &durable) != TW_OK ||
                           durable != tw_tick(r->world) - 1;
        }
        r->refusals += status != TW_OK;
        r->mistakes += status != TW_OK && status != TW_DISK_FULL;
    }
    return NULL;
}

RIG_TEST(worlds_on_several_threads_get_through_a_disk_that_keeps_filling) {
    runner runners[RUNNERS];
    pthread_t threads[RUNNERS];
    uint64_t seed = 1;
    r->options.queue_bytes = 1; /* so that they also wait for room */
    reopen(r);
    for (int i = 0; i < RUNNERS; i++) {
        runners[i] = (runner){r->store, .name = {(char)('a' + i)}};
        runners[i].world = add_scene(r, runners[i].name, i ? many_rows(r->backend) : 5, 0);
    }
    disk_set_hook(r->disk, fail_now_and_then, &seed);
    for (int i = 0; i < RUNNERS; i++) {
        assert_int_equal(pthread_create(&threads[i], NULL, run_despite_errors, &runners[i]), 0);
    }
    for (int i = 0; i < RUNNERS; i++) {
        pthread_join(threads[i], NULL);
    }
    disk_set_hook(r->disk, NULL, NULL);
    assert_ok(tw_store_flush(r->store));
    for (int i = 0; i < RUNNERS; i++) {
        assert_int_equal(runners[i].mistakes, 0);
        assert_history(r->store, runners[i].name, -1, RUNNER_TICKS - 1, runners[i].hashes);
        tw_destroy(&runners[i].world);
    }
    assert_true(runners[0].refusals + runners[1].refusals + runners[2].refusals > 0);
    assert_verifies(r->store);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_BOTH(threads_read_and_flush_while_the_world_runs),
        ON_LANCE(worlds_on_several_threads_get_through_a_disk_that_keeps_filling),
        ON_LANCE(a_world_that_moves_on_while_it_is_resumed_is_busy),
        ON_LANCE(a_fork_keeps_its_state_though_its_parent_starts_meanwhile),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
