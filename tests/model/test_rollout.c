#include "tickwood/rollout.h"

#include <stdatomic.h>
#include <stdio.h>

#include "base/common.h"
#include "fixture.h"
#include "tickwood/interrupt.h"
#include "tickwood/models.h"

static const char model[] =
    "{'params': {'risk': 0.1}, 'components': {'Cell': {'age': 'i32'}}, 'spawn': [{'count': 30, "
    "'with': 'Cell'}],"
    " 'processors': [{'name': 'live', 'do': ['cell.age += 1', 'if chance(risk) then despawn']}],"
    " 'metrics': {'alive': 'count(Cell)', 'age': 'mean(cell.age)'}}";

static const uint64_t seeds[] = {5, 1, 2, 3, 4, 9, 8, 7};

static tw_rollout *roll(tw_rollout_options options) {
    tw_rollout *rollout;
    options.seeds = seeds;
    options.seed_count = TWI_LENGTH(seeds);
    assert_ok(tw_rollout_run(world, &options, &rollout));
    return rollout;
}

TEST(an_episode_is_a_fork_with_its_seed) {
    assert_ok(start(model, NULL));
    assert_ok(tw_run(world, 2));
    uint64_t before = tw_hash(world);
    tw_rollout *rollout =
        roll((tw_rollout_options){.steps = 7, .every = 3, .params = json("{'risk': 0.2}")});
    for (size_t i = 0; i < TWI_LENGTH(seeds); i++) {
        const tw_episode *episode = tw_rollout_episode(rollout, i);
        tw_world *fork;
        assert_ok(tw_fork(world, &(tw_fork_options){.seed = seeds[i], .reseed = true}, &fork));
        assert_ok(tw_set_params(fork, json("{'risk': 0.2}")));
        assert_ok(tw_run(fork, 7));
        assert_int_equal(episode->hash, tw_hash(fork));
        assert_int_equal(episode->row_count, 3);
        assert_memory_equal(episode->ticks, ((int64_t[]){4, 7, 8}), 3 * sizeof(int64_t));
        assert_true(episode->values[4] == (double)tw_entity_count(fork));
        tw_destroy(&fork);
    }
    assert_null(tw_rollout_episode(rollout, TWI_LENGTH(seeds)));
    assert_int_equal(tw_hash(world), before);
    tw_rollout_destroy(&rollout);
}

TEST(results_do_not_depend_on_the_threads) {
    assert_ok(start(model, NULL));
    tw_bytes results[2] = {0};
    for (uint32_t i = 0; i < 2; i++) {
        tw_rollout *rollout = roll(
            (tw_rollout_options){.steps = 500, .until = "count(Cell) == 0", .threads = 1 + 3 * i});
        const tw_episode *first = tw_rollout_episode(rollout, 0);
        assert_true(first->reached && first->steps < 500);
        assert_int_not_equal(first->hash, tw_rollout_episode(rollout, 1)->hash);
        assert_ok(tw_rollout_json(rollout, &results[i]));
        tw_rollout_destroy(&rollout);
    }
    assert_string_equal(results[0].data, results[1].data);
    assert_non_null(
        strstr((char *)results[0].data, json("'rows':[{'seed':5,'tick':0,'alive':30,'age':1},")));
    tw_bytes_free(&results[0]);
    tw_bytes_free(&results[1]);
}

static tw_status stop_some(const tw_world *episode, void *user) {
    (void)user;
    bool stops = (tw_seed(episode) == 2 && tw_tick(episode) == 50) || tw_seed(episode) == 3;
    return stops ? tw_fail(TW_STOPPED, "enough") : TW_OK;
}

TEST(a_rollout_stops_or_is_refused_with_a_reason) {
    assert_ok(start(model, NULL));
    tw_rollout *rollout;
    tw_rollout_options options = {
        .seeds = seeds, .seed_count = 8, .steps = 100, .threads = 4, .before_step = stop_some};
    assert_fails(tw_rollout_run(world, &options, &rollout), TW_STOPPED, "seed 2: enough");
    assert_null(rollout);
    options.steps = INT64_MAX;
    assert_fails(tw_rollout_run(world, &options, &rollout), TW_LIMIT, "at most");
    options.until = "count(Cel) == 0";
    assert_fails(tw_rollout_run(world, &options, &rollout), TW_INVALID, "until: ");
    options.steps = 0;
    assert_fails(tw_rollout_run(world, &options, &rollout), TW_INVALID, "one step");
}

TEST(the_last_row_agrees_with_until) {
    assert_ok(start(model, NULL));
    tw_rollout *rollout = roll((tw_rollout_options){.steps = 500, .until = "count(Cell) == 0"});
    for (size_t i = 0; i < TWI_LENGTH(seeds); i++) {
        const tw_episode *episode = tw_rollout_episode(rollout, i);
        assert_true(episode->reached);
        assert_true(episode->values[2 * (episode->row_count - 1)] == 0);
        assert_true(episode->values[2 * (episode->row_count - 2)] > 0);
    }
    tw_rollout_destroy(&rollout);

    /* The steps run out with a change pending, without which the condition would hold. */
    assert_ok(start("{'components': {'A': {}, 'B': {}}, 'spawn': {'count': 3, 'with': 'A'},"
                    " 'processors': {'name': 'p', 'with': 'A', 'do': 'add B'},"
                    " 'metrics': {'b': 'count(B)'}}",
                    NULL));
    rollout = roll((tw_rollout_options){.steps = 1, .until = "count(B) == 0"});
    assert_false(tw_rollout_episode(rollout, 0)->reached);
    assert_true(tw_rollout_episode(rollout, 0)->values[0] == 3);
    tw_rollout_destroy(&rollout);
}

static const char *warning_of(const tw_world *warned, const char *params) {
    assert_ok(tw_warn_of_params(warned, json(params), fresh()));
    return written();
}

static tw_status do_nothing(tw_world *stepping, void *user) {
    (void)stepping, (void)user;
    return TW_OK;
}

static const tw_processor unknown = {.name = "unknown", .run_world = do_nothing};

TEST(a_parameter_that_only_spawn_rules_read_gets_a_warning) {
    assert_ok(
        start("{'params': {'n': 3, 'speed': 1.0, 'size': 9.0, 'gain': 1.0, 'shown': 1},"
              " 'components': {'Bird': {'x': 'f64', 'speed': 'f64'}},"
              " 'space': {'x': 'bird.x', 'y': 'bird.x', 'width': 'size', 'height': 9},"
              " 'spawn': {'count': 'n', 'do': ['bird.speed = speed', 'bird.x = size * gain']},"
              " 'processors': {'name': 'fly', 'where': 'count(Bird within 1) >= 0',"
              "                'do': 'bird.x += bird.speed * params.gain'},"
              " 'metrics': {'share': 'shown * count(Bird) / n'}}",
              NULL));
    tw_world *unbound = reloaded(world);
    for (size_t i = 0; i < 2; i++) {
        warning_of(i ? unbound : world, "{'N': 5, 'gain': 2, 'speed': 2}");
        assert_mentions("setting 'n', 'speed' changes no entity");
        assert_mentions("create a world with it");
        assert_string_equal(warning_of(i ? unbound : world, "{'size': 1, 'gain': 2, 'shown': 0}"),
                            "");
    }
    tw_destroy(&unbound);
    assert_string_equal(warning_of(world, NULL), "");

    assert_ok(apply("add_processor", "{'processor': {'name': 'p', 'do': 'bird.x = n'}}"));
    assert_string_equal(warning_of(world, "{'n': 5}"), "");
    assert_string_not_equal(warning_of(world, "{'speed': 5}"), "");
    assert_ok(tw_add_processor_from(world, &unknown, 0));
    assert_string_equal(warning_of(world, "{'speed': 5}"), "");
}

/* A bundled model only says which they are, so each parameter is tried: the same entities after
 * some ticks, with the old value put back, mean that it did nothing. */
TEST(bundled_models_warn_of_exactly_the_parameters_that_do_nothing) {
    size_t warned = 0;
    for (const tw_native_model *const *each = tw_bundled_models; *each; each++) {
        const tw_type *type = (*each)->params;
        renew();
        assert_ok(tw_start_model(world, library, (*each)->name, NULL));
        for (uint32_t i = 0; type && i < type->field_count && tw_entity_count(world) > 0; i++) {
            const tw_field *field = &type->fields[i];
            const char *value =
                (const char *)tw_resource_key(world, tw_find_type(world, "Params")->key) +
                field->offset;
            double old = field->kind == TW_F64 ? *(const double *)value : *(const int32_t *)value;
            char before[100], after[100];
            snprintf(before, sizeof before, "{\"%s\": %.17g}", field->name, old);
            snprintf(after, sizeof after, "{\"%s\": %.17g}", field->name,
                     field->kind == TW_F64 ? old * 1.5 : old + 1);
            uint64_t hashes[2];
            tw_status status = TW_OK;
            for (size_t changed = 0; changed < 2; changed++) {
                tw_world *fork;
                assert_ok(tw_fork(world, NULL, &fork));
                assert_ok(tw_set_params(fork, changed ? after : before));
                status = tw_run(fork, 4);
                assert_ok(tw_set_params(fork, before));
                hashes[changed] = tw_hash(fork);
                tw_destroy(&fork);
            }
            bool is_warned = warning_of(world, after)[0] != '\0';
            if (is_warned != (status == TW_OK && hashes[0] == hashes[1])) {
                fail_msg("%s of %s", field->name, (*each)->name);
            }
            warned += is_warned;
        }
    }
    assert_int_equal(warned, 7);
}

static bool runs_out(void *asks_left) {
    return atomic_fetch_sub((atomic_int *)asks_left, 1) <= 0;
}

TEST(rollouts_metrics_and_spawn_rules_stop_at_an_interrupt) {
    atomic_int asks_left = 50;
    tw_rollout *rollout;
    tw_metrics *metrics;
    double values[2];
    assert_ok(start(model, NULL));
    assert_ok(tw_metrics_create(world, NULL, 0, &metrics));
    tw_rollout_options endless = {
        .seeds = seeds, .seed_count = 8, .steps = INT64_MAX, .every = INT64_MAX, .threads = 3};
    tw_interrupt outer;
    tw_set_interrupt(&(tw_interrupt){runs_out, &asks_left}, &outer);
    tw_status rolled = tw_rollout_run(world, &endless, &rollout);
    tw_status measured = tw_metrics_read(metrics, world, values);
    tw_metrics_destroy(&metrics);
    tw_status spawned =
        start("{'components': {'P': {'x': 'f64'}}, 'spawn': {'count': 9, 'do': 'p.x = 1'}}", NULL);
    tw_set_interrupt(&outer, NULL);
    assert_int_equal(rolled, TW_STOPPED);
    assert_null(rollout);
    assert_int_equal(measured, TW_STOPPED);
    assert_int_equal(spawned, TW_STOPPED);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        WITH_WORLD(an_episode_is_a_fork_with_its_seed),
        WITH_WORLD(results_do_not_depend_on_the_threads),
        WITH_WORLD(a_rollout_stops_or_is_refused_with_a_reason),
        WITH_WORLD(the_last_row_agrees_with_until),
        WITH_WORLD(a_parameter_that_only_spawn_rules_read_gets_a_warning),
        WITH_WORLD(bundled_models_warn_of_exactly_the_parameters_that_do_nothing),
        WITH_WORLD(rollouts_metrics_and_spawn_rules_stop_at_an_interrupt),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
