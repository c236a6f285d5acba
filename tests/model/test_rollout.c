#include "tickwood/rollout.h"

#include "base/common.h"
#include "fixture.h"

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

int main(void) {
    const struct CMUnitTest tests[] = {
        WITH_WORLD(an_episode_is_a_fork_with_its_seed),
        WITH_WORLD(results_do_not_depend_on_the_threads),
        WITH_WORLD(a_rollout_stops_or_is_refused_with_a_reason),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
