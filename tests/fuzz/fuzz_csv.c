/* An input is a file to import: CSV, or Parquet. Its length picks the options, and the size of the
 * pieces in which it is fed a second time, which must make no difference. */
#include "fuzz/fuzz.h"
#include "tickwood/import.h"
#include "tickwood/model.h"

static const char model[] =
    "{\"components\": {\"Position\": {\"x\": \"f64\", \"y\": \"f32\"}, \"Infected\": {},"
    " \"Person\": {\"name\": \"text\", \"age\": \"u8\", \"wealth\": \"i64\", \"id\": \"u64\","
    " \"calm\": \"bool\", \"partner\": \"entity\", \"friends\": \"entity[]\","
    " \"marks\": \"i16[3]\"}, \"Other\": {\"x\": \"i32\"}},"
    " \"networks\": {\"Ties\": {\"fields\": {\"weight\": \"f64\", \"kind\": \"text\"}}},"
    " \"spawn\": [{\"count\": 2, \"with\": [\"Person\"]}]}";

static ration memory = {.limit = 32 << 20};
static tw_library *library;
static tw_world *base;

void fuzz_set_up(void) {
    assert_ok(tw_library_create(&library));
    assert_ok(tw_create(&(tw_world_options){.allocator = rationed(&memory)}, &base));
    assert_ok(tw_start_model_file(base, library, model, sizeof model - 1, NULL));
}

static tw_import_options options_for(size_t size) {
    static const char *const map[] = {"Years=person.age"};
    static const char *const places[] = {"column1=name", "column2=position.y"};
    static const char *const ignore[] = {"note"};
    static const char *const with[] = {"Position"};
    switch (size % 11) {
    case 0:
        return (tw_import_options){
            .network = "Ties", .key = size % 2 ? "person.name" : "other.x", .add_nodes = true};
    case 1:
        return (tw_import_options){.decimal = ',', .with = with, .with_count = 1};
    case 2:
        return (tw_import_options){.map = map, .map_count = 1, .ignore = ignore, .ignore_count = 1};
    case 3:
        return (tw_import_options){.decimal = '.', .max_cell = 24};
    case 4:
        return (tw_import_options){.delimiter = ' ', .keep_last_row = true};
    case 5:
        return (tw_import_options){.no_header = true, .map = places, .map_count = 2};
    case 6:
        return (tw_import_options){.header_row = 2, .encoding = "SHIFT_JIS"};
    default:
        return (tw_import_options){0};
    }
}

static tw_status feed(tw_import *import, const uint8_t *data, size_t size, size_t piece) {
    for (size_t at = 0; at < size; at += piece) {
        TW_TRY(tw_import_feed(import, data + at, twi_min(piece, size - at)));
    }
    return tw_import_finish(import);
}

/* Gives the world's hash afterwards, and appends the report or the error to `outcome`. */
static uint64_t import_file(const uint8_t *data, size_t size, size_t piece, tw_bytes *outcome) {
    tw_import_options options = options_for(size);
    tw_import *import;
    tw_world *world;
    assert_ok(tw_fork(base, NULL, &world));
    assert_ok(tw_import_create(world, &options, &import));
    tw_status status = feed(import, data, size, piece);
    if (status == TW_OK) {
        status = tw_import_apply(import, world);
    }
    /* A few bytes of Parquet can stand for any number of rows. */
    assert_true(status != TW_NO_MEMORY || (size > 4 && memcmp(data, "PAR1", 4) == 0));
    if (status == TW_OK) {
        size_t made = tw_entity_count(world) - tw_entity_count(base), rows = tw_import_rows(import);
        assert_true(options.network ? made <= 3 * rows : made == rows);
        assert_ok(tw_import_report(import, outcome));
        check_round_trip(world);
    } else {
        twi_print(&(twi_writer){.bytes = outcome}, "%s", tw_error());
        assert_int_equal(tw_hash(world), tw_hash(base));
    }
    uint64_t hash = tw_hash(world);
    tw_import_destroy(&import);
    tw_destroy(&world);
    return hash;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    tw_bytes whole = {0}, cut = {0};
    assert_int_equal(import_file(data, size, size, &whole),
                     import_file(data, size, 1 + size % 7, &cut));
    assert_string_equal(whole.data, cut.data);
    tw_bytes_free(&whole);
    tw_bytes_free(&cut);
    return 0;
}
