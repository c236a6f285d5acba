/* The core's limits, and rare events made common by narrowing the engine's counters and hashes. */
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

static const tw_type *tags[16];

static tw_world *world_with_tags(void) {
    tw_world *world;
    assert_ok(tw_create(NULL, &world));
    for (unsigned bit = 0; bit < TWI_LENGTH(tags); bit++) {
        char name[8];
        snprintf(name, sizeof name, "T%02u", bit);
        assert_ok(tw_define(world, &(tw_type){.name = name}, &tags[bit]));
    }
    return world;
}

static size_t tags_of(unsigned bits, tw_value *values) {
    size_t count = 0;
    for (unsigned bit = 0; bits >> bit; bit++) {
        if (bits >> bit & 1) {
            values[count++] = (tw_value){.type = tags[bit]};
        }
    }
    return count;
}

TEST(sets_of_types_stay_apart_under_a_constant_hash) {
    tw_world *world = world_with_tags();
    tw_value values[8];
    world->family->signature_mask = 0;
    for (unsigned bits = 0; bits < 256; bits++) {
        assert_ok(tw_spawn_values(world, NULL, values, tags_of(bits % 128, values)));
    }
    tw_stats stats;
    tw_read_stats(world, &stats);
    assert_int_equal(stats.archetypes, 128);
    for (unsigned bits = 0; bits < 256; bits++) {
        size_t count = tags_of(bits % 128, values);
        assert_int_equal(tw_list_values(world, bits + 1, NULL, 0), count);
        for (size_t i = 0; i < count; i++) {
            assert_true(tw_has_key(world, bits + 1, values[i].type->key));
        }
    }
    tw_destroy(&world);
}

static tw_world *world_of_archetypes(unsigned count) {
    tw_world *world = world_with_tags();
    tw_value values[16];
    for (unsigned bits = 0; bits < count; bits++) {
        assert_ok(tw_spawn_values(world, NULL, values, tags_of(bits, values)));
    }
    return world;
}

TEST(only_archetypes_with_entities_count_towards_the_limit) {
    tw_entity entity;
    tw_world *world = world_of_archetypes(TW_MAX_ARCHETYPES);
    assert_fails(tw_spawn(world, NULL, TW_DEFAULT(Frozen)), TW_LIMIT, "65534");
    assert_ok(tw_despawn(world, 100));
    assert_ok(tw_spawn(world, &entity, TW_DEFAULT(Frozen)));
    assert_true(tw_has(world, entity, Frozen));
    assert_int_equal(tw_list_values(world, TW_MAX_ARCHETYPES, NULL, 0), 15);
    tw_destroy(&world);
}

/* Each of these first makes a change that fits, and then one that does not. */
static tw_status play_spawns(tw_world *world) {
    tw_buffer *buffer;
    assert_ok(tw_buffer_create(NULL, &buffer));
    tw_buffer_spawn(buffer, NULL, TW_DEFAULT(Frozen));
    tw_buffer_spawn(buffer, NULL, TW_DEFAULT(Position));
    tw_status status = tw_play(world, buffer);
    tw_buffer_destroy(&buffer);
    return status;
}

static tw_status spawn_in_a_query(tw_world *world) {
    tw_iter iter;
    assert_ok(tw_iter_open(&iter, world, NULL));
    assert_ok(tw_spawn(world, NULL, TW_DEFAULT(Frozen)));
    assert_ok(tw_spawn(world, NULL, TW_DEFAULT(Position)));
    return tw_iter_close(&iter);
}

TW_PROCESSOR(spawn_two, (read, Velocity, velocity)) {
    tw_buffer_spawn(tw_later(chunk, 0), NULL, TW_DEFAULT(Frozen));
    tw_buffer_spawn(tw_later(chunk, 0), NULL, TW_DEFAULT(Position));
}

static tw_status apply_spawn_two(tw_world *world) {
    return tw_apply(world, spawn_two);
}

static void assert_refused_whole(tw_world *world, tw_status (*batch)(tw_world *)) {
    uint64_t hash = tw_hash(world);
    assert_fails(batch(world), TW_LIMIT, "65534");
    assert_int_equal(tw_hash(world), hash);
}

TEST(a_batch_that_passes_the_limit_on_archetypes_changes_nothing) {
    tw_world *world = world_of_archetypes(TW_MAX_ARCHETYPES - 2);
    assert_ok(tw_spawn(world, NULL, TW_DEFAULT(Velocity)));
    assert_refused_whole(world, play_spawns);
    assert_refused_whole(world, spawn_in_a_query);
    assert_refused_whole(world, apply_spawn_two);
    assert_ok(tw_add_processor(world, spawn_two, 0));
    assert_ok(tw_step(world));
    assert_refused_whole(world, tw_apply_pending);
    assert_refused_whole(world, tw_step);

    assert_ok(tw_despawn(world, 100));
    assert_ok(tw_step(world));
    assert_int_equal(tw_entity_count(world), TW_MAX_ARCHETYPES);
    tw_destroy(&world);
}

TEST(a_batch_may_reach_that_limit_from_far_below) {
    tw_world *world = world_with_tags();
    tw_value values[16];
    tw_buffer *buffer;
    assert_ok(tw_buffer_create(NULL, &buffer));
    for (unsigned bits = 0; bits <= TW_MAX_ARCHETYPES; bits++) {
        assert_ok(tw_buffer_spawn_values(buffer, NULL, values, tags_of(bits, values)));
    }
    assert_fails(tw_play(world, buffer), TW_LIMIT, "65534");
    assert_int_equal(tw_entity_count(world), 0);
    tw_buffer_destroy(&buffer);
    tw_destroy(&world);
}

TEST(a_long_batch_of_one_kind_takes_no_snapshot) {
    tw_world *world = world_of_archetypes(100);
    tw_entity first;
    assert_ok(tw_spawn(world, &first, TW_DEFAULT(Heat)));
    assert_ok(tw_spawn_copies(world, TW_MAX_ARCHETYPES, NULL, (tw_value[]){TW_DEFAULT(Heat)}, 1));
    const Heat *before = tw_get(world, first, Heat);
    TW_EACH(world, entity, (with, Heat)) {
        assert_ok(tw_add(world, entity, TW_NEW(Heat, 5), TW_DEFAULT(Frozen)));
    }
    assert_ptr_equal(tw_get(world, first, Heat), before);
    assert_true(before->degrees == 5);
    tw_destroy(&world);
}

static const char *name_of_length(size_t length) {
    static char name[TW_MAX_NAME + 2];
    memset(name, 'n', length);
    name[length] = '\0';
    return name;
}

/* A type that is accepted must also take a value, and come back from a saved state. */
static tw_status try_type(tw_type type) {
    tw_world *world = world_with_tags(), *loaded = world_with_tags();
    tw_bytes saved = {0};
    tw_status status = tw_spawn_values(world, NULL, &(tw_value){.type = &type}, 1);
    assert_int_equal(tw_entity_count(world), status == TW_OK);
    assert_int_equal(tw_find_type(world, type.name) != NULL, status == TW_OK);
    assert_true(tw_save(world, &saved) == TW_OK &&
                tw_load(loaded, saved.data, saved.size) == TW_OK);
    assert_int_equal(tw_hash(loaded), tw_hash(world));
    tw_bytes_free(&saved);
    tw_destroy(&world);
    tw_destroy(&loaded);
    return status;
}

static tw_status try_field(tw_field field, uint32_t align) {
    return try_type((tw_type){"Lone", &field, 1, .align = align});
}

TEST(a_type_may_reach_each_limit_and_no_further) {
    assert_ok(try_type((tw_type){.name = name_of_length(48)}));
    assert_fails(try_type((tw_type){.name = name_of_length(49)}), TW_LIMIT, "48 bytes");
    assert_ok(try_field((tw_field){name_of_length(48), .kind = TW_U8}, 0));
    assert_fails(try_field((tw_field){name_of_length(49), .kind = TW_U8}, 0), TW_LIMIT, "48 bytes");

    tw_field bytes = {"bytes", TW_U8, TW_ARRAY, .length = 1};
    assert_ok(try_field(bytes, 4096));
    assert_fails(try_field(bytes, 8192), TW_LIMIT, "4096 bytes");
    bytes.length = 16 << 20;
    assert_ok(try_field(bytes, 0));
    bytes.length++;
    assert_fails(try_field(bytes, 0), TW_LIMIT, "16 MiB");

    static tw_field fields[257];
    static char names[257][8];
    for (unsigned i = 0; i < 257; i++) {
        snprintf(names[i], sizeof *names, "f%u", i);
        fields[i] = (tw_field){names[i], .kind = TW_I32};
    }
    assert_ok(try_type((tw_type){"Wide", fields, .field_count = 256}));
    assert_fails(try_type((tw_type){"Wide", fields, .field_count = 257}), TW_LIMIT, "256 fields");
}

TW_PROCESSOR(advance, (write, Position, position)) {
    for (size_t i = 0; i < count; i++) {
        position[i].x++;
    }
}

static tw_status add_named(tw_world *world, const char *name) {
    tw_processor processor = *TW_PROCESSOR_OF(advance);
    processor.name = name;
    return tw_add_processor_from(world, &processor, 0);
}

TEST(the_most_processors_run_on_the_most_threads) {
    tw_world *world = world_with_tags();
    assert_ok(tw_spawn(world, NULL, TW_DEFAULT(Position)));
    assert_fails(add_named(world, name_of_length(49)), TW_LIMIT, "48 bytes");
    assert_ok(add_named(world, name_of_length(48)));
    for (unsigned i = 1; i < 4096; i++) {
        char name[8];
        snprintf(name, sizeof name, "p%u", i);
        assert_ok(add_named(world, name));
    }
    assert_fails(add_named(world, "extra"), TW_LIMIT, "4096 processors");
    assert_ok(tw_set_threads(world, 256));
    assert_ok(tw_step(world));
    assert_true(tw_get(world, 1, Position)->x == 4096);
    tw_destroy(&world);
}

TEST(scattered_foreign_ids_cost_little_and_fork_like_any_other) {
    enum { COUNT = 5000, FIRST = (1 << 30) + 1, STRIDE = 100003 };
    tw_world *world, *fork = NULL;
    assert_ok(tw_create(&(tw_world_options){.domain_bits = 1}, &world));
    for (tw_entity i = 0; i < COUNT; i++) {
        assert_ok(i == COUNT - 100 ? tw_fork(world, NULL, &fork) : TW_OK);
        assert_ok(
            tw_adopt(world, FIRST + i * STRIDE, (tw_value[]){TW_NEW(Position, .x = (float)i)}, 1));
    }
    for (tw_entity i = 0; i < COUNT; i++) {
        assert_true(tw_get(world, FIRST + i * STRIDE, Position)->x == (float)i);
        assert_false(tw_alive(world, FIRST + i * STRIDE + 1));
        assert_int_equal(tw_alive(fork, FIRST + i * STRIDE), i < COUNT - 100);
    }
    tw_stats stats;
    tw_read_stats(world, &stats);
    assert_in_range(stats.block_bytes, 1, COUNT * 400);
    tw_destroy(&fork);
    tw_destroy(&world);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_id_is_retired_before_its_generation_wraps),
        cmocka_unit_test(running_out_of_ids_is_an_error),
        cmocka_unit_test(sets_of_types_stay_apart_under_a_constant_hash),
        cmocka_unit_test(only_archetypes_with_entities_count_towards_the_limit),
        cmocka_unit_test(a_batch_that_passes_the_limit_on_archetypes_changes_nothing),
        cmocka_unit_test(a_batch_may_reach_that_limit_from_far_below),
        cmocka_unit_test(a_long_batch_of_one_kind_takes_no_snapshot),
        cmocka_unit_test(a_type_may_reach_each_limit_and_no_further),
        cmocka_unit_test(the_most_processors_run_on_the_most_threads),
        cmocka_unit_test(scattered_foreign_ids_cost_little_and_fork_like_any_other),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
