/* Sessions over a bad network, against the same game played with none. */
#include <stdlib.h>

#include "game.h"

/* What a run without lag went through. */
typedef struct truth {
    uint64_t *hashes;
    size_t shots;
} truth;

/* Checks one session's confirmations against it. */
typedef struct witness {
    const truth *truth;
    uint32_t players;
    int64_t next;
    int32_t last_player;
    size_t shots;
} witness;

static truth play_without_lag(int64_t ticks, uint32_t players) {
    truth t = {.hashes = calloc((size_t)ticks, sizeof *t.hashes)};
    tw_world *world = new_game(NULL);
    for (int64_t tick = 0; tick < ticks; tick++) {
        step_scripted(world, players);
        t.hashes[tick] = tw_hash(world);
        for (uint32_t player = 0; player < players; player++) {
            t.shots += tw_resource(world, Pads)->fire[player];
        }
    }
    tw_destroy(&world);
    return t;
}

static void check_event(int64_t tick, const void *event, size_t size, void *user) {
    witness *w = user;
    int32_t player = *(const int32_t *)event;
    assert_int_equal(size, sizeof player);
    assert_int_equal(tick, w->next);
    assert_true(player > w->last_player);
    assert_true(scripted_pads(tick, w->players).fire[player]);
    w->last_player = player;
    w->shots++;
}

static void check_tick(int64_t tick, const tw_world *state, void *user) {
    witness *w = user;
    assert_int_equal(tick, w->next++);
    assert_int_equal(tw_hash(state), w->truth->hashes[tick]);
    w->last_player = -1;
}

static tw_session_options watched_by(witness *w, uint32_t local_players) {
    w->last_player = -1;
    return (tw_session_options){
        .inputs = TW_TYPE(Pads),
        .players = w->players,
        .local_players = local_players,
        .on_event = check_event,
        .on_confirm = check_tick,
        .user = w,
    };
}

static void play_frame(gamer *g, int64_t ticks, uint32_t players) {
    int64_t tick = tw_tick(g->world);
    Pads pads = scripted_pads(tick, players);
    assert_ok(tick < ticks ? tw_session_step(g->session, &pads, NULL)
                           : tw_session_settle(g->session));
}

TEST(two_peers_match_a_run_without_lag_for_100000_ticks) {
    enum { TICKS = 100000 };
    truth t = play_without_lag(TICKS, 2);
    witness seen[2] = {{.truth = &t, .players = 2}, {.truth = &t, .players = 2}};
    gamer peers[2];
    wire wires[2] = {{.rng = {1, 0}, .most_delay = 9}, {.rng = {2, 0}, .most_delay = 5}};
    for (uint32_t i = 0; i < 2; i++) {
        peers[i] = new_gamer(watched_by(&seen[i], 1u << i));
        assert_ok(tw_session_set_peer(peers[i].session, 0, 2u >> i));
    }
    for (int frame = 0; seen[0].next < TICKS || seen[1].next < TICKS; frame++) {
        assert_true(frame < 2 * TICKS);
        for (int i = 0; i < 2; i++) {
            play_frame(&peers[i], TICKS, 2);
            pump(&wires[i], &peers[i], 0, &peers[1 - i], 0);
        }
    }
    for (int i = 0; i < 2; i++) {
        tw_peer_info other;
        assert_ok(tw_read_peer(peers[i].session, 0, &other));
        assert_true(other.checked > TICKS - 50);
        assert_true(info_of(&peers[i]).rewinds > TICKS / 50);
        assert_int_equal(seen[i].shots, t.shots);
        assert_int_equal(tw_hash(peers[i].world), t.hashes[TICKS - 1]);
        free_gamer(&peers[i]);
        free_wire(&wires[i]);
    }
    free(t.hashes);
}

static gamer join(const gamer *host, witness *w, uint32_t local_players) {
    tw_bytes saved = {0};
    assert_ok(tw_session_save(host->session, &saved));
    gamer g = {.world = new_game(NULL)};
    tw_session_options options = watched_by(w, local_players);
    assert_ok(tw_session_join(g.world, &options, saved.data, saved.size, &g.session));
    assert_int_equal(info_of(&g).confirmed, info_of(host).confirmed);
    w->next = tw_tick(g.world);
    tw_bytes_free(&saved);
    return g;
}

/* A star: the host, number 0, relays for everyone, and plays the third seat until it is taken. */
TEST(a_player_and_a_spectator_join_late_through_a_relay) {
    enum { TICKS = 1500, HOST = 0, GUEST, LATE, SPECTATOR, ALL };
    truth t = play_without_lag(TICKS, 3);
    witness seen[ALL];
    wire up[ALL], down[ALL];
    for (uint64_t i = 0; i < ALL; i++) {
        seen[i] = (witness){.truth = &t, .players = 3};
        up[i] = (wire){.rng = {i, 0}, .most_delay = 4};
        down[i] = (wire){.rng = {i + ALL, 0}, .most_delay = 4};
    }
    gamer g[ALL] = {new_gamer(watched_by(&seen[HOST], 5)), new_gamer(watched_by(&seen[GUEST], 2))};
    assert_ok(tw_session_set_peer(g[HOST].session, GUEST, 2));
    assert_ok(tw_session_set_peer(g[GUEST].session, HOST, 5));

    for (int frame = 0, done = 0; done < ALL; frame++) {
        assert_true(frame < 4 * TICKS);
        if (frame == 300) {
            assert_ok(tw_session_set_local(g[HOST].session, 1));
            assert_ok(tw_session_set_peer(g[HOST].session, LATE, 4));
            g[LATE] = join(&g[HOST], &seen[LATE], 4);
            assert_ok(tw_session_set_peer(g[LATE].session, HOST, 3));
        } else if (frame == 700) {
            assert_ok(tw_session_set_peer(g[HOST].session, SPECTATOR, 0));
            g[SPECTATOR] = join(&g[HOST], &seen[SPECTATOR], 0);
            assert_ok(tw_session_set_peer(g[SPECTATOR].session, HOST, 7));
        }
        done = 0;
        for (uint32_t i = 0; i < ALL && g[i].session; i++) {
            play_frame(&g[i], TICKS, 3);
            done += seen[i].next == TICKS;
            if (i != HOST) {
                pump(&up[i], &g[i], HOST, &g[HOST], i);
                pump(&down[i], &g[HOST], i, &g[i], HOST);
            }
        }
    }
    assert_int_equal(info_of(&g[SPECTATOR]).rewinds, 0);
    assert_true(info_of(&g[LATE]).rewinds > 0);
    for (int i = 0; i < ALL; i++) {
        assert_int_equal(tw_hash(g[i].world), t.hashes[TICKS - 1]);
        free_gamer(&g[i]);
        free_wire(&up[i]);
        free_wire(&down[i]);
    }
    free(t.hashes);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(two_peers_match_a_run_without_lag_for_100000_ticks),
        cmocka_unit_test(a_player_and_a_spectator_join_late_through_a_relay),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
