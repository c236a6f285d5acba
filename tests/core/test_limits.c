/* Rare events, made common by narrowing the engine's counters and hashes. */
#include <stdio.h>

#include "core/scene.h"
#include "ecs/world.h"

TEST(an_id_is_retired_before_its_generation_wraps) {
    tw_world *world;
    assert_ok(tw_create(NULL, &world));
    world->family->last_generation = 3;
    tw_entity seen[12];
    for (size_t i = 0; i < TWI_LENGTH(seen); i++) {
        assert_ok(tw_spawn(world, &seen[i], TW_DEFAULT(Position)));
        assert_int_equal(tw_entity_id(seen[i]), 1 + i / 4);
        assert_int_equal(tw_entity_generation(seen[i]), i % 4);
        for (size_t earlier = 0; earlier < i; earlier++) {
            assert_false(tw_alive(world, seen[earlier]));
        }
        assert_ok(tw_despawn(world, seen[i]));
    }
    tw_destroy(&world);
}

TEST(running_out_of_ids_is_an_error) {
    enum { IDS = (1 << 20) - 1 };
    tw_world *world;
    assert_ok(tw_create(&(tw_world_options){.domain_bits = 11, .domain = 2047}, &world));
    world->family->last_generation = 0;
    assert_fails(tw_spawn_copies(world, IDS + 1, NULL, NULL, 0), TW_LIMIT, "1048575 entity ids");
    assert_ok(tw_spawn_copies(world, IDS - 1, NULL, NULL, 0));
    tw_entity last;
    assert_ok(tw_spawn_values(world, &last, NULL, 0));
    assert_int_equal(last, INT32_MAX);
    assert_ok(tw_despawn(world, last));
    assert_fails(tw_spawn_values(world, NULL, NULL, 0), TW_LIMIT, "in use or retired");
    assert_fails(tw_spawn_copies(world, (size_t)TW_MAX_ROWS + 1, NULL, NULL, 0), TW_LIMIT,
                 "67108864");
    tw_destroy(&world);
}

static size_t tags_of(tw_world *world, unsigned bits, tw_value *values) {
    size_t count = 0;
    for (unsigned bit = 0; bits >> bit; bit++) {
        char name[8];
        snprintf(name, sizeof name, "T%02u", bit);
        if (bits >> bit & 1) {
            values[count] = (tw_value){0};
            assert_ok(tw_define(world, &(tw_type){.name = name}, &values[count++].type));
        }
    }
    return count;
}

TEST(sets_of_types_stay_apart_under_a_constant_hash) {
    tw_world *world;
    tw_value values[8];
    assert_ok(tw_create(NULL, &world));
    world->family->signature_mask = 0;
    for (unsigned bits = 0; bits < 256; bits++) {
        assert_ok(tw_spawn_values(world, NULL, values, tags_of(world, bits % 128, values)));
    }
    tw_stats stats;
    tw_read_stats(world, &stats);
    assert_int_equal(stats.archetypes, 128);
    for (unsigned bits = 0; bits < 256; bits++) {
        size_t count = tags_of(world, bits % 128, values);
        assert_int_equal(tw_list_values(world, bits + 1, NULL, 0), count);
        for (size_t i = 0; i < count; i++) {
            assert_true(tw_has_key(world, bits + 1, values[i].type->key));
        }
    }
    tw_destroy(&world);
}

TEST(only_archetypes_with_entities_count_towards_the_limit) {
    tw_world *world;
    tw_value values[17];
    assert_ok(tw_create(NULL, &world));
    for (unsigned bits = 0; bits < TW_MAX_ARCHETYPES; bits++) {
        assert_ok(tw_spawn_values(world, NULL, values, tags_of(world, bits, values)));
    }
    assert_fails(tw_spawn(world, NULL, TW_DEFAULT(Frozen)), TW_LIMIT, "65534");
    assert_ok(tw_despawn(world, 100));
    tw_entity entity;
    assert_ok(tw_spawn(world, &entity, TW_DEFAULT(Frozen)));
    assert_true(tw_has(world, entity, Frozen));
    assert_int_equal(tw_list_values(world, TW_MAX_ARCHETYPES, NULL, 0), 15);
    tw_destroy(&world);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_id_is_retired_before_its_generation_wraps),
        cmocka_unit_test(running_out_of_ids_is_an_error),
        cmocka_unit_test(sets_of_types_stay_apart_under_a_constant_hash),
        cmocka_unit_test(only_archetypes_with_entities_count_towards_the_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
