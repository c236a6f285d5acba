/* Replay, diff, and models that change. */
#include "rig.h"
#include "tickwood/report.h"

static tw_status push_on_odd_ticks(tw_world *world, int64_t tick, void *user TW_I_UNUSED) {
    (void)tw_apply_command(world, &(tw_command){"unknown", ""}, NULL);
    return tick % 2 ? tw_apply_command(world, &(tw_command){"push", "1.5"}, NULL) : TW_OK;
}

static tw_status meddle(tw_world *world, int64_t tick, void *user TW_I_UNUSED) {
    return tick % 3 ? TW_OK : tw_spawn(world, NULL, TW_NEW(Velocity, .vx = (double)tick));
}

RIG_TEST(replay_uses_the_recorded_commands_and_edits) {
    tw_world *world = add_scene(r, "w", 300, 10);
    assert_ok(tw_set_inputs(world, push_on_odd_ticks, NULL));
    assert_ok(tw_add_hook(world, TW_PRE_TICK, meddle, NULL));
    assert_ok(tw_add_hook(world, TW_POST_TICK, meddle, NULL));
    assert_ok(tw_remove_processor(world, "move"));
    assert_ok(tw_run(world, 20));
    assert_true(tw_get(world, 1, Position)->x == 15);
    assert_ok(tw_add_processor_from(world, scene_processors[0], 9));
    assert_ok(tw_run(world, 20));
    tw_destroy(&world);
    reopen(r);
    assert_replays(r->store, "w");

    tw_divergence result;
    assert_ok(tw_store_replay(r->store, "w", 7, 12, &result));
    assert_true(result.first_tick == 8 && result.tick == 12 && result.difference.kind == TW_SAME);
    assert_fails(tw_store_replay(r->store, "w", 12, 7, &result), TW_INVALID, "is after the last");
}

TW_PROCESSOR(report, (read, Position, p)) {
    for (size_t i = 0; i < count; i++) {
        tw_raise_row(chunk, i, TW_VALUE(Position, &p[i]));
    }
}

static tw_status append(const void *bytes, size_t size, void *text) {
    return tw_bytes_append(text, bytes, size);
}

/* Reads one column, and so only a part of each tick. */
static void assert_xs(rig *r, tw_selection selection, const char *rows) {
    tw_source source;
    tw_bytes text = {0};
    selection.columns = "position__x";
    assert_ok(tw_source_stored(r->store, "w", &source));
    assert_ok(tw_export(&source, &selection, TW_CSV, append, &text));
    assert_ok(tw_bytes_append(&text, "", 1));
    assert_string_equal(strchr((char *)text.data, '\n') + 1, rows);
    tw_bytes_free(&text);
}

RIG_TEST(events_intervals_and_dormant_trees_are_stored_and_replayed) {
    const tw_processor *processors[] = {TW_PROCESSOR_OF(report), NULL};
    r->options.processors = processors;
    tw_world *world;
    tw_entity tree[3], found[2];
    uint64_t hashes[9];
    assert_ok(tw_create(NULL, &world));
    for (int i = 0; i < 3; i++) {
        assert_ok(tw_spawn(world, &tree[i], TW_NEW(Position, .x = i)));
    }
    assert_ok(tw_attach_to(world, tree[2], tree[0]));
    assert_ok(tw_attach_to(world, tree[1], tree[0]));
    assert_ok(tw_enable(world, tree[1], false));
    assert_ok(tw_add_processor(world, report, 0));
    assert_ok(tw_set_interval(world, "report", 3, 1));
    assert_ok(tw_store_add(r->store, world, &(tw_stored_options){.name = "w"}, NULL));
    run_noting(world, 4, hashes);
    assert_ok(tw_raise(world, TW_NEW(Position, .x = 9)));
    run_noting(world, 4, hashes);
    tw_destroy(&world);
    reopen(r);
    assert_history(r->store, "w", 0, 2, hashes);
    assert_history(r->store, "w", 4, 7, hashes);
    assert_replays(r->store, "w");

    assert_ok(tw_store_read(r->store, "w", 4, &world));
    size_t count;
    const Position *events = tw_events(world, Position, &count);
    assert_true(count == 3 && events[0].x == 9 && events[1].x == 0 && events[2].x == 2);
    assert_int_equal(tw_children(world, tree[0], found, 2), 2);
    assert_true(found[0] == tree[2] && tw_has(world, found[1], TwDisabled));
    tw_destroy(&world);

    assert_ok(tw_store_thin(r->store, "w", 8, 5, false, NULL)); /* all but -1, 4 and 7 */
    assert_ok(tw_store_gc(r->store, false, NULL));
    assert_history(r->store, "w", 4, 4, hashes);
    assert_history(r->store, "w", 7, 7, hashes);
    assert_replays(r->store, "w");
    assert_xs(r, (tw_selection){.entity = tree[1]}, "4,2,1.0\n7,2,1.0\n");
    assert_xs(r, (tw_selection){.with = "Position"}, "4,1,0.0\n4,3,2.0\n7,1,0.0\n7,3,2.0\n");
}

TW_PROCESSOR(wayward, (write, Position, p), (read, Velocity, v), (without, Frozen),
             (resource, Params, params)) {
    for (size_t i = 0; i < count; i++) {
        p[i].x += v[i].vx * params->dt;
        p[i].y += v[i].vy * params->dt + (chunk->tick == 17 && chunk->entities[i] == 150);
    }
}

RIG_TEST(replay_names_the_processor_that_misbehaves) {
    tw_world *world = add_scene(r, "w", 300, 10), *fork = NULL;
    assert_ok(tw_run(world, 30));
    assert_ok(tw_store_fork(r->store, "w", 17, &(tw_fork_options){.reseed = true, .seed = 5},
                            &(tw_stored_options){.name = "f"}, &fork));
    assert_ok(tw_step(fork));
    tw_destroy(&fork);
    assert_ok(tw_store_fork(r->store, "w", 3, NULL,
                            &(tw_stored_options){"sparse", .record_every = 10}, &fork));
    assert_ok(tw_run(fork, 20));
    tw_destroy(&world);
    tw_destroy(&fork);
    tw_processor move = *TW_PROCESSOR_OF(wayward);
    move.name = "move";
    const tw_processor *changed[] = {&move, scene_processors[1], scene_processors[2],
                                     scene_processors[3], NULL};
    r->options.processors = changed;
    reopen(r);
    tw_divergence result;
    assert_ok(tw_store_replay(r->store, "sparse", TW_EARLIEST, TW_PRESENT, &result));
    assert_true(result.tick == 17 && strcmp(result.difference.field, "hash") == 0);
    assert_fails(tw_store_read(r->store, "sparse", 18, &world), TW_MISMATCH, "at tick 17");
    for (int i = 0; i < 2; i++) { /* the fork's tick 17 is its start, which its parent ran */
        assert_ok(tw_store_replay(r->store, i ? "f" : "w", TW_EARLIEST, TW_PRESENT, &result));
        assert_int_equal(result.tick, 17);
        assert_int_equal(result.difference.entity, 150);
        assert_string_equal(result.difference.component, "Position");
        assert_string_equal(result.difference.field, "y");
        assert_string_equal(result.difference.processor, "move");
        assert_string_not_equal(result.difference.a, result.difference.b);
    }
}

TW_WORLD_PROCESSOR(refuse) {
    return tw_tick(world) == 1 ? TW_FAILED : TW_OK;
}

RIG_TEST(a_replay_that_fails_says_that_it_ran_on_a_copy) {
    tw_world *world = add_scene(r, "w", 10, 0);
    assert_ok(tw_run(world, 3));
    tw_destroy(&world);
    tw_processor move = *TW_PROCESSOR_OF(refuse);
    move.name = "move";
    const tw_processor *changed[] = {&move, scene_processors[1], scene_processors[2],
                                     scene_processors[3], NULL};
    r->options.processors = changed;
    reopen(r);
    tw_divergence result;
    assert_fails(tw_store_replay(r->store, "w", 0, TW_PRESENT, &result), TW_FAILED,
                 "cannot replay tick 1 on a copy of world \"w\"");
}

RIG_TEST(diff_reads_only_the_first_tick_that_differs) {
    tw_world *a = add_scene(r, "a", 3000, 0), *b = NULL, *past = NULL;
    tw_divergence result;
    assert_ok(tw_run(a, 40));
    assert_ok(tw_store_fork(r->store, "a", 5, NULL, &(tw_stored_options){.name = "b"}, &b));
    assert_ok(tw_run(b, 25));
    assert_ok(tw_store_diff(r->store, "a", "b", TW_EARLIEST, TW_PRESENT, &result));
    assert_true(result.difference.kind == TW_SAME && result.first_tick == -1 && result.tick == 30);

    assert_ok(tw_set(b, 2500, TW_NEW(Velocity, .vx = 1 / 2500.0, .vy = 7)));
    assert_ok(tw_run(b, 20));
    reopen(r);
    disk_take_counts(r->disk);
    assert_ok(tw_store_read(r->store, "a", 31, &past));
    uint64_t one_tick = disk_take_counts(r->disk).bytes_read;
    assert_ok(tw_store_diff(r->store, "a", "b", TW_EARLIEST, TW_PRESENT, &result));
    assert_in_range(disk_take_counts(r->disk).bytes_read, 1, 3 * one_tick);
    assert_int_equal(result.tick, 31);
    assert_int_equal(result.difference.entity, 2500);
    assert_string_equal(result.difference.field, "y");

    uint64_t hash = 0;
    assert_ok(tw_store_hash(r->store, "a", 31, &hash));
    assert_int_equal(hash, tw_hash(past));
    assert_ok(tw_store_diff(r->store, "a", "b", 35, 35, &result));
    assert_true(result.difference.kind == TW_DIFFERENT_FIELD && result.tick == 35);
    assert_fails(tw_store_diff(r->store, "a", "b", 45, 45, &result), TW_NOT_FOUND,
                 "\"a\" has no tick 45");
    tw_destroy(&past);
    tw_destroy(&a);
    tw_destroy(&b);
}

static const tw_type wider_position = {
    .name = "Position",
    .fields = (const tw_field[]){{.name = "y", .kind = TW_F64},
                                 {.name = "z", .kind = TW_I32, .initial = &(const int32_t){42}},
                                 {.name = "x", .kind = TW_F64}},
    .field_count = 3};

static const tw_type narrower_position = {
    .name = "Position",
    .fields = (const tw_field[]){{.name = "x", .kind = TW_F64}, {.name = "y", .kind = TW_F32}},
    .field_count = 2};

RIG_TEST(a_world_reopens_with_a_new_field_and_refuses_to_lose_one) {
    uint64_t hashes[8];
    tw_world *world = NULL;
    assert_ok(tw_create(NULL, &world));
    for (int i = 0; i < 300; i++) {
        assert_ok(tw_spawn(world, NULL, TW_NEW(Position, .x = i, .y = -i), TW_DEFAULT(Velocity)));
    }
    assert_ok(
        tw_store_add(r->store, world, &(tw_stored_options){"w", .backend = r->backend}, NULL));
    run_noting(world, 3, hashes);
    tw_destroy(&world);

    r->options.types = (const tw_type *[]){&narrower_position, NULL};
    reopen(r);
    assert_fails(tw_store_resume(r->store, "w", &world), TW_MISMATCH, "Position");

    r->options.types = (const tw_type *[]){TW_TYPE(Velocity), TW_TYPE(Age), &wider_position, NULL};
    reopen(r);
    assert_ok(tw_store_resume(r->store, "w", &world));
    run_noting(world, 4, hashes);
    tw_destroy(&world);

    r->options = (tw_store_options){0};
    reopen(r);
    assert_history(r->store, "w", -1, 6, hashes);
    assert_replays(r->store, "w");
    assert_ok(tw_store_read(r->store, "w", 2, &world));
    assert_true(tw_get(world, 8, Position)->y == -7);
    tw_destroy(&world);
    assert_ok(tw_store_read(r->store, "w", 3, &world));
    const struct {
        double y;
        int32_t z;
        double x;
    } *wider = tw_get_key(world, 8, tw_find_type(world, "Position")->key);
    assert_true(wider->x == 7 && wider->y == -7 && wider->z == 42);
    tw_destroy(&world);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_BOTH(replay_uses_the_recorded_commands_and_edits),
        ON_BOTH(events_intervals_and_dormant_trees_are_stored_and_replayed),
        ON_BOTH(replay_names_the_processor_that_misbehaves),
        ON_BOTH(a_replay_that_fails_says_that_it_ran_on_a_copy),
        ON_BOTH(diff_reads_only_the_first_tick_that_differs),
        ON_BOTH(a_world_reopens_with_a_new_field_and_refuses_to_lose_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
