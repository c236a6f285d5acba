/* Keeping matches apart, changing the input delay, and the bytes of release 0.1. */
#include "game.h"

TW_COMPONENT(Keys, (array, int8_t, key, 2));

typedef struct duel {
    gamer g[2];
    wire wires[2];
    int8_t confirmed[1000]; /* player 0's keys, as player 1 saw them */
} duel;

static void note_key(int64_t tick, const tw_world *state, void *user) {
    ((duel *)user)->confirmed[tick] = tw_resource(state, Keys)->key[0];
}

/* The wires keep what is on them. */
static void begin_match(duel *d, uint64_t match) {
    for (uint32_t p = 0; p < 2; p++) {
        free_gamer(&d->g[p]);
        tw_session_options options = {.inputs = TW_TYPE(Keys),
                                      .local_players = 1u << p,
                                      .on_confirm = p == 1 ? note_key : NULL,
                                      .user = d,
                                      .match = match};
        assert_ok(tw_create(NULL, &d->g[p].world));
        assert_ok(tw_session_create(d->g[p].world, &options, &d->g[p].session));
        assert_ok(tw_session_set_peer(d->g[p].session, 0, 2u >> p));
        d->wires[p].rng = tw_rng_for(match, p);
        d->wires[p].most_delay = 8;
    }
}

static void end_duel(duel *d) {
    for (int p = 0; p < 2; p++) {
        free_gamer(&d->g[p]);
        free_wire(&d->wires[p]);
    }
}

/* Plays frames until player 0's session has taken the key. */
static void press(duel *d, int key) {
    for (int frames = 0;; frames++) {
        assert_true(frames < 100);
        bool stepped[2];
        for (int p = 0; p < 2; p++) {
            Keys keys = {{(int8_t)key, (int8_t)key}};
            assert_ok(tw_session_step(d->g[p].session, &keys, &stepped[p]));
            pump(&d->wires[p], &d->g[p], 0, &d->g[1 - p], 0);
        }
        if (stepped[0]) {
            return;
        }
    }
}

static void hold(duel *d, int key, int ticks) {
    while (ticks-- > 0) {
        press(d, key);
    }
}

static tw_peer_info peer_of(const gamer *g) {
    tw_peer_info info;
    assert_ok(tw_read_peer(g->session, 0, &info));
    return info;
}

static void expect_clean_rematch(uint64_t first, int length, uint64_t second) {
    duel d = {0};
    begin_match(&d, first);
    hold(&d, 1, length);
    begin_match(&d, second);
    hold(&d, 2, 80);
    assert_true(peer_of(&d.g[0]).strays + peer_of(&d.g[1]).strays > 0);
    assert_true(peer_of(&d.g[0]).checked > 50);
    for (int tick = 0; tick < 50; tick++) {
        assert_int_equal(d.confirmed[tick], 2);
    }
    end_duel(&d);
}

TEST(packets_of_another_match_are_dropped_however_short_it_was) {
    for (int length = 3; length < 30; length += 3) {
        expect_clean_rematch(7, length, UINT64_MAX);
        expect_clean_rematch(0, length, 8);
        expect_clean_rematch(7, length, 0);
    }
}

TEST(those_of_a_long_match_are_dropped_even_without_a_number) {
    expect_clean_rematch(0, 100, 0);
}

TEST(a_save_of_another_match_is_refused) {
    gamer host = new_gamer((tw_session_options){.local_players = 3, .match = 5});
    tw_bytes saved = {0};
    assert_ok(tw_session_save(host.session, &saved));
    gamer late = {.world = new_game(NULL)};
    tw_session_options options = {.inputs = TW_TYPE(Pads), .players = 2, .match = 6};
    assert_fails(tw_session_join(late.world, &options, saved.data, saved.size, &late.session),
                 TW_MISMATCH, "another match");
    options.match = 5;
    assert_ok(tw_session_join(late.world, &options, saved.data, saved.size, &late.session));
    tw_bytes_free(&saved);
    free_gamer(&host);
    free_gamer(&late);
}

TEST(a_delay_that_changes_loses_no_input) {
    duel d = {0};
    tw_rng rng = {5, 0};
    begin_match(&d, 1);
    for (int key = 1; key <= 120; key++) {
        if (key % 4 == 0) {
            assert_ok(tw_session_set_delay(d.g[key / 4 % 2].session, tw_random_below(&rng, 7)));
        }
        hold(&d, key, 1 + (int)tw_random_below(&rng, 3));
    }
    hold(&d, 120, 30);
    int64_t last = info_of(&d.g[1]).confirmed;
    for (int64_t tick = 1; tick <= last; tick++) {
        assert_in_range(d.confirmed[tick] - d.confirmed[tick - 1], 0, 1);
    }
    assert_int_equal(d.confirmed[last], 120);
    end_duel(&d);
}

static int ticks_until_felt(gamer *g, int8_t steer) {
    int ticks = -1;
    for (; tw_resource(g->world, Pads)->steer[0] != steer; ticks++) {
        assert_ok(tw_session_step(g->session, &(Pads){.steer = {steer}}, NULL));
    }
    return ticks;
}

TEST(a_longer_delay_comes_at_once_and_a_shorter_one_as_inputs_repeat) {
    gamer g = new_gamer((tw_session_options){.local_players = 3, .input_delay = 1});
    assert_int_equal(ticks_until_felt(&g, 1), 1);
    assert_ok(tw_session_set_delay(g.session, 4));
    assert_int_equal(ticks_until_felt(&g, 2), 4);
    assert_ok(tw_session_set_delay(g.session, 0));
    assert_int_equal(ticks_until_felt(&g, 3), 4);
    assert_int_equal(info_of(&g).input_delay, 0);
    assert_int_equal(ticks_until_felt(&g, 4), 0);
    assert_fails(tw_session_set_delay(g.session, TW_MAX_WINDOW + 1), TW_LIMIT, "128");
    free_gamer(&g);
}

/* Written by release 0.1: player 0's first packet; player 1's after pressing 1, 2 and 3; and player
 * 0's session after pressing 9 three times and reading that. */
static const char HELLO_OF_0_1[] =
    "\x54\x57\x70\x01\x00\x00\x00\x74\xf0\x5a\xbb\x2d\x2d\x81\x11\x02\x01\x00\x00\x01\xec\xd9"
    "\x81\x83\xf1\xf9\x51\xcf\x02\x00\x00\x32\x6e\x2b\x30\xa3\xa1\x06\x03";
static const char PACKET_OF_0_1[] =
    "\x54\x57\x70\x01\x00\x00\x00\x74\xf0\x5a\xbb\x2d\x2d\x81\x11\x02\x01\x03\x06\x04\xec\xd9"
    "\x81\x83\xf1\xf9\x51\xcf\x01\x05\x02\x05\x03\x01\x02\x03\x80\x9a\x53\xb1\x34\xf4\xea\x21";
static const char SAVE_OF_0_1[] =
    "\x54\x57\x73\x01\x00\x00\x00\x74\xf0\x5a\xbb\x2d\x2d\x81\x11\x02\x00\x00\x54\x57\x53\x54"
    "\x01\x00\x03\x00\x00\x00\x00\x00\x00\x00\x83\xd0\xe9\xe4\xfb\xd5\xc7\x95\x3a\xc9\x19\x50"
    "\x65\xfd\xaf\xce\x00\x00\x00\x00\x00\x00\x00\x00\x15\x06\x00\x00\x01\x00\x05\x4b\x65\x79"
    "\x73\x00\x00\x00\x01\x04\x6b\x65\x79\x00\x02\x01\x02\x00\x01\x00\x01\x09\x03\x00\xd2\xf6"
    "\xbf\x4c\x37\xcf\x9f\xdb\x73\x86\x0e\x2a\xd8\xe7\xfa\xf1";

TEST(the_packets_and_saves_of_0_1_are_read_and_a_plain_packet_is_as_it_was) {
    duel d = {0};
    begin_match(&d, 0);
    tw_bytes hello = {0};
    assert_ok(tw_session_write(d.g[0].session, 0, &hello));
    assert_int_equal(hello.size, sizeof HELLO_OF_0_1 - 1);
    assert_memory_equal(hello.data, HELLO_OF_0_1, hello.size);
    tw_bytes_free(&hello);
    assert_ok(tw_session_read(d.g[0].session, 0, PACKET_OF_0_1, sizeof PACKET_OF_0_1 - 1));
    for (int8_t key = 1; key <= 3; key++) {
        assert_ok(tw_session_step(d.g[0].session, &(Keys){{9}}, NULL));
        assert_int_equal(tw_resource(d.g[0].world, Keys)->key[1], key);
    }

    tw_session_destroy(&d.g[1].session);
    assert_ok(tw_session_join(d.g[1].world, &(tw_session_options){.inputs = TW_TYPE(Keys)},
                              SAVE_OF_0_1, sizeof SAVE_OF_0_1 - 1, &d.g[1].session));
    assert_int_equal(tw_hash(d.g[1].world), tw_hash(d.g[0].world));
    end_duel(&d);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(packets_of_another_match_are_dropped_however_short_it_was),
        cmocka_unit_test(those_of_a_long_match_are_dropped_even_without_a_number),
        cmocka_unit_test(a_save_of_another_match_is_refused),
        cmocka_unit_test(a_delay_that_changes_loses_no_input),
        cmocka_unit_test(a_longer_delay_comes_at_once_and_a_shorter_one_as_inputs_repeat),
        cmocka_unit_test(the_packets_and_saves_of_0_1_are_read_and_a_plain_packet_is_as_it_was),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
