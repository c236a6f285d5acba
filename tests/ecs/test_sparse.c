/* Sparse types, through the public API. tests/core has their random test against a model. */
#include <stdlib.h>

#include "fixture.h"

TW_SPARSE_COMPONENT(Burning, (int32_t, left, 5));
TW_SPARSE_COMPONENT(Note, (tw_text, text, "blank"), (list, int32_t, numbers));
TW_SPARSE_TAG(Stunned);
TW_STABLE_COMPONENT(Anchor, (int64_t, n));

enum { MANY = 7000 }; /* several chunks */

WORLD_TEST(adding_and_removing_moves_no_row) {
    tw_entity e[3];
    spawn_numbers(world, 3, e);
    const Number *number = tw_get(world, e[0], Number);
    assert_ok(tw_add(world, e[0], TW_DEFAULT(Burning), TW_DEFAULT(Stunned)));
    assert_int_equal(tw_get(world, e[0], Burning)->left, 5);
    assert_true(tw_has(world, e[0], Stunned));
    assert_false(tw_has(world, e[1], Stunned));
    assert_null(tw_get(world, e[1], Burning));
    assert_ok(tw_add(world, e[0], TW_NEW(Burning, 9)));
    assert_int_equal(tw_get_mut(world, e[0], Burning)->left--, 9);
    assert_int_equal(tw_get(world, e[0], Burning)->left, 8);
    assert_ok(tw_remove(world, e[0], Burning));
    assert_ok(tw_remove(world, e[0], Burning));
    assert_null(tw_get(world, e[0], Burning));
    assert_ptr_equal(tw_get(world, e[0], Number), number);
    assert_int_equal(stats_of(world).archetypes, 1);
}

WORLD_TEST(a_dead_handle_never_reaches_the_next_holder_of_its_id) {
    tw_entity dead;
    tw_entity heir;
    assert_ok(tw_spawn(world, &dead, TW_NEW(Burning, 1), TW_DEFAULT(Stunned)));
    assert_ok(tw_despawn(world, dead));
    assert_ok(tw_spawn(world, &heir, TW_NEW(Burning, 2)));
    assert_int_equal(tw_entity_id(heir), tw_entity_id(dead));
    assert_false(tw_has(world, heir, Stunned));
    assert_false(tw_has(world, dead, Burning));
    assert_null(tw_get(world, dead, Burning));
    assert_null(tw_get_mut(world, dead, Burning));
    assert_fails(tw_add(world, dead, TW_NEW(Burning, 3)), TW_NOT_FOUND, "not alive");
    assert_fails(tw_remove(world, dead, Burning), TW_NOT_FOUND, "not alive");
    assert_int_equal(tw_get(world, heir, Burning)->left, 2);
}

WORLD_TEST(a_refused_change_leaves_nothing) {
    tw_entity e = spawn_number(world, 1);
    assert_ok(tw_spawn(world, NULL, TW_DEFAULT(Burning), TW_DEFAULT(Stunned)));
    assert_ok(tw_add(world, e, TW_DEFAULT(Burning)));
    assert_ok(tw_define(world, TW_TYPE(TwLink), NULL));
    assert_ok(tw_define(world, TW_TYPE(Health), NULL));
    uint64_t hash = tw_hash(world);
    assert_fails(tw_add(world, e, TW_DEFAULT(Stunned), TW_DEFAULT(Stunned)), TW_INVALID, "twice");
    assert_fails(tw_spawn(world, NULL, TW_DEFAULT(Stunned), TW_DEFAULT(Stunned)), TW_INVALID,
                 "twice");
    assert_fails(tw_set(world, e, TW_NEW(Number, 2), TW_DEFAULT(Stunned)), TW_NOT_FOUND,
                 "no Stunned");
    assert_fails(tw_set(world, e, TW_NEW(Burning, 2), TW_DEFAULT(Health)), TW_NOT_FOUND,
                 "no Health");
    assert_fails(tw_add(world, e, TW_DEFAULT(Stunned), TW_NEW(TwLink, e, e, false)), TW_READ_ONLY,
                 "TwLink");
    assert_fails(tw_link(world, NULL, e, 99, TW_UNLINK, TW_DEFAULT(Stunned)), TW_NOT_FOUND,
                 "cannot end");
    assert_int_equal(tw_hash(world), hash);

    size_t count;
    assert_fails(tw_list_archetypes(world, QUERY((without, Stunned)), NULL, 0, &count), TW_INVALID,
                 "no part of an archetype");
}

WORLD_TEST(another_storage_under_the_same_name_is_a_mismatch) {
    const tw_type chunked = {.name = "Stunned"};
    tw_query query = {0};
    assert_ok(tw_query_add(&query, &chunked, TW_NONE, TW_FILTER));
    tw_entity e = spawn_number(world, 1);
    assert_int_equal(count_of(world, &query), 1);
    assert_ok(tw_add(world, e, TW_DEFAULT(Stunned)));
    size_t count;
    assert_fails(tw_count(world, &query, &count), TW_MISMATCH, "another storage");
    assert_fails(tw_add_values(world, e, &(tw_value){0, &chunked, NULL}, 1), TW_MISMATCH,
                 "another storage");
}

WORLD_TEST(the_smallest_required_set_gives_the_order) {
    tw_entity e[5];
    spawn_numbers(world, 5, e);
    for (int i = 4; i >= 0; i--) {
        assert_ok(tw_add(world, e[i], TW_DEFAULT(Burning)));
    }
    assert_ok(tw_remove(world, e[3], Burning));
    assert_matches(world, QUERY((with, Number), (with, Burning)), e[4], e[0], e[2], e[1]);
    assert_ok(tw_add(world, e[1], TW_DEFAULT(Stunned)));
    assert_ok(tw_add(world, e[3], TW_DEFAULT(Stunned)));
    assert_ok(tw_add(world, e[4], TW_DEFAULT(Stunned)));
    assert_matches(world, QUERY((with, Burning), (with, Stunned)), e[1], e[4]);
    assert_matches(world, QUERY((with, Burning), (without, Stunned)), e[0], e[2]);
    assert_matches(world, QUERY((with, Number), (without, Stunned)), e[0], e[2]);
    tw_query exact = TW_QUERY((with, Number), (with, Stunned));
    exact.exact = true;
    assert_matches(world, &exact, e[3]);
}

/* Numbers 0 to MANY - 1, in three archetypes. Every 3rd burns and every 7th is stunned. */
static tw_entity *populate(tw_world *world) {
    tw_entity *e = malloc(MANY * sizeof *e);
    spawn_numbers(world, MANY, e);
    for (int i = MANY - 1; i >= 0; i--) {
        if (i % 10 == 1) {
            assert_ok(tw_add(world, e[i], TW_NEW(Anchor, i)));
        } else if (i % 10 == 2) {
            assert_ok(tw_add(world, e[i], TW_DEFAULT(Frozen)));
        }
        if (i % 3 == 0) {
            assert_ok(tw_add(world, e[i], TW_NEW(Burning, i)));
        }
        if (i % 7 == 0) {
            assert_ok(tw_add(world, e[i], TW_DEFAULT(Stunned)));
        }
    }
    return e;
}

WORLD_TEST(loops_write_values_where_they_lie) {
    tw_entity *e = populate(world);
    tw_world *before = snapshot_of(world);
    uint64_t hash = tw_hash(before);
    TW_EACH(world, entity, (write, Number, number), (without, Stunned)) {
        assert_ptr_equal(tw_get_mut(world, entity, Number), number);
        number->n += MANY;
    }
    TW_EACH(world, entity, (write, Burning, burning), (write, Number, number),
            (optional_write, Anchor, anchor)) {
        assert_ptr_equal(tw_get_mut(world, entity, Burning), burning);
        assert_ptr_equal(tw_get_mut(world, entity, Number), number);
        assert_ptr_equal(tw_get(world, entity, Anchor), anchor);
        number->n += 2 * (int64_t)MANY;
    }
    TW_EACH(world, entity, (read, Anchor, anchor), (optional_write, Burning, burning)) {
        assert_ptr_equal(tw_get(world, entity, Anchor), anchor);
        if (burning) {
            burning->left = -1;
        }
    }
    TW_EACH_CHUNK(world, chunk, (write, Number, numbers), (without, Stunned), (without, Frozen)) {
        for (size_t i = 0; i < chunk->count; i++) {
            assert_ptr_equal(tw_get(world, chunk->entities[i], Number), &numbers[i]);
            numbers[i].n += 4 * (int64_t)MANY;
        }
    }
    for (int i = 0; i < MANY; i++) {
        int64_t times = (i % 7 != 0) + 2 * (i % 3 == 0) + 4 * (i % 7 != 0 && i % 10 != 2);
        assert_int_equal(number_of(world, e[i]), i + times * MANY);
        assert_true(i % 3 != 0 || tw_get(world, e[i], Burning)->left == (i % 10 == 1 ? -1 : i));
        assert_int_equal(number_of(before, e[i]), i);
        assert_true(i % 3 != 0 || tw_get(before, e[i], Burning)->left == i);
    }
    tw_world *copy = reloaded(before);
    assert_int_equal(tw_hash(copy), hash);
    tw_destroy(&copy);
    tw_destroy(&before);
    free(e);
}

static tw_entity douse_first(tw_world *world) {
    TW_EACH(world, entity, (write, Number, number), (with, Burning), (without, Stunned)) {
        number->n = -1;
        assert_ok(tw_remove(world, entity, Burning));
        assert_true(tw_has(world, entity, Burning));
        return entity;
    }
    return 0;
}

WORLD_TEST(loops_can_be_left_and_nested) {
    tw_entity *e = populate(world);
    tw_entity doused = douse_first(world);
    assert_int_equal(doused, e[6999]);
    assert_int_equal(number_of(world, doused), -1);
    assert_false(tw_has(world, doused, Burning));

    size_t outer = 0;
    TW_EACH(world, entity, (write, Number, number), (with, Stunned)) {
        if (++outer % 2) {
            continue;
        }
        number->n = 0;
        TW_EACH(world, other, (write, Number, again), (without, Burning), (with, Stunned)) {
            again->n += other == entity;
        }
        assert_int_equal(number->n, !tw_has(world, entity, Burning));
        if (outer == 10) {
            break;
        }
    }
    assert_int_equal(outer, 10);

    TW_EACH(world, entity, (read, Burning, burning), (with, Number)) {
        assert_fails(tw_set(world, entity, TW_NEW(Burning, 0)), TW_BUSY, "only reads Burning");
        assert_null(tw_get_mut(world, entity, Burning));
        break;
    }
    free(e);
}

WORLD_TEST(a_query_has_whole_chunks_while_nothing_is_excluded) {
    tw_entity first = spawn_number(world, 0);
    spawn_numbers(world, MANY, NULL);
    assert_ok(tw_add(world, first, TW_DEFAULT(Stunned)));
    assert_ok(tw_remove(world, first, Stunned));
    size_t count;
    assert_ok(tw_list_chunks(world, QUERY((read, Number, n), (without, Stunned)), NULL, 0, &count));
    assert_int_equal(count, MANY / TW_CHUNK_ROWS + 1);
}

WORLD_TEST(a_large_set_keeps_its_values_through_churn_and_forks) {
    static tw_entity e[MANY];
    static int32_t expected[MANY]; /* 0 for none */
    static Burning first[MANY];
    for (int32_t i = 0; i < MANY; i++) {
        first[i].left = expected[i] = i + 1;
    }
    assert_ok(tw_spawn_arrays(world, MANY, e,
                              (tw_value[]){TW_VALUE(Burning, first), TW_DEFAULT(Number)}, 2));
    tw_rng rng = tw_rng_for(1, 0);
    for (int round = 0; round < 6; round++) {
        tw_world *before = snapshot_of(world);
        tw_world *copy = reloaded(before);
        for (int32_t step = 1; step <= 2 * MANY; step++) {
            uint32_t i = tw_random_below(&rng, MANY);
            uint32_t roll = tw_random_below(&rng, 20);
            expected[i] = roll < (round % 2 ? 18 : 2) ? step : 0;
            if (roll == 0) {
                assert_ok(tw_despawn(world, e[i]));
                assert_ok(tw_spawn(world, &e[i], TW_NEW(Burning, step), TW_DEFAULT(Number)));
            } else {
                assert_ok(expected[i] ? tw_add(world, e[i], TW_NEW(Burning, step))
                                      : tw_remove(world, e[i], Burning));
            }
        }
        size_t count = 0;
        for (size_t i = 0; i < MANY; i++) {
            const Burning *burning = tw_get(world, e[i], Burning);
            assert_int_equal(burning ? burning->left : 0, expected[i]);
            count += burning != NULL;
        }
        assert_int_equal(count_of(world, QUERY((with, Burning))), count);
        assert_int_equal(tw_hash(before), tw_hash(copy));
        tw_destroy(&before);
        tw_destroy(&copy);
    }
}

WORLD_TEST(changed_since_sees_sparse_values) {
    tw_entity *e = populate(world);
    tw_world *before = snapshot_of(world);
    tw_query burning = TW_QUERY((read, Burning, b));
    tw_query both = TW_QUERY((read, Burning, b), (read, Number, n));
    tw_query either = TW_QUERY((read, Number, n), (optional, Burning, b), (without, Stunned));
    burning.changed_since = both.changed_since = either.changed_since = before;
    assert_int_equal(count_of(world, &both) + count_of(world, &either), 0);
    assert_ok(tw_set(world, e[6], TW_NEW(Number, -1)));
    assert_int_equal(count_of(world, &burning), 0);
    assert_matches(world, &both, e[6]);
    assert_ok(tw_set(world, e[3], TW_NEW(Burning, 3)));
    assert_ok(tw_set(world, e[6300], TW_NEW(Burning, -1)));
    assert_ok(tw_add(world, e[4], TW_DEFAULT(Burning)));
    assert_matches(world, &burning, e[6300], e[4]);
    assert_matches(world, &both, e[6300], e[6], e[4]);
    assert_matches(world, &either, e[4], e[6]);
    tw_destroy(&before);
    free(e);
}

TW_PROCESSOR(rest, (write, Number, numbers), (without, Stunned),
             (optional_write, Burning, burning)) {
    if (((uintptr_t)chunk->columns[0] | (uintptr_t)chunk->columns[2]) % 64 != 0) {
        tw_fail_row(chunk, 0, "not aligned");
    }
    for (size_t i = 0; i < count; i++) {
        numbers[i].n += burning ? burning[i].left++ : 1;
    }
}

TW_PROCESSOR(twice, (write, Number, numbers)) {
    for (size_t i = 0; i < count; i++) {
        numbers[i].n *= 2;
    }
}

TW_PROCESSOR(scorch, (read, Burning, burning), (write, Number, numbers),
             (optional_write, Anchor, anchors), (resource, Health, limits)) {
    for (size_t i = 0; i < count; i++) {
        numbers[i].n += limits->max;
        if (anchors) {
            anchors[i].n = -burning[i].left;
        }
        if (tw_entity_id(chunk->entities[i]) % 100 == 0) {
            tw_buffer_spawn(tw_later(chunk, i), NULL, TW_NEW(Target, chunk->entities[i]));
        }
    }
}

TW_PROCESSOR(cool, (write, Burning, burning)) {
    for (size_t i = 0; i < count; i++) {
        burning[i].left -= 10;
    }
}

static void assert_processed(const tw_world *world, const tw_entity *e) {
    for (int i = 0; i < MANY; i++) {
        bool burns = i % 3 == 0;
        bool rests = i % 7 != 0;
        int rested = i + (!rests ? 0 : burns ? i : 1);
        assert_int_equal(number_of(world, e[i]), 4 * rested + (burns ? 100 : 0));
        assert_true(!burns || tw_get(world, e[i], Burning)->left == i + rests - 10);
        assert_true(i % 10 != 1 || tw_get(world, e[i], Anchor)->n == (burns ? -i - rests : i));
    }
    tw_entity previous = UINT64_MAX; /* the set has them from last to first */
    TW_EACH(world, entity, (read, Target, target)) {
        assert_true(target->entity < previous);
        previous = target->entity;
    }
    assert_int_equal(previous, e[99]);
}

TEST(processors_give_one_result_on_any_threads_and_chunks) {
    uint64_t hash = 0;
    for (uint32_t way = 0; way < 4; way++) {
        tw_world *world = new_world(
            (tw_world_options){.threads = way % 2 ? 3 : 1, .chunk_bytes = way / 2, .history = 2});
        tw_entity *e = populate(world);
        tw_processor again = *TW_PROCESSOR_OF(twice);
        again.name = "again";
        assert_ok(tw_set_resource(world, TW_DEFAULT(Health)));
        assert_ok(tw_add_processor(world, rest, 1));
        assert_ok(tw_add_processor(world, twice, 2));
        assert_ok(tw_add_processor_from(world, &again, 2));
        assert_ok(tw_add_processor(world, scorch, 3));
        assert_ok(tw_add_processor(world, cool, 4));
        assert_ok(tw_step(world));
        assert_ok(tw_apply_pending(world));
        assert_processed(world, e);
        hash = way == 0 ? tw_hash(world) : hash;
        assert_int_equal(tw_hash(world), hash);
        tw_destroy(&world);
        free(e);
    }
}

/* What a read by handle gives, by each route, just after a write through the arrays. */
static void write_and_read_back(const tw_chunk *chunk) {
    const tw_reader *made_earlier = chunk->user;
    tw_reader made_now = tw_reader_for(chunk->world, Number);
    tw_reader of_set = tw_reader_for(chunk->world, Burning);
    Number *numbers = chunk->columns[0];
    Burning *burning = chunk->columns[1];
    for (size_t i = chunk->count; i-- > 0;) {
        tw_entity self = chunk->entities[i];
        numbers[i].n += 1;
        bool is_fresh =
            tw_get(chunk->world, self, Number) == &numbers[i] &&
            tw_reader_get(&made_now, self, Number) == &numbers[i] &&
            (!made_earlier || tw_reader_get(made_earlier, self, Number) == &numbers[i]) &&
            tw_get(chunk->world, self, Burning) == (burning ? &burning[i] : NULL) &&
            tw_reader_get(&of_set, self, Burning) == (burning ? &burning[i] : NULL);
        if (!is_fresh) {
            tw_fail_row(chunk, i, "a read is stale");
        }
    }
}

TEST(a_processor_reads_by_handle_what_it_has_just_written) {
    for (uint32_t way = 0; way < 4; way++) {
        tw_world *world = new_world((tw_world_options){.threads = 1 + way % 2});
        tw_entity *e = populate(world);
        tw_world *fork = fork_of(world); /* which has no cache yet */
        tw_reader reader = tw_reader_for(world, Number);
        tw_processor processor = {
            .name = "check",
            .run = write_and_read_back,
            .query =
                TW_QUERY((write, Number, n), (optional_write, Burning, b), (without, Stunned))};
        processor.query.terms[1].match = way / 2 ? TW_ALL : TW_OPTIONAL;
        assert_ok(tw_apply_processor(fork, &processor));
        processor.user = &reader;
        assert_ok(tw_apply_processor(world, &processor));
        assert_int_equal(tw_reader_get(&reader, e[3], Number)->n, 4);
        assert_int_equal(tw_hash(fork), tw_hash(world));
        tw_destroy(&fork);
        tw_destroy(&world);
        free(e);
    }
}

WORLD_TEST(a_few_members_among_many_rows_are_all_found) {
    static tw_entity e[MANY];
    spawn_numbers(world, MANY, e);
    assert_ok(tw_add(world, e[6999], TW_NEW(Burning, 7)));
    assert_ok(tw_add(world, e[700], TW_NEW(Burning, 7), TW_DEFAULT(Stunned)));
    assert_ok(tw_add(world, e[2047], TW_DEFAULT(Stunned)));
    assert_ok(tw_add(world, e[5000], TW_DEFAULT(Note)));
    assert_matches(world, QUERY((with_any, Burning), (optional, Note, n), (with_any, Stunned)),
                   e[700], e[2047], e[6999]);
    assert_matches(world, QUERY((with_any, Burning), (with_any, Note), (without, Stunned)), e[5000],
                   e[6999]);
    assert_int_equal(count_of(world, QUERY((with_any, Burning), (with_any, Number))), MANY);
    assert_int_equal(count_of(world, QUERY((without, Burning), (without, Stunned))), MANY - 3);
    assert_ok(tw_apply(world, rest));
    for (int i = 0; i < MANY; i++) {
        assert_int_equal(number_of(world, e[i]), i + (i == 700 || i == 2047 ? 0
                                                      : i == 6999           ? 7
                                                                            : 1));
    }
}

static void count_event(tw_world *world TW_I_UNUSED, const tw_event *event TW_I_UNUSED,
                        void *count) {
    ++*(int *)count;
}

TEST(a_save_outlives_a_change_of_declaration) {
    for (int way = 0; way < 2; way++) {
        tw_type was = *TW_TYPE(Burning);
        tw_type is = was;
        (way ? &was : &is)->storage = TW_CHUNKED;
        tw_key key = tw_type_key(&is);
        tw_world *saved = new_world((tw_world_options){0});
        tw_entity e[4];
        assert_ok(tw_spawn_copies(saved, 4, e, &(tw_value){0, &was, &(Burning){3}}, 1));
        tw_bytes bytes = {0};
        assert_ok(tw_save(saved, &bytes));
        tw_world *world = new_world((tw_world_options){0});
        int removals = 0;
        assert_ok(tw_observe(
            world,
            &(tw_observer){
                .on = TW_ON_REMOVE, .type = &is, .notify = count_event, .user = &removals},
            NULL));
        tw_reader reader = tw_i_reader_for(world, key);
        assert_ok(tw_load(world, bytes.data, bytes.size));
        assert_non_null(tw_i_read(&reader, e[3], key, sizeof(Burning)));

        ((Burning *)tw_get_mut_key(world, e[0], key))->left++;
        assert_int_equal(((const Burning *)tw_get_key(world, e[0], key))->left, 4);
        assert_ok(tw_remove_key(world, e[1], key));
        TW_EACH(world, entity, (without, Frozen)) {
            assert_ok(tw_remove_key(world, e[2], key));
        }
        assert_true(tw_has_key(world, e[0], key) && !tw_has_key(world, e[2], key));
        assert_int_equal(removals, 2);
        tw_query query = {0};
        assert_ok(tw_query_add(&query, &is, TW_ALL, TW_READ));
        assert_int_equal(count_of(world, &query), 2);
        assert_ok(tw_upgrade(world, &is));
        assert_int_equal(count_of(world, &query), 2);
        assert_ok(tw_load(world, bytes.data, bytes.size));
        assert_int_equal(count_of(world, &query), 4);
        tw_bytes_free(&bytes);
        tw_destroy(&saved);
        tw_destroy(&world);
    }
}

TW_PROCESSOR(refuse, (read, Number, numbers), (optional, Burning, burning), (without, Stunned)) {
    for (size_t i = 0; i < count; i++) {
        if (numbers[i].n >= 6) {
            tw_fail_row(chunk, i, "too large");
        }
    }
}

WORLD_TEST(the_first_failure_in_order_is_reported) {
    tw_entity e[10];
    spawn_numbers(world, 10, e);
    assert_ok(tw_add(world, e[6], TW_DEFAULT(Stunned)));
    assert_ok(tw_add(world, e[7], TW_DEFAULT(Burning)));
    assert_ok(tw_add(world, e[2], TW_DEFAULT(Burning)));
    assert_fails(tw_apply_processor(world, TW_PROCESSOR_OF(refuse)), TW_FAILED,
                 "entity 8: too large");
}

static void upgrade_to(tw_world *world, tw_storage storage, tw_kind kind) {
    const tw_field field = {.name = "left", .kind = kind};
    assert_ok(tw_upgrade(
        world,
        &(tw_type){.name = "Burning", .fields = &field, .field_count = 1, .storage = storage}));
}

WORLD_TEST(an_upgrade_changes_the_storage_and_keeps_the_values) {
    tw_entity *e = populate(world);
    const tw_storage storages[] = {TW_CHUNKED, TW_SPARSE, TW_STABLE, TW_SPARSE};
    for (size_t step = 0; step <= 4; step++) {
        upgrade_to(world, step < 4 ? storages[step] : TW_SPARSE, step < 4 ? TW_I32 : TW_I64);
        tw_key key = tw_find_type(world, "Burning")->key;
        for (int i = 0; i < MANY; i++) {
            const void *value = tw_get_key(world, e[i], key);
            assert_int_equal(value != NULL, i % 3 == 0);
            assert_true(!value ||
                        (step < 4 ? *(const int32_t *)value : *(const int64_t *)value) == i);
            assert_int_equal(number_of(world, e[i]), i);
        }
    }
    assert_int_equal(stats_of(world).archetypes, 3);
    assert_null(tw_get(world, e[0], Burning));
    free(e);
}

WORLD_TEST(text_and_lists_last_as_long_as_their_value) {
    tw_world *other = new_world((tw_world_options){0});
    Note note = {text_of(other, "kept"), {0}};
    assert_ok(tw_make_list(other, TW_I32, (int32_t[]){4, 5}, 2, &note.numbers));
    tw_entity e;
    tw_entity twin;
    assert_ok(tw_spawn(world, &e, TW_VALUE(Note, &note), TW_NEW(Number, 1), TW_DEFAULT(Stunned)));
    tw_destroy(&other);
    assert_ok(tw_clone(world, e, &twin, NULL, 0));
    assert_ok(tw_add(world, e, TW_DEFAULT(Note)));
    assert_ok(tw_trim(world));
    assert_string_equal(tw_text_string(&tw_get(world, e, Note)->text), "blank");
    assert_string_equal(tw_text_string(&tw_get(world, twin, Note)->text), "kept");

    tw_value values[3];
    assert_int_equal(tw_list_values(world, twin, values, 3), 3);
    assert_true(values[0].key == TW_KEY(Note) && values[1].key == TW_KEY(Number) &&
                values[2].key == TW_KEY(Stunned));
}

WORLD_TEST(a_set_is_counted_and_given_back) {
    spawn_numbers(world, MANY, NULL);
    assert_ok(tw_trim(world));
    size_t bytes = stats_of(world).block_bytes;
    assert_ok(tw_add_all(world, NULL, TW_DEFAULT(Burning)));
    assert_true(stats_of(world).block_bytes >= bytes + MANY * (size_t)16);
    assert_ok(tw_remove_all(world, NULL, Burning));
    assert_ok(tw_trim(world));
    assert_int_equal(stats_of(world).block_bytes, bytes);
}

TEST(links_and_adopted_entities_have_sparse_types) {
    tw_world *world = new_world((tw_world_options){.domain_bits = 1});
    const tw_entity guest = 1 << 30 | 77;
    tw_entity host;
    tw_entity link;
    assert_ok(tw_spawn(world, &host, TW_NEW(Burning, 1)));
    assert_ok(tw_adopt(world, guest, (tw_value[]){TW_NEW(Burning, 2), TW_NEW(Number, 3)}, 2));
    assert_ok(tw_link(world, &link, guest, host, TW_CASCADE, TW_DEFAULT(Stunned)));
    assert_ok(tw_remove(world, host, Burning));
    assert_int_equal(tw_get(world, guest, Burning)->left, 2);
    assert_matches(world, QUERY((read, Number, n), (with, Burning)), guest);
    assert_matches(world, QUERY((without, Burning), (without, Stunned)), host);
    assert_int_equal(tw_links_to(world, host, TW_KEY(Stunned), NULL, 0), 1);
    assert_ok(tw_despawn(world, host));
    assert_int_equal(count_of(world, QUERY((with_any, Burning), (with_any, Stunned))), 0);
    assert_int_equal(
        count_of(world, QUERY((with, Burning))) + count_of(world, QUERY((with, Stunned))), 0);
    tw_destroy(&world);
}

/* ---- One program, with only its declarations changed ---- */

enum { TWIN_TYPES = 4, TWIN_ENTITIES = 12 };

typedef struct twin {
    tw_world *world;
    const tw_type *types[TWIN_TYPES];
    uint64_t trail; /* a hash of every event and result, in order */
    size_t events;
} twin;

static void note(twin *self, uint64_t number) {
    self->trail = (self->trail ^ number) * 0x100000001b3;
}

static void note_value(twin *self, const tw_type *type, const void *value) {
    note(self, type ? (uint64_t)type->name[0] : 0);
    note(self, value ? (uint64_t)(*(const int32_t *)value) : 0);
}

static void note_event(tw_world *world TW_I_UNUSED, const tw_event *event, void *user) {
    ((twin *)user)->events++;
    note(user, event->kind + 8 * event->entity);
    note_value(user, event->type, event->value);
}

static void observe_everything(twin *self, tw_rng *rng) {
    for (tw_event_kind kind = TW_ON_SPAWN; kind <= TW_ON_DESPAWN; kind++) {
        bool has_query = kind == TW_ON_ENTER || kind == TW_ON_LEAVE;
        for (int i = 0; i < (has_query ? 8 : 1); i++) {
            tw_query query = {.exact = i % 4 == 0};
            for (size_t t = (size_t)i % 2; t < TWIN_TYPES; t++) {
                assert_ok(tw_query_add(&query, self->types[t],
                                       (tw_match)tw_random_below(rng, TW_RESOURCE), TW_FILTER));
            }
            tw_observer observer = {
                .on = kind, .query = has_query ? &query : NULL, .notify = note_event, .user = self};
            assert_ok(tw_observe(self->world, &observer, NULL));
        }
    }
}

static tw_status change_at_random(twin *self, tw_rng *rng, tw_entity *entity) {
    tw_value values[TWIN_TYPES];
    int32_t number = (int32_t)tw_random_below(rng, 1000);
    size_t count = 0;
    for (size_t t = TWIN_TYPES; t-- > 0;) {
        if (tw_random_below(rng, 3) == 0) {
            values[count++] = (tw_value){0, self->types[t], self->types[t]->size ? &number : NULL};
        }
    }
    switch (tw_random_below(rng, tw_alive(self->world, *entity) ? 8 : 10)) {
    case 0:
        return tw_despawn(self->world, *entity);
    case 1:
    case 2:
        return tw_set_values(self->world, *entity, values, count);
    case 3:
    case 4:
        return tw_add_values(self->world, *entity, values, count);
    case 8:
    case 9:
        return tw_spawn_values(self->world, entity, values, count);
    default:
        return tw_remove_key(self->world, *entity, self->types[number % TWIN_TYPES]->key);
    }
}

/* `sparse` has a bit for each type that is to be sparse. */
static twin run_twin(unsigned sparse) {
    static const tw_field field = {.name = "n", .kind = TW_I32};
    twin self = {.world = new_world((tw_world_options){0})};
    for (uint32_t t = 0; t < TWIN_TYPES; t++) {
        const char name[] = {(char)('A' + t), 0};
        tw_type type = {.name = name,
                        .fields = &field,
                        .field_count = t != 2,
                        .storage = sparse >> t & 1 ? TW_SPARSE : TW_CHUNKED};
        assert_ok(tw_define(self.world, &type, &self.types[t]));
    }
    tw_rng rng = tw_rng_for(7, 0);
    observe_everything(&self, &rng);
    tw_entity entities[TWIN_ENTITIES] = {0};
    for (int step = 0; step < 1000; step++) {
        tw_iter deferring;
        assert_ok(tw_iter_open(&deferring, self.world, NULL));
        if (step % 2) {
            assert_ok(tw_iter_close(&deferring));
        }
        tw_entity *entity = &entities[tw_random_below(&rng, TWIN_ENTITIES)];
        note(&self, change_at_random(&self, &rng, entity));
        note(&self, change_at_random(&self, &rng, entity));
        assert_ok(tw_iter_close(&deferring));
        tw_value values[TWIN_TYPES];
        for (size_t i = 0, count = tw_list_values(self.world, *entity, values, TWIN_TYPES);
             i < count; i++) {
            note_value(&self, values[i].type, values[i].data);
        }
    }
    tw_destroy(&self.world);
    return self;
}

TEST(observers_and_results_do_not_depend_on_the_storage) {
    twin chunked = run_twin(0);
    assert_true(chunked.events > 1000);
    for (unsigned sparse = 1; sparse < 1 << TWIN_TYPES; sparse++) {
        twin other = run_twin(sparse);
        assert_int_equal(other.events, chunked.events);
        assert_int_equal(other.trail, chunked.trail);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        with_world(adding_and_removing_moves_no_row),
        with_world(a_dead_handle_never_reaches_the_next_holder_of_its_id),
        with_world(a_refused_change_leaves_nothing),
        with_world(another_storage_under_the_same_name_is_a_mismatch),
        with_world(the_smallest_required_set_gives_the_order),
        with_world(loops_write_values_where_they_lie),
        with_world(loops_can_be_left_and_nested),
        with_world(a_query_has_whole_chunks_while_nothing_is_excluded),
        with_world(a_large_set_keeps_its_values_through_churn_and_forks),
        with_world(changed_since_sees_sparse_values),
        cmocka_unit_test(processors_give_one_result_on_any_threads_and_chunks),
        cmocka_unit_test(a_processor_reads_by_handle_what_it_has_just_written),
        with_world(a_few_members_among_many_rows_are_all_found),
        cmocka_unit_test(a_save_outlives_a_change_of_declaration),
        with_world(the_first_failure_in_order_is_reported),
        with_world(an_upgrade_changes_the_storage_and_keeps_the_values),
        with_world(text_and_lists_last_as_long_as_their_value),
        with_world(a_set_is_counted_and_given_back),
        cmocka_unit_test(links_and_adopted_entities_have_sparse_types),
        cmocka_unit_test(observers_and_results_do_not_depend_on_the_storage),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
