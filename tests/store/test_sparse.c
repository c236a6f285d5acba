/* Sparse types in the store: a table each, read back in their own order. */
#include "rig.h"
#include "store/read/cursor.h"
#include "tickwood/report.h"

TW_SPARSE_COMPONENT(Fever, (float, degrees, 39), (tw_text, cause, "unknown"));
TW_SPARSE_TAG(Masked);
TW_SPARSE_TAG(Wary);

enum { TICKS = 6 };

/* Edits between ticks, which the store keeps as deltas. They follow only from the state. */
static void spread(tw_world *world) {
    TW_EACH(world, entity, (with, Position)) {
        tw_rng rng = tw_rng_for((uint64_t)tw_tick(world), entity);
        if (tw_chance(&rng, 0.1)) {
            assert_ok(
                tw_add(world, entity, TW_NEW(Fever, .degrees = (float)tw_uniform(&rng, 38, 41))));
        } else if (tw_chance(&rng, 0.1)) {
            assert_ok(tw_remove(world, entity, Fever));
        }
        if (tw_entity_id(entity) % 50 == tw_tick(world)) {
            assert_ok(tw_add(world, entity, TW_DEFAULT(Wary)));
        }
    }
    assert_ok(tw_loop_status());
    if (tw_tick(world) == 3) {
        assert_ok(tw_remove_all(world, NULL, Wary));
    }
}

/* Masked has so many members that they go straight to a data file, and Wary few. */
static tw_world *add_ward(rig *r, size_t movers, uint32_t record_every) {
    tw_world *world = NULL;
    assert_ok(make_scene(movers, 3, NULL, &world));
    assert_ok(tw_add_all(world, NULL, TW_DEFAULT(Masked)));
    assert_ok(tw_add_all(world, &(tw_query)TW_QUERY((with, Position)), TW_DEFAULT(Fever)));
    assert_ok(tw_spawn(world, NULL, TW_DEFAULT(Wary)));
    tw_stored_options options = {"w", .backend = r->backend, .record_every = record_every};
    assert_ok(tw_store_add(r->store, world, &options, NULL));
    return world;
}

static void run_spreading(tw_world *world, int64_t until, uint64_t *hashes) {
    while (tw_tick(world) < until) {
        if (tw_tick(world) > 0) {
            spread(world);
        }
        run_noting(world, 1, hashes);
    }
}

RIG_TEST(every_tick_reads_back_and_replays_across_a_crash_and_a_fork) {
    uint64_t hashes[TICKS + 1], forked[TICKS + 1];
    tw_world *world = add_ward(r, many_rows(r->backend), 1), *fork = NULL;
    run_spreading(world, 3, hashes);
    assert_ok(tw_store_sync(r->store));
    tw_destroy(&world);
    cut_power(r);
    assert_ok(tw_store_resume(r->store, "w", &world));
    run_spreading(world, TICKS, hashes);

    memcpy(forked, hashes, sizeof forked);
    assert_ok(tw_store_fork(r->store, "w", 2, NULL, &(tw_stored_options){.name = "f"}, &fork));
    run_noting(fork, 1, forked);
    run_spreading(fork, TICKS, forked);
    assert_int_not_equal(forked[TICKS], hashes[TICKS]);
    tw_destroy(&fork);
    tw_destroy(&world);
    reopen(r);
    assert_history(r->store, "w", -1, TICKS - 1, hashes);
    assert_history(r->store, "f", 1, TICKS - 1, forked);
    assert_replays(r->store, "f");
    assert_verifies(r->store);
}

RIG_TEST(ticks_without_rows_are_replayed) {
    uint64_t hashes[TICKS + 1];
    tw_world *world = add_ward(r, 60, 4);
    run_spreading(world, TICKS, hashes);
    tw_destroy(&world);
    reopen(r);
    assert_history(r->store, "w", -1, TICKS - 1, hashes);
}

static tw_status count_table(const tw_table_info *table, void *user) {
    size_t *counts = user;
    bool is_sparse = table->type_count == 1 && table->types[0]->storage == TW_SPARSE;
    assert_int_equal(strncmp(table->name, "sparse_s", 8) == 0, is_sparse);
    counts[is_sparse]++;
    return TW_OK;
}

RIG_TEST(k_tags_make_k_tables) {
    static const tw_type tags[] = {{"A", .storage = TW_SPARSE},
                                   {"B", .storage = TW_SPARSE},
                                   {"C", .storage = TW_SPARSE},
                                   {"D", .storage = TW_SPARSE}};
    tw_world *world = NULL;
    assert_ok(tw_create(NULL, &world));
    for (unsigned choice = 0; choice < 16; choice++) {
        tw_entity entity;
        assert_ok(tw_spawn(world, &entity, TW_DEFAULT(Position)));
        for (size_t i = 0; i < 4; i++) {
            if (choice >> i & 1) {
                assert_ok(tw_add_values(world, entity, &(tw_value){.type = &tags[i]}, 1));
            }
        }
    }
    assert_ok(tw_store_add(r->store, world, &(tw_stored_options){.backend = r->backend}, NULL));
    assert_ok(tw_step(world));
    assert_ok(tw_store_flush(r->store));
    size_t counts[2] = {0};
    assert_ok(tw_store_tables(r->store, count_table, counts));
    assert_int_equal(counts[false], 1);
    assert_int_equal(counts[true], 4);
    tw_destroy(&world);
}

/* In a large world, a trace reads one entity's rows and no others, where it can. */
RIG_TEST(a_trace_joins_the_sparse_rows) {
    uint64_t hashes[TICKS + 1];
    tw_world *world = add_ward(r, 6000, 1);
    run_spreading(world, 3, hashes);
    assert_ok(tw_store_sync(r->store));
    size_t alone = 0;
    twi_tick_cursor *cursor = NULL;
    assert_ok(twi_open_cursor(r->store, "w", &cursor));
    for (int64_t tick = 1; tick < 3; tick++) {
        tw_world *whole = NULL;
        assert_ok(tw_store_read(r->store, "w", tick, &whole));
        for (tw_entity entity = 2049; entity < 2061; entity++) {
            tw_world *traced = NULL;
            assert_ok(twi_narrow_cursor(cursor, entity, NULL));
            assert_ok(twi_read_at_cursor(cursor, tick, &traced));
            alone += tw_entity_count(traced) == 1;
            const Fever *is = tw_get(traced, entity, Fever), *was = tw_get(whole, entity, Fever);
            assert_true((is ? is->degrees : 0) == (was ? was->degrees : 0));
            assert_int_equal(tw_list_values(traced, entity, NULL, 0),
                             tw_list_values(whole, entity, NULL, 0));
            tw_destroy(&traced);
        }
        tw_destroy(&whole);
    }
    twi_close_cursor(&cursor);
    assert_in_range(alone, 10, 24);
    tw_destroy(&world);
}

static tw_status collect(const void *bytes, size_t size, void *user) {
    return tw_bytes_append(user, bytes, size);
}

RIG_TEST(an_export_spans_the_tick_at_which_a_type_became_sparse) {
    tw_type ordinary = *TW_TYPE(Wary);
    ordinary.storage = TW_CHUNKED;
    tw_world *world = NULL;
    assert_ok(tw_create(NULL, &world));
    assert_ok(tw_spawn(world, NULL, TW_DEFAULT(Position)));
    assert_ok(tw_spawn_values(world, NULL, &(tw_value){.type = &ordinary}, 1));
    assert_ok(
        tw_store_add(r->store, world, &(tw_stored_options){"w", .backend = r->backend}, NULL));
    assert_ok(tw_step(world));
    assert_ok(tw_upgrade(world, TW_TYPE(Wary)));
    assert_ok(tw_step(world));
    tw_source source;
    tw_bytes text = {0};
    assert_ok(tw_source_stored(r->store, "w", &source));
    assert_ok(
        tw_export(&source, &(tw_selection){.where = "Wary or false"}, TW_CSV, collect, &text));
    assert_ok(tw_bytes_append(&text, "", 1));
    assert_string_equal((char *)text.data, "tick,entity_id,wary\n0,2,true\n1,2,true\n");
    assert_replays(r->store, "w");
    tw_bytes_free(&text);
    tw_destroy(&world);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_BOTH(every_tick_reads_back_and_replays_across_a_crash_and_a_fork),
        ON_BOTH(ticks_without_rows_are_replayed),
        ON_BOTH(k_tags_make_k_tables),
        ON_LANCE(an_export_spans_the_tick_at_which_a_type_became_sparse),
        ON_LANCE(a_trace_joins_the_sparse_rows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
