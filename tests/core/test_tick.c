#include <math.h>
#include <stdio.h>

#include "base/common.h"
#include "core/scene.h"

/* What happened, as text. */
typedef struct diary {
    char text[512];
    bool fails;
} diary;

static void note(diary *self, const char *what, int64_t number) {
    size_t used = strlen(self->text);
    snprintf(self->text + used, sizeof self->text - used, "%s%d ", what, (int)number);
}

static tw_world *new_world(uint32_t history) {
    tw_world *world;
    assert_ok(tw_create(&(tw_world_options){.history = history}, &world));
    return world;
}

static tw_status before_tick(tw_world *world, int64_t tick, void *user) {
    note(user, "pre", tick);
    return tick == 0 ? tw_spawn(world, NULL, TW_DEFAULT(Position)) : TW_OK;
}

static tw_status after_tick(tw_world *world, int64_t tick, void *user) {
    note(user, "post", tick);
    return tw_remove_hook(world, TW_POST_TICK, after_tick, user);
}

static tw_status note_entities(tw_world *world, void *user) {
    note(user, "saw", (int64_t)tw_entity_count(world));
    return ((diary *)user)->fails ? tw_set_error(TW_FAILED, "on purpose") : TW_OK;
}

static void add_noter(tw_world *world, diary *log, int32_t priority) {
    assert_ok(tw_add_processor_from(
        world, &(tw_processor){.name = "noter", .run_world = note_entities, .user = log},
        priority));
}

TW_PROCESSOR(split, (write, Position, p)) {
    for (size_t i = 0; i < count; i++) {
        p[i].x += 1;
        tw_buffer_spawn(tw_later(chunk, i), NULL, TW_VALUE(Position, &p[i]));
    }
}

TW_PROCESSOR(twice, (write, Position, p)) {
    for (size_t i = 0; i < count; i++) {
        p[i].x *= 2;
    }
}

TEST(a_step_goes_in_the_stated_order) {
    diary log = {0};
    tw_world *world = new_world(0);
    add_noter(world, &log, 30);
    assert_ok(tw_add_processor(world, split, 10));
    assert_ok(tw_add_processor(world, twice, 10));
    assert_fails(tw_add_processor(world, twice, 5), TW_EXISTS, "twice");
    assert_ok(tw_add_hook(world, TW_PRE_TICK, before_tick, &log));
    assert_ok(tw_add_hook(world, TW_POST_TICK, after_tick, &log));
    assert_ok(tw_run(world, 2));
    assert_string_equal(log.text, "pre0 saw1 post1 pre1 saw2 ");
    assert_true(tw_get(world, 1, Position)->x == 6);
    assert_true(tw_get(world, 2, Position)->x == 4);
    tw_destroy(&world);
}

TEST(a_failed_tick_changes_nothing_if_there_is_history) {
    for (uint32_t history = 0; history <= 1; history++) {
        diary log = {.fails = true};
        tw_world *world = new_world(history);
        assert_ok(tw_add_processor(world, split, 1));
        add_noter(world, &log, 2);
        assert_ok(tw_add_hook(world, TW_PRE_TICK, before_tick, &log));
        uint64_t hash = tw_hash(world);
        assert_fails(tw_step(world), TW_FAILED,
                     history ? "tick 0 failed: processor noter: on purpose" : "partly applied");
        assert_int_equal(tw_hash(world) == hash, history);
        log.fails = false;
        assert_ok(tw_step(world));
        assert_int_equal(tw_tick(world), 1);
        tw_destroy(&world);
    }
}

static void note_change(tw_entity entity, tw_change change, void *user) {
    note(user, change == TW_APPEARED ? "revived" : "removed", (int64_t)entity);
}

TEST(the_ring_keeps_the_last_ticks_and_rewinds_in_place) {
    tw_world *world = new_world(3);
    assert_ok(tw_spawn(world, NULL, TW_NEW(Position, 1, 0)));
    assert_ok(tw_add_processor(world, twice, 0));
    assert_ok(tw_run(world, 2));
    tw_world *past;
    assert_ok(tw_past(world, -1, &past));
    assert_true(tw_get(past, 1, Position)->x == 1 && tw_tick(past) == 0);
    assert_fails(tw_despawn(past, 1), TW_READ_ONLY, "snapshot");
    tw_destroy(&past);

    assert_ok(tw_run(world, 3));
    assert_fails(tw_past(world, 0, &past), TW_NOT_FOUND, "ticks 1 to 4");
    uint64_t hash = tw_hash(world);
    assert_ok(tw_spawn(world, NULL, TW_DEFAULT(Frozen)));
    assert_ok(tw_despawn(world, 1));
    diary log = {0};
    assert_false(tw_is_rerun(world));
    assert_ok(tw_rewind(world, 2, note_change, &log));
    assert_string_equal(log.text, "removed2 revived1 ");
    assert_true(tw_get(world, 1, Position)->x == 8 && tw_is_rerun(world));
    assert_ok(tw_run(world, 2));
    assert_true(tw_hash(world) == hash && !tw_is_rerun(world));

    tw_world *fork;
    assert_ok(tw_fork(world, &(tw_fork_options){.history = 1}, &fork));
    tw_destroy(&world);
    assert_ok(tw_rewind(fork, 3, NULL, NULL));
    assert_true(tw_get(fork, 1, Position)->x == 16);
    tw_destroy(&fork);
}

TEST(a_fork_may_take_another_seed_and_drop_what_is_pending) {
    tw_world *world = scene_new(NULL, 200);
    assert_ok(tw_run(world, 2));
    tw_world *fork;
    tw_stats stats;
    assert_ok(
        tw_fork(world, &(tw_fork_options){.seed = 5, .reseed = true, .drop_pending = true}, &fork));
    tw_read_stats(world, &stats);
    assert_true(stats.pending_changes > 0);
    tw_read_stats(fork, &stats);
    assert_true(stats.pending_changes == 0 && tw_seed(fork) == 5);
    assert_int_not_equal(tw_stream(fork, "blow"), tw_stream(world, "blow"));
    tw_destroy(&fork);
    TW_EACH(world, entity, (with, Position)) {
        assert_fails(tw_fork(world, NULL, &fork), TW_BUSY, "open query");
        assert_fails(tw_snapshot(world, &fork), TW_BUSY, "open query");
        assert_fails(tw_step(world), TW_BUSY, "open query");
        assert_fails(tw_restore(world, world), TW_BUSY, "open query");
        break;
    }
    tw_destroy(&world);
}

static tw_status apply_command(tw_world *world, const tw_command *command, void *result,
                               void *user) {
    (void)user;
    TW_TRY(tw_send(world, &(tw_message){.content = command->payload}));
    return strcmp(command->type, "spawn") == 0 ? tw_spawn(world, result, TW_DEFAULT(Frozen))
                                               : tw_fail(TW_INVALID, "no such command");
}

static tw_status give_inputs(tw_world *world, int64_t tick, void *user) {
    tw_entity entity = 0;
    assert_fails(tw_apply_command(world, &(tw_command){"nonsense", "lost"}, NULL), TW_INVALID,
                 "no such");
    TW_TRY(tick == 1 ? tw_apply_command(world, &(tw_command){"spawn", "outside"}, &entity) : TW_OK);
    note(user, "made", (int64_t)entity);
    return TW_OK;
}

static tw_status read_and_send(tw_world *world, void *user) {
    size_t count;
    const tw_message *inbox = tw_inbox(world, &count);
    for (size_t i = 0; i < count; i++) {
        note(user, inbox[i].content, tw_tick(world));
    }
    if (tw_tick(world) == 0) {
        TW_TRY(tw_send(world, &(tw_message){.content = "letter"}));
        TW_TRY(tw_send_command(world, &(tw_command){"spawn", "inside"}));
    }
    return TW_OK;
}

static tw_status record(void *user, const tw_record *record) {
    note(user, record->is_start ? "start" : record->edited ? "edited" : "tick", record->tick);
    for (size_t i = 0; i < record->command_count; i++) {
        note(user, record->commands[i].payload, record->tick);
    }
    return ((diary *)user)->fails ? tw_set_error(TW_DISK_FULL, NULL) : TW_OK;
}

TEST(messages_commands_and_edits_reach_the_tick_and_its_recorder) {
    diary log = {0};
    diary recorded = {0};
    tw_world *world = new_world(2);
    assert_ok(tw_set_host(world, &(tw_host){.apply = apply_command}));
    assert_ok(tw_set_inputs(world, give_inputs, &log));
    assert_ok(tw_set_recorder(world, &(tw_recorder){.record = record, .user = &recorded}, false));
    assert_ok(tw_add_processor_from(
        world, &(tw_processor){.name = "post", .run_world = read_and_send, .user = &log}, 0));
    assert_ok(tw_run(world, 2));
    assert_string_equal(log.text, "made0 made2 letter1 inside1 outside1 ");

    tw_world *past;
    tw_world *again;
    assert_ok(tw_past(world, 0, &past));
    assert_ok(tw_fork(past, NULL, &again));
    assert_ok(tw_step_with(again, &(tw_command){"spawn", "outside"}, 1));
    assert_int_equal(tw_hash(again), tw_hash(world));
    assert_fails(tw_restore(world, past), TW_READ_ONLY, "never rewound");

    assert_ok(tw_despawn(world, 1));
    recorded.fails = true;
    assert_fails(tw_step(world), TW_DISK_FULL, "tick 2 failed");
    recorded.fails = false;
    assert_ok(tw_run(world, 2));
    assert_string_equal(recorded.text, "start-1 tick0 tick1 outside1 edited2 edited2 tick3 ");
    tw_destroy(&past);
    tw_destroy(&again);
    tw_destroy(&world);
}

TEST(the_last_writer_of_a_field_is_found) {
    tw_world *world = scene_new(NULL, 10);
    static const char *const cases[][3] = {{"Position", "x", "move"},
                                           {"Velocity", "vy", "blow"},
                                           {"Life", "left", "age"},
                                           {"Life", "mother", "age"}};
    for (size_t i = 0; i < TWI_LENGTH(cases); i++) {
        tw_difference place = {.kind = TW_DIFFERENT_FIELD, .entity = 4};
        snprintf(place.component, sizeof place.component, "%s", cases[i][0]);
        snprintf(place.field, sizeof place.field, "%s", cases[i][1]);
        assert_ok(tw_find_writer(world, NULL, 0, &place));
        assert_string_equal(place.processor, cases[i][2]);
    }
    tw_destroy(&world);
}

TEST(a_profile_counts_each_processor) {
    tw_world *world = scene_new(NULL, 500);
    assert_ok(tw_step(world));
    assert_ok(tw_profile(world, true));
    assert_ok(tw_run(world, 3));
    assert_ok(tw_profile(world, false));
    assert_ok(tw_step(world));
    tw_processor_info infos[8];
    assert_int_equal(tw_list_processors(world, infos, 8), 6);
    assert_string_equal(infos[2].name, "age");
    for (size_t i = 0; i < 6; i++) {
        assert_true(infos[i].calls == 3 && infos[i].nanoseconds > 0);
    }
    tw_destroy(&world);
}

TEST(adding_a_processor_leaves_other_draws_alone) {
    tw_world *a = scene_new(NULL, 50);
    tw_world *b = scene_new(NULL, 50);
    assert_ok(tw_add_processor(b, twice, 0));
    assert_ok(tw_step(a));
    assert_ok(tw_step(b));
    TW_EACH(a, entity, (read, Velocity, v)) {
        assert_true(v->vx != 0 && v->vx == tw_get(b, entity, Velocity)->vx);
    }
    tw_destroy(&a);
    tw_destroy(&b);
}

TEST(draws_have_their_distributions) {
    enum { DRAWS = 100000 };
    double sums[4] = {0};
    size_t faces[6] = {0};
    for (tw_entity entity = 1; entity <= DRAWS; entity++) {
        tw_rng rng = tw_rng_for(42, entity);
        double normal = tw_normal(&rng, 3, 2);
        sums[0] += normal;
        sums[1] += (normal - 3) * (normal - 3);
        sums[2] += tw_exponential(&rng, 4);
        double first = tw_random(&rng);
        sums[3] += first * tw_random(&rng);
        faces[tw_random_below(&rng, 6)]++;
    }
    static const double means[] = {3, 4, 0.25, 0.25};
    for (size_t i = 0; i < TWI_LENGTH(means); i++) {
        assert_true(fabs(sums[i] / DRAWS / means[i] - 1) < 0.02);
    }
    for (size_t i = 0; i < TWI_LENGTH(faces); i++) {
        assert_in_range(faces[i], DRAWS / 6 - 500, DRAWS / 6 + 500);
    }
}

TW_WORLD_PROCESSOR(clear_and_fail) {
    TW_TRY(tw_clear(world));
    return tw_set_error(TW_FAILED, "too late");
}

TEST(a_failed_tick_keeps_the_local_values_of_its_dead) {
    static const tw_local_type sprite = {.size = sizeof(int)};
    tw_world *world = scene_new(&(tw_world_options){.history = 1}, 3);
    assert_ok(tw_attach(world, 2, &sprite, &(int){7}));
    assert_ok(tw_add_processor(world, clear_and_fail, 0));
    assert_fails(tw_step(world), TW_FAILED, "too late");
    assert_int_equal(*(int *)tw_attached(world, 2, &sprite), 7);
    assert_ok(tw_despawn(world, 2));
    assert_null(tw_attached(world, 2, &sprite));
    tw_destroy(&world);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_step_goes_in_the_stated_order),
        cmocka_unit_test(a_failed_tick_changes_nothing_if_there_is_history),
        cmocka_unit_test(the_ring_keeps_the_last_ticks_and_rewinds_in_place),
        cmocka_unit_test(a_fork_may_take_another_seed_and_drop_what_is_pending),
        cmocka_unit_test(messages_commands_and_edits_reach_the_tick_and_its_recorder),
        cmocka_unit_test(the_last_writer_of_a_field_is_found),
        cmocka_unit_test(a_profile_counts_each_processor),
        cmocka_unit_test(adding_a_processor_leaves_other_draws_alone),
        cmocka_unit_test(draws_have_their_distributions),
        cmocka_unit_test(a_failed_tick_keeps_the_local_values_of_its_dead),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
