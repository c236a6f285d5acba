/* Predicted events: each is told once, and cancelled if it did not happen. */
#include "game.h"

enum { TICKS = 300 };

/* It has padding, which each run of a tick fills differently, and text, which each makes anew. */
TW_COMPONENT(Bang, (int8_t, player), (int64_t, serial), (tw_text, sound));

/* A player who fires raises `steer` equal events, or one with the tick in it if that is 0. */
TW_WORLD_PROCESSOR(bang) {
    static int runs;
    const Pads *pads = tw_resource(world, Pads);
    for (int8_t player = 0; player < 2; player++) {
        Bang event;
        memset(&event, ++runs, sizeof event);
        event.player = player;
        event.serial = pads->steer[player] == 0 ? tw_tick(world) : 0;
        TW_TRY(tw_make_text(world, "crack", &event.sound));
        for (int i = 0; pads->fire[player] && (i == 0 || i < pads->steer[player]); i++) {
            TW_TRY(tw_raise(world, TW_VALUE(Bang, &event)));
        }
    }
    return TW_OK;
}

typedef struct ear {
    gamer g;
    int told[2][TICKS];
    int cancelled[2][TICKS];
    int total_told, total_cancelled;
} ear;

static void hear(int64_t tick, const void *event, bool cancelled, void *user) {
    ear *e = user;
    const Bang *heard = event;
    assert_string_equal(tw_text_string(&heard->sound), "crack");
    (cancelled ? e->cancelled : e->told)[heard->player][tick]++;
    *(cancelled ? &e->total_cancelled : &e->total_told) += 1;
    assert_true(e->cancelled[heard->player][tick] <= e->told[heard->player][tick]);
}

static void seat(ear *e, uint32_t player, const tw_world_options *world_options) {
    *e = (ear){.g.world = new_game(world_options)};
    assert_ok(tw_add_processor(e->g.world, bang, 9));
    tw_session_options options = {
        .inputs = TW_TYPE(Pads), .players = 2, .local_players = 1u << player};
    assert_ok(tw_session_create(e->g.world, &options, &e->g.session));
    assert_ok(tw_session_set_peer(e->g.session, 0, 2u >> player));
    assert_ok(tw_session_listen(e->g.session, TW_TYPE(Bang), hear, e));
}

static Pads firing_at(int64_t tick) {
    Pads pads = scripted_pads(tick, 2);
    memset(pads.steer, 0, sizeof pads.steer);
    return pads;
}

TEST(under_loss_each_true_event_is_told_once_and_each_false_one_is_cancelled) {
    static ear e[2];
    seat(&e[0], 0, NULL);
    seat(&e[1], 1, NULL);
    wire wires[2] = {{.rng = {1, 0}, .most_delay = 7}, {.rng = {2, 0}, .most_delay = 7}};
    while (info_of(&e[0].g).confirmed < TICKS - 1 || info_of(&e[1].g).confirmed < TICKS - 1) {
        for (int p = 0; p < 2; p++) {
            int64_t tick = info_of(&e[p].g).tick;
            Pads pads = firing_at(tick);
            bool stepped = false;
            assert_ok(tick < TICKS ? tw_session_step(e[p].g.session, &pads, &stepped)
                                   : tw_session_settle(e[p].g.session));
            assert_true(!stepped || e[p].told[p][tick] == pads.fire[p]); /* its own, at once */
            pump(&wires[p], &e[p].g, 0, &e[1 - p].g, 0);
        }
    }
    for (int p = 0; p < 2; p++) {
        for (int tick = 0; tick < TICKS; tick++) {
            for (int player = 0; player < 2; player++) {
                assert_in_range(e[p].told[player][tick], 0, 1);
                assert_int_equal(e[p].told[player][tick] - e[p].cancelled[player][tick],
                                 firing_at(tick).fire[player]);
            }
        }
        assert_true(e[p].total_cancelled > 0);
        free_gamer(&e[p].g);
        free_wire(&wires[p]);
    }
}

/* A digit is the number of equal events that player 1 raises in a tick. */
static void act(ear *e, const char *script) {
    for (; *script; script++) {
        Pads pads = {.steer[1] = (int8_t)(*script - '0'), .fire[1] = *script != '0'};
        assert_ok(tw_session_step(e->g.session, &pads, NULL));
    }
}

static void guess(void *inputs, uint32_t player, int64_t tick, void *script) {
    (void)player;
    char digit = ((const char *)script)[tick];
    *(Pads *)inputs = (Pads){.steer[1] = (int8_t)(digit - '0'), .fire[1] = digit != '0'};
}

/* Player 0 runs `ahead` ticks on its guess, then learns the truth, and runs the rest. */
static void expect_counts(const char *guessed, const char *truth, size_t ahead, int told,
                          int cancelled) {
    static ear a, b;
    seat(&a, 0, NULL);
    seat(&b, 1, NULL);
    tw_session_destroy(&a.g.session);
    tw_session_options options = {.inputs = TW_TYPE(Pads),
                                  .players = 2,
                                  .local_players = 1,
                                  .predict = guess,
                                  .user = (void *)guessed};
    assert_ok(tw_session_create(a.g.world, &options, &a.g.session));
    assert_ok(tw_session_set_peer(a.g.session, 0, 2));
    assert_ok(tw_session_listen(a.g.session, TW_TYPE(Bang), hear, &a));
    assert_ok(send_packet(&a.g, 0, &b.g, 0));
    act(&b, truth);
    for (size_t tick = 0; truth[tick]; tick++) {
        if (tick == ahead) {
            assert_ok(send_packet(&b.g, 0, &a.g, 0));
        }
        act(&a, "0");
    }
    assert_int_equal(a.total_told, told);
    assert_int_equal(a.total_cancelled, cancelled);
    free_gamer(&a.g);
    free_gamer(&b.g);
}

TEST(an_event_that_moves_a_little_is_the_same_one) {
    expect_counts("00100000", "01000000", 6, 1, 0);
    expect_counts("00100000", "00001000", 6, 1, 0);
    expect_counts("00100000", "00001000", 3, 1, 0); /* to a tick that has yet to run */
    expect_counts("00100000", "00000100", 6, 2, 1);
    expect_counts("01010000", "00010100", 6, 3,
                  1); /* the one that stayed is not taken for another */
}

TEST(equal_events_of_one_tick_are_counted) {
    expect_counts("00300000", "00300010", 6, 4, 0);
    expect_counts("00300000", "00100000", 6, 3, 2);
    expect_counts("00100000", "00300000", 6, 3, 0);
    expect_counts("00300000", "01110000", 6, 3, 0);
}

TEST(no_event_is_lost_or_repeated_when_an_allocation_is_refused) {
    static ear a, b;
    for (size_t nth = 1, refused = 1; refused; nth++) {
        meter m = {0};
        seat(&a, 0, &(tw_world_options){.allocator = metered(&m)});
        seat(&b, 1, NULL);
        assert_ok(send_packet(&a.g, 0, &b.g, 0));
        act(&b, "2");
        assert_ok(send_packet(&b.g, 0, &a.g, 0));
        act(&b, "0000300");
        m.refuse = m.calls + nth;
        while (info_of(&a.g).tick < 8) {
            /* A step may fail after its tick has run, and then the next call tells the events. */
            if (info_of(&a.g).tick == 3) {
                while (tw_session_settle(a.g.session) == TW_NO_MEMORY) {
                }
                assert_ok(send_packet(&b.g, 0, &a.g, 0));
            }
            tw_status status = tw_session_step(a.g.session, &(Pads){{0}, {0}}, NULL);
            assert_true(status == TW_OK || status == TW_NO_MEMORY);
        }
        refused = m.calls >= m.refuse;
        m.refuse = 0;
        assert_ok(tw_session_settle(a.g.session));
        assert_int_equal(a.total_told, 9);
        assert_int_equal(a.total_cancelled, 4);
        free_gamer(&a.g);
        free_gamer(&b.g);
        assert_int_equal(m.live, 0);
    }
}

TEST(a_type_has_one_listener) {
    static ear e;
    seat(&e, 0, NULL);
    assert_fails(tw_session_listen(e.g.session, TW_TYPE(Bang), hear, &e), TW_EXISTS, "Bang");
    assert_fails(tw_session_listen(e.g.session, TW_TYPE(Shot), NULL, &e), TW_INVALID, "function");
    assert_fails(tw_session_listen(e.g.session, NULL, hear, &e), TW_INVALID, "NULL");
    free_gamer(&e.g);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(under_loss_each_true_event_is_told_once_and_each_false_one_is_cancelled),
        cmocka_unit_test(an_event_that_moves_a_little_is_the_same_one),
        cmocka_unit_test(equal_events_of_one_tick_are_counted),
        cmocka_unit_test(no_event_is_lost_or_repeated_when_an_allocation_is_refused),
        cmocka_unit_test(a_type_has_one_listener),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
