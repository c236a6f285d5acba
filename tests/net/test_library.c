/* A library with state of its own, which a session rolls back, compares and sends. */
#include "game.h"

/* ---- The library: a rope whose knots are on its heap, and which grows when a player fires ---- */

typedef struct rope {
    tw_bytes knots;    /* of int32_t */
    int32_t wear;      /* no tick shows it to the world */
    bool forgets_wear; /* a fault: its load leaves that out */
    int refusals;      /* so many more saves fail */
} rope;

static tw_status pull(rope *r, int32_t force, bool adds_knot) {
    if (adds_knot || r->knots.size == 0) {
        TW_TRY(tw_bytes_append(&r->knots, &force, sizeof force));
    }
    int32_t *knots = (int32_t *)(void *)r->knots.data;
    for (size_t i = r->knots.size / sizeof *knots - 1; i > 0; i--) {
        knots[i] = (knots[i] + knots[i - 1]) % 1000;
    }
    knots[0] += force;
    r->wear++;
    return TW_OK;
}

static tw_status save_rope(tw_bytes *bytes, void *user) {
    rope *r = user;
    if (r->refusals > 0) {
        r->refusals--;
        return tw_fail(TW_FAILED, "the rope is tangled");
    }
    TW_TRY(tw_bytes_append(bytes, &r->wear, sizeof r->wear));
    return tw_bytes_append(bytes, r->knots.data, r->knots.size);
}

static tw_status load_rope(const void *bytes, size_t size, void *user) {
    rope *r = user;
    assert_true(size >= sizeof r->wear && (uintptr_t)bytes % sizeof(int32_t) == 0);
    if (!r->forgets_wear) {
        memcpy(&r->wear, bytes, sizeof r->wear);
    }
    r->knots.size = 0;
    return tw_bytes_append(&r->knots, (const char *)bytes + sizeof r->wear, size - sizeof r->wear);
}

/* ---- The game ---- */

TW_WORLD_PROCESSOR(tug) {
    rope *r = user;
    const Pads *pads = tw_resource(world, Pads);
    TW_TRY(pull(r, pads->steer[0] - pads->steer[1], pads->fire[0] || pads->fire[1]));
    int32_t last;
    memcpy(&last, r->knots.data + r->knots.size - sizeof last, sizeof last);
    tw_get_mut(world, 3, Ship)->x = last;
    return TW_OK;
}

typedef struct climber {
    gamer g;
    rope rope;
    tw_library_state library;
    tw_session_options options;
} climber;

static void equip(climber *c, uint32_t players) {
    *c = (climber){.g.world = new_game(NULL)};
    c->library = (tw_library_state){save_rope, load_rope, .user = &c->rope};
    c->options = (tw_session_options){
        .inputs = TW_TYPE(Pads), .players = 2, .local_players = players, .library = &c->library};
    tw_processor processor = *TW_PROCESSOR_OF(tug);
    processor.user = &c->rope;
    assert_ok(tw_add_processor_from(c->g.world, &processor, 9));
}

static void start(climber *c) {
    assert_ok(tw_session_create(c->g.world, &c->options, &c->g.session));
    assert_ok(tw_session_set_peer(c->g.session, 0, 3 & ~c->options.local_players));
}

static void retire(climber *c) {
    free_gamer(&c->g);
    tw_bytes_free(&c->rope.knots);
}

static tw_status step(climber *c) {
    Pads pads = scripted_pads(info_of(&c->g).tick, 2);
    return tw_session_step(c->g.session, &pads, NULL);
}

static void play_until(climber *c, int64_t end) {
    wire wires[2] = {{.rng = {1, 0}, .most_delay = 6}, {.rng = {2, 0}, .most_delay = 6}};
    while (info_of(&c[0].g).confirmed < end - 1 || info_of(&c[1].g).confirmed < end - 1) {
        for (int p = 0; p < 2; p++) {
            assert_ok(info_of(&c[p].g).tick < end ? step(&c[p])
                                                  : tw_session_settle(c[p].g.session));
            pump(&wires[p], &c[p].g, 0, &c[1 - p].g, 0);
        }
    }
    free_wire(&wires[0]);
    free_wire(&wires[1]);
}

static void expect_as_without_a_session(const climber *c) {
    climber plain;
    equip(&plain, 0);
    while (tw_tick(plain.g.world) < tw_tick(c->g.world)) {
        step_scripted(plain.g.world, 2);
    }
    assert_int_equal(tw_hash(c->g.world), tw_hash(plain.g.world));
    assert_int_equal(c->rope.wear, plain.rope.wear);
    assert_int_equal(c->rope.knots.size, plain.rope.knots.size);
    assert_memory_equal(c->rope.knots.data, plain.rope.knots.data, plain.rope.knots.size);
    retire(&plain);
}

TEST(a_library_is_rolled_back_under_loss_and_sent_to_one_who_joins) {
    climber c[2];
    equip(&c[0], 3);
    equip(&c[1], 2);
    start(&c[0]);
    for (int tick = 0; tick < 50; tick++) {
        assert_ok(step(&c[0]));
    }
    tw_bytes saved = {0};
    assert_ok(tw_session_set_local(c[0].g.session, 1));
    assert_ok(tw_session_set_peer(c[0].g.session, 0, 2));
    assert_ok(tw_session_save(c[0].g.session, &saved));
    assert_ok(
        tw_session_join(c[1].g.world, &c[1].options, saved.data, saved.size, &c[1].g.session));
    assert_ok(tw_session_set_peer(c[1].g.session, 0, 1));
    tw_bytes_free(&saved);
    play_until(c, 300);
    for (int p = 0; p < 2; p++) {
        assert_true(info_of(&c[p].g).rewinds > 5);
        expect_as_without_a_session(&c[p]);
    }
    retire(&c[0]);
    retire(&c[1]);
}

static uint64_t hash_knots(void *user) {
    return ((rope *)user)->knots.size;
}

TEST(peers_compare_its_bytes_or_else_its_own_hash) {
    for (int has_hash = 0; has_hash < 2; has_hash++) {
        climber c[2];
        for (uint32_t p = 0; p < 2; p++) {
            equip(&c[p], 1u << p);
            c[p].library.hash = has_hash ? hash_knots : NULL;
            c[p].rope.wear = (int32_t)p;
            start(&c[p]);
        }
        if (has_hash) {
            play_until(c, 40);
        } else {
            assert_fails(send_packet(&c[0].g, 0, &c[1].g, 0), TW_MISMATCH, "desync");
        }
        assert_int_equal(tw_hash(c[0].g.world), tw_hash(c[1].g.world));
        retire(&c[0]);
        retire(&c[1]);
    }
}

TEST(the_sync_test_passes_a_sound_library_and_catches_a_load_that_leaves_something_out) {
    climber c;
    equip(&c, 3);
    c.options.sync_test = true;
    start(&c);
    for (int tick = 0; tick < 40; tick++) {
        assert_ok(step(&c));
    }
    expect_as_without_a_session(&c);
    c.rope.forgets_wear = true;
    assert_fails(step(&c), TW_MISMATCH, "library: 0x22 at byte 0 against 0x2a at byte 0");
    retire(&c);
}

TEST(a_save_that_fails_undoes_the_tick_in_the_library_too) {
    climber c;
    equip(&c, 3);
    start(&c);
    assert_ok(step(&c));
    c.rope.refusals = 1;
    assert_fails(step(&c), TW_FAILED, "cannot save the library: the rope is tangled");
    expect_as_without_a_session(&c);
    assert_ok(step(&c));
    assert_int_equal(c.rope.wear, 2);
    retire(&c);
}

TEST(a_join_that_fails_leaves_the_library_as_it_was) {
    climber host, late;
    equip(&host, 3);
    start(&host);
    assert_ok(step(&host));
    tw_bytes saved = {0};
    assert_ok(tw_session_save(host.g.session, &saved));
    equip(&late, 0);
    late.rope.wear = 77;
    saved.data[saved.size - 20] ^= 1;
    reseal(&saved);
    assert_fails(
        tw_session_join(late.g.world, &late.options, saved.data, saved.size, &late.g.session),
        TW_CORRUPT, "checksum");
    assert_int_equal(late.rope.wear, 77);

    late.library.load = NULL;
    assert_fails(tw_session_create(late.g.world, &late.options, &late.g.session), TW_INVALID,
                 "load");
    late.options.library = NULL;
    assert_fails(
        tw_session_join(late.g.world, &late.options, saved.data, saved.size, &late.g.session),
        TW_MISMATCH, "only one side has a library");
    tw_bytes_free(&saved);
    retire(&host);
    retire(&late);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_library_is_rolled_back_under_loss_and_sent_to_one_who_joins),
        cmocka_unit_test(peers_compare_its_bytes_or_else_its_own_hash),
        cmocka_unit_test(
            the_sync_test_passes_a_sound_library_and_catches_a_load_that_leaves_something_out),
        cmocka_unit_test(a_save_that_fails_undoes_the_tick_in_the_library_too),
        cmocka_unit_test(a_join_that_fails_leaves_the_library_as_it_was),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
