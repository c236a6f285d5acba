/* A session that records into a real store. */
#include <stdio.h>
#include <stdlib.h>

#include "../game.h"
#include "tickwood/store.h"

enum { TICKS = 200 };

static int make_folder(void **state) {
    static char folder[] = "/tmp/tickwood-session-XXXXXX";
    *state = mkdtemp(folder);
    return *state == NULL;
}

static int remove_folder(void **state) {
    char command[64];
    snprintf(command, sizeof command, "rm -r %s", (const char *)*state);
    return system(command);
}

static tw_status bind_game(tw_world *world, const char *world_id, void *game) {
    (void)world_id;
    tw_processor_info processors[8];
    size_t count = tw_list_processors(game, processors, 8);
    for (size_t i = 0; i < count; i++) {
        TW_TRY(tw_bind_processor(world, processors[i].code));
    }
    return TW_OK;
}

static void play_with_lag(gamer *peers) {
    wire wires[2] = {{.rng = {1, 0}, .most_delay = 6}, {.rng = {2, 0}, .most_delay = 6}};
    while (info_of(&peers[0]).confirmed < TICKS) {
        for (int i = 0; i < 2; i++) {
            Pads pads = scripted_pads(tw_tick(peers[i].world), 2);
            assert_ok(tw_session_step(peers[i].session, &pads, NULL));
            pump(&wires[i], &peers[i], 0, &peers[1 - i], 0);
        }
    }
    free_wire(&wires[0]);
    free_wire(&wires[1]);
}

static void the_store_holds_the_confirmed_ticks_and_replays_them(void **state) {
    tw_world *plain = new_game(NULL);
    tw_store *store;
    assert_ok(tw_store_open(*state, &(tw_store_options){.bind = bind_game, .user = plain}, &store));
    gamer peers[2] = {{.world = new_game(NULL)},
                      new_gamer((tw_session_options){.local_players = 2})};
    tw_stored_options stored = {.name = "match", .detached = true};
    assert_ok(tw_store_add(store, peers[0].world, &stored, NULL));
    tw_recorder recorder;
    assert_ok(tw_store_recorder(store, "match", &recorder));
    tw_session_options options = {
        .inputs = TW_TYPE(Pads), .players = 2, .local_players = 1, .recorder = &recorder};
    assert_ok(tw_session_create(peers[0].world, &options, &peers[0].session));
    assert_ok(tw_session_set_peer(peers[0].session, 0, 2));
    assert_ok(tw_session_set_peer(peers[1].session, 0, 1));
    play_with_lag(peers);
    tw_session_info end = info_of(&peers[0]);
    assert_true(end.rewinds > 5 && end.tick > end.confirmed + 1);
    free_gamer(&peers[0]);
    free_gamer(&peers[1]);

    uint64_t hash;
    for (int64_t tick = 0; tick <= end.confirmed; tick++) {
        step_scripted(plain, 2);
        assert_ok(tw_store_hash(store, "match", tick, &hash));
        assert_int_equal(hash, tw_hash(plain));
    }
    assert_fails(tw_store_hash(store, "match", end.confirmed + 1, &hash), TW_NOT_FOUND,
                 "has no tick");
    tw_divergence replay;
    assert_ok(tw_store_replay(store, "match", TW_EARLIEST, TW_PRESENT, &replay));
    assert_int_equal(replay.difference.kind, TW_SAME);
    assert_int_equal(replay.tick, end.confirmed);
    assert_ok(tw_store_close(&store));
    tw_destroy(&plain);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_store_holds_the_confirmed_ticks_and_replays_them),
    };
    return cmocka_run_group_tests(tests, make_folder, remove_folder);
}
