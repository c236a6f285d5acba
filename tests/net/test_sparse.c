/* Sparse types between worlds: replicated, and rolled back. */
#include "game.h"
#include "tickwood/replication.h"

TW_SPARSE_COMPONENT(Boost, (int32_t, left, 4));
TW_SPARSE_TAG(Firing);

TW_PROCESSOR(charge, (read, Ship, ship), (resource, Pads, pads)) {
    for (size_t i = 0; i < count; i++) {
        tw_buffer *later = tw_later(chunk, i);
        if (pads->steer[ship[i].player] > 0) {
            tw_buffer_add(later, chunk->entities[i], TW_DEFAULT(Boost));
        }
        if (pads->fire[ship[i].player]) {
            tw_buffer_add(later, chunk->entities[i], TW_DEFAULT(Firing));
        } else {
            tw_buffer_remove(later, chunk->entities[i], Firing);
        }
    }
}

TW_PROCESSOR(boost, (write, Ship, ship), (write, Boost, boosts)) {
    for (size_t i = 0; i < count; i++) {
        ship[i].x += boosts[i].left;
        if (--boosts[i].left == 0) {
            tw_buffer_remove(tw_later(chunk, i), chunk->entities[i], Boost);
        }
    }
}

static tw_world *new_boosted_game(const tw_world_options *options) {
    tw_world *world = new_game(options);
    assert_ok(tw_add_processor(world, charge, 4));
    assert_ok(tw_add_processor(world, boost, 5));
    return world;
}

static tw_replicator *replicator_of(tw_world *world, const tw_type *boosts, const tw_type *firing) {
    tw_replicator *replicator;
    tw_replicator_options options = {.types = (const tw_type *[]){boosts, firing}, .type_count = 2};
    assert_ok(tw_replicator_create(world, &options, &replicator));
    return replicator;
}

/* Returns whether the ship is there at all: it is published only while it has one of the two. */
static bool assert_mirrored(const tw_world *sender, const tw_world *receiver, tw_entity ship) {
    const Boost *sent = tw_get(sender, ship, Boost);
    const Boost *got = tw_get_key(receiver, ship, tw_find_type(receiver, "Boost")->key);
    bool is_firing = tw_has(sender, ship, Firing);
    assert_int_equal(got ? got->left : -1, sent ? sent->left : -1);
    assert_int_equal(tw_has_key(receiver, ship, tw_find_type(receiver, "Firing")->key), is_firing);
    assert_int_equal(tw_alive(receiver, ship), sent || is_firing);
    return tw_alive(receiver, ship);
}

TEST(a_replica_follows_however_it_stores_the_types) {
    static const tw_storage storages[] = {TW_SPARSE, TW_CHUNKED};
    for (size_t s = 0; s < 2; s++) {
        tw_type boosts = *TW_TYPE(Boost), firing = *TW_TYPE(Firing);
        boosts.storage = firing.storage = storages[s];
        tw_world *sender = new_boosted_game(&(tw_world_options){.domain_bits = 1}), *receiver;
        assert_ok(tw_create(&(tw_world_options){.domain_bits = 1, .domain = 1}, &receiver));
        tw_replicator *from = replicator_of(sender, TW_TYPE(Boost), TW_TYPE(Firing));
        tw_replicator *to = replicator_of(receiver, &boosts, &firing);
        size_t seen = 0;
        for (int tick = 0; tick < 100; tick++) {
            tw_bytes message = {0};
            step_scripted(sender, SEATS);
            assert_ok(tw_publish(from, &message));
            if (tick % 10 == 9) {
                message.size = 0;
                assert_ok(tw_publish_full(from, &message));
            }
            assert_ok(tw_replicate(to, 0, message.data, message.size));
            for (tw_entity ship = 1; ship <= SEATS; ship++) {
                seen += assert_mirrored(sender, receiver, ship);
            }
            tw_bytes_free(&message);
        }
        assert_in_range(seen, 50, 250);
        tw_replicator_destroy(&from);
        tw_replicator_destroy(&to);
        tw_destroy(&sender);
        tw_destroy(&receiver);
    }
}

static tw_session_options playing(uint32_t players) {
    return (tw_session_options){.inputs = TW_TYPE(Pads), .players = 2, .local_players = players};
}

static void play_frame(gamer *g) {
    Pads pads = scripted_pads(info_of(g).tick, 2);
    assert_ok(tw_session_step(g->session, &pads, NULL));
}

TEST(peers_that_mispredict_agree_with_a_plain_run_and_with_one_who_joins) {
    gamer peers[2];
    wire wires[2];
    for (uint32_t p = 0; p < 2; p++) {
        tw_session_options options = playing(1u << p);
        options.sync_test = p == 0;
        peers[p].world = new_boosted_game(NULL);
        assert_ok(tw_session_create(peers[p].world, &options, &peers[p].session));
        assert_ok(tw_session_set_peer(peers[p].session, 0, 2u >> p));
        wires[p] = (wire){.rng = tw_rng_for(4, p), .most_delay = 4};
    }
    for (int frame = 0; frame < 120; frame++) {
        for (size_t p = 0; p < 2; p++) {
            play_frame(&peers[p]);
            pump(&wires[p], &peers[p], 0, &peers[1 - p], 0);
        }
    }
    tw_world *plain = new_boosted_game(NULL);
    for (size_t p = 0; p < 2; p++) {
        assert_true(info_of(&peers[p]).rewinds > 3 && info_of(&peers[p]).confirmed > 80);
    }
    for (int64_t tick = 0; tick <= info_of(&peers[1]).confirmed; tick++) {
        uint64_t hash;
        step_scripted(plain, 2);
        assert_ok(tw_session_hash(peers[1].session, tick, &hash));
        assert_int_equal(hash, tw_hash(plain));
    }

    tw_bytes saved = {0};
    gamer late = {.world = new_boosted_game(NULL)};
    tw_session_options watching = playing(0);
    assert_ok(tw_session_save(peers[1].session, &saved));
    assert_ok(tw_session_join(late.world, &watching, saved.data, saved.size, &late.session));
    assert_int_equal(tw_hash(late.world), tw_hash(plain));
    tw_bytes_free(&saved);
    free_gamer(&late);
    tw_destroy(&plain);
    for (size_t p = 0; p < 2; p++) {
        free_gamer(&peers[p]);
        free_wire(&wires[p]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_replica_follows_however_it_stores_the_types),
        cmocka_unit_test(peers_that_mispredict_agree_with_a_plain_run_and_with_one_who_joins),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
