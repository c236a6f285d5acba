/* An input is a model file. A model that starts is run, saved, and written out as a file again. */
#include "fuzz/fuzz.h"
#include "model/gallery.h"
#include "tickwood/json.h"
#include "tickwood/model.h"

static ration memory = {.limit = 2 << 20}; /* a spawn rule may rightly ask for millions */
static tw_library *library;

/* More than these are started but not run, since `within` may rightly take their square. */
enum { MOST_RUN = 200 };

/* The file, with 7 for each larger count among its settings, so that it is small enough to run. */
static void offer_in_small(const twi_embedded *file) {
    tw_bytes input = {0};
    for (const char *at = (const char *)file->bytes; *at;) {
        size_t digits = *at == ' ' ? strspn(at + 1, "0123456789") : 0;
        bool is_count = digits > 1 && (at[digits + 1] == ',' || at[digits + 1] == '}');
        assert_ok(is_count ? tw_bytes_append(&input, " 7", 2) : tw_bytes_append(&input, at, 1));
        at += is_count ? digits + 1 : 1;
    }
    fuzz_offer(&input);
}

void fuzz_set_up(void) {
    assert_ok(tw_library_create(&library));
    for (const twi_embedded *file = twi_gallery; file->name; file++) {
        offer_in_small(file);
    }
}

static void read_metrics(const tw_world *world) {
    tw_metrics *metrics;
    double values[TW_MAX_METRICS];
    if (tw_metrics_create(world, NULL, 0, &metrics) == TW_OK) {
        tw_status status = tw_metrics_read(metrics, world, values);
        assert_true(status == TW_OK || status == TW_NO_MEMORY || status == TW_LIMIT);
        tw_metrics_destroy(&metrics);
    }
}

static void check_description(const tw_world *world) {
    tw_bytes file = {0}, file_again = {0}, resources = {0};
    tw_world *again;
    assert_ok(tw_resources_json(world, &resources));
    tw_status status = tw_describe_model(world, &file);
    assert_ok(tw_create(NULL, &again));
    if (status != TW_NO_MEMORY) {
        assert_ok(status);
        assert_ok(tw_start_model_file(again, library, file.data, file.size, NULL));
        assert_int_equal(tw_schema_hash(again), tw_schema_hash(world));
        assert_int_equal(tw_entity_count(again), tw_entity_count(world));
        assert_ok(tw_describe_model(again, &file_again));
        assert_string_equal(file_again.data, file.data);
    }
    tw_destroy(&again);
    tw_bytes_free(&file);
    tw_bytes_free(&file_again);
    tw_bytes_free(&resources);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    tw_world *world;
    assert_ok(tw_create(&(tw_world_options){.allocator = rationed(&memory)}, &world));
    start_hurrying();
    tw_status status = tw_start_model_file(world, library, data, size, NULL);
    stop_hurrying();
    assert_ok(twi_validate(world));
    if (status == TW_OK && tw_entity_count(world) <= MOST_RUN && runs_briefly(world)) {
        read_metrics(world);
        check_description(world);
        check_same_future(world, tw_library_host(library));
    }
    tw_destroy(&world);
    assert_int_equal(memory.used, 0);
    return 0;
}
