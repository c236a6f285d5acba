/* Players who leave or are taken over, among peers that have heard different amounts from them. */
#include "game.h"

enum { PEERS = 5, EVERYONE = (1 << PEERS) - 1, TICKS = 120, MOST_FRAMES = 3000 };

TW_COMPONENT(Keys, (array, uint8_t, key, PEERS));
TW_COMPONENT(Ledger, (uint64_t, sum), (array, int64_t, present_for, PEERS));

TW_WORLD_PROCESSOR(keep_ledger) {
    Ledger *ledger = tw_resource_mut(world, Ledger);
    for (uint32_t player = 0; player < PEERS; player++) {
        ledger->sum = 31 * ledger->sum + tw_resource(world, Keys)->key[player];
        ledger->present_for[player] += !(tw_departed(world) >> player & 1);
    }
    return TW_OK;
}

/* Never the default, and different at each peer, so that a takeover shows. */
static uint8_t key_of(int peer, int64_t tick) {
    tw_rng rng = tw_rng_for((uint64_t)peer, (uint64_t)tick);
    return (uint8_t)(10 * (peer + 1) + tw_random_below(&rng, 10));
}

typedef struct seat {
    gamer g;
    bool is_on;
    Keys confirmed[2 * TICKS];
} seat;

/* Peer p plays player p, and knows peer q by that number. */
typedef struct party {
    seat seats[PEERS];
    bool linked[PEERS][PEERS];
    wire wires[PEERS][PEERS];
} party;

static party table;

static void note_keys(int64_t tick, const tw_world *state, void *user) {
    ((seat *)user)->confirmed[tick] = *tw_resource(state, Keys);
}

static tw_session *session_of(int peer) {
    return table.seats[peer].g.session;
}

static tw_session_options sit_down(int peer, uint32_t players) {
    seat *s = &table.seats[peer];
    s->is_on = true;
    assert_ok(tw_create(NULL, &s->g.world));
    assert_ok(tw_set_resource(s->g.world, TW_DEFAULT(Ledger)));
    assert_ok(tw_add_processor(s->g.world, keep_ledger, 0));
    return (tw_session_options){
        .inputs = TW_TYPE(Keys), .local_players = players, .on_confirm = note_keys, .user = s};
}

static void gather(uint64_t seed, bool is_star) {
    memset(&table, 0, sizeof table);
    for (int a = 0; a < PEERS; a++) {
        tw_session_options options = sit_down(a, 1u << a);
        assert_ok(tw_session_create(table.seats[a].g.world, &options, &table.seats[a].g.session));
        for (int b = 0; b < PEERS; b++) {
            table.linked[a][b] = a != b && (!is_star || a == 0 || b == 0);
            table.wires[a][b].rng = tw_rng_for(seed, (uint64_t)a * PEERS + (uint64_t)b);
            table.wires[a][b].most_delay = 1 + tw_random_below(&table.wires[a][b].rng, 6);
            if (table.linked[a][b]) {
                uint32_t players = is_star && b == 0 ? EVERYONE & ~(1u << a) : 1u << b;
                assert_ok(tw_session_set_peer(session_of(a), (uint32_t)b, players));
            }
        }
    }
}

static void disperse(void) {
    for (int a = 0; a < PEERS; a++) {
        free_gamer(&table.seats[a].g);
        for (int b = 0; b < PEERS; b++) {
            free_wire(&table.wires[a][b]);
        }
    }
}

static void play_frame(void) {
    for (int a = 0; a < PEERS; a++) {
        seat *s = &table.seats[a];
        if (!s->is_on) {
            continue;
        }
        int64_t tick = info_of(&s->g).tick;
        Keys keys;
        memset(keys.key, key_of(a, tick), sizeof keys.key);
        bool stepped = true;
        assert_ok(tick < TICKS ? tw_session_step(s->g.session, &keys, &stepped)
                               : tw_session_settle(s->g.session));
        assert_true(stepped || info_of(&s->g).waiting_for != 0);
        for (int b = 0; b < PEERS; b++) {
            if (table.linked[a][b] && table.seats[b].is_on) {
                pump(&table.wires[a][b], &s->g, (uint32_t)b, &table.seats[b].g, (uint32_t)a);
            }
        }
    }
}

static void play_frames(uint32_t count) {
    while (count-- > 0) {
        play_frame();
    }
}

/* Its links fail one after another, so each survivor hears a different amount. */
static void fade_out(int leaver, tw_rng *rng) {
    int first = (int)tw_random_below(rng, PEERS);
    for (int i = 0; i < PEERS; i++) {
        table.linked[leaver][(first + i) % PEERS] = false;
        play_frames(tw_random_below(rng, 3));
    }
    table.seats[leaver].is_on = false;
}

static void play_to_the_end(void) {
    for (int a = 0, frames = 0; a < PEERS; a++) {
        while (table.seats[a].is_on && info_of(&table.seats[a].g).confirmed < TICKS - 1) {
            assert_true(frames++ < MOST_FRAMES);
            play_frame();
        }
    }
    for (int a = 1; a < PEERS; a++) {
        const seat *s = &table.seats[a];
        assert_true(!s->is_on || tw_hash(s->g.world) == tw_hash(table.seats[0].g.world));
    }
}

/* The player's own keys up to some tick, which it returns, and none of them from there on. */
static int64_t end_of_own_keys(int player) {
    const Keys *keys = table.seats[0].confirmed;
    int64_t end = 0;
    while (end < TICKS && keys[end].key[player] == key_of(player, end)) {
        end++;
    }
    return end;
}

static void expect_departure(int player) {
    const tw_world *world = table.seats[0].g.world;
    int64_t end = end_of_own_keys(player);
    assert_in_range(end, 1, TICKS - 1);
    assert_int_equal(tw_resource(world, Ledger)->present_for[player], end);
    for (int64_t tick = end; tick < TICKS; tick++) {
        assert_int_equal(table.seats[0].confirmed[tick].key[player], 0);
    }
}

TEST(survivors_agree_on_two_leavers_of_whom_one_may_go_during_the_vote) {
    for (uint64_t seed = 0; seed < 40; seed++) {
        tw_rng rng = tw_rng_for(seed, 99);
        bool is_star = seed % 4 == 0;
        gather(seed, is_star);
        play_frames(30);
        fade_out(4, &rng);
        /* The next to go may be the only one who has been told, or who heard the most. */
        assert_ok(tw_session_drop(session_of(seed % 2 ? 3 : 0), 1 << 4));
        play_frames(tw_random_below(&rng, 8));
        fade_out(3, &rng);
        assert_ok(tw_session_drop(session_of(1), 1 << 3));
        play_frames(tw_random_below(&rng, 8));
        assert_ok(tw_session_drop(session_of(2), 1 << 4));
        play_to_the_end();
        expect_departure(3);
        expect_departure(4);
        assert_int_equal(tw_departed(table.seats[2].g.world), 1 << 3 | 1 << 4);
        assert_int_equal(end_of_own_keys(1), TICKS);
        disperse();
    }
}

static void take_over(int heir, int leaver, uint32_t heirs_players) {
    for (int a = 0; a < PEERS; a++) {
        tw_session_remove_peer(session_of(a), (uint32_t)leaver);
        if (a != heir) {
            assert_ok(tw_session_set_peer(session_of(a), (uint32_t)heir, heirs_players));
        }
    }
    assert_ok(tw_session_set_local(session_of(heir), heirs_players));
}

TEST(a_takeover_starts_from_the_most_that_anyone_heard_and_the_heir_may_leave_too) {
    for (uint64_t seed = 0; seed < 20; seed++) {
        tw_rng rng = tw_rng_for(seed, 99);
        gather(seed, false);
        play_frames(30);
        fade_out(4, &rng);
        take_over(3, 4, 1 << 3 | 1 << 4);
        play_frames(tw_random_below(&rng, 30));
        fade_out(3, &rng);
        take_over(1, 3, 1 << 1 | 1 << 3 | 1 << 4);
        play_to_the_end();
        assert_int_equal(table.seats[0].confirmed[TICKS - 1].key[4], key_of(1, TICKS - 1));
        assert_int_equal(tw_departed(table.seats[0].g.world), 0);
        disperse();
    }
}

TEST(the_centre_of_a_star_takes_over_at_once_in_packets_that_release_0_1_reads) {
    for (uint64_t seed = 0; seed < 5; seed++) {
        gather(seed, true);
        play_frames(30);
        table.seats[4].is_on = false;
        play_frames(20);
        tw_session_remove_peer(session_of(0), 4);
        assert_ok(tw_session_set_local(session_of(0), 1 | 1 << 4));
        assert_int_equal(info_of(&table.seats[0].g).leaving, 0);
        tw_bytes packet = {0};
        assert_ok(tw_session_write(session_of(0), 1, &packet));
        assert_int_equal(packet.data[3], 1);
        tw_bytes_free(&packet);
        play_to_the_end();
        assert_int_equal(table.seats[1].confirmed[TICKS - 1].key[4], key_of(0, TICKS - 1));
        disperse();
    }
}

TEST(a_stall_names_those_who_cause_it) {
    gather(1, false);
    play_frames(20);
    assert_int_equal(info_of(&table.seats[0].g).leaving, 0);
    table.seats[3].is_on = table.seats[4].is_on = false;
    play_frames(60);
    assert_int_equal(info_of(&table.seats[0].g).waiting_for & 7, 0);
    assert_int_not_equal(info_of(&table.seats[0].g).waiting_for, 0);
    assert_ok(tw_session_drop(session_of(1), 1 << 4));
    play_frames(60);
    assert_int_equal(info_of(&table.seats[0].g).leaving, 1 << 4);
    assert_int_equal(info_of(&table.seats[0].g).waiting_for, 1 << 3);
    assert_ok(tw_session_drop(session_of(0), 1 << 3));
    play_to_the_end();
    assert_int_equal(info_of(&table.seats[0].g).leaving, 0);
    assert_fails(tw_session_set_local(session_of(0), 1 | 1 << 4), TW_INVALID, "left for good");
    assert_fails(tw_session_drop(session_of(0), 1 << PEERS), TW_INVALID, "0x20");
    disperse();
}

static tw_status say(int from, int to) {
    return send_packet(&table.seats[from].g, (uint32_t)to, &table.seats[to].g, (uint32_t)from);
}

TEST(one_who_is_dropped_is_told_so_and_is_no_longer_heard) {
    gather(2, false);
    play_frames(20);
    assert_ok(tw_session_drop(session_of(0), 1 << 4));
    assert_ok(tw_session_drop(session_of(4), 1 << 0)); /* the link between the two has failed */
    assert_ok(say(0, 1));
    assert_ok(say(4, 1));
    assert_int_equal(info_of(&table.seats[1].g).leaving, 1 << 4);
    tw_peer_info info;
    assert_ok(tw_read_peer(session_of(1), 4, &info));
    assert_int_equal(info.strays, 1);
    assert_fails(say(1, 4), TW_FORBIDDEN, "without this session");
    table.seats[4].is_on = false;
    play_to_the_end();
    expect_departure(4);
    disperse();
}

TEST(a_player_can_say_goodbye_but_a_spectator_has_no_say) {
    gather(3, false);
    play_frames(20);
    assert_ok(tw_session_drop(session_of(4), 1 << 4));
    assert_ok(tw_session_set_peer(session_of(1), 4, 0));
    assert_ok(say(4, 1));
    assert_int_equal(info_of(&table.seats[1].g).leaving, 0);
    assert_ok(say(4, 0));
    table.seats[4].is_on = false;
    play_to_the_end();
    expect_departure(4);
    disperse();
}

TEST(one_who_joins_during_the_vote_or_after_it_learns_of_the_leaver) {
    for (uint32_t wait = 0; wait < 30; wait += 5) {
        gather(wait, false);
        play_frames(30);
        fade_out(4, &(tw_rng){wait, 0});
        assert_ok(tw_session_drop(session_of(0), 1 << 4));
        play_frames(wait);

        tw_bytes saved = {0};
        assert_ok(tw_session_save(session_of(0), &saved));
        gamer *late = &table.seats[4].g;
        free_gamer(late);
        tw_session_options options = sit_down(4, 1 << 4);
        assert_fails(tw_session_join(late->world, &options, saved.data, saved.size, &late->session),
                     TW_INVALID, "left for good");
        options.local_players = 0;
        assert_ok(tw_session_join(late->world, &options, saved.data, saved.size, &late->session));
        tw_bytes_free(&saved);
        for (int a = 0; a < 4; a++) {
            table.linked[a][4] = table.linked[4][a] = a == 0;
            tw_session_remove_peer(session_of(a), 4);
        }
        free_wire(&table.wires[4][0]); /* the leaver's last packets */
        assert_ok(tw_session_set_peer(session_of(0), 4, 0));
        assert_ok(tw_session_set_peer(late->session, 0, EVERYONE));
        play_to_the_end();
        assert_int_equal(tw_departed(late->world), 1 << 4);
        disperse();
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(survivors_agree_on_two_leavers_of_whom_one_may_go_during_the_vote),
        cmocka_unit_test(
            a_takeover_starts_from_the_most_that_anyone_heard_and_the_heir_may_leave_too),
        cmocka_unit_test(the_centre_of_a_star_takes_over_at_once_in_packets_that_release_0_1_reads),
        cmocka_unit_test(a_stall_names_those_who_cause_it),
        cmocka_unit_test(one_who_is_dropped_is_told_so_and_is_no_longer_heard),
        cmocka_unit_test(a_player_can_say_goodbye_but_a_spectator_has_no_say),
        cmocka_unit_test(one_who_joins_during_the_vote_or_after_it_learns_of_the_leaver),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
