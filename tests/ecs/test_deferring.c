/* However changes wait, in a query, in a buffer or for the next tick, they end as if made at once.
 * Many of them here come in pairs on one entity, which playback makes in one move. */
#include "fixture.h"

TW_SPARSE_COMPONENT(Poisoned, (int32_t, left, 3));
TW_COMPONENT(Bulky, (array, double, numbers, 9));

enum { ENTITIES = 2000, ROUNDS = 10, TYPES = 8 };

/* Changes one entity at random: in the buffer, or in the world if that is NULL. */
static void change(tw_world *world, tw_buffer *buffer, tw_entity entity, int64_t round) {
    tw_rng rng = tw_rng_for((uint64_t)round, entity);
    for (uint32_t left = tw_random_below(&rng, 4); left > 0; left--) {
        float number = (float)tw_random_below(&rng, 1000);
        tw_value choices[TYPES] = {TW_NEW(Position, number, 1), TW_DEFAULT(Health),
                                   TW_NEW(Target, entity),      TW_DEFAULT(Frozen),
                                   TW_DEFAULT(Enemy),           TW_NEW(Poisoned, (int32_t)number),
                                   TW_NEW(Bulky, {number}),     TW_DEFAULT(Name)};
        const tw_value *value = &choices[tw_random_below(&rng, TYPES)];
        if (tw_random_below(&rng, 5) < 2) {
            assert_ok(buffer ? tw_buffer_add_values(buffer, entity, value, 1)
                             : tw_add_values(world, entity, value, 1));
        } else {
            assert_ok(buffer ? tw_buffer_remove_type(buffer, entity, value->type)
                             : tw_remove_key(world, entity, value->key));
        }
    }
}

TW_PROCESSOR(change_later, (with, Number)) {
    for (size_t i = 0; i < count; i++) {
        change(NULL, tw_later(chunk, i), chunk->entities[i], *(const int64_t *)chunk->user);
    }
}

WORLD_TEST(waiting_makes_no_difference) {
    spawn_numbers(world, ENTITIES, NULL);
    tw_world *in_query = fork_of(world), *buffered = fork_of(world), *processed = fork_of(world);
    tw_buffer *buffer;
    assert_ok(tw_buffer_create(NULL, &buffer));
    for (int64_t round = 0; round < ROUNDS; round++) {
        tw_entity order[ENTITIES];
        size_t count;
        assert_ok(tw_list_entities(world, NULL, order, ENTITIES, &count));
        tw_buffer_clear(buffer);
        for (size_t i = 0; i < count; i++) {
            change(world, NULL, order[i], round);
            change(NULL, buffer, order[i], round);
        }
        assert_ok(tw_play(buffered, buffer));
        TW_EACH(in_query, entity, (with, Number)) {
            change(in_query, NULL, entity, round);
        }
        assert_ok(tw_loop_status());
        tw_processor processor = *TW_PROCESSOR_OF(change_later);
        processor.user = &round;
        assert_ok(tw_apply_processor(processed, &processor));

        assert_int_equal(tw_hash(in_query), tw_hash(world));
        assert_int_equal(tw_hash(buffered), tw_hash(world));
        assert_int_equal(tw_hash(processed), tw_hash(world));
    }
    tw_buffer_destroy(&buffer);
    tw_destroy(&in_query);
    tw_destroy(&buffered);
    tw_destroy(&processed);
}

WORLD_TEST(a_query_knows_nothing_of_what_the_last_one_deferred) {
    tw_entity entity = spawn_number(world, 0), born = 0;
    TW_EACH(world, each, (with, Number)) {
        assert_ok(tw_add(world, each, TW_DEFAULT(Health)));
        assert_ok(tw_set(world, each, TW_NEW(Health, 1, 2)));
        assert_ok(tw_spawn(world, &born, TW_DEFAULT(Frozen)));
        assert_ok(tw_add(world, born, TW_NEW(Target, each)));
    }
    assert_int_equal(tw_get(world, entity, Health)->max, 2);
    assert_int_equal(tw_get(world, born, Target)->entity, entity);
    assert_ok(tw_despawn(world, born));
    TW_EACH(world, each, (with, Number)) {
        assert_fails(tw_set(world, each, TW_NEW(Position, 1, 2)), TW_NOT_FOUND, "has no Position");
        assert_fails(tw_add(world, born, TW_DEFAULT(Health)), TW_NOT_FOUND, "not alive");
        assert_fails(tw_remove(world, born, Health), TW_NOT_FOUND, "not alive");
        assert_fails(tw_despawn(world, born), TW_NOT_FOUND, "not alive");
        assert_fails(tw_spawn(world, NULL, TW_DEFAULT(Health), TW_DEFAULT(Health)), TW_INVALID,
                     "given twice");
    }
    assert_int_equal(tw_entity_count(world), 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        with_world(waiting_makes_no_difference),
        with_world(a_query_knows_nothing_of_what_the_last_one_deferred),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
