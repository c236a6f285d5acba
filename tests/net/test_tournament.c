/* Four players and a spectator, whose inputs are an array of structs. In each match the input delay
 * changes and a player disconnects, and a rematch follows over the same wires. */
#include "game.h"

enum { PLAYERS = 4, SPECTATOR = PLAYERS, PEERS, TICKS = 90, MOST_FRAMES = 2000 };

TW_ENUM(Gun, IDLE, FIRING);
TW_COMPONENT(Stick, (int8_t, turn), (enum, Gun, gun), (array, bool, buttons, 3));
TW_COMPONENT(Sticks, (structs, Stick, of, PLAYERS), (array, uint8_t, taunt, PLAYERS));
TW_COMPONENT(Score, (uint64_t, sum));

static Stick stick_of(uint32_t player, int64_t frame) {
    tw_rng rng = tw_rng_for(player, (uint64_t)frame / 3);
    Stick stick = {.turn = (int8_t)(player + 1), .gun = tw_chance(&rng, 0.5) ? FIRING : IDLE};
    stick.buttons[player % 3] = true;
    return stick;
}

TW_WORLD_PROCESSOR(keep_score) {
    const Sticks *sticks = tw_resource(world, Sticks);
    Score *score = tw_resource_mut(world, Score);
    for (uint32_t player = 0; player < PLAYERS; player++) {
        const Stick *stick = &sticks->of[player];
        bool is_present = stick->turn != 0;
        assert_int_equal(stick->turn, is_present ? player + 1 : 0);
        assert_int_equal(stick->buttons[player % 3], is_present);
        assert_int_equal(sticks->taunt[player], is_present ? 10 + player : 0);
        score->sum = 31 * score->sum + (stick->gun == FIRING) + (uint64_t)is_present;
    }
    return TW_OK;
}

static gamer peers[PEERS];
static wire wires[PEERS][PEERS];
static bool is_cut[PEERS][PEERS];

static void begin_match(uint64_t match) {
    memset(is_cut, 0, sizeof is_cut);
    for (uint32_t a = 0; a < PEERS; a++) {
        gamer *g = &peers[a];
        assert_ok(tw_create(NULL, &g->world));
        assert_ok(tw_set_resource(g->world, TW_DEFAULT(Score)));
        assert_ok(tw_add_processor(g->world, keep_score, 0));
        tw_session_options options = {.inputs = TW_TYPE(Sticks),
                                      .local_players = a == SPECTATOR ? 0 : 1u << a,
                                      .input_delay = 2,
                                      .match = match};
        assert_ok(tw_session_create(g->world, &options, &g->session));
        for (uint32_t b = 0; b < PEERS; b++) {
            if (b != a) {
                assert_ok(tw_session_set_peer(g->session, b, b == SPECTATOR ? 0 : 1u << b));
            }
        }
    }
}

static void play_frame(uint32_t a, int64_t frame) {
    Sticks sticks = {0};
    if (a != SPECTATOR) {
        sticks.of[a] = stick_of(a, frame);
        sticks.taunt[a] = (uint8_t)(10 + a);
    }
    assert_ok(info_of(&peers[a]).tick < TICKS ? tw_session_step(peers[a].session, &sticks, NULL)
                                              : tw_session_settle(peers[a].session));
    for (uint32_t b = 0; b < PEERS; b++) {
        if (b != a && !is_cut[a][b]) {
            pump(&wires[a][b], &peers[a], b, &peers[b], a);
        }
    }
}

static void cut(uint32_t a, uint32_t b) {
    is_cut[a][b] = is_cut[b][a] = true;
}

/* The spectator is the last who hears from the leaver. */
static void play_match(uint32_t leaver) {
    uint32_t host = (leaver + 1) % PLAYERS;
    for (int frame = 0, done = 0; done < PEERS - 1; frame++) {
        assert_true(frame < MOST_FRAMES);
        if (frame == 10 || frame == 25) {
            assert_ok(tw_session_set_delay(peers[host].session, frame == 10 ? 6 : 0));
        }
        for (uint32_t player = 0; frame == 40 && player < PLAYERS; player++) {
            cut(leaver, player);
        }
        if (frame == 70) {
            cut(leaver, SPECTATOR);
            assert_ok(tw_session_drop(peers[host].session, 1u << leaver));
        }
        done = 0;
        for (uint32_t a = 0; a < PEERS; a++) {
            play_frame(a, frame);
            if (tw_departed(peers[a].world) != 0) {
                tw_session_remove_peer(peers[a].session, leaver);
            }
            done += a != leaver && info_of(&peers[a]).confirmed == TICKS - 1;
        }
    }
    for (uint32_t a = 0; a < PEERS; a++) {
        assert_true(a == leaver || tw_hash(peers[a].world) == tw_hash(peers[host].world));
    }
    assert_int_equal(tw_departed(peers[SPECTATOR].world), 1u << leaver);
}

TEST(players_and_their_spectator_agree_on_every_match) {
    for (uint32_t i = 0; i < PEERS * PEERS; i++) {
        wires[i / PEERS][i % PEERS] = (wire){.rng = tw_rng_for(5, i), .most_delay = 1 + i % 4};
    }
    for (uint32_t match = 1; match <= 12; match++) {
        begin_match(match);
        play_match(match % PLAYERS);
        for (uint32_t a = 0; a < PEERS; a++) {
            free_gamer(&peers[a]);
        }
    }
    for (uint32_t i = 0; i < PEERS * PEERS; i++) {
        free_wire(&wires[i / PEERS][i % PEERS]);
    }
}

TW_COMPONENT(Chat, (tw_text, line));
TW_COMPONENT(Chats, (structs, Chat, of, 2));
TW_COMPONENT(Lone, (struct, Stick, stick));

TEST(inputs_that_cannot_be_divided_among_players_are_refused) {
    tw_world *world;
    assert_ok(tw_create(NULL, &world));
    const tw_field leaves[] = {{.name = "of.0.a", .kind = TW_U8},
                               {.name = "of.1.a", .kind = TW_I64}};
    const tw_type unlike = {.name = "Unlike", .fields = leaves, .field_count = 2};
    const struct {
        tw_session_options options;
        const char *words;
    } cases[] = {
        {{.inputs = TW_TYPE(Chats)}, "Chats.of.0.line must hold numbers"},
        {{.inputs = TW_TYPE(Lone)}, "Lone.stick.turn must be an array"},
        {{.inputs = TW_TYPE(Sticks), .players = PLAYERS + 1}, "Sticks.of must be an array"},
        {{.inputs = &unlike}, "Unlike.of must be an array"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        tw_session *session;
        assert_fails(tw_session_create(world, &cases[i].options, &session), TW_INVALID,
                     cases[i].words);
        assert_int_equal(tw_type_count(world), 0);
    }
    tw_destroy(&world);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(players_and_their_spectator_agree_on_every_match),
        cmocka_unit_test(inputs_that_cannot_be_divided_among_players_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
