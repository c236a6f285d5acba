/* Accessors give what tw_get, tw_get_mut and tw_lookup give. core/test_cache.c tries them at
 * random.
 */
#include "fixture.h"

enum { MANY = 5000 };

WORLD_TEST(a_reader_checks_the_whole_handle) {
    tw_reader numbers = tw_reader_for(world, Number);
    assert_null(tw_reader_get(&numbers, 1, Number));
    tw_entity first = spawn_number(world, 7);
    assert_int_equal(tw_reader_get(&numbers, first, Number)->n, 7);
    assert_null(tw_reader_get(&numbers, 0, Number));
    for (unsigned bit = 0; bit < 64; bit++) {
        assert_null(tw_reader_get(&numbers, first ^ (tw_entity)1 << bit, Number));
    }
    assert_ok(tw_despawn(world, first));
    assert_null(tw_reader_get(&numbers, first, Number));
    tw_entity second = spawn_number(world, 8);
    assert_int_equal(tw_entity_id(second), tw_entity_id(first));
    assert_null(tw_reader_get(&numbers, first, Number));
    assert_int_equal(tw_reader_get(&numbers, second, Number)->n, 8);
}

WORLD_TEST(naming_another_type_gives_that_type) {
    tw_entity entity;
    assert_ok(tw_spawn(world, &entity, TW_NEW(Position, 1, 2), TW_NEW(Velocity, 3, 4)));
    tw_reader reader = tw_reader_for(world, Position);
    tw_writer writer = tw_writer_for(world, Position);
    tw_writer_get(&writer, entity, Position)->x = 5;
    tw_writer_get(&writer, entity, Velocity)->x = 6;
    assert_true(tw_reader_get(&reader, entity, Position)->x == 5);
    assert_true(tw_reader_get(&reader, entity, Velocity)->x == 6);
    assert_null(tw_reader_get(&reader, entity, Number));
}

TW_SPARSE_COMPONENT(Burning, (int32_t, left));

TEST(accessors_take_sparse_types_in_chunks_of_any_size) {
    for (uint32_t chunk_bytes = 0; chunk_bytes <= 1; chunk_bytes++) {
        tw_world *world = new_world((tw_world_options){.chunk_bytes = chunk_bytes});
        tw_reader reader = tw_reader_for(world, Burning);
        tw_writer writer = tw_writer_for(world, Burning);
        spawn_numbers(world, MANY, NULL);
        for (int32_t i = 2; i <= MANY; i += 2) {
            assert_null(tw_reader_get(&reader, i, Burning));
            assert_ok(tw_add(world, i, TW_NEW(Burning, i)));
        }
        tw_world *snapshot = snapshot_of(world);
        for (int32_t i = 2; i <= MANY; i += 2) {
            tw_writer_get(&writer, i, Burning)->left++;
            assert_int_equal(tw_reader_get(&reader, i, Burning)->left, i + 1);
            assert_int_equal(tw_get(snapshot, i, Burning)->left, i);
            assert_null(tw_reader_get(&reader, i - 1, Burning));
            assert_null(tw_reader_get(&reader, (tw_entity)i + ((tw_entity)1 << 31), Burning));
        }
        TW_EACH(world, entity, (read, Burning, burning)) {
            assert_null(tw_writer_get(&writer, entity, Burning));
        }
        tw_destroy(&snapshot);
        tw_destroy(&world);
    }
}

TEST(gets_find_every_row_of_small_chunks_and_leave_a_snapshot_alone) {
    tw_world *world = new_world((tw_world_options){.chunk_bytes = 1});
    spawn_numbers(world, MANY, NULL);
    tw_reader reader = tw_reader_for(world, Number);
    for (int32_t i = 1; i <= MANY; i++) {
        tw_get_mut(world, i, Number)->n = i;
    }
    tw_world *snapshot = snapshot_of(world);
    for (int32_t i = 1; i <= MANY; i++) {
        tw_get_mut(world, i, Number)->n++;
        assert_int_equal(tw_get(world, i, Number)->n, i + 1);
        assert_int_equal(tw_reader_get(&reader, i, Number)->n, i + 1);
        assert_int_equal(tw_get(snapshot, i, Number)->n, i);
        assert_null(tw_get(world, (tw_entity)i + ((tw_entity)1 << 31), Number));
    }
    tw_destroy(&snapshot);
    tw_destroy(&world);
}

static void assert_refused(const tw_writer *numbers, tw_entity entity, const char *words) {
    assert_null(tw_writer_get(numbers, entity, Number));
    assert_non_null(strstr(tw_error(), words));
}

WORLD_TEST(a_writer_is_refused_wherever_tw_get_mut_is) {
    tw_entity entity = spawn_number(world, 1);
    tw_writer numbers = tw_writer_for(world, Number);
    tw_writer_get(&numbers, entity, Number)->n = 2;
    TW_EACH(world, each, (read, Number, number)) {
        assert_refused(&numbers, entity, "an open query only reads Number");
    }
    tw_writer_get(&numbers, entity, Number)->n = 3;
    tw_world *snapshot = snapshot_of(world);
    tw_writer frozen = tw_writer_for(snapshot, Number);
    assert_refused(&frozen, entity, "a snapshot cannot be changed");
    tw_writer_get(&numbers, entity, Number)->n = 4;
    assert_int_equal(number_of(snapshot, entity), 3);
    assert_ok(tw_remove(world, entity, Number));
    assert_refused(&numbers, entity, "has no Number");
    tw_destroy(&snapshot);
}

TW_PROCESSOR(meddle, (write, Number, number)) {
    assert_refused(chunk->user, chunk->entities[0], "may change only its own rows");
    number[0].n++;
}

WORLD_TEST(a_writer_is_refused_in_a_chunk_processor) {
    tw_entity entity = spawn_number(world, 1);
    tw_writer numbers = tw_writer_for(world, Number);
    tw_writer_get(&numbers, entity, Number)->n = 2;
    tw_processor processor = *TW_PROCESSOR_OF(meddle);
    processor.user = &numbers;
    assert_ok(tw_apply_processor(world, &processor));
    assert_int_equal(tw_writer_get(&numbers, entity, Number)->n, 3);
}

WORLD_TEST(a_reader_follows_its_world_into_another_domain) {
    tw_world *other = new_world((tw_world_options){.domain_bits = 2, .domain = 3});
    tw_entity here = spawn_number(world, 1);
    tw_entity there = spawn_number(other, 2);
    assert_ok(tw_adopt(other, here, (tw_value[]){TW_NEW(Number, 3)}, 1));
    tw_reader numbers = tw_reader_for(world, Number);
    tw_bytes bytes = {0};
    assert_ok(tw_save(other, &bytes));
    assert_ok(tw_load(world, bytes.data, bytes.size));
    assert_int_equal(tw_reader_get(&numbers, there, Number)->n, 2);
    assert_int_equal(tw_reader_get(&numbers, here, Number)->n, 3);
    tw_bytes_free(&bytes);
    tw_destroy(&other);
}

WORLD_TEST(a_reader_of_an_upgraded_type_finds_nothing) {
    static const tw_field fields[] = {{.name = "before", .kind = TW_I64},
                                      {.name = "n", .kind = TW_I64}};
    tw_entity entity = spawn_number(world, 5);
    tw_reader numbers = tw_reader_for(world, Number);
    assert_ok(tw_upgrade(world, &(tw_type){.name = "Number", .fields = fields, .field_count = 2}));
    assert_null(tw_reader_get(&numbers, entity, Number));
}

/* As a plug-in would be that was built for a library with another layout. */
WORLD_TEST(code_for_another_format_is_served_by_calls) {
    tw_entity entity = spawn_number(world, 5);
    const tw_i_directory *directory =
        tw_i_directory_of(world, TW_KEY(Number), TW_I_DIRECTORY_FORMAT + 1);
    assert_false(tw_i_is_issued(directory->ids, 0));
    tw_writer numbers = {world, directory, directory->ids, TW_KEY(Number)};
    tw_writer_get(&numbers, entity, Number)->n++;
    assert_int_equal(number_of(world, entity), 6);
}

WORLD_TEST(a_fork_that_is_hardly_used_takes_no_cache) {
    tw_entity entity = spawn_number(world, 5);
    tw_reader numbers = tw_reader_for(world, Number);
    tw_world *fork = fork_of(world);
    tw_stats before = stats_of(world);
    for (size_t i = 0; i < 50; i++) {
        assert_ptr_equal(tw_get(fork, entity, Number), tw_reader_get(&numbers, entity, Number));
    }
    tw_stats after = stats_of(world);
    assert_int_equal(after.allocated_bytes - after.idle_bytes,
                     before.allocated_bytes - before.idle_bytes);
    tw_destroy(&fork);
}

/* Entity i is given the number i, and targets entity i + 1 in a ring. */
static tw_world *ring(uint32_t threads) {
    tw_world *world = new_world((tw_world_options){.threads = threads});
    for (int64_t i = 1; i <= MANY; i++) {
        assert_ok(
            tw_spawn(world, NULL, TW_NEW(Number, i), TW_NEW(Target, (tw_entity)(i % MANY + 1))));
    }
    return world;
}

TW_PROCESSOR(pass_on, (write, Number, number), (read, Target, target), (lookup, Number)) {
    tw_reader numbers = tw_lookup_for(chunk, Number);
    tw_reader undeclared = tw_lookup_for(chunk, Target);
    for (size_t i = 0; i < count; i++) {
        const Number *theirs = tw_reader_get(&numbers, target[i].entity, Number);
        if (theirs != tw_lookup(chunk, target[i].entity, Number) ||
            tw_reader_get(&undeclared, target[i].entity, Target) ||
            tw_reader_get(&numbers, target[i].entity, Target) ||
            tw_reader_get(&undeclared, target[i].entity, Number) != theirs) {
            tw_fail_row(chunk, i, "the reader differs from tw_lookup");
        }
        number[i] = *theirs;
    }
}

TEST(lookups_see_values_as_they_stood_on_every_thread) {
    for (uint32_t threads = 1; threads <= 3; threads++) {
        tw_world *world = ring(threads);
        assert_ok(tw_add_processor(world, pass_on, 1));
        assert_ok(tw_run(world, 10));
        for (tw_entity entity = 1; entity <= MANY; entity++) {
            assert_int_equal(number_of(world, entity), (entity + 9) % MANY + 1);
        }
        tw_destroy(&world);
    }
}

static tw_status read_ring(size_t index, void *snapshot) {
    tw_reader targets = tw_reader_for(snapshot, Target);
    tw_entity entity = index + 1;
    for (size_t i = 0; i < 300; i++) {
        if (tw_get(snapshot, entity, Number)->n != (int64_t)entity) {
            return tw_fail(TW_FAILED, "a wrong number");
        }
        entity = tw_reader_get(&targets, entity, Target)->entity;
    }
    return entity == index + 301 ? TW_OK : tw_fail(TW_FAILED, "a wrong target");
}

TEST(threads_may_race_to_make_a_snapshots_cache) {
    tw_world *world = ring(1);
    for (size_t round = 0; round < 30; round++) {
        tw_world *snapshot = snapshot_of(world);
        assert_ok(tw_parallel(4, 8, read_ring, snapshot));
        tw_destroy(&snapshot);
    }
    tw_destroy(&world);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        with_world(a_reader_checks_the_whole_handle),
        with_world(naming_another_type_gives_that_type),
        cmocka_unit_test(accessors_take_sparse_types_in_chunks_of_any_size),
        cmocka_unit_test(gets_find_every_row_of_small_chunks_and_leave_a_snapshot_alone),
        with_world(a_writer_is_refused_wherever_tw_get_mut_is),
        with_world(a_writer_is_refused_in_a_chunk_processor),
        with_world(a_reader_follows_its_world_into_another_domain),
        with_world(a_reader_of_an_upgraded_type_finds_nothing),
        with_world(code_for_another_format_is_served_by_calls),
        with_world(a_fork_that_is_hardly_used_takes_no_cache),
        cmocka_unit_test(lookups_see_values_as_they_stood_on_every_thread),
        cmocka_unit_test(threads_may_race_to_make_a_snapshots_cache),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
