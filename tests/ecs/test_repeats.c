/* Queries and spawns that are repeated often take shortcuts. Each test repeats one, and then pulls
 * away something that a shortcut relies on. */
#include "fixture.h"

enum { KINDS = 8, OFTEN = 300 };

/* Entities 1 to KINDS have a Number of 1 and a Health, each in an archetype of its own. */
static void spawn_kinds(tw_world *world) {
    for (int i = 0; i < KINDS; i++) {
        tw_value values[] = {
            TW_NEW(Number, 1), TW_DEFAULT(Health), {.type = numbered_type(world, i)}};
        assert_ok(tw_spawn_values(world, NULL, values, 3));
    }
}

static int64_t sum_of(const tw_world *world) {
    int64_t sum = 0;
    TW_EACH(world, entity, (read, Number, number)) {
        sum += number->n;
    }
    return sum;
}

static void sum_often(const tw_world *world, int64_t expected) {
    for (int i = 0; i < OFTEN; i++) {
        assert_int_equal(sum_of(world), expected);
    }
}

WORLD_TEST(a_query_finds_rows_in_a_chunk_that_was_spare) {
    spawn_kinds(world);
    assert_ok(tw_reserve(world, 3 * TW_CHUNK_ROWS, (tw_value[]){TW_DEFAULT(Number)}, 1));
    assert_ok(tw_spawn_copies(world, 3 * TW_CHUNK_ROWS, NULL, (tw_value[]){TW_DEFAULT(Frozen)}, 1));
    TW_EACH(world, entity, (with, Frozen)) { /* so that the spawns need no new ids */
        assert_ok(tw_despawn(world, entity));
    }
    int64_t count = KINDS;
    for (int round = 0; round < 3; round++) {
        sum_often(world, count);
        for (int i = 0; i < TW_CHUNK_ROWS - 1; i++, count++) {
            spawn_number(world, 1);
        }
        TW_EACH(world, entity, (with, Health)) {
            assert_int_equal(sum_of(world), count);
        }
    }
}

TW_PROCESSOR(count_up, (write, Number, number)) {
    for (size_t i = 0; i < count; i++) {
        number[i].n++;
    }
}

WORLD_TEST(a_query_sees_the_blocks_that_a_processor_copied) {
    spawn_kinds(world);
    tw_world *snapshot = snapshot_of(world);
    TW_EACH(world, entity, (write, Health, health)) { /* now only the Numbers are shared */
        health->current--;
    }
    sum_often(world, KINDS);
    assert_ok(tw_apply_processor(world, TW_PROCESSOR_OF(count_up)));
    assert_int_equal(sum_of(world), 2 * KINDS);
    assert_int_equal(sum_of(snapshot), KINDS);
    tw_destroy(&snapshot);
}

/* It is AddressSanitizer that would see a read of the old ones. */
WORLD_TEST(a_query_goes_on_when_its_archetypes_are_replaced_under_it) {
    spawn_kinds(world);
    tw_world *snapshot = snapshot_of(world);
    sum_often(world, KINDS);
    tw_entity expected = 1;
    TW_EACH(world, entity, (read, Number, number)) {
        assert_int_equal(entity, expected++);
        for (tw_entity other = 1; snapshot && other <= KINDS; other++) {
            tw_get_mut(world, other, Health)->current = 1;
        }
        tw_destroy(&snapshot);
    }
    assert_int_equal(expected, KINDS + 1);
}

WORLD_TEST(a_spawn_follows_a_chunk_that_has_grown) {
    for (int i = 0; i < OFTEN; i++) {
        spawn_number(world, 1);
    }
    assert_ok(tw_reserve(world, 1000, (tw_value[]){TW_DEFAULT(Number)}, 1));
    assert_int_equal(number_of(world, spawn_number(world, 77)), 77);
}

WORLD_TEST(a_spawn_makes_again_a_chunk_that_was_freed) {
    for (int round = 0; round < 3; round++) {
        for (int i = 0; i < OFTEN; i++) {
            assert_int_equal(number_of(world, spawn_number(world, i)), i);
        }
        assert_ok(tw_despawn_all(world, NULL));
    }
}

WORLD_TEST(a_spawn_puts_each_value_in_its_place_in_any_order) {
    for (int i = 0; i < OFTEN; i++) {
        tw_value values[] = {TW_NEW(Position, (float)i, 0), TW_NEW(Number, -i), TW_DEFAULT(Health)};
        tw_value swapped[] = {values[1], values[0], values[2]};
        tw_entity entity;
        assert_ok(tw_spawn_values(world, &entity, i % 7 ? values : swapped, 3));
        assert_true(tw_get(world, entity, Position)->x == (float)i);
        assert_int_equal(number_of(world, entity), -i);
        assert_int_equal(tw_get(world, entity, Health)->max, 100);
    }
    assert_fails(tw_spawn(world, NULL, TW_NEW(Number, 1), TW_NEW(Number, 2), TW_DEFAULT(Health)),
                 TW_INVALID, "given twice");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        with_world(a_query_finds_rows_in_a_chunk_that_was_spare),
        with_world(a_query_sees_the_blocks_that_a_processor_copied),
        with_world(a_query_goes_on_when_its_archetypes_are_replaced_under_it),
        with_world(a_spawn_follows_a_chunk_that_has_grown),
        with_world(a_spawn_makes_again_a_chunk_that_was_freed),
        with_world(a_spawn_puts_each_value_in_its_place_in_any_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
