/* One session's ticks: prediction, rewinding, confirmation, recording and the sync test. */
#include <stdio.h>

#include "game.h"

/* Players 0 and 1, who have shaken hands. */
static void pair_up(gamer *a, gamer *b, tw_session_options options) {
    options.local_players = 1;
    *a = new_gamer(options);
    *b = new_gamer((tw_session_options){.local_players = 2});
    assert_ok(tw_session_set_peer(a->session, 0, 2));
    assert_ok(tw_session_set_peer(b->session, 0, 1));
    assert_ok(send_packet(a, 0, b, 0));
    assert_ok(send_packet(b, 0, a, 0));
}

static void press(gamer *g, int ticks, Pads pads) {
    for (int i = 0; i < ticks; i++) {
        bool stepped;
        assert_ok(tw_session_step(g->session, &pads, &stepped));
        assert_true(stepped);
    }
}

static const Pads IDLE;

TEST(prediction_stops_at_the_window_and_a_right_one_is_not_rerun) {
    gamer a, b;
    pair_up(&a, &b, (tw_session_options){.window = 3});
    press(&a, 3, IDLE);
    bool stepped;
    assert_ok(tw_session_step(a.session, &IDLE, &stepped));
    assert_false(stepped);
    assert_int_equal(info_of(&a).confirmed, -1);

    press(&b, 2, IDLE);
    assert_ok(send_packet(&b, 0, &a, 0));
    press(&a, 1, IDLE);
    assert_int_equal(info_of(&a).confirmed, 1);
    assert_int_equal(info_of(&a).rewinds, 0);
    assert_int_equal(tw_tick(tw_session_state(a.session, 0)), 1);
    assert_int_equal(tw_hash(tw_session_state(a.session, 3)), tw_hash(a.world));
    assert_null(tw_session_state(a.session, 4));
    uint64_t hash;
    assert_ok(tw_session_hash(a.session, 1, &hash));
    assert_int_equal(hash, tw_hash(tw_session_state(a.session, 1)));
    assert_fails(tw_session_hash(a.session, 2, &hash), TW_NOT_FOUND, "tick 2");
    free_gamer(&a);
    free_gamer(&b);
}

TEST(a_world_that_was_stepped_behind_its_session_is_put_back) {
    gamer a = new_gamer((tw_session_options){.local_players = 3});
    press(&a, 2, IDLE);
    uint64_t hash = tw_hash(a.world);
    assert_ok(tw_step(a.world));
    assert_fails(tw_session_step(a.session, &IDLE, NULL), TW_MISMATCH, "from tick 2 to 3");
    assert_int_equal(tw_hash(a.world), hash);
    press(&a, 1, IDLE);
    assert_int_equal(info_of(&a).confirmed, 2);
    free_gamer(&a);
}

TEST(the_worlds_own_history_follows_the_corrections) {
    gamer a, b;
    pair_up(&a, &b, (tw_session_options){0});
    assert_ok(tw_set_history(a.world, 20));
    press(&a, 6, (Pads){.fire[0] = true});
    press(&b, 2, IDLE);
    press(&b, 4, (Pads){.steer[1] = 1});
    assert_ok(send_packet(&b, 0, &a, 0));
    assert_ok(tw_session_settle(a.session));
    for (int64_t tick = -1; tick < 6; tick++) {
        tw_world *past;
        assert_ok(tw_past(a.world, tick, &past));
        assert_true(tick < 0 || tw_hash(past) == tw_hash(tw_session_state(a.session, tick)));
        tw_destroy(&past);
    }
    free_gamer(&a);
    free_gamer(&b);
}

typedef struct tally {
    int events, removed, revived, reruns;
} tally;

static void count_event(int64_t tick, const void *event, size_t size, void *user) {
    (void)tick, (void)event, (void)size;
    ((tally *)user)->events++;
}

static void count_change(tw_entity entity, tw_change change, void *user) {
    (void)entity;
    ((tally *)user)->removed += change == TW_DISAPPEARED;
    ((tally *)user)->revived += change == TW_APPEARED;
}

static tw_status count_rerun(tw_world *world, int64_t tick, void *user) {
    (void)tick;
    ((tally *)user)->reruns += tw_is_rerun(world);
    return TW_OK;
}

TEST(a_wrong_prediction_is_undone_and_its_events_never_come) {
    tally seen = {0};
    gamer a, b;
    pair_up(
        &a, &b,
        (tw_session_options){.on_event = count_event, .on_rewind = count_change, .user = &seen});
    assert_ok(tw_add_hook(a.world, TW_PRE_TICK, count_rerun, &seen));
    press(&b, 1, (Pads){.fire[1] = true});
    assert_ok(send_packet(&b, 0, &a, 0));
    press(&a, 7, IDLE); /* predicts that the fire is held, and the first shot expires */
    assert_int_equal(tw_entity_count(a.world), SEATS + 6);

    press(&b, 6, IDLE);
    assert_ok(send_packet(&b, 0, &a, 0));
    assert_ok(tw_session_settle(a.session));
    assert_int_equal(tw_hash(a.world), tw_hash(b.world));
    assert_int_equal(seen.events, 1);
    assert_int_equal(seen.removed, 6);
    assert_int_equal(seen.revived, 1);
    assert_int_equal(seen.reruns, 6);
    assert_int_equal(info_of(&a).rerun_ticks, 6);
    free_gamer(&a);
    free_gamer(&b);
}

static void let_go_of_fire(void *inputs, uint32_t player, int64_t tick, void *user) {
    (void)tick, (void)user;
    ((Pads *)inputs)->fire[player] = false;
}

TEST(a_game_can_predict_for_itself) {
    gamer a, b;
    pair_up(&a, &b, (tw_session_options){.predict = let_go_of_fire});
    press(&b, 1, (Pads){.steer[1] = 1, .fire[1] = true});
    assert_ok(send_packet(&b, 0, &a, 0));
    press(&a, 3, IDLE);
    assert_int_equal(tw_entity_count(a.world), SEATS + 1);
    assert_int_equal(tw_resource(a.world, Pads)->steer[1], 1);
    free_gamer(&a);
    free_gamer(&b);
}

TEST(input_delay_postpones_local_inputs_and_null_repeats_them) {
    gamer g = new_gamer((tw_session_options){.local_players = 3, .input_delay = 2});
    press(&g, 1, (Pads){.steer = {5, 6, 7}});
    for (int tick = 1; tick < 5; tick++) {
        assert_ok(tw_session_step(g.session, NULL, NULL));
        assert_int_equal(tw_resource(g.world, Pads)->steer[1], tick < 2 ? 0 : 6);
        assert_int_equal(tw_resource(g.world, Pads)->steer[2], 0); /* an empty seat */
    }
    free_gamer(&g);
}

TEST(a_player_who_left_can_be_taken_over) {
    gamer a, b;
    pair_up(&a, &b, (tw_session_options){0});
    press(&a, 8, IDLE);
    tw_session_remove_peer(a.session, 0);
    assert_fails(send_packet(&b, 0, &a, 0), TW_NOT_FOUND, "no peer 0");
    assert_ok(tw_session_set_local(a.session, 3));
    press(&a, 1, (Pads){.steer[1] = 1});
    assert_int_equal(info_of(&a).confirmed, 8);
    assert_true(tw_get(a.world, 2, Ship)->x > 0);
    free_gamer(&a);
    free_gamer(&b);
}

/* Replays what it is sent as a store would: from `edited`, or else from the tick before. */
typedef struct tape {
    tw_world *last;
    int records, edits, released;
    bool full;
} tape;

static tw_status record_on_tape(void *user, const tw_record *record) {
    tape *t = user;
    if (t->full) {
        return tw_fail(TW_DISK_FULL, "the tape is full");
    }
    assert_int_equal(record->tick, t->records - 1);
    assert_int_equal(record->is_start, t->records++ == 0);
    if (!record->is_start) {
        tw_world *replay;
        assert_ok(tw_fork(record->edited ? record->edited : t->last, NULL, &replay));
        assert_ok(tw_step(replay));
        assert_int_equal(tw_hash(replay), tw_hash(record->state));
        tw_destroy(&replay);
    }
    t->edits += record->edited != NULL;
    tw_destroy(&t->last);
    return tw_snapshot(record->state, &t->last);
}

static void release_tape(void *user) {
    tw_destroy(&((tape *)user)->last);
    ((tape *)user)->released++;
}

TEST(a_recorder_gets_only_confirmed_ticks_and_can_replay_them) {
    tape t = {0};
    gamer a, b;
    tw_recorder recorder = {.record = record_on_tape, .release = release_tape, .user = &t};
    pair_up(&a, &b, (tw_session_options){.recorder = &recorder});
    press(&a, 6, (Pads){.steer[0] = 1});
    assert_int_equal(t.records, 0);

    press(&b, 2, IDLE);
    press(&b, 2, (Pads){.fire[1] = true});
    assert_ok(send_packet(&b, 0, &a, 0));
    t.full = true;
    assert_fails(tw_session_settle(a.session), TW_DISK_FULL, "tape");
    assert_int_equal(info_of(&a).confirmed, -1);
    t.full = false;
    assert_ok(tw_session_settle(a.session));
    assert_int_equal(t.records, 1 + 4);
    assert_int_equal(t.edits, 2);
    assert_int_equal(tw_entity_count(t.last), SEATS + 2);
    free_gamer(&a);
    free_gamer(&b);
    assert_int_equal(t.released, 1);
}

static tw_status fail_on_request(tw_world *world, int64_t tick, void *user) {
    TW_TRY(tw_spawn(world, NULL, TW_NEW(Shot, .life = 2)));
    return tick == *(int64_t *)user ? tw_fail(TW_FAILED, "on request") : TW_OK;
}

TEST(a_rerun_that_fails_goes_on_later) {
    gamer a, b;
    pair_up(&a, &b, (tw_session_options){0});
    int64_t failing = -1, never = -1;
    assert_ok(tw_add_hook(a.world, TW_PRE_TICK, fail_on_request, &failing));
    assert_ok(tw_add_hook(b.world, TW_PRE_TICK, fail_on_request, &never));
    press(&a, 5, IDLE);
    press(&b, 5, (Pads){.steer[1] = -1});
    assert_ok(send_packet(&b, 0, &a, 0));
    failing = 3;
    assert_fails(tw_session_settle(a.session), TW_FAILED, "on request");
    assert_int_equal(tw_hash(a.world), tw_hash(tw_session_state(b.session, 2)));
    failing = -1;
    assert_ok(tw_session_settle(a.session));
    assert_int_equal(tw_hash(a.world), tw_hash(b.world));
    free_gamer(&a);
    free_gamer(&b);
}

static void step_from_inside(int64_t tick, const tw_world *state, void *user) {
    (void)tick, (void)state;
    assert_fails(tw_session_step(((gamer *)user)->session, NULL, NULL), TW_BUSY, "callback");
}

TEST(callbacks_cannot_drive_the_session_and_forks_outlive_it) {
    gamer g;
    g = new_gamer(
        (tw_session_options){.local_players = 3, .on_confirm = step_from_inside, .user = &g});
    press(&g, 1, (Pads){.fire[0] = true});
    tw_world *fork;
    assert_ok(tw_fork(g.world, NULL, &fork));
    free_gamer(&g);
    assert_ok(tw_step(fork)); /* emits, to no one */
    assert_int_equal(tw_entity_count(fork), SEATS + 2);
    tw_destroy(&fork);
}

TW_COMPONENT(Scalar, (int32_t, button));
TW_COMPONENT(Crowd, (array, uint8_t, button, 33));

TEST(wrong_options_are_refused) {
    tw_world *world = new_game(NULL);
    uint64_t hash = tw_hash(world);
    const struct {
        tw_session_options options;
        tw_status status;
        const char *words;
    } cases[] = {
        {{.inputs = NULL}, TW_INVALID, "type for its inputs"},
        {{.inputs = TW_TYPE(Scalar)}, TW_INVALID, "Scalar.button"},
        {{.inputs = TW_TYPE(Pads), .players = 4}, TW_INVALID, "Pads.steer"},
        {{.inputs = TW_TYPE(Crowd)}, TW_LIMIT, "32 players"},
        {{.inputs = TW_TYPE(Pads), .local_players = 8}, TW_INVALID, "0x8"},
        {{.inputs = TW_TYPE(Pads), .window = TW_MAX_WINDOW + 1}, TW_LIMIT, "window"},
    };
    tw_session *session, *second;
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        assert_fails(tw_session_create(world, &cases[i].options, &session), cases[i].status,
                     cases[i].words);
        assert_null(session);
        assert_int_equal(tw_hash(world), hash);
    }
    tw_session_options options = {.inputs = TW_TYPE(Pads)};
    assert_ok(tw_set_recorder(world, &(tw_recorder){.record = record_on_tape}, false));
    assert_fails(tw_session_create(world, &options, &session), TW_INVALID, "recorder");
    assert_ok(tw_set_recorder(world, NULL, false));
    assert_ok(tw_session_create(world, &options, &session));
    assert_fails(tw_session_create(world, &options, &second), TW_EXISTS, "already");
    assert_fails(tw_session_set_peer(session, TW_MAX_PEERS, 1), TW_LIMIT, "64");
    tw_session_destroy(&session);
    assert_ok(tw_session_create(world, &options, &second));
    tw_session_destroy(&second);
    tw_destroy(&world);
}

static void lag_and_correct(gamer *a, gamer *b) {
    Pads pads = {.steer[1] = (int8_t)(tw_tick(b->world) % 3), .fire[1] = true};
    press(a, 4, IDLE);
    press(b, 4, pads);
    assert_ok(send_packet(a, 0, b, 0));
    assert_ok(send_packet(b, 0, a, 0));
}

static void meter_player_0(gamer *a, gamer *b, meter *m) {
    pair_up(a, b, (tw_session_options){0});
    free_gamer(a);
    a->world = new_game(&(tw_world_options){.allocator = metered(m)});
    tw_session_options options = {.inputs = TW_TYPE(Pads), .players = 2, .local_players = 1};
    assert_ok(tw_session_create(a->world, &options, &a->session));
    assert_ok(tw_session_set_peer(a->session, 0, 2));
    assert_ok(send_packet(b, 0, a, 0));
}

TEST(the_steady_state_allocates_nothing) {
    meter m = {0};
    gamer a, b;
    meter_player_0(&a, &b, &m);
    for (int i = 0; i < 40; i++) {
        lag_and_correct(&a, &b);
    }
    size_t calls = m.calls;
    for (int i = 0; i < 100; i++) {
        lag_and_correct(&a, &b);
    }
    assert_true(info_of(&a).rewinds > 100);
    assert_int_equal(m.calls, calls);
    free_gamer(&a);
    free_gamer(&b);
    assert_int_equal(m.live, 0);
}

TEST(a_session_survives_the_refusal_of_any_allocation) {
    for (size_t nth = 1, refused = 1; refused; nth++) {
        meter m = {0};
        gamer a, b;
        meter_player_0(&a, &b, &m);
        m.refuse = m.calls + nth;
        press(&b, 6, (Pads){.fire[1] = true});
        for (int tries = 0; info_of(&a).confirmed < 5; tries++) {
            assert_true(tries < 10);
            if (info_of(&a).tick == 4) {
                assert_ok(send_packet(&b, 0, &a, 0));
            }
            tw_status status = tw_session_step(a.session, &IDLE, NULL);
            assert_true(status == TW_OK || status == TW_NO_MEMORY);
        }
        assert_int_equal(tw_hash(a.world), tw_hash(b.world));
        refused = m.calls >= m.refuse;
        free_gamer(&a);
        free_gamer(&b);
        assert_int_equal(m.live, 0);
    }
}

/* ---- The sync test ---- */

TEST(the_sync_test_passes_a_sound_game_and_releases_each_event_once) {
    tally seen = {0};
    gamer g = new_gamer((tw_session_options){
        .local_players = 3, .sync_test = true, .on_event = count_event, .user = &seen});
    tw_world *plain = new_game(NULL);
    int shots = 0;
    for (int tick = 0; tick < 200; tick++) {
        Pads pads = scripted_pads(tick, 2);
        shots += pads.fire[0] + pads.fire[1];
        press(&g, 1, pads);
        step_scripted(plain, 2);
    }
    assert_int_equal(tw_hash(g.world), tw_hash(plain));
    assert_true(shots > 0);
    assert_int_equal(seen.events, shots);
    tw_destroy(&plain);
    free_gamer(&g);
}

TW_WORLD_PROCESSOR(gusts) {
    int *calls = user;
    tw_get_mut(world, 2, Ship)->x += tw_tick(world) >= 5 ? ++*calls : 0;
    return TW_OK;
}

TW_WORLD_PROCESSOR(bonus) {
    int *given = user;
    if (tw_tick(world) == 5) {
        tw_get_mut(world, 2, Ship)->x += *given ? 0 : 10;
        *given = 1;
    }
    return TW_OK;
}

/* Runs a game with that processor, which hides an int, at that priority. */
static void expect_blame(const tw_processor *culprit, int32_t priority) {
    int hidden = 0;
    tw_processor processor = *culprit;
    processor.user = &hidden;
    gamer g = {.world = new_game(NULL)};
    assert_ok(tw_add_processor_from(g.world, &processor, priority));
    tw_session_options options = {.inputs = TW_TYPE(Pads), .local_players = 7, .sync_test = true};
    assert_ok(tw_session_create(g.world, &options, &g.session));
    Pads pads = {.steer = {1, 1, 1}};
    press(&g, 5, pads);
    assert_fails(tw_session_step(g.session, &pads, NULL), TW_MISMATCH, culprit->name);
    assert_non_null(strstr(tw_error(), "tick 5"));
    tw_difference found = info_of(&g).difference;
    assert_int_equal(found.entity, 2);
    assert_string_equal(found.component, "Ship");
    assert_string_equal(found.field, "x");
    assert_string_equal(found.processor, culprit->name);
    assert_int_equal(tw_tick(g.world), 6);
    free_gamer(&g);
}

TEST(the_sync_test_names_the_processor_even_if_another_writes_the_field_later) {
    expect_blame(TW_PROCESSOR_OF(gusts), 0);
    expect_blame(TW_PROCESSOR_OF(gusts), 9);
}

TEST(the_sync_test_catches_hidden_state_that_changes_only_once) {
    expect_blame(TW_PROCESSOR_OF(bonus), 0);
    expect_blame(TW_PROCESSOR_OF(bonus), 9);
}

TEST(the_sync_test_catches_an_edit_between_ticks) {
    gamer g = new_gamer((tw_session_options){.local_players = 3, .sync_test = true});
    press(&g, 3, IDLE);
    tw_get_mut(g.world, 1, Ship)->x = 99;
    assert_fails(tw_session_step(g.session, &IDLE, NULL), TW_MISMATCH, "Ship.x");
    assert_string_equal(info_of(&g).difference.processor, "");
    free_gamer(&g);
}

static tw_status open_session(uint32_t players, uint32_t bytes, uint32_t ticks) {
    static char names[65][16];
    tw_field fields[65];
    uint32_t count = bytes / 8 + bytes % 8;
    for (uint32_t i = 0; i < count; i++) {
        snprintf(names[i], sizeof *names, "f%u", (unsigned)i);
        fields[i] =
            (tw_field){names[i], i < bytes / 8 ? TW_U64 : TW_U8, TW_ARRAY, .length = players};
    }
    tw_world *world;
    tw_session *session;
    tw_session_options options = {.local_players = 1, .window = 128, .input_delay = ticks};
    assert_ok(tw_create(NULL, &world));
    assert_ok(
        tw_define(world, &(tw_type){"Inputs", fields, .field_count = count}, &options.inputs));
    tw_status status = tw_session_create(world, &options, &session);
    if (status == TW_OK) {
        assert_ok(tw_session_set_peer(session, 63, UINT32_C(1) << 31));
    }
    tw_session_destroy(&session);
    tw_destroy(&world);
    return status;
}

TEST(a_session_may_reach_every_limit_at_once) {
    assert_ok(open_session(32, 512, 128));
    assert_fails(open_session(32, 513, 128), TW_LIMIT, "limit is 512");
    assert_fails(open_session(32, 512, 129), TW_LIMIT, "128 ticks");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(prediction_stops_at_the_window_and_a_right_one_is_not_rerun),
        cmocka_unit_test(a_world_that_was_stepped_behind_its_session_is_put_back),
        cmocka_unit_test(the_worlds_own_history_follows_the_corrections),
        cmocka_unit_test(a_wrong_prediction_is_undone_and_its_events_never_come),
        cmocka_unit_test(a_game_can_predict_for_itself),
        cmocka_unit_test(input_delay_postpones_local_inputs_and_null_repeats_them),
        cmocka_unit_test(a_player_who_left_can_be_taken_over),
        cmocka_unit_test(a_recorder_gets_only_confirmed_ticks_and_can_replay_them),
        cmocka_unit_test(a_rerun_that_fails_goes_on_later),
        cmocka_unit_test(callbacks_cannot_drive_the_session_and_forks_outlive_it),
        cmocka_unit_test(wrong_options_are_refused),
        cmocka_unit_test(the_steady_state_allocates_nothing),
        cmocka_unit_test(a_session_survives_the_refusal_of_any_allocation),
        cmocka_unit_test(the_sync_test_passes_a_sound_game_and_releases_each_event_once),
        cmocka_unit_test(the_sync_test_names_the_processor_even_if_another_writes_the_field_later),
        cmocka_unit_test(the_sync_test_catches_hidden_state_that_changes_only_once),
        cmocka_unit_test(the_sync_test_catches_an_edit_between_ticks),
        cmocka_unit_test(a_session_may_reach_every_limit_at_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
