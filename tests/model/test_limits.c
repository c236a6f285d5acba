/* The limits on JSON, metrics and imports, each reached and then passed; and searches that must not
 * read every row. */
#include <stdio.h>

#include "fixture.h"
#include "tickwood/import.h"

static tw_bytes text;

static void append(const char *piece, size_t times) {
    for (size_t i = 0; i < times; i++) {
        assert_ok(tw_bytes_append(&text, piece, strlen(piece)));
    }
}

static void append_copies(char letter, size_t count) {
    char run[4097] = {0};
    memset(run, letter, sizeof run - 1);
    append(run, count / 4096);
    append(run + 4096 - count % 4096, 1);
}

static tw_status clean(void) {
    tw_status status = tw_clean_json(text.data, text.size, fresh());
    tw_bytes_free(&text);
    return status;
}

static tw_status clean_padded(size_t size) {
    append("{}", 1);
    append_copies(' ', size - 2);
    return clean();
}

static tw_status clean_nested(size_t depth) {
    append_copies('[', depth);
    append_copies(']', depth);
    return clean();
}

TEST(json_may_be_so_long_and_so_deep) {
    assert_ok(clean_padded(16 << 20));
    assert_fails(clean_padded((16 << 20) + 1), TW_LIMIT, "16777216 bytes");
    assert_ok(clean_nested(64));
    assert_fails(clean_nested(65), TW_LIMIT, "64 deep");
}

TEST(so_many_metrics_may_be_read_at_once) {
    const char *expressions[257];
    char texts[257][8];
    for (unsigned i = 0; i < 257; i++) {
        snprintf(texts[i], sizeof *texts, "%u", i);
        expressions[i] = texts[i];
    }
    tw_metrics *metrics;
    double values[256];
    assert_fails(tw_metrics_create(world, expressions, 257, &metrics), TW_LIMIT, "256 metrics");
    assert_ok(tw_metrics_create(world, expressions, 256, &metrics));
    assert_ok(tw_metrics_read(metrics, world, values));
    assert_true(values[255] == 255);
    tw_metrics_destroy(&metrics);
}

static tw_status import_text(void) {
    tw_import *import;
    tw_import_options options = {.ignore = (const char *[]){"note"}};
    assert_ok(start("{'components': {'Name': {'text': 'text'}}}", NULL));
    options.ignore_count = memchr(text.data, ',', text.size) != NULL;
    assert_ok(tw_import_create(world, &options, &import));
    tw_status status = tw_import_feed(import, text.data, text.size);
    status = status == TW_OK ? tw_import_finish(import) : status;
    status = status == TW_OK ? tw_import_apply(import, world) : status;
    assert_int_equal(tw_entity_count(world), status == TW_OK);
    tw_import_destroy(&import);
    tw_bytes_free(&text);
    return status;
}

static tw_status import_cell(size_t size) {
    append("name__text\n", 1);
    append_copies('a', size);
    append("\n", 1);
    return import_text();
}

static tw_status import_columns(size_t count) {
    append("name__text", 1);
    append(",note", count - 1);
    append("\na", 1);
    append(",b", count - 1);
    return import_text();
}

TEST(an_import_may_have_so_large_a_cell_and_so_many_columns) {
    assert_ok(import_cell(16 << 20));
    assert_fails(import_cell((16 << 20) + 1), TW_LIMIT, "16777216 bytes");
    assert_ok(import_columns(16384));
    assert_fails(import_columns(16385), TW_LIMIT, "16384");
}

static tw_status about(const char *command, unsigned number) {
    char payload[64];
    snprintf(payload, sizeof payload, "{'trajectory_id': 'run%u'%s}", number,
             *command == 'l' ? ", 'technique': 't'" : "");
    return apply(command, payload);
}

TEST(trajectories_are_found_in_full_chunks_whatever_has_changed) {
    enum { COUNT = 600 };
    tw_destroy(&world);
    assert_ok(tw_create(&(tw_world_options){.chunk_bytes = 16384}, &world));
    assert_ok(tw_start_model(world, library, NULL, NULL));
    for (unsigned i = 1; i <= COUNT; i++) {
        assert_ok(about("ingest_trajectory", i));
    }
    for (unsigned i = 1; i <= 2 * COUNT; i++) {
        assert_fails(about("ingest_trajectory", 1 + i % COUNT), TW_EXISTS, "already");
        assert_ok(about("label_trajectory", 1 + i % COUNT));
    }
    assert_int_equal(tw_entity_count(world), 2 * COUNT);

    /* This moves the last trajectory into the first chunk, and the restore moves it back. */
    tw_world *before;
    assert_ok(tw_snapshot(world, &before));
    assert_ok(tw_despawn(world, 5));
    assert_fails(about("ingest_trajectory", COUNT), TW_EXISTS, "already");
    assert_fails(about("label_trajectory", 5), TW_NOT_FOUND, "run5");
    assert_ok(tw_restore(world, before));
    assert_fails(about("ingest_trajectory", 5), TW_EXISTS, "already");
    tw_destroy(&before);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        WITH_WORLD(json_may_be_so_long_and_so_deep),
        WITH_WORLD(so_many_metrics_may_be_read_at_once),
        WITH_WORLD(an_import_may_have_so_large_a_cell_and_so_many_columns),
        WITH_WORLD(trajectories_are_found_in_full_chunks_whatever_has_changed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
