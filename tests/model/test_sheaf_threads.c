/* A batch that keeps its worlds in a sheaf gives each the results that it would have alone. */
#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "base/common.h"
#include "model/fixture.h"
#include "model/random_model.h"
#include "tickwood/batch.h"

enum { MOST_WORLDS = 300, ROWS = 7 /* the entities of a random model */ };

/* A batch, and beside it the same worlds alone. */
typedef struct twins {
    const char *file;
    size_t count;
    tw_batch *batch;
    tw_world *alone[MOST_WORLDS];
    tw_rng rng;
    tw_expr *scalar, *filter;
    const tw_batch_group *moods, *settings, *value, *places;
    size_t calls, slow_calls;
} twins;

static tw_world *start_alone(const char *file, uint64_t seed) {
    tw_world *made;
    assert_ok(tw_create(&(tw_world_options){.seed = seed}, &made));
    if (tw_start_model_file(made, library, file, strlen(file), NULL) != TW_OK) {
        fail_msg("%s\n%s", tw_error(), file);
    }
    return made;
}

static tw_batch *start_batch(const char *file, size_t count) {
    tw_batch *batch;
    tw_batch_options options = {
        .library = library, .file = file, .file_size = strlen(file), .threads = 2};
    assert_ok(tw_batch_create(&options, count, &batch));
    return batch;
}

#define DEFINE(batch, filter, row_count, ...)                                                      \
    define(batch, (tw_batch_columns){(const char *[]){__VA_ARGS__},                                \
                                     TWI_LENGTH(((const char *[]){__VA_ARGS__})),                  \
                                     .where = (filter), .rows = (row_count), .fill = -1})

static const tw_batch_group *define(tw_batch *batch, tw_batch_columns columns) {
    const tw_batch_group *group;
    assert_ok(tw_batch_define(batch, &columns, &group));
    return group;
}

static uint64_t hash_in(tw_batch *batch, size_t index) {
    tw_world *taken;
    assert_ok(tw_batch_get(batch, index, &taken));
    uint64_t hash = tw_hash(taken);
    tw_destroy(&taken);
    return hash;
}

/* ---- Random models ---- */

static void check_hashes(twins *t, const char *after) {
    const char *why = tw_batch_why_slow(t->batch);
    if (why && !strstr(why, "are nan")) {
        fail_msg("%s was slow, as %s\n%s", after, why, t->file);
    }
    t->calls++;
    t->slow_calls += why != NULL;
    for (size_t i = 0; i < t->count; i++) {
        if (hash_in(t->batch, i) != tw_hash(t->alone[i])) {
            fail_msg("world %zu differs after %s\n%s", i, after, t->file);
        }
    }
}

/* About `share` of the worlds, in a random order. */
static size_t choose_worlds(twins *t, double share, uint32_t *chosen) {
    tw_entity order[MOST_WORLDS];
    for (size_t i = 0; i < t->count; i++) {
        order[i] = i;
    }
    tw_shuffle(&t->rng, order, t->count);
    size_t count = (size_t)ceil(share * (double)t->count);
    for (size_t i = 0; i < count; i++) {
        chosen[i] = (uint32_t)order[i];
    }
    return count;
}

static void *field_of(tw_world *of, tw_entity entity, const char *type_name, const char *name) {
    const tw_type *type = tw_find_type(of, type_name);
    char *value =
        entity ? tw_get_mut_key(of, entity, type->key) : tw_resource_mut_key(of, type->key);
    return value + tw_find_field(type, name)->offset;
}

static size_t select_rows(const twins *t, const tw_world *of, const char *type, tw_entity *rows) {
    tw_query query = {0};
    assert_ok(tw_query_add(&query, tw_find_type(of, type), TW_ALL, TW_READ));
    assert_ok(tw_expr_select(t->filter, of, &query, fresh()));
    size_t count = output.size / sizeof *rows;
    if (count > 0) {
        memcpy(rows, output.data, output.size);
        qsort(rows, count, sizeof *rows, twi_compare_u64);
    }
    return count;
}

static void check_same(const twins *t, double got, double expected) {
    if (got != expected && !(isnan(got) && isnan(expected))) {
        fail_msg("an output is %.17g and not %.17g\n%s", got, expected, t->file);
    }
}

/* What goes in and comes out for each world. */
typedef struct exchange {
    float moods[MOST_WORLDS][ROWS];
    double settings[MOST_WORLDS][2];
    double values[MOST_WORLDS];
    double places[MOST_WORLDS][ROWS][3];
} exchange;

static void step_alone(const twins *t, tw_world *alone, const exchange *e, size_t i,
                       size_t action_count, int64_t steps) {
    tw_entity rows[ROWS];
    size_t count = action_count > 0 ? select_rows(t, alone, "Mind", rows) : 0;
    for (size_t r = 0; r < count; r++) {
        *(float *)field_of(alone, rows[r], "Mind", "mood") = e->moods[i][r];
    }
    if (action_count > 1) {
        *(double *)field_of(alone, 0, "Params", "gain") = e->settings[i][0];
        *(double *)field_of(alone, 0, "Weather", "rain") = e->settings[i][1];
    }
    assert_ok(tw_run(alone, steps));
    tw_expr_value value;
    assert_ok(tw_expr_evaluate(t->scalar, alone, &value));
    check_same(t, e->values[i], value.number);
    count = select_rows(t, alone, "Place", rows);
    for (size_t r = 0; r < ROWS; r++) {
        const double *row = e->places[i][r];
        check_same(t, row[0], r < count ? (double)rows[r] : -1);
        check_same(t, row[1], r < count ? *(double *)field_of(alone, rows[r], "Place", "y") : -1);
        check_same(t, row[2], r < count ? *(double *)field_of(alone, 0, "Weather", "rain") : -1);
    }
}

static void step_both(twins *t, double share, size_t action_count, int64_t steps) {
    static exchange e;
    uint32_t chosen[MOST_WORLDS];
    size_t count = choose_worlds(t, share, chosen);
    for (size_t i = 0; i < count; i++) {
        for (size_t r = 0; r < ROWS; r++) {
            e.moods[i][r] = (float)tw_random(&t->rng);
        }
        e.settings[i][0] = tw_random(&t->rng);
        e.settings[i][1] = tw_random(&t->rng);
    }
    tw_batch_array actions[] = {{t->moods, TW_F32, e.moods}, {t->settings, TW_F64, e.settings}};
    tw_batch_array outputs[] = {{t->value, TW_F64, e.values}, {t->places, TW_F64, e.places}};
    assert_ok(tw_batch_step(t->batch, share < 1 ? chosen : NULL, count, actions, action_count,
                            steps, outputs, 2));
    for (size_t i = 0; i < count; i++) {
        step_alone(t, t->alone[share < 1 ? chosen[i] : i], &e, i, action_count, steps);
    }
    check_hashes(t, "a step");
}

static void reset_both(twins *t, double share) {
    uint32_t chosen[MOST_WORLDS];
    uint64_t seeds[MOST_WORLDS];
    size_t count = choose_worlds(t, share, chosen);
    for (size_t i = 0; i < count; i++) {
        seeds[i] = tw_random_bits(&t->rng);
        tw_destroy(&t->alone[chosen[i]]);
        t->alone[chosen[i]] = start_alone(t->file, seeds[i]);
    }
    assert_ok(tw_batch_reset(t->batch, chosen, count, seeds));
    check_hashes(t, "a reset");
}

static void fork_both(twins *t, twins *source, bool reseed) {
    uint32_t chosen[MOST_WORLDS], parents[MOST_WORLDS];
    uint64_t seeds[MOST_WORLDS];
    tw_world *forks[MOST_WORLDS];
    size_t count = choose_worlds(t, 0.5, chosen);
    for (size_t i = 0; i < count; i++) {
        parents[i] = tw_random_below(&t->rng, (uint32_t)source->count);
        seeds[i] = tw_random_bits(&t->rng);
        tw_fork_options options = {.seed = seeds[i], .reseed = reseed};
        assert_ok(tw_fork(source->alone[parents[i]], &options, &forks[i]));
    }
    for (size_t i = 0; i < count; i++) {
        tw_destroy(&t->alone[chosen[i]]);
        t->alone[chosen[i]] = forks[i];
    }
    assert_ok(
        tw_batch_fork(t->batch, chosen, count, source->batch, parents, reseed ? seeds : NULL));
    check_hashes(t, "a fork");
}

static void open_twins(twins *t, const char *file, size_t count, tw_rng rng) {
    *t = (twins){.file = file, .count = count, .batch = start_batch(file, count), .rng = rng};
    for (size_t i = 0; i < count; i++) {
        t->alone[i] = start_alone(file, i);
    }
    check_hashes(t, "the start");
    assert_ok(tw_fork(t->alone[0], NULL, &t->alone[MOST_WORLDS - 1])); /* it keeps their types */
    const char *text = random_scalar(fresh(), &t->rng);
    assert_ok(tw_model_compile(t->alone[0], text, TW_EXPR_SCALAR, &t->scalar));
    t->value = DEFINE(t->batch, NULL, 0, text);
    text = random_filter(fresh(), &t->rng);
    assert_ok(tw_model_compile(t->alone[0], text, TW_EXPR_FILTER, &t->filter));
    t->moods = DEFINE(t->batch, text, ROWS, "mind.mood");
    t->places = DEFINE(t->batch, text, ROWS, "entity_id", "place.y", "weather.rain");
    t->settings = DEFINE(t->batch, NULL, 0, "gain", "weather.rain");
}

static void close_twins(twins *t) {
    tw_expr_destroy(&t->scalar);
    tw_expr_destroy(&t->filter);
    tw_batch_destroy(&t->batch);
    for (size_t i = 0; i < MOST_WORLDS; i++) {
        tw_destroy(&t->alone[i]);
    }
}

static void compare(twins *t, twins *other) {
    step_both(t, 1, 0, 2);
    step_both(t, 0.6, 1, 1);
    reset_both(t, 0.1);
    fork_both(t, t, true);
    step_both(t, 1, 1, 3);
    step_both(t, 0.5, 2, 2); /* from here on, each world has its own parameters */
    fork_both(other, t, false);
    step_both(other, 1, 0, 2);
    assert_ok(tw_set_params(t->alone[0], "{\"reach\": 6, \"size\": 5, \"bonus\": 9}"));
    assert_ok(tw_batch_set(t->batch, 0, t->alone[0]));
    reset_both(t, 0.1);
    step_both(t, 1, 1, 2);
}

/* Set TICKWOOD_RANDOM_MODELS to try more. */
TEST(random_models_run_as_they_do_alone) {
    static twins t, other;
    const char *wanted = getenv("TICKWOOD_RANDOM_MODELS");
    uint64_t models = wanted ? strtoull(wanted, NULL, 10) : 80;
    tw_bytes file = {0};
    size_t calls = 0, slow_calls = 0;
    for (uint64_t number = 0; number < models; number++) {
        tw_rng rng = tw_rng_for(20, number);
        const char *text = random_model(&file, &rng);
        open_twins(&t, text, number % 40 == 7 ? 270 : 6, rng);
        open_twins(&other, text, 2, tw_rng_for(21, number));
        compare(&t, &other);
        calls += t.calls;
        slow_calls += t.slow_calls;
        close_twins(&t);
        close_twins(&other);
    }
    tw_bytes_free(&file);
    assert_in_range(slow_calls, 0, calls / 20);
}

/* ---- Particular cases ---- */

#define DOT "components: {Dot: {x: f64, y: f64, note: text}, Mark: {}}\n"
#define DOTS DOT "spawn: {count: 3, do: dot.x = random()}\n"

/* `why` is NULL if the step should go side by side. */
static void check_step(tw_batch *batch, tw_world *alone, const char *why) {
    assert_ok(tw_batch_step(batch, NULL, 2, NULL, 0, 3, NULL, 0));
    const char *given = tw_batch_why_slow(batch);
    if (why ? !given || !strstr(given, why) : given != NULL) {
        fail_msg("expected \"%s\", got \"%s\"", why ? why : "", given ? given : "");
    }
    assert_ok(tw_run(alone, 3));
    assert_int_equal(hash_in(batch, 1), tw_hash(alone));
}

TEST(what_does_not_suit_goes_one_by_one_and_says_why) {
    static const char *const cases[][2] = {
        {DOTS "processors: {name: p, order: random, do: dot.x += 1}",
         "processor \"p\" has an order"},
        {DOTS "processors: {name: p, do: if dot.x > 0.5 then add Mark}", "\"p\" spawns, despawns"},
        {DOTS "processors: {name: p, do: dot.note = 'a'}", "\"p\" writes text"},
        {DOTS "processors: {name: p, do: dot.x += count(inbox)}", "\"p\" reads messages"},
        {DOTS "sparse: [Mark]", "Mark is a sparse"},
        {DOT "spawn: {count: 65, with: Dot}", "more than 64 entities"},
        {DOT "spawn: {count: 17, with: Dot}\nprocessors: {name: p, do: dot.x = rank(dot.y)}",
         "more than 256 pairs"},
        {DOT "spawn: {count: 9, with: Dot}", "too few worlds"},
        {DOT "spawn: {count: 'random_int(1, 8)', with: Dot}", "differs from the batch's first"},
        {DOT "spawn: {do: 'dot.x = nan; dot.y = -nan'}\nprocessors: {name: p, do: dot.x += dot.y}",
         "are nan"},
        /* These are reset one by one, and then go side by side. */
        {DOT "spawn: {count: 3, do: 'dot.x = random(); if index == 1 then add Mark'}\n"
             "processors: {name: p, with: Mark, do: dot.x += random()}",
         NULL},
        {DOT "resources: {Goal: {x: f64}}\n"
             "spawn: [{order: once, do: goal.x = random()}, {do: dot.note = 'a'}]\n"
             "processors: {name: p, do: dot.x += goal.x * len(dot.note)}",
         NULL}};
    for (size_t i = 0; i < TWI_LENGTH(cases); i++) {
        tw_batch *batch = start_batch(cases[i][0], 2);
        tw_world *alone = start_alone(cases[i][0], 1);
        check_step(batch, alone, cases[i][1]);
        tw_destroy(&alone);
        tw_batch_destroy(&batch);
    }
}

TEST(a_world_that_is_put_in_goes_side_by_side_only_if_it_is_alike) {
    const char *file = DOTS "processors: {name: p, do: dot.x += random()}";
    static const char *const others[] = {
        DOTS "processors: {name: p, do: dot.x -= random()}",
        DOTS "processors: {name: p, interval: 2, do: dot.x += random()}",
        ("components: {Dot: {x: f64, y: {type: f64, default: 1}, note: text}, Mark: {}}\n"
         "spawn: {count: 3, do: dot.x = random()}\nprocessors: {name: p, do: dot.x += random()}")};
    tw_batch *batch = start_batch(file, 2);
    for (size_t i = 0; i < TWI_LENGTH(others) + 3; i++) {
        tw_world *alone = start_alone(i < TWI_LENGTH(others) ? others[i] : file, 9);
        if (i == TWI_LENGTH(others)) {
            assert_ok(tw_despawn(alone, 2));
        } else if (i == TWI_LENGTH(others) + 1) {
            assert_ok(tw_make_text(alone, "mine", field_of(alone, 1, "Dot", "note")));
        }
        assert_ok(tw_batch_set(batch, 1, alone));
        check_step(batch, alone, i < TWI_LENGTH(others) + 2 ? "differs" : NULL);
        tw_destroy(&alone);
    }
    tw_batch_destroy(&batch);
}

TW_COMPONENT(Aim, (double, spare), (double, x));

TEST(a_rule_that_was_compiled_for_other_fields_is_not_unrolled) {
    tw_world *alone = start_alone("components: {Aim: {x: f64}, Dot: {x: f64}}\n"
                                  "spawn: {do: aim.x = 5; dot.x = 0}\n"
                                  "processors: {name: p, do: dot.x = entity(1).aim.x}",
                                  0);
    assert_ok(tw_upgrade(alone, TW_TYPE(Aim)));
    tw_batch *batch;
    assert_ok(tw_batch_create(&(tw_batch_options){.world = alone}, 2, &batch));
    tw_status status = tw_run(alone, 1);
    assert_int_not_equal(status, TW_OK);
    assert_int_equal(tw_batch_step(batch, NULL, 2, NULL, 0, 1, NULL, 0), status);
    tw_batch_destroy(&batch);
    tw_destroy(&alone);
}

static bool is_time_up(void *asks_left) {
    return atomic_fetch_sub((atomic_int *)asks_left, 1) <= 0;
}

TEST(a_call_that_fails_or_is_stopped_changes_no_world) {
    tw_batch *batch = start_batch(DOTS "params: {size: 4.0}\n"
                                       "space: {x: dot.x, y: dot.y, width: size, height: size}\n"
                                       "processors: {name: p, do: dot.y += count(Dot within 9)}",
                                  MOST_WORLDS);
    uint64_t before[MOST_WORLDS];
    double sizes[MOST_WORLDS], ys[MOST_WORLDS][3];
    for (size_t i = 0; i < MOST_WORLDS; i++) {
        before[i] = hash_in(batch, i);
        sizes[i] = i == 290 ? -1 : 5;
    }
    atomic_int asks_left = 20;
    tw_set_interrupt(&(tw_interrupt){is_time_up, &asks_left}, NULL);
    assert_fails(tw_batch_step(batch, NULL, MOST_WORLDS, NULL, 0, INT64_MAX, NULL, 0), TW_STOPPED,
                 "no world changed");
    tw_set_interrupt(NULL, NULL);
    assert_null(tw_batch_why_slow(batch));

    tw_batch_array action = {DEFINE(batch, NULL, 0, "size"), TW_F64, sizes};
    assert_fails(tw_batch_step(batch, NULL, MOST_WORLDS, &action, 1, 1, NULL, 0), TW_INVALID,
                 "world 290: tick 0 failed");
    tw_batch_array rows = {DEFINE(batch, "dot.y == 0", 0, "dot.y"), TW_F64, ys};
    assert_fails(tw_batch_step(batch, NULL, MOST_WORLDS, NULL, 0, 1, &rows, 1), TW_MISMATCH,
                 "has 3 rows");
    for (size_t i = 0; i < MOST_WORLDS; i++) {
        assert_int_equal(hash_in(batch, i), before[i]);
    }
    tw_batch_destroy(&batch);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        WITH_WORLD(random_models_run_as_they_do_alone),
        WITH_WORLD(what_does_not_suit_goes_one_by_one_and_says_why),
        WITH_WORLD(a_world_that_is_put_in_goes_side_by_side_only_if_it_is_alike),
        WITH_WORLD(a_rule_that_was_compiled_for_other_fields_is_not_unrolled),
        WITH_WORLD(a_call_that_fails_or_is_stopped_changes_no_world)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
