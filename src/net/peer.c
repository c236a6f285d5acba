/* What a session's peers say to each other. A packet's body, after handshake.h, in varints:
 *
 *     number, tick, lead (zigzag), tick - confirmed, the confirmed hash (u64),
 *     a set of players wanted and, for each, the first tick lacked - tick (zigzag),
 *     a set of players sent and, for each, the first tick - tick (zigzag) and a run
 *
 * Every packet repeats the inputs that are not acknowledged, so any one makes up for those lost.
 * None are sent to a peer until it asks, which makes its first packet the handshake. */
#include <inttypes.h>

#include "net/handshake.h"

enum { PACKET_OVERHEAD = TWI_ENVELOPE_BYTES + 56, PLAYER_OVERHEAD = 8 };

typedef struct packet_contents {
    twi_greeting greeting;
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
        *slot = (twi_peer){.present = true,
                           .confirmed = session->confirmed,
                           .checked = TWI_NO_TICK,
                           .claimed_tick = TWI_NO_TICK};
    }
    slot->players = players;
    return TW_OK;
}

void tw_session_remove_peer(tw_session *session, uint32_t peer) {
    if (peer < TW_MAX_PEERS && session->peers[peer].present) {
        session->has_lost_peer |= session->peers[peer].players != 0;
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
        .strays = known->strays,
    };
    return TW_OK;
}

/* A leaver's last inputs are taken from any peer but a spectator. */
static uint32_t taken_from(const tw_session *session, const twi_peer *peer) {
    uint32_t own = peer->players & ~(session->options.local_players | session->ballot.dropped);
    return peer->players != 0 ? own | twi_unfinished_players(session) : 0;
}

/* ---- Writing ---- */

/* A spectator has no vote, and cannot take a tick back. So it gets only the ticks that every peer
 * who still plays has confirmed, which no departure can alter. Release 0.1 held nothing back, and
 * a session without a match number keeps to that. */
static int64_t end_for(const tw_session *session, const twi_peer *to, uint32_t player) {
    int64_t end = session->inputs.next[player];
    if (to->players != 0 || session->options.match == 0) {
        return end;
    }
    uint32_t others = ~(session->options.local_players | session->ballot.dropped);
    for (const twi_peer *peer = session->peers; peer != session->peers + TW_MAX_PEERS; peer++) {
        if (peer->present && (peer->players & others) != 0 && peer->confirmed < end) {
            end = peer->confirmed + 1;
        }
    }
    return end;
}

/* Finds the players of whom the peer lacks inputs, and how many of each fit in a packet. */
static tw_status plan_runs(const tw_session *session, uint32_t number, uint32_t *sent,
                           size_t *most) {
    const twi_inputs *inputs = &session->inputs;
    const twi_peer *peer = &session->peers[number];
    size_t runs = 0;
    for (uint32_t player = 0; player < inputs->players; player++) {
        int64_t lacked = peer->next[player];
        if (!twi_has_player(peer->wanted, player) || lacked >= end_for(session, peer, player)) {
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
            *sent |= twi_only(player);
            runs++;
        }
    }
    size_t overhead = PACKET_OVERHEAD + twi_most_extension_bytes(session) +
                      PLAYER_OVERHEAD * (size_t)inputs->players;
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
    size_t start = twi_greet(session, &writer, TWI_PACKET);
    twi_put_varint(&writer, ++session->packets);
    twi_put_varint(&writer, (uint64_t)session->tick);
    twi_put_zigzag(&writer, apparent_lead(session, to));
    twi_put_varint(&writer, (uint64_t)(session->tick - session->confirmed));
    twi_put_u64(&writer, session->hashes[twi_hash_slot(session->confirmed)]);
    uint32_t wanted = taken_from(session, to);
    twi_put_varint(&writer, wanted);
    for (uint32_t player = 0; player < inputs->players; player++) {
        if (twi_has_player(wanted, player)) {
            twi_put_zigzag(&writer, inputs->next[player] - session->tick);
        }
    }
    twi_put_varint(&writer, sent);
    for (uint32_t player = 0; player < inputs->players; player++) {
        if (twi_has_player(sent, player)) {
            size_t lacked = (size_t)(end_for(session, to, player) - to->next[player]);
            twi_put_zigzag(&writer, to->next[player] - session->tick);
            twi_put_input_run(&writer, inputs, player, to->next[player], twi_min(lacked, most));
        }
    }
    return twi_end_message(&writer, start);
}

/* ---- Reading ---- */

static int64_t take_offset(twi_reader *reader) {
    int64_t ticks = twi_take_zigzag(reader);
    reader->failed |= ticks > TWI_MOST_TICKS || ticks < -TWI_MOST_TICKS;
    return reader->failed ? 0 : ticks;
}

static tw_status take_packet(twi_reader *reader, const twi_inputs *inputs, packet_contents *p) {
    size_t everyone = twi_everyone(inputs);
    p->number = twi_take_varint(reader);
    p->tick = twi_take_ticks(reader);
    p->lead = take_offset(reader);
    p->confirmed = p->tick - twi_take_ticks(reader);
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

/* Without a match number, a packet of an earlier match still gives itself away if it has had inputs
 * that this session has yet to make. */
static bool is_from_the_future(const tw_session *session, const packet_contents *p) {
    uint32_t playing = twi_playing(session);
    for (uint32_t player = 0; player < session->inputs.players; player++) {
        int64_t made = session->inputs.next[player];
        bool is_same_round = p->greeting.ballot.round[player] == session->ballot.round[player];
        if (twi_has_player(playing, player) && is_same_round &&
            (p->confirmed >= made || p->next[player] > made)) {
            return true;
        }
    }
    return false;
}

static bool is_stray(const tw_session *session, const twi_peer *from, const packet_contents *p) {
    const twi_greeting *greeting = &p->greeting;
    uint32_t seats = greeting->is_extended ? greeting->seats : from->players;
    return greeting->is_of_another_match ||
           twi_is_unseated(seats, &greeting->ballot, &session->ballot) ||
           (session->options.match == 0 && is_from_the_future(session, p));
}

/* Inputs count only from a sender in the same round. Past a settled round's end, they must come
 * from whoever gives that player's, and has settled too. */
static void take_inputs(tw_session *session, const twi_peer *from, const packet_contents *p) {
    const twi_ballot *ours = &session->ballot;
    const twi_ballot *theirs = &p->greeting.ballot;
    uint32_t taken = p->sent & taken_from(session, from);
    uint32_t bounded = (twi_unfinished_players(session) | theirs->pending) & ~ours->pending;
    for (uint32_t player = 0; player < session->inputs.players; player++) {
        if (!twi_has_player(taken, player) || theirs->round[player] != ours->round[player]) {
            continue;
        }
        int64_t end = twi_input_horizon(session->confirmed);
        if (twi_has_player(bounded, player) && ours->end[player] < end) {
            end = ours->end[player];
        }
        twi_add_input_run(&session->inputs, player, p->first[player], &p->runs[player], end);
    }
}

tw_status tw_session_read(tw_session *session, uint32_t peer, const void *packet, size_t size) {
    TW_TRY(twi_check_idle(session));
    TW_TRY(check_peer(session, peer));
    twi_peer *from = &session->peers[peer];
    twi_reader reader;
    packet_contents p = {0};
    TW_TRY(twi_shake_hands(session, TWI_PACKET, packet, size, &p.greeting, &reader));
    if (!p.greeting.is_of_another_match) {
        TW_TRY(take_packet(&reader, &session->inputs, &p));
    }
    if (is_stray(session, from, &p)) {
        from->strays++;
        return TW_OK;
    }
    bool has_a_say = from->players != 0;
    if (has_a_say &&
        twi_is_unseated(session->options.local_players, &session->ballot, &p.greeting.ballot)) {
        return tw_fail(TW_FORBIDDEN,
                       "peer %u goes on without this session, whose players it takes to have left",
                       peer);
    }
    check_hashes(session, from, &p);
    if (from->desynced) {
        return tw_fail(TW_MISMATCH, "desync: peer %u has another state at tick %" PRId64, peer,
                       from->checked);
    }
    if (p.number > from->received) {
        from->relayed = from->received == 0 ? p.wanted : from->relayed & p.wanted;
        from->received = p.number;
        from->confirmed = p.confirmed;
        from->tick = p.tick;
        from->lead = p.lead;
        from->wanted = p.wanted;
        memcpy(from->next, p.next, sizeof from->next);
    }
    if (has_a_say) {
        twi_merge_ballot(session, &p.greeting.ballot);
        take_inputs(session, from, &p);
        twi_vote(session, &p.greeting.ballot);
    }
    return TW_OK;
}
