/* The C side of importing an Arrow stream: who owns what, and what a failure leaves. The streams of
 * real libraries are in tests/python/test_import.py. */
#include <errno.h>
#include <math.h>
#include <stdlib.h>

#include "fixture.h"
#include "tickwood/arrow.h"
#include "tickwood/import.h"
#include "tickwood/interrupt.h"

static const char model[] = "{'components': {'P': {'age': {'type': 'i32', 'default': 18}, "
                            "'name': 'text', 'w': 'f64'}}}";

/* A producer of the same three rows, `batches` times over. They are the last three of its arrays.
 */
typedef struct producer {
    int batches;
    int error; /* in place of the end */
    int unreleased;
} producer;

static void release_schema(struct ArrowSchema *schema) {
    ((producer *)schema->private_data)->unreleased--;
    schema->release = NULL;
}

static void release_array(struct ArrowArray *array) {
    ((producer *)array->private_data)->unreleased--;
    array->release = NULL;
}

static void release_stream(struct ArrowArrayStream *stream) {
    ((producer *)stream->private_data)->unreleased--;
    stream->release = NULL;
}

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *schema) {
    static struct ArrowSchema age = {.format = "g", .name = "age"},
                              name = {.format = "u", .name = "P.name"},
                              w = {.format = "g", .name = "p__w"}, *columns[] = {&age, &name, &w};
    ((producer *)stream->private_data)->unreleased++;
    *schema = (struct ArrowSchema){.format = "+s",
                                   .n_children = 3,
                                   .children = columns,
                                   .release = release_schema,
                                   .private_data = stream->private_data};
    return 0;
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *array) {
    static const double ages[] = {0.5, 30, NAN, 41}, weights[] = {9, 9, 1.5, 2.5, 3.5};
    static const int32_t offsets[] = {0, 1, 3, 3, 5};
    static const void *none[1], *of_age[] = {NULL, ages}, *of_w[] = {NULL, weights},
                                *of_name[] = {"\x0b", offsets, "xAlBo"};
    static struct ArrowArray age = {.length = 4, .n_buffers = 2, .buffers = of_age},
                             name = {.length = 4,
                                     .null_count = -1,
                                     .n_buffers = 3,
                                     .buffers = of_name},
                             w = {.length = 4, .offset = 1, .n_buffers = 2, .buffers = of_w},
                             *columns[] = {&age, &name, &w};
    producer *source = stream->private_data;
    *array = (struct ArrowArray){0};
    if (source->batches-- == 0) {
        return source->error;
    }
    source->unreleased++;
    *array = (struct ArrowArray){.length = 3,
                                 .offset = 1,
                                 .n_buffers = 1,
                                 .n_children = 3,
                                 .buffers = none,
                                 .children = columns,
                                 .release = release_array,
                                 .private_data = source};
    return 0;
}

static const char *get_last_error(struct ArrowArrayStream *stream) {
    (void)stream;
    return "the cable was cut";
}

static tw_status feed(tw_import *import, producer source) {
    source.unreleased = 1;
    struct ArrowArrayStream stream = {get_schema, get_next, get_last_error, release_stream,
                                      &source};
    tw_status status = tw_import_feed_arrow(import, &stream);
    assert_int_equal(source.unreleased, 0);
    return status;
}

static tw_status import_stream(producer source, tw_entity *entities) {
    tw_import *import;
    uint64_t before = tw_hash(world);
    TW_TRY(tw_import_create(world, NULL, &import));
    tw_status status = feed(import, source);
    status = status == TW_OK ? tw_import_finish(import) : status;
    status = status == TW_OK ? tw_import_spawn(import, world, entities) : status;
    status = status == TW_OK ? tw_import_report(import, fresh()) : status;
    tw_import_destroy(&import);
    assert_true(status == TW_OK || tw_hash(world) == before);
    return status;
}

TEST(a_stream_gives_an_entity_per_row_and_their_handles_in_order) {
    static const char *const rows[] = {"{'P':{'age':30,'name':'Al','w':1.5}}",
                                       "{'P':{'age':18,'name':'','w':2.5}}",
                                       "{'P':{'age':41,'name':'Bo','w':3.5}}"};
    tw_entity entities[6];
    assert_ok(start(model, NULL));
    assert_ok(import_stream((producer){.batches = 1}, entities));
    assert_ok(tw_despawn(world, entities[1])); /* so that the next handles are not in a row */
    assert_ok(import_stream((producer){.batches = 2}, entities));
    assert_mentions("'blanks':{'p__age':2,'p__name':2}");
    assert_mentions("'format':'arrow'");
    for (size_t i = 0; i < 6; i++) {
        assert_string_equal(entity_text(entities[i]), json(rows[i % 3]));
    }
}

TEST(a_stream_that_fails_adds_nothing) {
    assert_ok(start(model, NULL));
    assert_int_not_equal(import_stream((producer){.batches = 2, .error = EIO}, NULL), TW_OK);
    assert_non_null(strstr(tw_error(), "the cable was cut"));
}

TEST(an_import_reads_one_table) {
    tw_import *import;
    assert_ok(start(model, NULL));
    assert_ok(tw_import_create(world, NULL, &import));
    assert_ok(tw_import_feed(import, "a", 1));
    assert_fails(feed(import, (producer){0}), TW_INVALID, "one table");
    assert_fails(feed(import, (producer){0}), TW_INVALID, "already failed");
    tw_import_destroy(&import);
    assert_ok(tw_import_create(world, NULL, &import));
    assert_ok(feed(import, (producer){0}));
    assert_fails(tw_import_feed(import, "a", 1), TW_INVALID, "one table");
    tw_import_destroy(&import);
}

static bool has_run_out(void *left) {
    return (*(int *)left)-- <= 0;
}

TEST(a_stream_without_end_can_be_stopped) {
    int left = 5;
    assert_ok(start(model, NULL));
    tw_interrupt outer;
    tw_set_interrupt(&(tw_interrupt){has_run_out, &left}, &outer);
    tw_status status = import_stream((producer){.batches = INT32_MAX}, NULL);
    tw_set_interrupt(&outer, NULL);
    assert_fails(status, TW_STOPPED, "stopped");
}

static void *allocate_some(void *user, size_t size, size_t align) {
    return (*(long *)user)-- != 0 ? aligned_alloc(align, (size + align - 1) / align * align) : NULL;
}

static void release(void *user, void *memory, size_t size) {
    (void)user, (void)size;
    free(memory);
}

TEST(running_out_of_memory_changes_nothing) {
    long left;
    tw_status status = TW_NO_MEMORY;
    for (long allowed = 0; status != TW_OK; allowed++) {
        left = -1;
        tw_destroy(&world);
        assert_ok(
            tw_create(&(tw_world_options){.allocator = {allocate_some, release, &left}}, &world));
        assert_ok(tw_start_model_file(world, library, json(model), strlen(model), NULL));
        tw_hash(world);
        left = allowed;
        status = import_stream((producer){.batches = 2}, NULL);
        assert_true(status == TW_OK || status == TW_NO_MEMORY);
    }
    assert_int_equal(tw_entity_count(world), 6);
    tw_destroy(&world);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        WITH_WORLD(a_stream_gives_an_entity_per_row_and_their_handles_in_order),
        WITH_WORLD(a_stream_that_fails_adds_nothing),
        WITH_WORLD(an_import_reads_one_table),
        WITH_WORLD(a_stream_without_end_can_be_stopped),
        WITH_WORLD(running_out_of_memory_changes_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
