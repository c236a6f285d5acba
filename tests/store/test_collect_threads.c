/* Thinning and gc, while other threads record, read, fork and verify. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>

#include "base/platform.h"
#include "rig.h"

enum { TICKS = 36, EVERY = 4, ROUNDS = 3 };

typedef struct shared {
    tw_store *store;
    const uint64_t *hashes;
    atomic_bool *is_over;
    tw_status (*work)(struct shared *s, int64_t tick);
    char failure[TW_MAX_ERROR];
} shared;

static bool may_be_dropped(tw_status status, int64_t tick) {
    return status == TW_NOT_FOUND && (tick + 1) % EVERY != 0 && strstr(tw_error(), "dropped");
}

static tw_status read_tick(shared *s, int64_t tick) {
    tw_world *past = NULL;
    tw_status status = tw_store_read(s->store, "w", tick, &past);
    if (status == TW_OK && tw_hash(past) != s->hashes[tick + 1]) {
        status = tw_fail(TW_MISMATCH, "tick %d has changed", (int)tick);
    }
    tw_destroy(&past);
    return may_be_dropped(status, tick) ? TW_OK : status;
}

/* A fork that was made keeps its tick, however closely a thinning follows. */
static tw_status fork_and_remove(shared *s, int64_t tick) {
    tw_world *fork = NULL, *present = NULL;
    tw_status status =
        tw_store_fork(s->store, "w", tick, NULL, &(tw_stored_options){.name = "f"}, &fork);
    if (status != TW_OK) {
        return may_be_dropped(status, tick) ? TW_OK : status;
    }
    status = tw_store_read(s->store, "f", TW_PRESENT, &present);
    status = status == TW_OK ? tw_step(fork) : status;
    tw_destroy(&present);
    tw_destroy(&fork);
    return status == TW_OK ? tw_store_remove(s->store, "f") : status;
}

static tw_status refuse(const tw_damage *damage, void *user TW_I_UNUSED) {
    return tw_fail(TW_CORRUPT, "%s %s", damage->file, damage->problem);
}

static tw_status verify(shared *s, int64_t tick TW_I_UNUSED) {
    tw_verified verified;
    return tw_store_verify(s->store, refuse, NULL, &verified);
}

static void *repeat(void *user) {
    shared *s = user;
    for (int64_t i = 0; !*s->is_over && !s->failure[0]; i++) {
        if (s->work(s, i * 7 % TICKS) != TW_OK) {
            snprintf(s->failure, sizeof s->failure, "%s", tw_error());
        }
        twi_sleep(5000000);
    }
    return NULL;
}

RIG_TEST(others_go_on_while_ticks_are_dropped) {
    uint64_t hashes[TICKS + 1], later[TICKS + 3 * ROUNDS + 1];
    tw_world *world = add_scene(r, "w", 300, 5);
    run_noting(world, TICKS, hashes);
    assert_ok(tw_store_flush(r->store));
    atomic_bool is_over = false;
    shared others[] = {{r->store, hashes, &is_over, read_tick, ""},
                       {r->store, hashes, &is_over, fork_and_remove, ""},
                       {r->store, hashes, &is_over, verify, ""}};
    pthread_t threads[TWI_LENGTH(others)];
    for (size_t i = 0; i < TWI_LENGTH(others); i++) {
        assert_int_equal(pthread_create(&threads[i], NULL, repeat, &others[i]), 0);
    }
    for (int round = 1; round <= ROUNDS; round++) {
        run_noting(world, 3, later);
        assert_ok(tw_store_thin(r->store, "w", round * TICKS / ROUNDS, EVERY, false, NULL));
        assert_ok(tw_store_gc(r->store, false, NULL));
    }
    is_over = true;
    for (size_t i = 0; i < TWI_LENGTH(others); i++) {
        pthread_join(threads[i], NULL);
        assert_string_equal(others[i].failure, "");
    }
    tw_stored_info info;
    assert_ok(tw_store_gc(r->store, false, NULL));
    assert_ok(tw_store_find(r->store, "w", &info));
    assert_int_equal(info.dropped_ticks, TICKS - TICKS / EVERY);
    assert_history(r->store, "w", TICKS, info.last_tick, later);
    assert_replays(r->store, "w");
    assert_verifies(r->store);
    tw_destroy(&world);
}

int main(void) {
    const struct CMUnitTest tests[] = {ON_BOTH(others_go_on_while_ticks_are_dropped)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
