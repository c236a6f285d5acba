#include "tickwood/batch.h"

#include <math.h>
#include <stdatomic.h>

#include "base/common.h"
#include "fixture.h"
#include "tickwood/interrupt.h"
#include "tickwood/observer.h"

/* A walker with a step of -1 leaves. */
static const char model[] =
    "{'params': {'n': 2, 'wind': 0}, 'resources': {'Score': {'points': 'i32', 'note': 'text'}},"
    " 'components': {'Walker': {'x': 'i32', 'step': 'i8', 'load': 'f32[2]'}},"
    " 'spawn': {'count': 'n', 'do': 'walker.x = index'},"
    " 'processors': {'name': 'walk', 'do': ['walker.x += walker.step + wind',"
    "   'if walker.step == -1 then despawn']}, 'metrics': {'far': 'max(walker.x)'}}";

enum { WORLDS = 3 };

static tw_batch *batch;

static void open_batch(void) {
    const char *file = json(model);
    tw_batch_options options = {.library = library, .file = file, .file_size = strlen(file)};
    assert_ok(tw_batch_create(&options, WORLDS, &batch));
}

static const tw_batch_group *define(tw_batch_columns columns) {
    const tw_batch_group *group;
    assert_ok(tw_batch_define(batch, &columns, &group));
    return group;
}

#define NAMES(...)                                                                                 \
    .names = (const char *[]){__VA_ARGS__}, .count = TWI_LENGTH(((const char *[]){__VA_ARGS__}))
#define GROUP(...) define((tw_batch_columns){NAMES(__VA_ARGS__)})

static tw_status write_all(const tw_batch_group *group, tw_kind kind, void *data, int64_t steps) {
    return tw_batch_step(batch, NULL, WORLDS, &(tw_batch_array){group, kind, data}, 1, steps, NULL,
                         0);
}

static tw_status read_all(const tw_batch_group *group, tw_kind kind, void *data, int64_t steps) {
    return tw_batch_step(batch, NULL, WORLDS, NULL, 0, steps, &(tw_batch_array){group, kind, data},
                         1);
}

static uint64_t hash_of_all(void) {
    uint64_t hash = 0;
    for (size_t i = 0; i < WORLDS; i++) {
        tw_world *copy;
        assert_ok(tw_batch_get(batch, i, &copy));
        hash = hash * 31 + tw_hash(copy);
        tw_destroy(&copy);
    }
    return hash;
}

TEST(actions_go_in_and_outputs_come_out) {
    open_batch();
    const tw_batch_group *seen = GROUP("walker.x", "far", "score.points", "tick", "seed");
    assert_int_equal(seen->rows, 2);
    assert_int_equal(seen->kind, TW_F64);
    assert_false(seen->is_writable);
    tw_batch_array actions[] = {{GROUP("walker.step"), TW_I64, (int64_t[]){1, 2, 3, 4}},
                                {GROUP("wind", "score__points"), TW_F32, (float[]){10, 7, 0, 8}}};
    float values[2][2][5];
    assert_ok(tw_batch_step(batch, (uint32_t[]){2, 0}, 2, actions, 2, 2,
                            &(tw_batch_array){seen, TW_F32, values}, 1));
    const float expected[2][2][5] = {{{22, 25, 7, 2, 2}, {25, 25, 7, 2, 2}},
                                     {{6, 9, 8, 2, 0}, {9, 9, 8, 2, 0}}};
    assert_memory_equal(values, expected, sizeof values);
    int64_t ticks[WORLDS];
    assert_ok(read_all(GROUP("tick"), TW_I64, ticks, 0));
    assert_memory_equal(ticks, ((int64_t[]){2, 0, 2}), sizeof ticks);
    assert_int_equal(GROUP("walker.load", "walker.step")->columns, 3);
    assert_int_equal(GROUP("walker.load", "walker.step")->kind, TW_F32);
    tw_batch_destroy(&batch);
}

TEST(an_action_that_does_not_fit_changes_nothing) {
    open_batch();
    uint64_t before = hash_of_all();
    const tw_batch_group *step = GROUP("walker.step");
    assert_fails(write_all(step, TW_I32, (int32_t[]){1, 1, 1, 128, 1, 1}, 1), TW_INVALID,
                 "world 1: the action 128 does not fit walker.step, which is i8");
    assert_int_equal(tw_batch_failed_world(batch), 1);
    assert_fails(write_all(step, TW_I32, (int32_t[]){1, 1, 1, 1, -129, 1}, 1), TW_INVALID, "-129");
    assert_fails(write_all(step, TW_U64, (uint64_t[]){UINT64_MAX, 1, 1, 1, 1, 1}, 1), TW_INVALID,
                 "18446744073709551615");
    assert_fails(write_all(step, TW_F64, (double[]){1, 1, 1, 1, 1, 0.5}, 1), TW_INVALID, "0.5");
    assert_fails(write_all(step, TW_F32, (float[]){NAN, 1, 1, 1, 1, 1}, 1), TW_INVALID, "not fit");
    assert_fails(write_all(GROUP("walker.load"), TW_F64, (double[12]){1e39}, 1), TW_INVALID, "f32");
    assert_int_equal(hash_of_all(), before);
    tw_batch_destroy(&batch);
}

TEST(a_failure_in_one_world_undoes_them_all) {
    open_batch();
    assert_ok(write_all(GROUP("walker.step"), TW_I8, (int8_t[]){1, 1, 1, 1, -1, 1}, 0));
    uint64_t before = hash_of_all();
    double x[WORLDS][2];
    assert_fails(read_all(GROUP("walker.x"), TW_F64, x, 2), TW_MISMATCH,
                 "world 2: walker.x has 2 rows, but this world has 1 such entity");
    assert_int_equal(tw_batch_failed_world(batch), 2);
    assert_int_equal(hash_of_all(), before);

    const tw_batch_group *padded =
        define((tw_batch_columns){NAMES("walker.x"), .rows = 2, .fill = -7});
    assert_ok(read_all(padded, TW_F64, x, 2));
    assert_memory_equal(x, ((double[]){2, 3, 2, 3, 3, -7}), sizeof x);
    assert_int_equal(tw_batch_failed_world(batch), -1);
    tw_batch_destroy(&batch);
}

static bool has_run_out(void *questions) {
    return atomic_fetch_sub((atomic_int *)questions, 1) <= 0;
}

TEST(a_stop_at_any_point_changes_nothing) {
    open_batch();
    const tw_batch_group *step = GROUP("walker.step");
    uint64_t before = hash_of_all();
    tw_status status = TW_STOPPED;
    int stops = -1;
    while (status == TW_STOPPED) {
        assert_int_equal(hash_of_all(), before);
        atomic_int questions = ++stops;
        tw_set_interrupt(&(tw_interrupt){has_run_out, &questions}, NULL);
        status = write_all(step, TW_I8, (int8_t[]){1, 2, 3, 4, 5, 6}, 3);
        tw_set_interrupt(NULL, NULL);
    }
    assert_ok(status);
    assert_true(stops > 0);
    assert_int_not_equal(hash_of_all(), before);
    tw_batch_destroy(&batch);
}

static size_t heard;

static void try_to_enter(tw_world *observed, const tw_event *event, void *user) {
    (void)observed, (void)event, (void)user;
    heard += tw_batch_reset(batch, NULL, 1, NULL) == TW_BUSY;
}

TEST(observers_hear_of_actions_and_cannot_enter_the_batch) {
    assert_ok(start(model, NULL));
    tw_observer observer = {
        .on = TW_ON_SET, .type = tw_find_type(world, "Walker"), .notify = try_to_enter};
    uint32_t id;
    assert_ok(tw_observe(world, &observer, &id));
    assert_ok(tw_batch_create(&(tw_batch_options){.world = world, .threads = 1}, WORLDS, &batch));
    assert_ok(write_all(GROUP("walker.step"), TW_I8, (int8_t[]){1, 2, 3, 4, 5, 6}, 0));
    assert_int_equal(heard, 6);
    tw_batch_destroy(&batch);
}

TEST(misuse_is_refused) {
    assert_fails(tw_batch_create(&(tw_batch_options){0}, 1, &batch), TW_INVALID, "either a world");
    assert_fails(tw_batch_create(&(tw_batch_options){.world = world}, 0, &batch), TW_INVALID,
                 "at least one");
    assert_fails(tw_batch_create(&(tw_batch_options){.world = world}, SIZE_MAX, &batch), TW_LIMIT,
                 "at most");
    assert_fails(
        tw_batch_create(&(tw_batch_options){.library = library, .path = "none.yaml"}, 1, &batch),
        TW_NOT_FOUND, "none.yaml");
    open_batch();
    const tw_batch_group *group;
    assert_fails(tw_batch_define(batch, &(tw_batch_columns){NAMES("walker.y")}, &group), TW_INVALID,
                 "walker.y");
    assert_fails(tw_batch_define(batch, &(tw_batch_columns){NAMES("score.note")}, &group),
                 TW_INVALID, "text");
    double room[WORLDS * 4] = {0};
    assert_fails(write_all(GROUP("far"), TW_F64, room, 1), TW_INVALID, "cannot be an action");
    assert_fails(write_all(GROUP("walker.x", "wind"), TW_F64, room, 1), TW_INVALID,
                 "cannot be an action");
    assert_fails(write_all(GROUP("wind"), TW_TEXT, room, 1), TW_INVALID, "kind");
    assert_fails(write_all(GROUP("wind"), TW_F64, NULL, 1), TW_INVALID, "missing");
    assert_fails(write_all(GROUP("wind"), TW_F64, room, -1), TW_INVALID, "-1 steps");
    assert_fails(read_all(GROUP("walker.x"), TW_I16, room, 1), TW_INVALID, "cannot hold");
    assert_fails(tw_batch_reset(batch, (uint32_t[]){1, 1}, 2, NULL), TW_INVALID, "twice");
    assert_fails(tw_batch_reset(batch, NULL, WORLDS + 1, NULL), TW_INVALID, "no world 3");
    assert_fails(tw_batch_fork(batch, NULL, 1, batch, (uint32_t[]){9}, NULL), TW_INVALID,
                 "no world 9");
    assert_fails(tw_batch_set(batch, WORLDS, world), TW_INVALID, "no world 3");

    group = GROUP("wind");
    tw_batch *first = batch;
    open_batch();
    assert_fails(read_all(group, TW_F64, room, 0), TW_INVALID, "this batch's groups");
    assert_ok(tw_batch_set(batch, 1, world));
    assert_fails(read_all(GROUP("wind"), TW_F64, room, 0), TW_NOT_FOUND, "world 1");
    tw_batch_destroy(&first);
    tw_batch_destroy(&batch);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        WITH_WORLD(actions_go_in_and_outputs_come_out),
        WITH_WORLD(an_action_that_does_not_fit_changes_nothing),
        WITH_WORLD(a_failure_in_one_world_undoes_them_all),
        WITH_WORLD(a_stop_at_any_point_changes_nothing),
        WITH_WORLD(observers_hear_of_actions_and_cannot_enter_the_batch),
        WITH_WORLD(misuse_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
