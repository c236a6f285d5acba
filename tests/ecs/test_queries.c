/* Queries, and direct access to archetypes and chunks. */
#include "fixture.h"

TW_TAG(Player);

WORLD_TEST(all_any_none_and_optional) {
    tw_entity player, enemy;
    assert_ok(tw_spawn(world, &player, TW_NEW(Position, 0, 0), TW_NEW(Velocity, 1, 0),
                       TW_DEFAULT(Player)));
    assert_ok(tw_spawn(world, &enemy, TW_NEW(Position, 0, 0), TW_DEFAULT(Enemy)));
    assert_ok(tw_spawn(world, NULL, TW_DEFAULT(Position), TW_DEFAULT(Enemy), TW_DEFAULT(Frozen)));
    assert_ok(tw_spawn(world, NULL, TW_DEFAULT(Position)));
    assert_ok(tw_spawn(world, NULL, TW_DEFAULT(Player)));
    int visits = 0;
    TW_EACH(world, entity, (write, Position, p), (with_any, Player), (with_any, Enemy),
            (without, Frozen), (optional, Velocity, v)) {
        p->x = v ? v->x : -1;
        visits++;
    }
    assert_int_equal(visits, 2);
    assert_true(tw_get(world, player, Position)->x == 1 && tw_get(world, enemy, Position)->x == -1);
}

WORLD_TEST(any_and_optional_terms_can_be_written) {
    tw_entity number = spawn_number(world, 1), healthy;
    assert_ok(tw_spawn(world, &healthy, TW_DEFAULT(Health), TW_DEFAULT(Position)));
    tw_world *before = snapshot_of(world);
    TW_EACH(world, entity, (any_write, Number, n), (any, Health, h),
            (optional_write, Position, p)) {
        assert_true(!n != !h);
        if (n) {
            n->n++;
        } else {
            p->x = (float)h->max;
        }
    }
    assert_int_equal(number_of(world, number), 2);
    assert_true(tw_get(world, healthy, Position)->x == 100);
    assert_true(number_of(before, number) == 1 && tw_get(before, healthy, Position)->x == 0);
    tw_destroy(&before);
}

WORLD_TEST(an_exact_query_takes_no_other_type) {
    tw_entity plain = spawn_number(world, 0);
    assert_ok(tw_spawn(world, NULL, TW_NEW(Number, 1), TW_DEFAULT(Frozen)));
    tw_query query = TW_QUERY((with, Number));
    assert_int_equal(count_of(world, &query), 2);
    query.exact = true;
    assert_matches(world, &query, plain);
}

WORLD_TEST(the_builder_takes_32_terms_and_no_more) {
    tw_query query = {0};
    tw_value values[TW_MAX_TERMS];
    int32_t numbers[TW_MAX_TERMS];
    for (int i = 0; i < TW_MAX_TERMS; i++) {
        numbers[i] = i;
        values[i] = (tw_value){.type = numbered_type(world, i), .data = &numbers[i]};
        assert_ok(tw_query_add(&query, values[i].type, TW_ALL, TW_WRITE));
    }
    assert_fails(tw_query_add(&query, TW_TYPE(Frozen), TW_NONE, TW_FILTER), TW_LIMIT, "32");
    assert_ok(tw_spawn_values(world, NULL, values, TW_MAX_TERMS));
    assert_ok(tw_spawn_values(world, NULL, values, TW_MAX_TERMS - 1));

    tw_iter iter;
    assert_ok(tw_iter_open(&iter, world, &query));
    assert_true(tw_iter_next(&iter));
    for (int i = 0; i < TW_MAX_TERMS; i++) {
        assert_int_equal(*(int32_t *)iter.chunk.columns[i], i);
    }
    assert_false(tw_iter_next(&iter));
    assert_ok(tw_iter_close(&iter));
}

WORLD_TEST(a_filter_that_leaves_nothing_does_not_start_over) {
    assert_ok(tw_spawn(world, NULL, TW_DEFAULT(Velocity), TW_DEFAULT(Enemy)));
    tw_query query = {0};
    assert_ok(tw_query_add(&query, TW_TYPE(Position), TW_ALL, TW_FILTER));
    assert_int_equal(count_of(world, &query), 0);
    assert_ok(tw_query_add(&query, TW_TYPE(Velocity), TW_ALL, TW_FILTER));
    assert_int_equal(count_of(world, &query), 0);
}

WORLD_TEST(order_is_by_type_names_then_arrival_and_the_last_row_fills_a_hole) {
    spawn_numbers(world, 4, NULL);
    assert_ok(tw_spawn(world, NULL, TW_NEW(Number, 0), TW_DEFAULT(Position)));
    assert_ok(tw_spawn(world, NULL, TW_NEW(Number, 0), TW_DEFAULT(Enemy)));
    assert_matches(world, NULL, 6, 1, 2, 3, 4, 5);
    assert_ok(tw_add(world, 1, TW_DEFAULT(Enemy)));
    assert_matches(world, NULL, 6, 1, 4, 2, 3, 5);
}

WORLD_TEST(chunk_loops_give_aligned_arrays) {
    spawn_numbers(world, 5000, NULL);
    size_t rows = 0;
    TW_EACH_CHUNK(world, chunk, (write, Number, numbers)) {
        assert_int_equal((uintptr_t)numbers % 64, 0);
        assert_int_equal(chunk->first_row, rows);
        for (size_t i = 0; i < chunk->count; i++) {
            numbers[i].n -= (int64_t)chunk->entities[i];
        }
        rows += chunk->count;
    }
    assert_int_equal(rows, 5000);
    assert_int_equal(number_of(world, 4999), -1);
}

static tw_entity freeze_first_above(tw_world *world, int64_t n) {
    TW_EACH(world, entity, (read, Number, number)) {
        if (number->n > n) {
            assert_ok(tw_add(world, entity, TW_DEFAULT(Frozen)));
            return entity;
        }
    }
    return 0;
}

WORLD_TEST(break_continue_and_return_end_the_query_properly) {
    spawn_numbers(world, 5000, NULL);
    int visits = 0;
    TW_EACH(world, entity, (read, Number, number)) {
        if (number->n % 2) {
            continue;
        }
        if (++visits == 3) {
            assert_ok(tw_despawn(world, entity));
            break;
        }
    }
    assert_int_equal(visits, 3);
    assert_false(tw_alive(world, 5));
    assert_true(tw_has(world, freeze_first_above(world, 10), Frozen));
    assert_ok(tw_step(world));
}

WORLD_TEST(changes_wait_for_the_outermost_query) {
    spawn_numbers(world, 3, NULL);
    int pairs = 0;
    TW_EACH(world, a, (read, Number, m)) {
        TW_EACH(world, b, (read, Number, n)) {
            pairs++;
            assert_ok(m->n < n->n ? tw_add(world, b, TW_NEW(Target, a)) : TW_OK);
        }
        assert_int_equal(count_of(world, QUERY((with, Target))), 0);
    }
    assert_int_equal(pairs, 9);
    assert_int_equal(tw_get(world, 3, Target)->entity, 2); /* the later change wins */
}

WORLD_TEST(an_open_query_refuses_what_would_pull_its_rows_away) {
    assert_ok(tw_spawn(world, NULL, TW_NEW(Number, 1), TW_DEFAULT(Health)));
    tw_world *before = snapshot_of(world), *copy;
    TW_EACH(world, entity, (read, Number, number)) {
        assert_fails(tw_set(world, entity, TW_NEW(Number, 2)), TW_BUSY, "Number");
        assert_null(tw_get_mut(world, entity, Number));
        assert_fails(tw_fork(world, NULL, &copy), TW_BUSY, "cannot fork inside an open query");
        assert_fails(tw_snapshot(world, &copy), TW_BUSY, "cannot take a snapshot inside");
        assert_fails(tw_restore(world, before), TW_BUSY, "cannot restore or load inside");
        assert_fails(tw_step(world), TW_BUSY, "cannot step inside an open query");
        assert_ok(tw_set(world, entity, TW_NEW(Health, 1, 1)));
        assert_int_equal(tw_get(world, entity, Health)->current, 1);
    }
    TW_EACH(before, entity, (write, Number, number)) {
        fail();
    }
    assert_int_equal(tw_loop_status(), TW_READ_ONLY);
    tw_destroy(&before);
}

WORLD_TEST(entities_archetypes_and_chunks_can_be_listed) {
    spawn_numbers(world, TW_CHUNK_ROWS + 5, NULL);
    tw_entity tagged, first[2];
    assert_ok(tw_spawn(world, &tagged, TW_NEW(Number, -1), TW_DEFAULT(Frozen)));
    assert_ok(tw_spawn(world, NULL, TW_DEFAULT(Position)));
    tw_query query = TW_QUERY((read, Number, n));
    size_t count;
    assert_ok(tw_list_entities(world, &query, first, 2, &count));
    assert_true(count == TW_CHUNK_ROWS + 6 && first[0] == tagged && first[1] == 1);

    tw_chunk chunks[3];
    assert_ok(tw_list_chunks(world, &query, chunks, 3, &count));
    assert_true(count == 3 && chunks[1].count == TW_CHUNK_ROWS && chunks[2].count == 5);
    assert_int_equal(((const Number *)chunks[2].columns[0])[1].n, TW_CHUNK_ROWS + 1);

    const tw_archetype *archetypes[3];
    assert_ok(tw_list_archetypes(world, NULL, archetypes, 3, &count));
    assert_int_equal(count, 3);
    assert_ptr_equal(archetypes[0], tw_archetype_of(world, tagged, NULL));
    assert_string_equal(tw_archetype_types(archetypes[0], &count)[0]->name, "Frozen");
    assert_int_equal(count, 2);
    assert_int_equal(tw_archetype_rows(archetypes[1]), TW_CHUNK_ROWS + 5);
    assert_ptr_equal(tw_archetype_entities(archetypes[1], 1), chunks[2].entities);
    assert_ptr_equal(tw_archetype_values(archetypes[1], 0, 1), chunks[2].columns[0]);
    assert_null(tw_archetype_values(archetypes[1], 0, 2));

    Number across[4];
    assert_ok(tw_read_rows(world, archetypes[1], 0, TW_CHUNK_ROWS - 2, 4, across));
    assert_int_equal(across[3].n, TW_CHUNK_ROWS + 1);
    assert_int_not_equal(tw_read_rows(world, archetypes[1], 0, TW_CHUNK_ROWS + 2, 4, across),
                         TW_OK);
}

WORLD_TEST(a_write_unshares_only_its_own_block) {
    tw_value values[] = {TW_DEFAULT(Number), TW_DEFAULT(Position)};
    assert_ok(tw_spawn_copies(world, 2 * TW_CHUNK_ROWS, NULL, values, 2));
    tw_world *before = snapshot_of(world);
    tw_get_mut(world, 1, Number)->n = 1;
    const tw_archetype *old = tw_archetype_of(before, 1, NULL);
    const tw_archetype *now = tw_archetype_of(world, 1, NULL);
    assert_ptr_not_equal(tw_archetype_values(old, 0, 0), tw_archetype_values(now, 0, 0));
    assert_ptr_equal(tw_archetype_values(old, 0, 1), tw_archetype_values(now, 0, 1));
    assert_ptr_equal(tw_archetype_values(old, 1, 0), tw_archetype_values(now, 1, 0));
    tw_destroy(&before);
}

WORLD_TEST(a_whole_query_can_be_changed) {
    spawn_numbers(world, 3, NULL);
    assert_ok(tw_spawn(world, NULL, TW_NEW(Number, 3), TW_NEW(Health, 1, 1)));
    assert_ok(tw_spawn(world, NULL, TW_DEFAULT(Position)));
    assert_ok(tw_add_all(world, QUERY((with, Number)), TW_NEW(Health, 7, 8)));
    assert_matches(world, QUERY((with, Health)), 4, 1, 2, 3);
    assert_int_equal(tw_get(world, 4, Health)->max, 8);
    assert_int_equal(number_of(world, 3), 2);

    assert_ok(tw_set_all(world, NULL, TW_NEW(Number, 9)));
    assert_int_equal(number_of(world, 1), 9);
    assert_false(tw_has(world, 5, Number));
    assert_ok(tw_remove_all(world, NULL, Number));
    assert_int_equal(count_of(world, QUERY((with, Number))), 0);
    assert_ok(tw_despawn_all(world, QUERY((with, Health))));
    assert_matches(world, NULL, 5);
    assert_false(tw_alive(world, 1));
}

WORLD_TEST(a_move_into_an_empty_archetype_copies_nothing) {
    spawn_numbers(world, 3 * TW_CHUNK_ROWS, NULL);
    const Number *before = tw_get(world, 5000, Number);
    assert_ok(tw_add_all(world, NULL, TW_DEFAULT(Frozen)));
    assert_ptr_equal(tw_get(world, 5000, Number), before);
    assert_true(tw_has(world, 5000, Frozen));
}

WORLD_TEST(a_batched_get_agrees_with_single_ones) {
    tw_entity entities[100];
    spawn_numbers(world, 100, entities);
    assert_ok(tw_despawn(world, entities[10]));
    assert_ok(tw_remove(world, entities[20], Number));
    entities[30] = 0;
    entities[40] = 1 << 30;
    const void *values[100];
    tw_get_many(world, entities, 100, TW_KEY(Number), values);
    for (int i = 0; i < 100; i++) {
        assert_ptr_equal(values[i], tw_get(world, entities[i], Number));
        assert_int_equal(!values[i], i == 10 || i == 20 || i == 30 || i == 40);
    }
}

WORLD_TEST(changed_since_compares_values_and_not_writes_or_rows) {
    tw_value values[] = {TW_DEFAULT(Number), TW_DEFAULT(Position)};
    assert_ok(tw_spawn_copies(world, 5000, NULL, values, 2));
    tw_world *before = snapshot_of(world);
    tw_query query = TW_QUERY((read, Number, n));
    query.changed_since = before;
    assert_int_equal(count_of(world, &query), 0);

    assert_ok(tw_set(world, 7, TW_NEW(Number, 1)));
    assert_ok(tw_set(world, 4000, TW_NEW(Number, 1)));
    assert_ok(tw_set(world, 8, TW_NEW(Number, 0)));
    assert_ok(tw_set(world, 9, TW_NEW(Position, 1, 1)));
    assert_ok(tw_add(world, 10, TW_DEFAULT(Frozen)));
    tw_entity born = spawn_number(world, 0);
    assert_matches(world, &query, born, 7, 4000);
    assert_ok(tw_despawn_all(world, &query));
    assert_int_equal(tw_entity_count(world), 4998);
    tw_destroy(&before);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        with_world(all_any_none_and_optional),
        with_world(any_and_optional_terms_can_be_written),
        with_world(an_exact_query_takes_no_other_type),
        with_world(the_builder_takes_32_terms_and_no_more),
        with_world(a_filter_that_leaves_nothing_does_not_start_over),
        with_world(order_is_by_type_names_then_arrival_and_the_last_row_fills_a_hole),
        with_world(chunk_loops_give_aligned_arrays),
        with_world(break_continue_and_return_end_the_query_properly),
        with_world(changes_wait_for_the_outermost_query),
        with_world(an_open_query_refuses_what_would_pull_its_rows_away),
        with_world(entities_archetypes_and_chunks_can_be_listed),
        with_world(a_write_unshares_only_its_own_block),
        with_world(a_whole_query_can_be_changed),
        with_world(a_move_into_an_empty_archetype_copies_nothing),
        with_world(a_batched_get_agrees_with_single_ones),
        with_world(changed_since_compares_values_and_not_writes_or_rows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
