#include "space/counting.h"
#include "support/check.h"

TW_COMPONENT(Wealth, (int64_t, coins));
TW_ALIGNED_COMPONENT(Age, 256, (int32_t, years));
TW_STABLE_COMPONENT(Home, (int32_t, street));
TW_TAG(Retired);

enum { PEOPLE = 2 * TW_CHUNK_ROWS + 5 };

/* Person n has n coins and lives in street n; every third has an age. */
static tw_world *town(const tw_world_options *options) {
    tw_world *world;
    assert_ok(tw_create(options, &world));
    for (int32_t n = 1; n <= PEOPLE; n++) {
        tw_entity person;
        assert_ok(tw_spawn(world, &person, TW_NEW(Wealth, n), TW_NEW(Home, n)));
        if (n % 3 == 0) {
            assert_ok(tw_add(world, person, TW_NEW(Age, 70), TW_DEFAULT(Retired)));
        }
    }
    return world;
}

TEST(agents_are_read_in_query_order_and_only_written_terms_go_back) {
    tw_world *world = town(NULL);
    tw_world *before;
    assert_ok(tw_snapshot(world, &before));
    const tw_query query = TW_QUERY((read, Wealth, w), (write, Home, h), (optional_write, Age, a));
    const tw_allocator *scratch;
    tw_agents people;
    assert_ok(tw_open_scratch(world, &scratch));
    assert_ok(tw_read_agents(world, &query, scratch, &people));
    Wealth *wealth = tw_agent_column(&people, Wealth);
    Home *home = tw_agent_column(&people, Home);
    Age *age = tw_agent_column(&people, Age);
    assert_null(tw_agent_column_key(&people, TW_KEY(Retired)));
    assert_int_equal((uintptr_t)age % 256, 0);

    size_t i = 0;
    TW_EACH(world, person, (with, Wealth)) {
        assert_int_equal(people.entities[i], person);
        assert_int_equal(wealth[i].coins, person);
        assert_int_equal(age[i].years, person % 3 ? 0 : 70);
        wealth[i].coins = 0;
        home[i].street *= 2;
        age[i++].years++;
    }
    assert_int_equal(people.count, PEOPLE);
    assert_ok(tw_write_agents(world, &people));
    for (tw_entity person = 1; person <= PEOPLE; person++) {
        assert_int_equal(tw_get(world, person, Wealth)->coins, person);
        assert_int_equal(tw_get(world, person, Home)->street, 2 * person);
        assert_int_equal(tw_get(before, person, Home)->street, person);
        assert_true(person % 3 ? !tw_has(world, person, Age)
                               : tw_get(world, person, Age)->years == 71);
    }
    assert_fails(tw_open_scratch(before, &scratch), TW_READ_ONLY, "snapshot");
    tw_destroy(&before);
    tw_destroy(&world);
}

TEST(writing_after_the_matches_changed_is_refused_whole) {
    for (int change = 0; change < 3; change++) {
        tw_world *world = town(NULL);
        const tw_query query = TW_QUERY((write, Wealth, w));
        const tw_allocator *scratch;
        tw_agents people;
        assert_ok(tw_open_scratch(world, &scratch));
        assert_ok(tw_read_agents(world, &query, scratch, &people));
        tw_agent_column(&people, Wealth)[0].coins = -1;
        if (change != 0) {
            assert_ok(tw_despawn(world, people.entities[PEOPLE - 1]));
        }
        if (change != 1) {
            assert_ok(tw_spawn(world, NULL, TW_DEFAULT(Wealth), TW_DEFAULT(Home)));
        }
        uint64_t hash = tw_hash(world);
        assert_fails(tw_write_agents(world, &people), TW_MISMATCH, "after tw_write_agents");
        assert_int_equal(tw_hash(world), hash);
        tw_destroy(&world);
    }
}

TEST(every_order_is_equally_likely) {
    tw_world *world;
    assert_ok(tw_create(NULL, &world));
    tw_rng rng = tw_rng_for(1, 0);
    int tally[256] = {0};
    for (int i = 0; i < 24000; i++) {
        const tw_allocator *scratch;
        const uint32_t *order;
        assert_ok(tw_open_scratch(world, &scratch));
        assert_ok(tw_random_order(&rng, 4, scratch, &order));
        assert_int_equal(1 << order[0] | 1 << order[1] | 1 << order[2] | 1 << order[3], 15);
        tally[order[0] << 6 | order[1] << 4 | order[2] << 2 | order[3]]++;
    }
    for (size_t i = 0; i < 256; i++) {
        assert_true(tally[i] == 0 || (tally[i] > 850 && tally[i] < 1150));
    }
    tw_destroy(&world);
}

static void use_scratch(tw_world *world) {
    const tw_allocator *scratch;
    assert_ok(tw_open_scratch(world, &scratch));
    for (size_t size = 0; size < 30000; size = 3 * size + 1) {
        uint8_t *bytes = tw_scratch_array(scratch, uint8_t, size);
        assert_true(bytes && (uintptr_t)bytes % 64 == 0);
        assert_true(size == 0 || (bytes[0] == 0 && bytes[size - 1] == 0));
        memset(bytes, 0xff, size);
    }
    assert_null(tw_scratch_array(scratch, double, SIZE_MAX / 4));
}

TEST(scratch_memory_settles_and_is_not_shared_with_forks) {
    counter calls = {0};
    tw_world *world;
    assert_ok(tw_create(&(tw_world_options){.allocator = counting(&calls)}, &world));
    uint64_t hash = tw_hash(world);
    use_scratch(world);
    use_scratch(world);
    size_t settled = calls.calls;
    use_scratch(world);
    assert_int_equal(calls.calls, settled);
    assert_int_equal(tw_hash(world), hash);

    const tw_allocator *scratch;
    assert_ok(tw_open_scratch(world, &scratch));
    int *kept = tw_scratch_array(scratch, int, 1);
    *kept = 7;
    tw_world *snapshot;
    tw_world *forks[2];
    assert_ok(tw_snapshot(world, &snapshot));
    assert_ok(tw_fork(world, NULL, &forks[0]));
    assert_ok(tw_fork(snapshot, NULL, &forks[1]));
    use_scratch(forks[0]);
    use_scratch(forks[1]);
    assert_int_equal(*kept, 7);

    tw_destroy(&world);
    tw_destroy(&snapshot);
    use_scratch(forks[1]);
    tw_destroy(&forks[0]);
    tw_destroy(&forks[1]);
    assert_int_equal(calls.bytes, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(agents_are_read_in_query_order_and_only_written_terms_go_back),
        cmocka_unit_test(writing_after_the_matches_changed_is_refused_whole),
        cmocka_unit_test(every_order_is_equally_likely),
        cmocka_unit_test(scratch_memory_settles_and_is_not_shared_with_forks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
