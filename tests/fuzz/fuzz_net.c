/* An input is a series of messages, each after its size as a varint. By its kind, a message goes to
 * a replicator, to a rollback session, or to a world that joins one. */
#include <stdlib.h>

#include "fuzz/fuzz.h"
#include "net/envelope.h"
#include "net/game.h"

TW_COMPONENT(Crew, (tw_text, name), (list, tw_entity, mates), (bool, awake));
TW_STABLE_COMPONENT(Hull, (float, strength));
TW_TAG(Docked);

static ration memory = {.limit = 16 << 20};

typedef struct agent {
    tw_world *world;
    tw_replicator *replicator;
} agent;

static agent new_agent(uint32_t domain) {
    const tw_type *types[] = {TW_TYPE(Ship), TW_TYPE(Crew), TW_TYPE(Hull), TW_TYPE(Docked)};
    tw_world_options options = {.domain_bits = 2, .domain = domain, .allocator = rationed(&memory)};
    tw_replicator_options chosen = {.types = types, .type_count = 4, .max_ids = 1 << 14};
    agent a;
    assert_ok(tw_create(&options, &a.world));
    assert_ok(tw_replicator_create(a.world, &chosen, &a.replicator));
    assert_ok(tw_spawn(a.world, NULL, TW_DEFAULT(Ship)));
    return a;
}

static void free_agent(agent *a) {
    tw_replicator_destroy(&a->replicator);
    tw_destroy(&a->world);
}

static tw_status save_word(tw_bytes *bytes, void *user) {
    (void)user;
    return tw_bytes_append(bytes, "word", 4);
}

static tw_status load_word(const void *bytes, size_t size, void *user) {
    (void)user;
    return size == 4 && memcmp(bytes, "word", 4) == 0 ? TW_OK : tw_fail(TW_CORRUPT, "another word");
}

/* The third player is absent, so that a vote can be left open. */
static tw_session_options seat(uint32_t player) {
    static const tw_library_state library = {save_word, .load = load_word};
    return (tw_session_options){.inputs = TW_TYPE(Pads),
                                .players = SEATS,
                                .local_players = 1u << player,
                                .window = 4,
                                .library = &library};
}

static gamer new_player(uint32_t player) {
    gamer g = new_gamer(seat(player));
    assert_ok(tw_session_set_peer(g.session, 0, 7 & ~(1u << player)));
    return g;
}

static void play(tw_session *session, const tw_world *world) {
    Pads pads = scripted_pads(tw_tick(world), 2);
    assert_ok(tw_session_step(session, &pads, NULL));
}

static void add_message(tw_bytes *input, tw_bytes *message) {
    twi_put_sized(&(twi_writer){.bytes = input}, message->data, message->size);
    tw_bytes_free(message);
}

static void offer_replication(void) {
    tw_bytes input = {0}, message = {0};
    agent a = new_agent(1);
    tw_entity parent, child;
    Crew crew = {.awake = true};
    assert_ok(tw_spawn(a.world, &parent, TW_NEW(Hull, 2), TW_DEFAULT(Docked)));
    assert_ok(tw_make_text(a.world, "ada", &crew.name));
    assert_ok(tw_make_list(a.world, TW_ENTITY, &parent, 1, &crew.mates));
    assert_ok(tw_spawn(a.world, &child, TW_VALUE(Crew, &crew), TW_DEFAULT(Ship)));
    assert_ok(tw_spawn(a.world, NULL, TW_NEW(TwLink, child, parent, true), TW_DEFAULT(TwChildOf),
                       TW_DEFAULT(Docked)));
    assert_ok(tw_adopt(a.world, 1, NULL, 0));
    assert_ok(tw_spawn(a.world, NULL, TW_NEW(TwLink, parent, 1, false), TW_DEFAULT(Docked)));
    for (int round = 0; round < 3; round++) {
        assert_ok(tw_publish(a.replicator, &message));
        add_message(&input, &message);
        assert_ok(round == 0   ? tw_remove(a.world, child, Ship)
                  : round == 1 ? tw_despawn(a.world, parent)
                               : tw_publish_full(a.replicator, &message));
    }
    add_message(&input, &message);
    fuzz_offer(&input);
    free_agent(&a);
}

/* In the third round the guest takes the absent player over, or drops it, and then perhaps itself.
 */
static void offer_session(uint32_t dropped) {
    tw_bytes input = {0}, message = {0};
    gamer host = new_player(0), guest = new_player(1);
    for (int round = 0; round < 6; round++) {
        tw_status status = send_packet(&host, 0, &guest, 0);
        assert_true(status == TW_OK || (status == TW_FORBIDDEN && dropped & 2));
        if (round == 2) {
            assert_ok(dropped ? tw_session_drop(guest.session, dropped)
                              : tw_session_set_local(guest.session, 6));
        }
        play(guest.session, guest.world);
        assert_ok(tw_session_write(guest.session, 0, &message));
        assert_ok(tw_session_read(host.session, 0, message.data, message.size));
        add_message(&input, &message);
        play(host.session, host.world);
    }
    fuzz_offer(&input);
    assert_ok(tw_session_save(guest.session, &message));
    add_message(&input, &message);
    fuzz_offer(&input);
    free_gamer(&host);
    free_gamer(&guest);
}

void fuzz_set_up(void) {
    offer_replication();
    offer_session(0);
    offer_session(4);
    offer_session(6);
}

static void replicate(agent *a, const uint8_t *bytes, size_t size) {
    uint64_t before = tw_hash(a->world);
    uint32_t sender = bytes[5] % 4; /* the domain that the envelope claims */
    tw_status status = tw_replicate(a->replicator, sender, bytes, size);
    assert_int_not_equal(status, TW_NO_MEMORY);
    if (status == TW_OK) {
        assert_ok(twi_validate(a->world));
        assert_true(tw_alive(a->world, 1)); /* no peer may kill this agent's own */
    } else {
        assert_int_equal(tw_hash(a->world), before);
    }
}

static void converse(tw_session *session, const tw_world *world) {
    tw_bytes reply = {0};
    tw_session_info before, after;
    tw_read_session(session, &before);
    play(session, world);
    tw_read_session(session, &after);
    assert_true(after.tick > before.tick || after.waiting_for != 0);
    assert_true(after.confirmed >= before.confirmed);
    tw_status status = tw_session_write(session, 0, &reply);
    assert_true(status == TW_OK || status == TW_LIMIT);
    tw_bytes_free(&reply);
    assert_ok(tw_session_save(session, &reply));
    tw_bytes_free(&reply);
}

static void join(uint8_t *bytes, size_t size) {
    gamer late = {.world = new_game(NULL)};
    uint64_t before = tw_hash(late.world);
    for (size_t at = 0; at + 12 <= size; at++) {
        if (memcmp(bytes + at, "TWST", 4) == 0) {
            mend_saved(late.world, bytes + at, size - at - 8);
            break;
        }
    }
    mend_checksum(bytes, size);
    tw_session_options options = seat(0);
    if (tw_session_join(late.world, &options, bytes, size, &late.session) == TW_OK) {
        tw_bytes saved = {0};
        assert_ok(tw_session_save(late.session, &saved));
        tw_bytes_free(&saved);
        check_round_trip(late.world); /* the game's code trusts its state, so it is not stepped */
    } else {
        assert_int_equal(tw_hash(late.world), before);
    }
    free_gamer(&late);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    agent a = {0};
    gamer host = {0};
    twi_reader input = {data, size, false};
    for (const uint8_t *next; (next = twi_take_sized(&input, &size)) && size >= 8;) {
        uint8_t *bytes = exact_copy(next, size);
        mend_checksum(bytes, size);
        if (bytes[2] == TWI_REPLICATION) {
            a = a.world ? a : new_agent(0);
            replicate(&a, bytes, size);
        } else if (bytes[2] == TWI_SAVED_SESSION) {
            join(bytes, size);
        } else {
            host = host.world ? host : new_player(0);
            assert_int_not_equal(tw_session_read(host.session, 0, bytes, size), TW_NO_MEMORY);
            converse(host.session, host.world);
        }
        free(bytes);
    }
    if (a.world) {
        check_round_trip(a.world);
        assert_ok(tw_forget_domain(a.replicator, 1));
    }
    free_agent(&a);
    free_gamer(&host);
    return 0;
}
