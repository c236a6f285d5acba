/* What sessions accept from their peers, and what they refuse. */
#include "game.h"

TW_COMPONENT(Extra, (int32_t, n));

TW_WORLD_PROCESSOR(nothing) {
    return TW_OK;
}

static gamer seat(tw_world *world, uint32_t player, uint32_t players) {
    gamer g = {.world = world};
    tw_session_options options = {
        .inputs = TW_TYPE(Pads), .players = players, .local_players = 1u << player};
    assert_ok(tw_session_create(world, &options, &g.session));
    assert_ok(tw_session_set_peer(g.session, 0, 2u >> player));
    return g;
}

static tw_peer_info peer_of(const gamer *g) {
    tw_peer_info info;
    assert_ok(tw_read_peer(g->session, 0, &info));
    return info;
}

static void expect_refusal(tw_world *world, uint32_t players, const char *words) {
    gamer host = seat(new_game(&(tw_world_options){.domain_bits = 2}), 0, 2);
    gamer stranger = seat(world, 1, players);
    assert_fails(send_packet(&stranger, 0, &host, 0), TW_MISMATCH, words);
    assert_false(peer_of(&host).connected);

    tw_bytes saved = {0};
    assert_ok(tw_session_save(host.session, &saved));
    tw_session_destroy(&stranger.session);
    tw_session_options options = {.inputs = TW_TYPE(Pads), .players = players};
    assert_fails(tw_session_join(world, &options, saved.data, saved.size, &stranger.session),
                 TW_MISMATCH, words);
    tw_bytes_free(&saved);
    free_gamer(&host);
    free_gamer(&stranger);
}

TEST(the_handshake_refuses_another_domain_schema_or_number_of_players) {
    const tw_world_options same = {.domain_bits = 2};
    expect_refusal(new_game(&(tw_world_options){.domain_bits = 2, .domain = 1}), 2, "domain 1");
    expect_refusal(new_game(NULL), 2, "0 bits");
    expect_refusal(new_game(&same), 3, "3");
    tw_world *world = new_game(&same);
    assert_ok(tw_define(world, TW_TYPE(Extra), NULL));
    expect_refusal(world, 2, "schema");
    world = new_game(&same);
    assert_ok(tw_add_processor(world, nothing, 0));
    expect_refusal(world, 2, "schema");
}

TEST(another_starting_state_is_a_desync_before_any_tick) {
    gamer a = seat(new_game(NULL), 0, 2);
    gamer b = seat(new_game(&(tw_world_options){.seed = 9}), 1, 2);
    assert_fails(send_packet(&a, 0, &b, 0), TW_MISMATCH, "tick -1");
    free_gamer(&a);
    free_gamer(&b);
}

static void play(gamer *g, int ticks) {
    for (int i = 0; i < ticks; i++) {
        Pads pads = scripted_pads(tw_tick(g->world), 2);
        assert_ok(tw_session_step(g->session, &pads, NULL));
    }
}

static void play_together(gamer *a, gamer *b, int ticks) {
    for (int i = 0; i < ticks; i++) {
        assert_ok(send_packet(a, 0, b, 0));
        assert_ok(send_packet(b, 0, a, 0));
        play(a, 1);
        play(b, 1);
    }
}

static tw_status cheat(tw_world *world, int64_t tick, void *user) {
    (void)user;
    tw_get_mut(world, 1, Ship)->x += tick == 10;
    return TW_OK;
}

TEST(both_sides_detect_a_desync) {
    gamer a = seat(new_game(NULL), 0, 2), b = seat(new_game(NULL), 1, 2);
    assert_ok(tw_add_hook(b.world, TW_PRE_TICK, cheat, NULL));
    play_together(&a, &b, 12);
    assert_fails(send_packet(&a, 0, &b, 0), TW_MISMATCH, "desync: peer 0");
    assert_fails(send_packet(&b, 0, &a, 0), TW_MISMATCH, "tick 10");
    assert_true(peer_of(&a).desynced);
    assert_int_equal(peer_of(&a).checked, 10);
    free_gamer(&a);
    free_gamer(&b);
}

static gamer spectate(gamer *host, uint32_t players) {
    gamer g = new_gamer((tw_session_options){0});
    assert_ok(tw_session_set_peer(g.session, 0, players));
    assert_ok(tw_session_set_peer(host->session, 0, 0));
    assert_ok(send_packet(&g, 0, host, 0));
    return g;
}

TEST(a_spectator_that_always_trails_still_checks_hashes) {
    gamer host = new_gamer((tw_session_options){.local_players = 3});
    assert_ok(tw_add_hook(host.world, TW_PRE_TICK, cheat, NULL));
    gamer watcher = spectate(&host, 3);
    play(&host, 5);
    while (send_packet(&host, 0, &watcher, 0) == TW_OK) {
        assert_true(tw_tick(watcher.world) < 20);
        play(&host, 1);
        play(&watcher, 1);
    }
    assert_true(peer_of(&watcher).desynced);
    free_gamer(&host);
    free_gamer(&watcher);
}

TEST(packets_keep_to_their_size_and_the_backlog_has_an_end) {
    gamer host = new_gamer((tw_session_options){.local_players = 3, .packet_bytes = 200});
    gamer watcher = spectate(&host, 3);
    play(&host, TW_SESSION_BACKLOG);
    tw_bytes packet = {0};
    assert_ok(tw_session_write(host.session, 0, &packet));
    assert_in_range(packet.size, 100, 200);
    for (int i = 0; i < 25; i++) {
        assert_ok(send_packet(&host, 0, &watcher, 0));
        assert_ok(send_packet(&watcher, 0, &host, 0));
        play(&watcher, 25);
    }
    assert_int_equal(tw_hash(watcher.world), tw_hash(host.world));

    play(&host, TW_SESSION_BACKLOG + 1);
    assert_fails(tw_session_write(host.session, 0, &packet), TW_LIMIT, "tick 512");
    tw_bytes_free(&packet);
    free_gamer(&host);
    free_gamer(&watcher);
}

TEST(a_peer_gives_inputs_only_for_its_own_players) {
    gamer host = new_gamer((tw_session_options){.local_players = 3});
    gamer watcher = spectate(&host, 3);
    assert_ok(tw_session_set_peer(watcher.session, 0, 1));
    play(&host, 5);
    assert_ok(send_packet(&host, 0, &watcher, 0)); /* still has both players' inputs */
    play(&watcher, 5);
    assert_int_equal(tw_tick(watcher.world), 0);
    free_gamer(&host);
    free_gamer(&watcher);
}

TEST(the_side_that_runs_ahead_is_told) {
    gamer a = seat(new_game(NULL), 0, 2), b = seat(new_game(NULL), 1, 2);
    play(&a, 4);
    play_together(&a, &b, 5);
    assert_ok(send_packet(&a, 0, &b, 0));
    assert_ok(send_packet(&b, 0, &a, 0));
    assert_in_range(peer_of(&a).lead, 3, 4);
    assert_in_range(-peer_of(&b).lead, 3, 4);
    free_gamer(&a);
    free_gamer(&b);
}

TEST(damaged_and_forged_packets_do_no_harm) {
    gamer a = seat(new_game(NULL), 0, 2), b = seat(new_game(NULL), 1, 2);
    play_together(&a, &b, 3);
    play(&b, 4);
    tw_bytes packet = {0}, reply = {0};
    assert_ok(tw_session_write(b.session, 0, &packet));
    for (size_t size = 0; size < packet.size; size++) {
        assert_fails(tw_session_read(a.session, 0, packet.data, size), TW_CORRUPT, "packet");
    }
    size_t malformed = 0;
    for (size_t bit = 0; bit < 8 * (packet.size - 8); bit++) {
        packet.data[bit / 8] ^= (uint8_t)(1 << bit % 8);
        assert_fails(tw_session_read(a.session, 0, packet.data, packet.size), TW_CORRUPT, "packet");
        reseal(&packet);
        gamer victim = seat(new_game(NULL), 0, 2);
        malformed += tw_session_read(victim.session, 0, packet.data, packet.size) == TW_CORRUPT;
        play(&victim, 3);
        assert_ok(tw_session_write(victim.session, 0, &reply));
        free_gamer(&victim);
        packet.data[bit / 8] ^= (uint8_t)(1 << bit % 8);
        reseal(&packet);
    }
    assert_true(malformed > 50);
    play_together(&a, &b, 20);
    assert_true(peer_of(&a).checked > 15);
    tw_bytes_free(&packet);
    tw_bytes_free(&reply);
    free_gamer(&a);
    free_gamer(&b);
}

TEST(a_damaged_saved_session_leaves_the_world_untouched) {
    gamer host = new_gamer((tw_session_options){.local_players = 3, .input_delay = 2});
    play(&host, 30);
    tw_bytes saved = {0};
    assert_ok(tw_session_save(host.session, &saved));
    gamer late = {.world = new_game(NULL)};
    uint64_t hash = tw_hash(late.world);
    tw_session_options options = {.inputs = TW_TYPE(Pads), .players = 2};
    for (size_t i = 0; i < saved.size - 8; i++) {
        saved.data[i] ^= 0x42;
        reseal(&saved);
        if (tw_session_join(late.world, &options, saved.data, saved.size, &late.session) == TW_OK) {
            assert_true(i < 43); /* another origin or input, which no check could tell from true */
            free_gamer(&late);
            late.world = new_game(NULL);
        }
        assert_int_equal(tw_hash(late.world), hash);
        saved.data[i] ^= 0x42;
    }
    tw_bytes_free(&saved);
    free_gamer(&host);
    free_gamer(&late);
}

TEST(a_join_that_runs_out_of_memory_leaves_the_world_untouched) {
    gamer host = new_gamer((tw_session_options){.local_players = 3});
    play(&host, 30);
    tw_bytes saved = {0};
    assert_ok(tw_session_save(host.session, &saved));
    tw_session_options options = {.inputs = TW_TYPE(Pads), .players = 2};
    for (size_t nth = 1, joined = 0; !joined; nth++) {
        meter m = {0};
        gamer late = {.world = new_game(&(tw_world_options){.allocator = metered(&m)})};
        uint64_t hash = tw_hash(late.world);
        m.refuse = m.calls + nth;
        tw_status status =
            tw_session_join(late.world, &options, saved.data, saved.size, &late.session);
        joined = status == TW_OK;
        assert_true(joined || status == TW_NO_MEMORY);
        assert_int_equal(tw_hash(late.world), joined ? tw_hash(host.world) : hash);
        free_gamer(&late);
        assert_int_equal(m.live, 0);
    }
    tw_bytes_free(&saved);
    free_gamer(&host);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_handshake_refuses_another_domain_schema_or_number_of_players),
        cmocka_unit_test(another_starting_state_is_a_desync_before_any_tick),
        cmocka_unit_test(both_sides_detect_a_desync),
        cmocka_unit_test(a_spectator_that_always_trails_still_checks_hashes),
        cmocka_unit_test(packets_keep_to_their_size_and_the_backlog_has_an_end),
        cmocka_unit_test(a_peer_gives_inputs_only_for_its_own_players),
        cmocka_unit_test(the_side_that_runs_ahead_is_told),
        cmocka_unit_test(damaged_and_forged_packets_do_no_harm),
        cmocka_unit_test(a_damaged_saved_session_leaves_the_world_untouched),
        cmocka_unit_test(a_join_that_runs_out_of_memory_leaves_the_world_untouched),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
