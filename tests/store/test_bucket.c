/* Buckets from C: what is read from URLs and from the environment, and publishing and fetching on a
 * disk that crashes, short of memory, and from a bucket that lies. The loops take a sample, unless
 * TICKWOOD_EVERY_ALLOCATION is set. */
#include <limits.h>
#include <stdlib.h>

#include "base/hash.h"
#include "fake_bucket.h"
#include "rig.h"
#include "store/bucket/contents.h"
#include "support/shortage.h"
#include "tickwood/bucket.h"

enum { TICKS = 3 };

static long stride(long sampled) {
    return getenv("TICKWOOD_EVERY_ALLOCATION") ? 1 : sampled;
}

/* ---- Settings; nothing is sent ---- */

static void urls_are_tidied_or_refused(void **state) {
    (void)state;
    twi_s3_location place;
    assert_ok(twi_parse_s3_location("s3://my.bucket/a/B-1_~//", &place));
    assert_string_equal(place.url, "s3://my.bucket/a/B-1_~");
    assert_string_equal(place.prefix, "a/B-1_~/");
    assert_ok(twi_parse_s3_location("s3://runs/", &place));
    assert_string_equal(place.url, "s3://runs");
    assert_string_equal(place.prefix, "");

    static const char *const wrong[][2] = {
        {"runs/june", "is written s3://"},   {"s3://", "a bucket's name"},
        {"s3://Runs", "a bucket's name"},    {"s3://host:9000/runs", "AWS_ENDPOINT_URL"},
        {"s3://runs/a b", "its byte 2 is"},  {"s3://runs/a/b?x", "its byte 4 is"},
        {"s3://runs//a", "may be empty"},    {"s3://runs/a/../b", "may be empty"},
        {"s3://id:hush@runs/a", "has no @"}, {"https://id:hush@host", "is written s3://"}};
    for (size_t i = 0; i < TWI_LENGTH(wrong); i++) {
        assert_fails(twi_parse_s3_location(wrong[i][0], &place), TW_INVALID, wrong[i][1]);
        assert_null(strstr(tw_error(), "hush"));
    }
    char url[600] = "s3://runs/";
    memset(url + strlen(url), 'a', TWI_S3_PREFIX + 1);
    assert_fails(twi_parse_s3_location(url, &place), TW_LIMIT, "512 bytes");
}

static void assert_address(const twi_s3_settings *settings, const char *bucket, const char *text) {
    tw_bytes address = {0};
    twi_put_s3_address(&(twi_writer){.bytes = &address}, settings, bucket);
    assert_string_equal((const char *)address.data, text);
    tw_bytes_free(&address);
}

static void addresses_follow_the_region_and_the_endpoint(void **state) {
    (void)state;
    twi_s3_settings settings = {.region = "eu-west-1"};
    assert_address(&settings, "runs", "https://runs.s3.eu-west-1.amazonaws.com");
    assert_address(&settings, "my.runs", "https://s3.eu-west-1.amazonaws.com/my.runs");
    strcpy(settings.region, "cn-north-1");
    assert_address(&settings, "runs", "https://runs.s3.cn-north-1.amazonaws.com.cn");
    strcpy(settings.endpoint, "http://127.0.0.1:9000/");
    assert_address(&settings, "runs", "http://127.0.0.1:9000/runs");
}

static void variables_are_trimmed_ranked_and_checked(void **state) {
    (void)state;
    twi_s3_settings settings;
    setenv("AWS_ENDPOINT_URL", "http://127.0.0.1:1", 1);
    setenv("AWS_DEFAULT_REGION", "yy-test-2", 1);
    setenv("AWS_REGION", " ", 1);
    setenv("AWS_SECRET_ACCESS_KEY", " hush\r\n", 1);
    assert_ok(twi_read_s3_settings(&settings));
    assert_string_not_equal(settings.endpoint, "http://127.0.0.1:1");
    assert_string_equal(settings.region, "yy-test-2");
    assert_string_equal(settings.secret, "hush");

    twi_s3 s3;
    strcpy(settings.endpoint, "http://id:hush@127.0.0.1:1");
    assert_fails(twi_open_s3(&s3, "s3://runs", &settings), TW_INVALID, "without a user");
    assert_null(strstr(tw_error(), "hush"));
    twi_close_s3(&s3);

    setenv("AWS_REGION", "a/b", 1);
    assert_fails(twi_read_s3_settings(&settings), TW_INVALID, "not the name of a region");
    setenv("AWS_SESSION_TOKEN", "one\ntwo", 1);
    assert_fails(twi_read_s3_settings(&settings), TW_INVALID, "AWS_SESSION_TOKEN has a control");
    point_at_the_bucket();
}

/* ---- Trouble on this side ---- */

static tw_world *record(rig *r, size_t movers, uint64_t *hashes) {
    tw_world *world = add_scene(r, "w", movers, 2);
    run_noting(world, TICKS, hashes);
    return world;
}

/* Also that a failure leaves nothing behind. */
static tw_status fetch_and_check(const char *url, const uint64_t *hashes, shortage_source source,
                                 long nth, bool *was_refused) {
    disk *d = disk_create();
    tw_store *store = NULL;
    tw_store_options options = scene_store_options();
    options.allocator = shortage_spared_allocator();
    assert_ok(open_on(d, &options, &store));
    shortage_begin(source, nth, false);
    tw_status status = tw_store_fetch(store, url, "w", NULL, NULL);
    *was_refused = shortage_end();
    if (status == TW_OK) {
        assert_history(store, "w", -1, TICKS - 1, hashes);
    } else {
        assert_fails(tw_store_find(store, "w", &(tw_stored_info){0}), TW_NOT_FOUND, "no world");
    }
    assert_ok(tw_store_close(&store));
    disk_destroy(d);
    return status;
}

static tw_status try_fetching(const char *url, const uint64_t *hashes) {
    return fetch_and_check(url, hashes, SHORTAGE_OURS, LONG_MAX, &(bool){false});
}

typedef struct crashes {
    disk *left[64];
    size_t count;
    long writes;
} crashes;

static int note_crash(const disk *d, const char *verb, void *user) {
    (void)verb;
    crashes *c = user;
    if (c->writes++ % stride(5) == 0 && c->count < TWI_LENGTH(c->left)) {
        c->left[c->count++] = disk_after_crash(d, CRASH_TEARS, (uint64_t)c->writes);
    }
    return 0;
}

/* The bucket is as the whole round left it, so each crash finds it at or past where it had got. A
 * folder that lost its claim had sent nothing, and so is rightly taken for another. */
RIG_TEST(a_crash_never_loses_the_prefix) {
    uint64_t hashes[TICKS + 2];
    tw_world *world = record(r, 10, hashes);
    twi_s3_location place = new_place();
    assert_ok(tw_store_flush(r->store));
    crashes c = {0};
    disk_set_hook(r->disk, note_crash, &c);
    assert_ok(tw_store_publish(r->store, place.url, TW_PUBLISH_ONCE, NULL));
    disk_set_hook(r->disk, NULL, NULL);
    size_t resumed = 0;
    for (size_t i = 0; i < c.count; i++) {
        tw_store *store = NULL;
        tw_published published;
        assert_ok(open_on(c.left[i], &r->options, &store));
        tw_status status = tw_store_publish(store, place.url, TW_PUBLISH_ONCE, &published);
        assert_true(status == TW_OK || status == TW_EXISTS);
        assert_true(published.objects_written <= 1); /* the contents, with a new claim */
        resumed += status == TW_OK;
        assert_ok(tw_store_close(&store));
        disk_destroy(c.left[i]);
    }
    assert_true(resumed > 0);
    assert_ok(try_fetching(place.url, hashes));
    tw_destroy(&world);
}

RIG_TEST(publishing_survives_a_want_of_memory) {
    uint64_t hashes[TICKS + 2];
    tw_world *world = record(r, 10, hashes);
    assert_ok(tw_store_flush(r->store));
    twi_s3_location place = new_place();
    for (shortage_source source = 0; source < SHORTAGE_SOURCES; source++) {
        bool was_refused = true;
        for (long nth = 0; was_refused; nth += stride(source == SHORTAGE_OURS ? 37 : 211)) {
            place = new_place();
            shortage_begin(source, nth, false);
            tw_status status = tw_store_publish(r->store, place.url, TW_PUBLISH_ONCE, NULL);
            was_refused = shortage_end();
            if (status != TW_OK) {
                assert_fails(status, TW_NO_MEMORY, "memory");
                assert_ok(tw_store_publish(r->store, place.url, TW_PUBLISH_ONCE, NULL));
            }
        }
    }
    assert_ok(try_fetching(place.url, hashes));
    tw_destroy(&world);
}

RIG_TEST(fetching_survives_a_want_of_memory) {
    uint64_t hashes[TICKS + 2];
    tw_world *world = record(r, 10, hashes);
    twi_s3_location place = new_place();
    assert_ok(tw_store_publish(r->store, place.url, TW_PUBLISH_ONCE, NULL));
    bool was_refused = true;
    for (long nth = 0; was_refused && nth < 200; nth += stride(17)) { /* unpacking is after that */
        tw_status status = fetch_and_check(place.url, hashes, SHORTAGE_OURS, nth, &was_refused);
        assert_true(status == TW_OK || status == TW_NO_MEMORY);
    }
    tw_destroy(&world);
}

/* ---- Trouble on that side ---- */

/* Someone who may write the bucket can get past the checksum of its contents. */
RIG_TEST(contents_that_lie_are_refused_or_harmless) {
    uint64_t hashes[TICKS + 2];
    tw_world *world = record(r, 10, hashes);
    twi_s3_location place = new_place();
    assert_ok(tw_store_publish(r->store, place.url, TW_PUBLISH_ONCE, NULL));
    twi_s3_settings settings;
    twi_s3 s3;
    twi_bucket_contents contents = {0};
    tw_bytes lists = {0}, frame = {0};
    assert_ok(twi_read_s3_settings(&settings));
    assert_ok(twi_open_s3(&s3, place.url, &settings));
    assert_ok(twi_get_contents(&s3, &contents));
    assert_ok(twi_expand_extract(contents.frame, TWI_MOST_EXTRACT_BYTES, &lists));
    size_t refused = 0;
    for (size_t at = 0; at < lists.size; at += (size_t)stride(at < 100 ? 7 : 131)) {
        uint8_t flip = (uint8_t)(1u << twi_mix(at, 1) % 8);
        lists.data[at] ^= flip;
        assert_ok(twi_compress_extract(&lists, &frame));
        lists.data[at] ^= flip;
        assert_ok(twi_put_contents(&s3, &contents.claim,
                                   (twi_reader){frame.data, frame.size, false}, &contents.etag));
        disk *d = disk_create();
        tw_store *store = NULL;
        tw_stored_info info;
        assert_ok(open_on(d, &r->options, &store));
        if (tw_store_fetch(store, place.url, "w", NULL, &info) == TW_OK) {
            assert_history(store, "w", info.first_tick, info.last_tick, hashes);
            assert_verifies(store);
        } else {
            refused++;
        }
        assert_ok(tw_store_close(&store));
        disk_destroy(d);
    }
    assert_true(refused > 0);
    twi_close_s3(&s3);
    tw_bytes_free(&contents.bytes);
    tw_bytes_free(&lists);
    tw_bytes_free(&frame);
    tw_destroy(&world);
}

int main(void) {
    shortage_install(disk_is_working);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(urls_are_tidied_or_refused),
        cmocka_unit_test(addresses_follow_the_region_and_the_endpoint),
        cmocka_unit_test(variables_are_trimmed_ranked_and_checked),
        ON_BOTH(a_crash_never_loses_the_prefix),
        ON_LANCE(publishing_survives_a_want_of_memory),
        ON_LANCE(fetching_survives_a_want_of_memory),
        ON_LANCE(contents_that_lie_are_refused_or_harmless)};
    return cmocka_run_group_tests(tests, start_bucket, stop_bucket);
}
