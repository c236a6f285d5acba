/* Processors, the tick and its history, as a game uses them. */
#include "fixture.h"

TW_PROCESSOR(twice, (write, Number, number)) {
    for (size_t i = 0; i < count; i++) {
        number[i].n *= 2;
    }
}

TW_PROCESSOR(plus_step, (write, Number, number), (resource, Health, step)) {
    for (size_t i = 0; i < count; i++) {
        number[i].n += step->current;
    }
}

TW_WORLD_PROCESSOR(negate) {
    tw_get_mut(world, 1, Number)->n *= -1;
    return TW_OK;
}

WORLD_TEST(processors_run_by_priority_and_ties_as_added) {
    spawn_number(world, 1);
    assert_ok(tw_set_resource(world, TW_NEW(Health, 3, 0)));
    assert_ok(tw_add_processor(world, plus_step, 5));
    assert_ok(tw_add_processor(world, twice, 5));
    assert_ok(tw_add_processor(world, negate, -1));
    assert_fails(tw_add_processor(world, twice, 0), TW_EXISTS, "twice");
    assert_ok(tw_step(world));
    assert_int_equal(number_of(world, 1), (-1 + 3) * 2);
    assert_int_equal(tw_tick(world), 1);
}

TW_PROCESSOR(copy_target, (write, Number, number), (read, Target, target), (lookup, Number)) {
    for (size_t i = 0; i < count; i++) {
        number[i].n = tw_lookup(chunk, target[i].entity, Number)->n;
    }
}

WORLD_TEST(a_lookup_sees_values_as_the_processor_found_them) {
    assert_ok(tw_spawn(world, NULL, TW_NEW(Number, 10), TW_NEW(Target, 2)));
    assert_ok(tw_spawn(world, NULL, TW_NEW(Number, 20), TW_NEW(Target, 1)));
    assert_ok(tw_add_processor(world, twice, 0));
    assert_ok(tw_add_processor(world, copy_target, 1));
    assert_ok(tw_step(world));
    assert_true(number_of(world, 1) == 40 && number_of(world, 2) == 20);
}

TW_PROCESSOR(refuse_eight, (read, Number, number)) {
    for (size_t i = 0; i < count; i++) {
        if (number[i].n == 8) {
            tw_fail_row(chunk, i, "eight is unlucky");
        }
    }
}

WORLD_TEST(with_history_a_failed_tick_changes_nothing) {
    assert_ok(tw_set_history(world, 1));
    spawn_number(world, 2);
    assert_ok(tw_add_processor(world, twice, 0));
    assert_ok(tw_add_processor(world, refuse_eight, 1));
    assert_fails(tw_run(world, 5), TW_FAILED, "eight is unlucky");
    assert_int_equal(tw_tick(world), 1);
    assert_int_equal(number_of(world, 1), 4);
}

static tw_status note_tick(tw_world *world, int64_t tick, void *user) {
    int64_t *digits = user;
    *digits = *digits * 100 + tick * 10 + number_of(world, 1);
    return TW_OK;
}

WORLD_TEST(hooks_surround_the_tick) {
    int64_t digits = 0;
    spawn_number(world, 1);
    assert_ok(tw_add_processor(world, twice, 0));
    assert_ok(tw_add_hook(world, TW_POST_TICK, note_tick, &digits));
    assert_ok(tw_add_hook(world, TW_PRE_TICK, note_tick, &digits));
    assert_ok(tw_step(world));
    assert_ok(tw_remove_hook(world, TW_PRE_TICK, note_tick, &digits));
    assert_ok(tw_step(world));
    assert_int_equal(digits, 11224);
}

TW_WORLD_PROCESSOR(echo) {
    size_t count;
    const tw_message *inbox = tw_inbox(world, &count);
    for (size_t i = 0; i < count; i++) {
        tw_get_mut(world, inbox[i].receiver, Number)->n += (int64_t)strlen(inbox[i].content);
    }
    return tw_send(world, &(tw_message){.receiver = 1, .content = "abc"});
}

WORLD_TEST(a_message_is_read_in_the_next_tick_only) {
    spawn_number(world, 0);
    assert_ok(tw_add_processor(world, echo, 0));
    assert_ok(tw_run(world, 3));
    assert_int_equal(number_of(world, 1), 6);
}

/* Each tick replaces the only entity. */
TW_WORLD_PROCESSOR(succeed) {
    tw_entity old;
    size_t count;
    TW_TRY(tw_list_entities(world, NULL, &old, 1, &count));
    TW_TRY(tw_spawn(world, NULL, TW_NEW(Number, tw_tick(world))));
    return tw_despawn(world, old);
}

static void note_change(tw_entity entity, tw_change change, void *user) {
    ((tw_entity *)user)[change] = entity;
}

WORLD_TEST(a_rewind_tells_who_went_and_came_and_the_rerun_is_the_same) {
    assert_ok(tw_set_history(world, 4));
    spawn_number(world, -1);
    assert_ok(tw_add_processor(world, succeed, 0));
    assert_ok(tw_run(world, 10));
    uint64_t hash = tw_hash(world);
    int64_t first, last;
    assert_true(tw_history_range(world, &first, &last));
    assert_true(first == 5 && last == 9);
    assert_fails(tw_rewind(world, 4, NULL, NULL), TW_NOT_FOUND, "4");

    tw_entity changes[TW_DISAPPEARED + 1] = {0};
    assert_ok(tw_rewind(world, 6, note_change, changes));
    assert_int_equal(number_of(world, changes[TW_APPEARED]), 6);
    assert_false(tw_alive(world, changes[TW_DISAPPEARED]));
    while (tw_is_rerun(world)) {
        assert_ok(tw_step(world));
    }
    assert_int_equal(tw_hash(world), hash);
    assert_int_equal(number_of(world, changes[TW_DISAPPEARED]), 9);
}

WORLD_TEST(a_delta_is_small_and_fits_only_its_base) {
    spawn_numbers(world, 50000, NULL);
    tw_world *base = snapshot_of(world), *follower = reloaded(world);
    assert_ok(tw_set(world, 777, TW_NEW(Number, -1)));
    assert_ok(tw_despawn(world, 30000));
    tw_bytes delta = {0};
    assert_ok(tw_save_delta(base, world, &delta));
    assert_true(delta.size < 1000);
    assert_ok(tw_load(follower, delta.data, delta.size));
    assert_int_equal(tw_hash(follower), tw_hash(world));
    assert_fails(tw_load(follower, delta.data, delta.size), TW_OUT_OF_ORDER, "applied already");
    tw_bytes_free(&delta);
    tw_destroy(&base);
    tw_destroy(&follower);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        with_world(processors_run_by_priority_and_ties_as_added),
        with_world(a_lookup_sees_values_as_the_processor_found_them),
        with_world(with_history_a_failed_tick_changes_nothing),
        with_world(hooks_surround_the_tick),
        with_world(a_message_is_read_in_the_next_tick_only),
        with_world(a_rewind_tells_who_went_and_came_and_the_rerun_is_the_same),
        with_world(a_delta_is_small_and_fits_only_its_base),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
