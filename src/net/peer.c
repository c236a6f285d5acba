/* What a session's peers say to each other. The bodies, inside envelope.h, in varints:
 *
 *     packet:  players, number, tick, lead (zigzag), tick - confirmed, the confirmed hash (u64),
 *              a set of players wanted and, for each, the first tick lacked - tick (zigzag),
 *              a set of players sent and, for each, the first tick - tick (zigzag) and a run
 *     saved:   players, a run for each from the state's tick on, then tw_save's bytes to the end
 *
 * Every packet repeats the inputs that are not acknowledged, so any one makes up for those lost.
 * None are sent to a peer until it asks, which makes its first packet the handshake. */
#include <inttypes.h>

#include "net/session.h"

enum { PACKET_OVERHEAD = TWI_ENVELOPE_BYTES + 56, PLAYER_OVERHEAD = 8 };

/* Sums of a few ticks within this bound cannot overflow. */
#define MOST_TICKS (INT64_C(1) << 60)

typedef struct packet_contents {
    uint64_t number;
    int64_t tick;
    int64_t lead;
    int64_t confirmed;
    uint64_t hash;
    uint32_t wanted;
    int64_t next[TW_MAX_PLAYERS];
    uint32_t sent;
    int64_t first[TW_MAX_PLAYERS];
    twi_input_run runs[TW_MAX_PLAYERS];
} packet_contents;

static tw_status check_peer(const tw_session *session, uint32_t peer) {
    return peer < TW_MAX_PEERS && session->peers[peer].present
               ? TW_OK
               : tw_fail(TW_NOT_FOUND, "the session has no peer %u", peer);
}

tw_status tw_session_set_peer(tw_session *session, uint32_t peer, uint32_t players) {
    if (peer >= TW_MAX_PEERS) {
        return tw_fail(TW_LIMIT, "peer %u is not below %d", peer, TW_MAX_PEERS);
    }
    TW_TRY(twi_check_players(session, players));
    twi_peer *slot = &session->peers[peer];
    if (!slot->present) {
        *slot = (twi_peer){.present = true, .checked = TWI_NO_TICK, .claimed_tick = TWI_NO_TICK};
    }
    slot->players = players;
    return TW_OK;
}

void tw_session_remove_peer(tw_session *session, uint32_t peer) {
    if (peer < TW_MAX_PEERS) {
        session->peers[peer].present = false;
    }
}

/* Lag adds to this on both sides alike, so half the difference of the two is the true lead. */
static int64_t apparent_lead(const tw_session *session, const twi_peer *peer) {
    return peer->received > 0 ? session->tick - peer->tick : 0;
}

tw_status tw_read_peer(const tw_session *session, uint32_t peer, tw_peer_info *info) {
    TW_TRY(check_peer(session, peer));
    const twi_peer *known = &session->peers[peer];
    *info = (tw_peer_info){
        .connected = known->received > 0,
        .desynced = known->desynced,
        .checked = known->checked,
        .lead = (apparent_lead(session, known) - known->lead) / 2,
    };
    return TW_OK;
}

static uint32_t taken_from(const tw_session *session, const twi_peer *peer) {
    return peer->players & ~session->options.local_players;
}

/* ---- Writing ---- */

/* Finds the players of whom the peer lacks inputs, and how many of each fit in a packet. */
static tw_status plan_runs(const tw_session *session, uint32_t number, uint32_t *sent,
                           size_t *most) {
    const twi_inputs *inputs = &session->inputs;
    const twi_peer *peer = &session->peers[number];
    size_t runs = 0;
    for (uint32_t player = 0; player < inputs->players; player++) {
        int64_t lacked = peer->next[player];
        if (!twi_has_player(peer->wanted, player) || lacked >= inputs->next[player]) {
            continue;
        }
        if (lacked <= session->confirmed - TW_SESSION_BACKLOG) {
            return tw_fail(TW_LIMIT,
                           "peer %u lacks the inputs of tick %" PRId64
                           ", more than %d before the confirmed one",
                           number, lacked, TW_SESSION_BACKLOG);
        }
        /* Inputs from before this session joined must come from someone else. */
        if (lacked >= inputs->first) {
            *sent |= UINT32_C(1) << player;
            runs++;
        }
    }
    size_t overhead = PACKET_OVERHEAD + PLAYER_OVERHEAD * (size_t)inputs->players;
    size_t room = twi_max(session->options.packet_bytes, overhead) - overhead;
    *most = twi_max(room / twi_max(runs * inputs->size, 1), 1);
    return TW_OK;
}

tw_status tw_session_write(tw_session *session, uint32_t peer, tw_bytes *packet) {
    TW_TRY(check_peer(session, peer));
    const twi_inputs *inputs = &session->inputs;
    const twi_peer *to = &session->peers[peer];
    uint32_t sent = 0;
    size_t most = 0;
    TW_TRY(plan_runs(session, peer, &sent, &most));

    twi_writer writer = {.bytes = packet};
    size_t start = twi_begin_message(&writer, TWI_PACKET, &session->envelope);
    twi_put_varint(&writer, inputs->players);
    twi_put_varint(&writer, ++session->packets);
    twi_put_varint(&writer, (uint64_t)session->tick);
    twi_put_zigzag(&writer, apparent_lead(session, to));
    twi_put_varint(&writer, (uint64_t)(session->tick - session->confirmed));
    twi_put_u64(&writer, session->hashes[twi_hash_slot(session->confirmed)]);
    twi_put_varint(&writer, taken_from(session, to));
    for (uint32_t player = 0; player < inputs->players; player++) {
        if (twi_has_player(taken_from(session, to), player)) {
            twi_put_zigzag(&writer, inputs->next[player] - session->tick);
        }
    }
    twi_put_varint(&writer, sent);
    for (uint32_t player = 0; player < inputs->players; player++) {
        if (twi_has_player(sent, player)) {
            size_t lacked = (size_t)(inputs->next[player] - to->next[player]);
            twi_put_zigzag(&writer, to->next[player] - session->tick);
            twi_put_input_run(&writer, inputs, player, to->next[player], twi_min(lacked, most));
        }
    }
    return twi_end_message(&writer, start);
}

/* ---- Reading ---- */

static tw_status shake_hands(const tw_session *session, twi_message_kind kind, const void *bytes,
                             size_t size, twi_reader *body) {
    const twi_envelope *ours = &session->envelope;
    twi_envelope theirs;
    TW_TRY(twi_open_message(bytes, size, kind, &theirs, body));
    if (theirs.domain != ours->domain || theirs.domain_bits != ours->domain_bits) {
        return tw_fail(TW_MISMATCH,
                       "the peer has domain %u of %u bits, and this world has domain %u of %u bits",
                       theirs.domain, theirs.domain_bits, ours->domain, ours->domain_bits);
    }
    if (theirs.schema != ours->schema) {
        return tw_fail(TW_MISMATCH, "the peer has another schema: its types or processors differ");
    }
    uint64_t players = twi_take_varint(body);
    if (!body->failed && players != session->inputs.players) {
        return tw_fail(TW_MISMATCH, "the peer has %" PRIu64 " players, and this session has %u",
                       players, session->inputs.players);
    }
    return TW_OK;
}

static int64_t take_ticks(twi_reader *reader) {
    uint64_t ticks = twi_take_varint(reader);
    reader->failed |= ticks > MOST_TICKS;
    return reader->failed ? 0 : (int64_t)ticks;
}

static int64_t take_offset(twi_reader *reader) {
    int64_t ticks = twi_take_zigzag(reader);
    reader->failed |= ticks > MOST_TICKS || ticks < -MOST_TICKS;
    return reader->failed ? 0 : ticks;
}

static tw_status take_packet(twi_reader *reader, const twi_inputs *inputs, packet_contents *p) {
    size_t everyone = (size_t)((UINT64_C(1) << inputs->players) - 1);
    p->number = twi_take_varint(reader);
    p->tick = take_ticks(reader);
    p->lead = take_offset(reader);
    p->confirmed = p->tick - take_ticks(reader);
    p->hash = twi_take_u64(reader);
    p->wanted = (uint32_t)twi_take_count(reader, everyone);
    for (uint32_t player = 0; player < inputs->players; player++) {
        p->next[player] = twi_has_player(p->wanted, player) ? p->tick + take_offset(reader) : 0;
    }
    p->sent = (uint32_t)twi_take_count(reader, everyone);
    for (uint32_t player = 0; player < inputs->players; player++) {
        if (twi_has_player(p->sent, player)) {
            p->first[player] = p->tick + take_offset(reader);
            p->runs[player] = twi_take_input_run(reader, inputs);
        }
    }
    if (reader->failed || reader->left > 0 || p->number == 0) {
        return tw_fail(TW_CORRUPT, "the session packet is malformed");
    }
    return TW_OK;
}

static void compare_hash(const tw_session *session, twi_peer *peer, int64_t tick, uint64_t hash) {
    if (!peer->desynced && tick > peer->checked && twi_has_hash(session, tick)) {
        peer->checked = tick;
        peer->desynced = hash != session->hashes[twi_hash_slot(tick)];
    }
}

/* A claim from ahead is kept until its tick is confirmed, and not replaced by a newer one: a
 * session that always trails would otherwise never check any. */
static void check_hashes(const tw_session *session, twi_peer *peer, const packet_contents *p) {
    if (peer->claimed_tick <= session->confirmed) {
        compare_hash(session, peer, peer->claimed_tick, peer->claimed_hash);
        peer->claimed_tick = p->confirmed;
        peer->claimed_hash = p->hash;
    }
    compare_hash(session, peer, p->confirmed, p->hash);
}

/* The tick before which inputs fit in the ring without overwriting the backlog. */
static int64_t input_horizon(int64_t confirmed) {
    return confirmed + TWI_INPUT_RING - TW_SESSION_BACKLOG;
}

tw_status tw_session_read(tw_session *session, uint32_t peer, const void *packet, size_t size) {
    TW_TRY(twi_check_idle(session));
    TW_TRY(check_peer(session, peer));
    twi_peer *from = &session->peers[peer];
    twi_reader reader;
    packet_contents p = {0};
    TW_TRY(shake_hands(session, TWI_PACKET, packet, size, &reader));
    TW_TRY(take_packet(&reader, &session->inputs, &p));
    check_hashes(session, from, &p);
    if (from->desynced) {
        return tw_fail(TW_MISMATCH, "desync: peer %u has another state at tick %" PRId64, peer,
                       from->checked);
    }
    if (p.number > from->received) {
        from->received = p.number;
        from->tick = p.tick;
        from->lead = p.lead;
        from->wanted = p.wanted;
        memcpy(from->next, p.next, sizeof from->next);
    }
    for (uint32_t player = 0; player < session->inputs.players; player++) {
        if (twi_has_player(p.sent & taken_from(session, from), player)) {
            twi_add_input_run(&session->inputs, player, p.first[player], &p.runs[player],
                              input_horizon(session->confirmed));
        }
    }
    return TW_OK;
}

/* ---- Joining ---- */

tw_status tw_session_save(const tw_session *session, tw_bytes *bytes) {
    const twi_inputs *inputs = &session->inputs;
    int64_t first = session->confirmed + 1;
    twi_writer writer = {.bytes = bytes};
    size_t start = twi_begin_message(&writer, TWI_SAVED_SESSION, &session->envelope);
    twi_put_varint(&writer, inputs->players);
    for (uint32_t player = 0; player < inputs->players; player++) {
        twi_put_input_run(&writer, inputs, player, first, (size_t)(inputs->next[player] - first));
    }
    if (writer.status == TW_OK) {
        writer.status = tw_save(twi_frame_of(session, session->confirmed)->state, bytes);
    }
    return twi_end_message(&writer, start);
}

static tw_status load_saved(tw_session *session, void *user) {
    const twi_reader *saved = user;
    twi_inputs *inputs = &session->inputs;
    twi_reader reader;
    TW_TRY(shake_hands(session, TWI_SAVED_SESSION, saved->at, saved->left, &reader));
    twi_input_run runs[TW_MAX_PLAYERS] = {{0}};
    for (uint32_t player = 0; player < inputs->players; player++) {
        runs[player] = twi_take_input_run(&reader, inputs);
    }
    if (reader.failed) {
        return tw_fail(TW_CORRUPT, "the inputs of the saved session are malformed");
    }
    TW_TRY(tw_load(session->world, reader.at, reader.left));
    int64_t tick = tw_tick(session->world);
    if (tick < 0 || tick > MOST_TICKS) {
        return tw_fail(TW_CORRUPT, "the saved session is at tick %" PRId64, tick);
    }
    if (tw_domain(session->world) != session->envelope.domain ||
        tw_domain_bits(session->world) != session->envelope.domain_bits) {
        return tw_fail(TW_MISMATCH, "the saved session's state is of another domain");
    }
    twi_start_inputs(inputs, tick, session->defaults);
    for (uint32_t player = 0; player < inputs->players; player++) {
        twi_add_input_run(inputs, player, tick, &runs[player], input_horizon(tick - 1));
    }
    return TW_OK;
}

tw_status tw_session_join(tw_world *world, const tw_session_options *options, const void *bytes,
                          size_t size, tw_session **session) {
    twi_reader saved = {.at = bytes, .left = size};
    return twi_open_session(world, options, load_saved, &saved, session);
}
