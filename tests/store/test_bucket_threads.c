/* A followed bucket, while worlds run and other threads flush, publish, ask and fetch. */
#include <pthread.h>

#include "fake_bucket.h"
#include "rig.h"
#include "tickwood/bucket.h"

enum { ROUNDS = 4, TICKS_A_ROUND = 5, TICKS = ROUNDS * TICKS_A_ROUND };

typedef struct helper {
    tw_store *store;
    const char *url;
    tw_status status;
} helper;

static tw_status note_behind(const tw_bucket_info *bucket, void *is_behind) {
    *(bool *)is_behind = bucket->is_behind;
    return bucket->problem ? tw_fail(TW_FAILED, "%s", bucket->problem) : TW_OK;
}

static tw_status help(const helper *h) {
    for (int round = 0; round < ROUNDS; round++) {
        TW_TRY(tw_store_publish(h->store, round % 2 ? h->url : NULL, TW_PUBLISH_ONCE, NULL));
        TW_TRY(tw_store_buckets(h->store, note_behind, &(bool){false}));
    }
    return TW_OK;
}

static void *run_helper(void *user) {
    helper *h = user;
    h->status = help(h);
    return NULL;
}

RIG_TEST(the_bucket_ends_with_every_tick) {
    uint64_t hashes[TICKS + 2];
    twi_s3_location place = new_place();
    tw_world *world = add_scene(r, "w", 300, 2);
    assert_ok(tw_store_publish(r->store, place.url, TW_PUBLISH_AND_FOLLOW, NULL));
    helper helpers[2] = {{r->store, place.url, TW_OK}, {r->store, place.url, TW_OK}};
    pthread_t threads[2];
    for (int i = 0; i < 2; i++) {
        assert_int_equal(pthread_create(&threads[i], NULL, run_helper, &helpers[i]), 0);
    }
    for (int round = 0; round < ROUNDS; round++) {
        run_noting(world, TICKS_A_ROUND, hashes);
        assert_ok(tw_store_flush(r->store));
    }
    for (int i = 0; i < 2; i++) {
        pthread_join(threads[i], NULL);
        assert_int_equal(helpers[i].status, TW_OK);
    }
    tw_destroy(&world);
    reopen(r);
    bool is_behind = true;
    assert_ok(tw_store_buckets(r->store, note_behind, &is_behind));
    assert_false(is_behind);
    assert_ok(tw_store_fetch(r->store, place.url, "w", &(tw_stored_options){.name = "copy"}, NULL));
    assert_history(r->store, "copy", -1, TICKS - 1, hashes);
    assert_replays(r->store, "copy");
}

int main(void) {
    const struct CMUnitTest tests[] = {ON_BOTH(the_bucket_ends_with_every_tick)};
    return cmocka_run_group_tests(tests, start_bucket, stop_bucket);
}
