/* What a selection finds, and how it reads as text and as Arrow. */
#include <errno.h>
#include <math.h>

#include "base/bytes.h"
#include "scene.h"
#include "support/check.h"
#include "tickwood/arrow.h"
#include "tickwood/interrupt.h"

TW_COMPONENT(Position, (int32_t, x));
TW_COMPONENT(Name, (tw_text, text));
TW_COMPONENT(Path, (array, float, aim, 2), (list, bool, open));
TW_COMPONENT(Tally, (int64_t, count));
TW_TAG(Tick);

static tw_status collect(const void *bytes, size_t size, void *text) {
    twi_print(&(twi_writer){.bytes = text}, "%.*s", (int)size, (const char *)bytes);
    return TW_OK;
}

static tw_source history_of(const tw_world *world) {
    tw_source source;
    assert_ok(tw_source_history(world, &source));
    return source;
}

static void assert_export(tw_source source, const tw_selection *selection, tw_format format,
                          const char *expected) {
    tw_bytes text = {0};
    assert_ok(tw_export(&source, selection, format, collect, &text));
    assert_null(source.read);
    assert_string_equal(text.size ? (const char *)text.data : "", expected);
    tw_bytes_free(&text);
}

#define assert_csv(world, expected, ...)                                                           \
    assert_export(history_of(world), &(tw_selection){__VA_ARGS__}, TW_CSV, expected)

static tw_status try_selection(const tw_world *world, const tw_selection *selection) {
    tw_source source = history_of(world);
    tw_report *report = NULL;
    tw_status status = tw_report_open(&source, selection, TW_JSON_LINES, &report);
    tw_report_close(&report);
    return status;
}

#define assert_refused(world, status, words, ...)                                                  \
    assert_fails(try_selection(world, &(tw_selection){__VA_ARGS__}), status, words)

static tw_world *new_world(void) {
    tw_world *world = NULL;
    assert_ok(tw_create(&(tw_world_options){.history = 16}, &world));
    return world;
}

/* Ticks 0 to 3. Entity 1 is frozen at 1 and gone at 3; entity 2 has mass at 2 only. */
static tw_world *make_story(void) {
    tw_world *world = new_world();
    assert_ok(tw_spawn(world, NULL, TW_NEW(Position, 10)));
    assert_ok(tw_spawn(world, NULL, TW_NEW(Position, -20)));
    assert_ok(tw_step(world));
    assert_ok(tw_add(world, 1, TW_DEFAULT(Frozen)));
    assert_ok(tw_step(world));
    assert_ok(tw_add(world, 2, TW_NEW(Mass, 0.5, 4)));
    assert_ok(tw_step(world));
    assert_ok(tw_remove(world, 2, Mass));
    assert_ok(tw_despawn(world, 1));
    assert_ok(tw_step(world));
    return world;
}

TEST(columns_are_those_of_the_whole_range) {
    tw_world *world = make_story();
    assert_export(history_of(world), NULL, TW_CSV,
                  "tick,entity_id,frozen,mass__value,mass__grade,position__x\n"
                  "0,1,false,,,10\n0,2,false,,,-20\n1,1,true,,,10\n1,2,false,,,-20\n"
                  "2,1,true,,,10\n2,2,false,0.5,4,-20\n3,2,false,,,-20\n");
    assert_export(history_of(world), &(tw_selection){.from = 2, .has_from = true}, TW_JSON,
                  "[{\"tick\":2,\"entity_id\":1,\"frozen\":true,\"position__x\":10},\n"
                  "{\"tick\":2,\"entity_id\":2,\"mass__value\":0.5,\"mass__grade\":4,"
                  "\"position__x\":-20},\n{\"tick\":3,\"entity_id\":2,\"position__x\":-20}]\n");
    assert_csv(world, "tick,entity_id,position__x,mass__grade\n2,2,-20,4\n", .with = "mass",
               .columns = "position.x, Mass__Grade,tick,Position");
    tw_destroy(&world);
}

TEST(queries_and_ranges) {
    tw_world *world = make_story();
#define KEYS .columns = "entity_id"
    assert_csv(world, "tick,entity_id\n1,1\n2,1\n", KEYS, .with = "Position, frozen");
    assert_csv(world, "tick,entity_id\n1,1\n2,1\n2,2\n", KEYS, .any = "Frozen,Mass");
    assert_csv(world, "tick,entity_id\n0,1\n0,2\n1,2\n3,2\n", KEYS, .without = "Frozen,Mass");
    assert_csv(world, "tick,entity_id\n0,1\n1,1\n2,1\n", KEYS, .where = "position.x > 0");
    assert_csv(world, "tick,entity_id\n2,2\n", KEYS, .where = "mass.value > 0");
    assert_csv(world, "tick,entity_id\n0,1\n0,2\n2,1\n2,2\n", KEYS, .every = 2);
    assert_csv(world, "tick,entity_id\n0,1\n0,2\n", KEYS, .every = INT64_MAX);
    assert_csv(world, "tick,entity_id\n-1,1\n-1,2\n", KEYS, .to = -1, .has_to = true);
    assert_csv(world, "tick,entity_id\n-1,1\n-1,2\n3,2\n", KEYS, .from = -1, .has_from = true,
               .every = 4);
    const tw_selection nothing = {.with = "Frozen,Mass"};
    assert_export(history_of(world), &nothing, TW_CSV,
                  "tick,entity_id,frozen,mass__value,mass__grade\n");
    assert_export(history_of(world), &nothing, TW_JSON_LINES, "");
    assert_export(history_of(world), &nothing, TW_JSON, "[]\n");
    tw_destroy(&world);
}

TEST(a_trace_follows_one_entity) {
    tw_world *world = make_story();
    assert_csv(world, "tick,entity_id,frozen,position__x\n0,1,false,10\n1,1,true,10\n2,1,true,10\n",
               .entity = 1);
    assert_csv(world, "tick,entity_id\n0,2\n1,2\n3,2\n", KEYS, .entity = 2, .without = "Mass");
    assert_refused(world, TW_NOT_FOUND, "no entity 9 in ticks 0 to 3", .entity = 9);
    assert_refused(world, TW_NOT_FOUND, "no entity 1", .entity = 1, .from = 3, .has_from = true);
    tw_destroy(&world);
}

TEST(mistakes_are_named_before_any_byte) {
    tw_world *world = make_story();
    assert_refused(world, TW_NOT_FOUND, "\"Postion\"; did you mean \"Position\"?",
                   .with = "Postion");
    assert_refused(world, TW_NOT_FOUND, "Nothing", .without = "Frozen,Nothing");
    assert_refused(world, TW_NOT_FOUND, "position__z", .columns = "position__z");
    assert_refused(world, TW_INVALID, "expected a value", .where = "position.x >");
    assert_refused(world, TW_NOT_FOUND, "no tick 4: the ticks are -1 to 3", .to = 4,
                   .has_to = true);
    assert_refused(world, TW_NOT_FOUND, "no tick", .from = INT64_MIN, .has_from = true);
    assert_refused(world, TW_INVALID, "backwards", .from = 2, .has_from = true, .has_to = true);
    assert_refused(world, TW_INVALID, "every", .every = -1);
    assert_ok(tw_set_history(world, 0));
    assert_refused(world, TW_NOT_FOUND, "no past ticks", .every = 1);
    tw_destroy(&world);

    tw_format format = TW_CSV;
    assert_ok(tw_find_format("a.b/out.PARQUET", &format));
    assert_int_equal(format, TW_PARQUET);
    assert_fails(tw_find_format("out.xlsx", &format), TW_INVALID, "out.xlsx");
}

TEST(the_present_outlives_its_world_and_text_stays_text) {
    tw_world *world = new_world();
    Name name;
    Path path = {.aim = {NAN, -0.0F}};
    assert_ok(tw_make_text(world, "=\"a\"\n", &name.text));
    assert_ok(tw_make_list(world, TW_BOOL, (bool[]){true, false}, 2, &path.open));
    assert_ok(tw_spawn(world, NULL, TW_VALUE(Name, &name), TW_VALUE(Path, &path)));
    assert_ok(tw_spawn(world, NULL, TW_DEFAULT(Name), TW_DEFAULT(Tick)));
    tw_source source;
    assert_ok(tw_source_now(world, &source));
    tw_destroy(&world);
    assert_export(source, NULL, TW_CSV,
                  "tick,entity_id,name__text,path__aim,path__open,tick__tag\n"
                  "-1,1,\"'=\"\"a\"\"\n\",\"[\"\"NaN\"\",-0.0]\",\"[true,false]\",false\n"
                  "-1,2,\"\",,,true\n");
}

TEST(a_type_that_was_upgraded_takes_its_later_form) {
    tw_world *world = new_world();
    assert_ok(tw_spawn(world, NULL, TW_NEW(Position, -7)));
    assert_ok(tw_step(world));
    const tw_field fields[] = {{.name = "x", .kind = TW_F64}, {.name = "y", .kind = TW_U8}};
    assert_ok(
        tw_upgrade(world, &(tw_type){.name = "Position", .fields = fields, .field_count = 2}));
    assert_ok(tw_step(world));
    assert_csv(world, "tick,entity_id,position__x,position__y\n0,1,-7.0,\n1,1,-7.0,0\n",
               .where = "position.x < 0");
    tw_destroy(&world);
}

TEST(an_array_that_was_lengthened_is_filled_with_its_default) {
    tw_world *world = new_world();
    assert_ok(tw_spawn(world, NULL, TW_NEW(Path, .aim = {1, 2})));
    assert_ok(tw_step(world));
    const tw_field fields[] = {{"aim", TW_F64, TW_ARRAY, 3, .initial = &(double){9}},
                               {.name = "open", .kind = TW_BOOL, .form = TW_LIST}};
    assert_ok(tw_upgrade(world, &(tw_type){.name = "Path", .fields = fields, .field_count = 2}));
    assert_ok(tw_step(world));
    for (int chosen = 0; chosen < 2; chosen++) {
        assert_csv(world,
                   "tick,entity_id,path__aim,path__open\n0,1,\"[1.0,2.0,9.0]\",\"[]\"\n"
                   "1,1,\"[1.0,2.0,9.0]\",\"[]\"\n",
                   .columns = chosen ? "Path" : NULL);
    }
    tw_destroy(&world);
}

/* Two ticks that fill several batches, with the entities dealt to two archetypes. */
enum { CROWD = 100000 };

static tw_source make_crowd(void) {
    tw_world *world = new_world();
    for (int64_t i = 1; i <= CROWD; i++) {
        assert_ok(i % 3 ? tw_spawn(world, NULL, TW_NEW(Tally, i))
                        : tw_spawn(world, NULL, TW_DEFAULT(Frozen)));
    }
    assert_ok(tw_run(world, 2));
    tw_source source = history_of(world);
    tw_destroy(&world);
    return source;
}

static bool bit_at(const void *bits, int64_t index) {
    return ((const uint8_t *)bits)[index / 8] >> (index % 8) & 1;
}

static void assert_crowd_batch(const struct ArrowArray *batch, int64_t first_row) {
    struct ArrowArray *const *columns = batch->children;
    int64_t nulls = 0;
    for (int64_t i = 0; i < batch->length; i++) {
        int64_t entity = (first_row + i) % CROWD + 1;
        bool frozen = entity % 3 == 0;
        assert_int_equal(((const int64_t *)columns[0]->buffers[1])[i], (first_row + i) / CROWD);
        assert_int_equal(((const int64_t *)columns[1]->buffers[1])[i], entity);
        assert_int_equal(bit_at(columns[2]->buffers[1], i), frozen);
        assert_int_equal(bit_at(columns[3]->buffers[0], i), !frozen);
        assert_int_equal(((const int64_t *)columns[3]->buffers[1])[i], frozen ? 0 : entity);
        nulls += frozen;
    }
    assert_int_equal(columns[3]->null_count, nulls);
}

TEST(arrow_batches_are_sorted_and_outlive_the_stream) {
    tw_source source = make_crowd();
    struct ArrowArrayStream stream;
    struct ArrowArray batches[3];
    assert_ok(tw_arrow_stream(&source, NULL, &stream));
    for (size_t i = 0; i < TWI_LENGTH(batches); i++) {
        assert_int_equal(stream.get_next(&stream, &batches[i]), 0);
    }
    stream.release(&stream);
    assert_null(batches[2].release);
    assert_int_equal(batches[0].length + batches[1].length, 2 * CROWD);
    assert_crowd_batch(&batches[0], 0);
    assert_crowd_batch(&batches[1], batches[0].length);

    struct ArrowArray moved = *batches[1].children[1];
    batches[1].children[1]->release = NULL;
    batches[0].release(&batches[0]);
    batches[1].release(&batches[1]);
    assert_int_equal(((const int64_t *)moved.buffers[1])[moved.length - 1], CROWD);
    moved.release(&moved);
}

TEST(arrow_keeps_each_type) {
    tw_world *world = new_world();
    assert_ok(scene_start(world, 1));
    tw_source source;
    struct ArrowArrayStream stream;
    struct ArrowSchema schema;
    assert_ok(tw_source_now(world, &source));
    assert_ok(tw_arrow_stream(&source, &(tw_selection){.columns = "Scalars,arrays.u8,lists.bool"},
                              &stream));
    assert_int_equal(stream.get_schema(&stream, &schema), 0);
    stream.release(&stream);
    tw_destroy(&world);

    tw_bytes text = {0};
    for (int64_t i = 0; i < schema.n_children; i++) {
        const struct ArrowSchema *column = schema.children[i];
        twi_print(&(twi_writer){.bytes = &text}, "%s%s ", column->format,
                  column->n_children ? column->children[0]->format : "");
    }
    assert_string_equal((const char *)text.data, "l l b c s i l C S I L f g l u +w:3C +lb ");
    tw_bytes_free(&text);
    schema.release(&schema);
}

static tw_status read_all_but_tick_1(void *world, int64_t tick, tw_world **snapshot) {
    return tick == 1 ? tw_fail(TW_CORRUPT, "tick 1 is damaged") : tw_past(world, tick, snapshot);
}

static tw_status refuse(const void *bytes, size_t size, void *calls) {
    (void)bytes;
    assert_in_range(size, 1, 128 << 10);
    ++*(int *)calls;
    return tw_fail(TW_DISK_FULL, "no room");
}

TEST(a_failure_midway_is_never_taken_for_the_end) {
    tw_world *world = make_story();
    const tw_source damaged = {.last = 3, .read = read_all_but_tick_1, .user = world};
    const tw_selection selection = {KEYS};
    tw_source source = damaged;
    tw_report *report = NULL;
    const void *bytes = NULL;
    size_t size = 0;
    assert_ok(tw_report_open(&source, &selection, TW_PARQUET, &report));
    assert_fails(tw_report_next(report, &bytes, &size), TW_CORRUPT, "tick 1 is damaged");
    assert_fails(tw_report_next(report, &bytes, &size), TW_CORRUPT, "already failed");
    tw_report_close(&report);

    source = damaged;
    assert_ok(
        tw_report_open(&source, &(tw_selection){KEYS, .to = 0, .has_to = true}, TW_CSV, &report));
    uint64_t lines = 0;
    do {
        assert_ok(tw_report_next(report, &bytes, &size));
        for (size_t i = 0; i < size; i++) {
            lines += ((const char *)bytes)[i] == '\n';
        }
    } while (size > 0);
    assert_true(lines > 1 && tw_report_rows(report) == lines - 1);
    tw_report_close(&report);

    source = damaged;
    struct ArrowArrayStream stream;
    struct ArrowArray batch;
    assert_ok(tw_arrow_stream(&source, &selection, &stream));
    assert_int_not_equal(stream.get_next(&stream, &batch), 0);
    assert_string_equal(stream.get_last_error(&stream), "tick 1 is damaged");
    stream.release(&stream);
    tw_destroy(&world);

    int calls = 0;
    source = make_crowd();
    assert_fails(tw_export(&source, NULL, TW_CSV, refuse, &calls), TW_DISK_FULL, "no room");
    assert_int_equal(calls, 1);
}

/* A million ticks that are all one world. A stop is wanted once five have been read. */
typedef struct endless {
    tw_world *world;
    int reads;
} endless;

static tw_status read_endless(void *user, int64_t tick, tw_world **snapshot) {
    endless *ticks = user;
    (void)tick;
    ticks->reads++;
    return tw_snapshot(ticks->world, snapshot);
}

static bool has_read_five(void *user) {
    return ((endless *)user)->reads >= 5;
}

TEST(a_report_stops_at_the_next_tick_even_if_it_finds_nothing) {
    static const tw_selection selections[] = {
        {0}, {.columns = "position"}, {.where = "position.x > 1e6"}, {.entity = 99}};
    endless ticks = {make_story(), 0};
    tw_interrupt outer;
    tw_set_interrupt(&(tw_interrupt){has_read_five, &ticks}, &outer);
    for (size_t i = 0; i < TWI_LENGTH(selections); i++) {
        for (tw_format format = TW_CSV; format <= TW_PARQUET; format++) {
            tw_source source = {.last = 1000000, .read = read_endless, .user = &ticks};
            tw_bytes text = {0};
            ticks.reads = 0;
            assert_fails(tw_export(&source, &selections[i], format, collect, &text), TW_STOPPED,
                         "stopped");
            assert_int_equal(ticks.reads, 5);
            tw_bytes_free(&text);
        }
    }
    tw_set_interrupt(&outer, NULL);
    tw_destroy(&ticks.world);
}

static bool is_set(void *flag) {
    return *(bool *)flag;
}

TEST(a_report_stops_within_a_large_tick) {
    bool wanted = false;
    tw_interrupt outer;
    tw_set_interrupt(&(tw_interrupt){is_set, &wanted}, &outer);
    for (tw_format format = TW_CSV; format <= TW_PARQUET; format++) {
        tw_source source = make_crowd();
        tw_report *report = NULL;
        const void *bytes;
        size_t size;
        assert_ok(tw_report_open(&source, NULL, format, &report));
        assert_ok(tw_report_next(report, &bytes, &size));
        uint64_t rows = tw_report_rows(report);
        wanted = true;
        assert_fails(tw_report_next(report, &bytes, &size), TW_STOPPED, "stopped");
        assert_int_equal(tw_report_rows(report), rows);
        wanted = false;
        assert_fails(tw_report_next(report, &bytes, &size), TW_STOPPED, "already failed");
        tw_report_close(&report);
    }

    tw_source source = make_crowd();
    struct ArrowArrayStream stream;
    struct ArrowArray batch;
    assert_ok(tw_arrow_stream(&source, NULL, &stream));
    assert_int_equal(stream.get_next(&stream, &batch), 0);
    batch.release(&batch);
    wanted = true;
    assert_int_equal(stream.get_next(&stream, &batch), ECANCELED);
    stream.release(&stream);
    tw_set_interrupt(&outer, NULL);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(columns_are_those_of_the_whole_range),
        cmocka_unit_test(queries_and_ranges),
        cmocka_unit_test(a_trace_follows_one_entity),
        cmocka_unit_test(mistakes_are_named_before_any_byte),
        cmocka_unit_test(the_present_outlives_its_world_and_text_stays_text),
        cmocka_unit_test(a_type_that_was_upgraded_takes_its_later_form),
        cmocka_unit_test(an_array_that_was_lengthened_is_filled_with_its_default),
        cmocka_unit_test(arrow_batches_are_sorted_and_outlive_the_stream),
        cmocka_unit_test(arrow_keeps_each_type),
        cmocka_unit_test(a_failure_midway_is_never_taken_for_the_end),
        cmocka_unit_test(a_report_stops_at_the_next_tick_even_if_it_finds_nothing),
        cmocka_unit_test(a_report_stops_within_a_large_tick),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
