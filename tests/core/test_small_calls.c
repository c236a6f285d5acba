/* Public calls that no larger test goes through. */
#include "support/check.h"

TW_COMPONENT(Coins, (int32_t, count));
TW_TAG(Broke);

static tw_world *four_purses(void) {
    tw_world *world;
    assert_ok(tw_create(NULL, &world));
    assert_ok(tw_spawn_copies(world, 4, NULL, (tw_value[]){TW_NEW(Coins, 5)}, 1));
    return world;
}

TEST(a_shuffle_gives_each_order_about_as_often) {
    enum { ROUNDS = 6000 };
    int seen[4][4] = {{0}};
    tw_rng rng = tw_rng_for(1, 0);
    for (int round = 0; round < ROUNDS; round++) {
        tw_entity entities[] = {1, 2, 3};
        tw_shuffle(&rng, entities, 3);
        assert_int_equal(entities[0] * entities[1] * entities[2], 6);
        seen[entities[0]][entities[1]]++;
    }
    for (int first = 1; first <= 3; first++) {
        assert_in_range(seen[first][first % 3 + 1], 880, 1120);
        assert_in_range(seen[first][(first + 1) % 3 + 1], 880, 1120);
    }
}

TEST(saved_bytes_say_what_they_hold) {
    tw_world *world = four_purses(), *base;
    assert_ok(tw_snapshot(world, &base));
    assert_ok(tw_run(world, 3));
    tw_bytes bytes = {0};
    tw_saved_info info;
    assert_ok(tw_save_delta(base, world, &bytes));
    assert_ok(tw_inspect_saved(bytes.data, bytes.size, &info));
    assert_true(info.is_delta && info.tick == 3 && info.schema_hash == tw_schema_hash(world));
    assert_true(info.hash == tw_hash(world) && info.base_hash == tw_hash(base));
    assert_int_equal(tw_inspect_saved(bytes.data, bytes.size - 1, &info), TW_CORRUPT);
    tw_bytes_free(&bytes);
    tw_destroy(&base);
    tw_destroy(&world);
}

static tw_status note_change(tw_entity entity, tw_change change, void *changes) {
    ((unsigned *)changes)[entity] += change;
    return TW_OK;
}

TEST(each_change_is_told_once_and_only_if_wanted) {
    tw_world *world = four_purses(), *before;
    assert_ok(tw_snapshot(world, &before));
    assert_ok(tw_spawn(world, NULL, TW_DEFAULT(Broke)));
    assert_ok(tw_despawn(world, 1));
    assert_ok(tw_add(world, 2, TW_DEFAULT(Broke)));
    assert_ok(tw_set(world, 3, TW_NEW(Coins, 6)));
    assert_ok(tw_set(world, 4, TW_NEW(Coins, 5)));

    const unsigned expected[] = {0, TW_DISAPPEARED, TW_RESHAPED, TW_MODIFIED, 0, TW_APPEARED};
    for (unsigned wanted = 1; wanted < 16; wanted++) {
        unsigned changes[6] = {0};
        assert_ok(tw_each_change(before, world, wanted, note_change, changes));
        for (size_t entity = 0; entity < 6; entity++) {
            assert_int_equal(changes[entity], expected[entity] & wanted);
        }
    }
    tw_destroy(&before);
    tw_destroy(&world);
}

TW_PROCESSOR(ask_for_pay, (with, Coins)) {
    for (size_t i = 0; i < count; i++) {
        tw_buffer_send_command(tw_later(chunk, i), &(tw_command){"pay", "me"});
    }
}

static tw_status pay(tw_world *world, const tw_command *command, void *result, void *user) {
    (void)result;
    (void)user;
    assert_string_equal(command->type, "pay");
    assert_string_equal(command->payload, "me");
    tw_get_mut(world, 1, Coins)->count++;
    return TW_OK;
}

TEST(a_chunk_processors_commands_reach_the_host_in_the_next_tick) {
    tw_world *world = four_purses();
    assert_ok(tw_set_host(world, &(tw_host){.apply = pay}));
    assert_ok(tw_apply(world, ask_for_pay));
    assert_ok(tw_add_processor(world, ask_for_pay, 0));
    for (int32_t ticks = 0; ticks < 3; ticks++) {
        assert_int_equal(tw_get(world, 1, Coins)->count, 5 + 4 * ticks);
        assert_ok(tw_step(world));
    }
    tw_destroy(&world);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_shuffle_gives_each_order_about_as_often),
        cmocka_unit_test(saved_bytes_say_what_they_hold),
        cmocka_unit_test(each_change_is_told_once_and_only_if_wanted),
        cmocka_unit_test(a_chunk_processors_commands_reach_the_host_in_the_next_tick),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
