/* Worlds, entities and their values. */
#include <stdlib.h>

#include "base/memory.h"
#include "fixture.h"

WORLD_TEST(entities_count_from_one_and_types_take_no_id) {
    assert_false(tw_alive(world, 0));
    assert_int_equal(spawn_number(world, 0), 1);
    assert_ok(tw_define(world, TW_TYPE(Health), NULL));
    assert_int_equal(spawn_number(world, 0), 2);
    assert_false(tw_alive(world, 3));
    assert_false(tw_alive(world, UINT64_MAX));
}

WORLD_TEST(has_get_set_add_and_remove) {
    tw_entity entity;
    assert_ok(tw_spawn(world, &entity, TW_NEW(Position, .x = 1), TW_DEFAULT(Health)));
    assert_true(tw_has(world, entity, Position));
    assert_int_equal(tw_get(world, entity, Health)->max, 100);
    tw_get_mut(world, entity, Position)->x++;
    assert_true(tw_get(world, entity, Position)->x == 2);
    assert_ok(tw_set(world, entity, TW_NEW(Position, 10, 10)));

    assert_null(tw_get(world, entity, Velocity));
    assert_fails(tw_set(world, entity, TW_NEW(Position, 0, 0), TW_NEW(Velocity, 1, 1)),
                 TW_NOT_FOUND, "Velocity");
    assert_ok(tw_remove(world, entity, Velocity));
    assert_ok(tw_add(world, entity, TW_NEW(Velocity, 1, 1), TW_NEW(Health, 5, 6)));
    assert_int_equal(tw_get(world, entity, Health)->current, 5);
    assert_ok(tw_remove(world, entity, Health));
    assert_false(tw_has(world, entity, Health));
    assert_true(tw_get(world, entity, Position)->y == 10);
}

WORLD_TEST(a_value_may_come_from_the_column_that_is_growing) {
    tw_entity first = spawn_number(world, 42), last = first;
    for (int i = 0; i < 5000; i++) {
        assert_ok(tw_spawn(world, &last, TW_VALUE(Number, tw_get(world, last, Number))));
    }
    assert_int_equal(number_of(world, last), 42);
    assert_ok(tw_set(world, last, TW_NEW(Number, 7)));
    assert_ok(
        tw_add(world, first, TW_DEFAULT(Frozen), TW_VALUE(Number, tw_get(world, last, Number))));
    assert_int_equal(number_of(world, first), 7);
}

WORLD_TEST(an_entitys_values_are_listed_by_name_and_serve_as_a_template) {
    tw_entity entity, copy;
    assert_ok(tw_spawn(world, &entity, TW_NEW(Number, 3), TW_DEFAULT(Enemy),
                       TW_NEW(Name, text_of(world, "a goblin with a long name"))));
    tw_value values[3];
    assert_int_equal(tw_list_values(world, entity, values, 1), 3);
    assert_int_equal(tw_list_values(world, entity, values, 3), 3);
    assert_string_equal(values[0].type->name, "Enemy");
    assert_string_equal(values[1].type->name, "Name");
    assert_int_equal(((const Number *)values[2].data)->n, 3);

    tw_world *other = new_world((tw_world_options){0});
    assert_ok(tw_spawn_values(other, &copy, values, 3));
    assert_int_equal(tw_hash(other), tw_hash(world));
    assert_ok(tw_clear(world));
    assert_ok(tw_trim(world));
    assert_string_equal(tw_text_string(&tw_get(other, copy, Name)->text),
                        "a goblin with a long name");
    tw_destroy(&other);
}

WORLD_TEST(a_clone_takes_overrides_and_lives_apart) {
    tw_entity original, copy;
    assert_ok(tw_spawn(world, &original, TW_NEW(Number, 1), TW_NEW(Position, 2, 3)));
    tw_value overrides[] = {TW_NEW(Number, 9), TW_DEFAULT(Frozen)};
    assert_ok(tw_clone(world, original, &copy, overrides, 2));
    assert_int_equal(number_of(world, copy), 9);
    assert_int_equal(number_of(world, original), 1);
    assert_true(tw_has(world, copy, Frozen) && tw_get(world, copy, Position)->y == 3);
}

WORLD_TEST(bulk_spawns_equal_spawning_one_by_one) {
    enum { COUNT = 5000 };
    static Number numbers[COUNT];
    static tw_entity entities[COUNT];
    tw_world *slow = new_world((tw_world_options){0});
    for (int i = 0; i < COUNT; i++) {
        numbers[i].n = i;
        assert_ok(tw_spawn(slow, NULL, TW_NEW(Number, i), TW_DEFAULT(Health)));
    }
    for (int i = 0; i < COUNT; i++) {
        assert_ok(tw_spawn(slow, NULL, TW_NEW(Number, 7), TW_DEFAULT(Health)));
    }
    tw_value arrays[] = {TW_VALUE(Number, &numbers[0]), TW_DEFAULT(Health)};
    assert_ok(tw_spawn_arrays(world, COUNT, entities, arrays, 2));
    assert_int_equal(number_of(world, entities[COUNT - 1]), COUNT - 1);
    tw_value same[] = {TW_NEW(Number, 7), TW_DEFAULT(Health)};
    assert_ok(tw_spawn_copies(world, COUNT, NULL, same, 2));
    assert_ok(tw_spawn_copies(world, 0, NULL, same, 2));
    assert_int_equal(tw_hash(world), tw_hash(slow));
    assert_fails(tw_spawn_copies(world, SIZE_MAX, NULL, same, 2), TW_LIMIT,
                 "may have the same set of types");
    tw_destroy(&slow);
}

typedef struct usage {
    size_t calls, bytes;
} usage;

static void *allocate(void *user, size_t size, size_t align) {
    ((usage *)user)->calls++;
    ((usage *)user)->bytes += size;
    return twi_alloc_aligned(NULL, size, align);
}

static void release(void *user, void *memory, size_t size) {
    ((usage *)user)->bytes -= size;
    twi_free(NULL, memory, size);
}

WORLD_TEST(reserved_room_comes_on_top_and_needs_no_more_allocation) {
    usage used = {0};
    tw_world *own = new_world((tw_world_options){.allocator = {allocate, release, &used}});
    spawn_numbers(own, 1000, NULL);
    uint64_t hash = tw_hash(own);
    assert_ok(tw_reserve(own, 100000, (tw_value[]){TW_DEFAULT(Number)}, 1));
    assert_int_equal(tw_hash(own), hash);
    size_t calls = used.calls;
    spawn_numbers(own, 100000, NULL);
    assert_int_equal(used.calls, calls);
    assert_int_equal(tw_entity_count(own), 101000);
    tw_destroy(&own);
    assert_int_equal(used.bytes, 0);
}

WORLD_TEST(statistics_count_what_is_there) {
    spawn_numbers(world, TW_CHUNK_ROWS + 1, NULL);
    assert_ok(tw_spawn(world, NULL, TW_DEFAULT(Position), TW_DEFAULT(Frozen)));
    tw_stats stats = stats_of(world);
    assert_int_equal(stats.entities, TW_CHUNK_ROWS + 2);
    assert_int_equal(stats.archetypes, 2);
    assert_int_equal(stats.chunks, 3);
    assert_int_equal(stats.types, tw_type_count(world));
    assert_true(stats.block_bytes >= TW_CHUNK_ROWS * (sizeof(Number) + sizeof(tw_entity)));
    assert_true(stats.allocated_bytes >= stats.block_bytes);
}

WORLD_TEST(chunk_bytes_gives_16_kib_chunks_and_the_same_state) {
    tw_world *worlds[] = {world, new_world((tw_world_options){.chunk_bytes = 16384})};
    tw_value values[] = {TW_NEW(Position, 1, 2), TW_NEW(Velocity, 3, 4), TW_NEW(Number, 5)};
    for (int i = 0; i < 2; i++) {
        assert_ok(tw_spawn_copies(worlds[i], 3000, NULL, values, 3));
        assert_ok(tw_despawn(worlds[i], 17));
    }
    assert_int_equal(tw_archetype_chunk_rows(tw_archetype_of(worlds[0], 1, NULL)), TW_CHUNK_ROWS);
    assert_int_equal(tw_archetype_chunk_rows(tw_archetype_of(worlds[1], 1, NULL)), 16384 / 32);
    assert_int_equal(tw_hash(worlds[0]), tw_hash(worlds[1]));
    tw_destroy(&worlds[1]);
}

static tw_status live_a_life(size_t index, void *user) {
    tw_world **worlds = user;
    TW_TRY(tw_create(NULL, &worlds[index]));
    for (size_t i = 0; i <= index % 10; i++) {
        TW_TRY(tw_spawn(worlds[index], NULL, TW_NEW(Number, (int64_t)index), TW_DEFAULT(Name)));
    }
    return TW_OK;
}

WORLD_TEST(any_number_of_worlds_live_apart_on_several_threads) {
    tw_world *worlds[300];
    assert_ok(tw_parallel(300, 4, live_a_life, worlds));
    for (size_t i = 0; i < 300; i++) {
        assert_int_equal(tw_entity_count(worlds[i]), i % 10 + 1);
        assert_int_equal(number_of(worlds[i], 1), i);
        tw_destroy(&worlds[i]);
    }
}

WORLD_TEST(a_fork_keeps_references_and_outlives_its_parent) {
    tw_world *parent = new_world((tw_world_options){0});
    tw_entity prey = spawn_number(parent, 1), hunter;
    assert_ok(tw_spawn(parent, &hunter, TW_NEW(Target, prey)));
    tw_world *fork = fork_of(parent);
    tw_get_mut(parent, prey, Number)->n = 2;
    assert_ok(tw_despawn(parent, hunter));
    tw_destroy(&parent);
    assert_int_equal(number_of(fork, tw_get(fork, hunter, Target)->entity), 1);
    tw_destroy(&fork);
}

WORLD_TEST(a_snapshot_refuses_every_write) {
    tw_entity entity = spawn_number(world, 1);
    tw_world *frozen = snapshot_of(world);
    assert_true(tw_is_snapshot(frozen));
    assert_null(tw_get_mut(frozen, entity, Number));
    assert_fails(tw_set(frozen, entity, TW_NEW(Number, 2)), TW_READ_ONLY,
                 "a snapshot cannot be changed");
    assert_fails(tw_add(frozen, entity, TW_DEFAULT(Frozen)), TW_READ_ONLY,
                 "a snapshot cannot be changed");
    assert_fails(tw_remove(frozen, entity, Number), TW_READ_ONLY, "a snapshot cannot be changed");
    assert_fails(tw_spawn(frozen, NULL, TW_NEW(Number, 2)), TW_READ_ONLY,
                 "a snapshot cannot be changed");
    assert_fails(tw_despawn(frozen, entity), TW_READ_ONLY, "a snapshot cannot be changed");
    assert_fails(tw_despawn_all(frozen, NULL), TW_READ_ONLY, "a snapshot cannot be changed");
    assert_fails(tw_set_resource(frozen, TW_NEW(Number, 2)), TW_READ_ONLY,
                 "a snapshot cannot be changed");
    assert_fails(tw_clear(frozen), TW_READ_ONLY, "a snapshot cannot be changed");
    assert_fails(tw_step(frozen), TW_READ_ONLY, "a snapshot cannot be changed");
    assert_fails(tw_restore(frozen, world), TW_READ_ONLY, "a snapshot cannot be changed");
    assert_int_equal(tw_hash(frozen), tw_hash(world));
    tw_destroy(&frozen);
}

static tw_status change_then_fail(tw_world *world, void *user) {
    TW_TRY(tw_set(world, 1, TW_NEW(Number, 2)));
    TW_TRY(tw_spawn(world, NULL, TW_DEFAULT(Enemy)));
    return user ? tw_fail(TW_FAILED, "second thoughts") : TW_OK;
}

WORLD_TEST(atomically_is_all_or_nothing) {
    spawn_number(world, 1);
    uint64_t hash = tw_hash(world);
    assert_fails(tw_atomically(world, change_then_fail, world), TW_FAILED, "second thoughts");
    assert_int_equal(tw_hash(world), hash);
    assert_ok(tw_atomically(world, change_then_fail, NULL));
    assert_int_equal(number_of(world, 1), 2);
}

static tw_status clone_int(void *pointer, void **copy) {
    *copy = malloc(sizeof(int));
    memcpy(*copy, pointer, sizeof(int));
    return TW_OK;
}

static void free_int(void *pointer) {
    free(pointer);
}

WORLD_TEST(declared_resources_are_state_and_opaque_ones_are_not) {
    uint64_t empty = tw_hash(world);
    tw_opaque cloned = {calloc(1, sizeof(int)), clone_int, free_int};
    tw_opaque shared = {calloc(1, sizeof(int)), NULL, free_int};
    assert_ok(tw_set_opaque(world, "cloned", &cloned));
    assert_ok(tw_set_opaque(world, "shared", &shared));
    assert_int_equal(tw_hash(world), empty);
    assert_ok(tw_set_resource(world, TW_NEW(Number, 1)));
    assert_int_not_equal(tw_hash(world), empty);

    tw_world *fork = fork_of(world);
    tw_resource_mut(fork, Number)->n = 2;
    assert_int_equal(tw_resource(world, Number)->n, 1);
    assert_ptr_not_equal(tw_get_opaque(fork, "cloned"), cloned.pointer);
    assert_ok(tw_set_opaque(world, "shared", NULL));
    assert_ptr_equal(tw_get_opaque(fork, "shared"), shared.pointer);
    tw_destroy(&fork);

    assert_int_equal(tw_list_resources(world, NULL, 0), 1);
    assert_ok(tw_remove_resource(world, Number));
    assert_null(tw_resource(world, Number));
    assert_int_equal(tw_hash(world), empty);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        with_world(entities_count_from_one_and_types_take_no_id),
        with_world(has_get_set_add_and_remove),
        with_world(a_value_may_come_from_the_column_that_is_growing),
        with_world(an_entitys_values_are_listed_by_name_and_serve_as_a_template),
        with_world(a_clone_takes_overrides_and_lives_apart),
        with_world(bulk_spawns_equal_spawning_one_by_one),
        with_world(reserved_room_comes_on_top_and_needs_no_more_allocation),
        with_world(statistics_count_what_is_there),
        with_world(chunk_bytes_gives_16_kib_chunks_and_the_same_state),
        with_world(any_number_of_worlds_live_apart_on_several_threads),
        with_world(a_fork_keeps_references_and_outlives_its_parent),
        with_world(a_snapshot_refuses_every_write),
        with_world(atomically_is_all_or_nothing),
        with_world(declared_resources_are_state_and_opaque_ones_are_not),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
