/* A ballot's bytes, in varints: the sets `changed`, `pending` and `votes`, and then the round and
 * the end of each changed player. */
#include "net/departures.h"

#include "net/session.h"
#include "tickwood/resource.h"

TW_COMPONENT(TwDeparted, (uint32_t, players));

enum { MOST_SET_BYTES = 5, MOST_ROUND_BYTES = 14 };

static void set_round(twi_ballot *ballot, uint32_t player, uint32_t round) {
    ballot->round[player] = round;
    ballot->changed |= twi_only(player);
    if (round == TWI_LAST_ROUND) {
        ballot->dropped |= twi_only(player);
    }
}

void twi_put_ballot(twi_writer *writer, const twi_ballot *ballot) {
    twi_put_varint(writer, ballot->changed);
    twi_put_varint(writer, ballot->pending);
    twi_put_varint(writer, ballot->votes);
    for (uint32_t player = 0; player < TW_MAX_PLAYERS; player++) {
        if (twi_has_player(ballot->changed, player)) {
            twi_put_varint(writer, ballot->round[player]);
            twi_put_varint(writer, (uint64_t)ballot->end[player]);
        }
    }
}

void twi_take_ballot(twi_reader *reader, twi_ballot *ballot) {
    uint32_t changed = (uint32_t)twi_take_count(reader, UINT32_MAX);
    ballot->pending = (uint32_t)twi_take_count(reader, UINT32_MAX);
    ballot->votes = (uint32_t)twi_take_count(reader, UINT32_MAX);
    reader->failed |= (ballot->pending & ~changed) != 0;
    for (uint32_t player = 0; player < TW_MAX_PLAYERS; player++) {
        if (twi_has_player(changed, player)) {
            set_round(ballot, player, (uint32_t)twi_take_count(reader, TWI_LAST_ROUND));
            ballot->end[player] = twi_take_ticks(reader);
            reader->failed |= ballot->round[player] == 0;
        }
    }
}

size_t twi_most_ballot_bytes(const twi_ballot *ballot) {
    size_t bytes = 3 * (size_t)MOST_SET_BYTES;
    for (uint32_t rest = ballot->changed; rest != 0; rest &= rest - 1) {
        bytes += MOST_ROUND_BYTES;
    }
    return bytes;
}

/* ---- Agreeing ---- */

bool twi_is_unseated(uint32_t seats, const twi_ballot *own, const twi_ballot *other) {
    uint32_t kept = seats & ~other->dropped;
    for (uint32_t player = 0; other->changed && player < TW_MAX_PLAYERS; player++) {
        if (other->round[player] > own->round[player]) {
            kept &= ~twi_only(player);
        }
    }
    return seats != 0 && kept == 0;
}

static void begin_round(tw_session *session, uint32_t player, uint32_t round) {
    twi_ballot *ballot = &session->ballot;
    set_round(ballot, player, round);
    ballot->pending |= twi_only(player);
    ballot->votes = 0;
}

/* Only a spectator, which has no vote, can have more inputs than were agreed. If it has confirmed
 * them it is out of step, and its hashes will say so. */
static void accept_end(tw_session *session, uint32_t player, int64_t end) {
    twi_ballot *ballot = &session->ballot;
    ballot->end[player] = end;
    ballot->pending &= ~twi_only(player);
    ballot->votes = 0;
    int64_t *next = &session->inputs.next[player];
    if (*next > end) {
        *next = end > session->confirmed ? end : session->confirmed + 1;
    }
}

void twi_merge_ballot(tw_session *session, const twi_ballot *theirs) {
    twi_ballot *ours = &session->ballot;
    for (uint32_t player = 0; player < session->inputs.players; player++) {
        if (theirs->round[player] > ours->round[player]) {
            begin_round(session, player, theirs->round[player]);
            session->options.local_players &= ~twi_only(player);
        }
        if (theirs->round[player] == ours->round[player] &&
            twi_has_player(ours->pending & ~theirs->pending, player)) {
            accept_end(session, player, theirs->end[player]);
        }
    }
}

static bool is_same_ballot(const twi_ballot *a, const twi_ballot *b) {
    return a->pending == b->pending && memcmp(a->round, b->round, sizeof a->round) == 0 &&
           memcmp(a->end, b->end, sizeof a->end) == 0;
}

uint32_t twi_missing_votes(const tw_session *session) {
    const twi_ballot *ballot = &session->ballot;
    return twi_everyone(&session->inputs) & ~(ballot->pending | ballot->dropped | ballot->votes);
}

void twi_vote(tw_session *session, const twi_ballot *theirs) {
    twi_ballot *ours = &session->ballot;
    if (ours->pending == 0) {
        return;
    }
    for (uint32_t player = 0; player < session->inputs.players; player++) {
        int64_t next = session->inputs.next[player];
        if (twi_has_player(ours->pending, player) && ours->end[player] != next) {
            ours->end[player] = next;
            ours->votes = 0;
        }
    }
    ours->votes |= session->options.local_players;
    if (theirs && is_same_ballot(ours, theirs)) {
        ours->votes |= theirs->votes;
    }
    if (twi_missing_votes(session) == 0) {
        ours->pending = ours->votes = 0;
    }
}

uint32_t twi_unfinished_players(const tw_session *session) {
    const twi_ballot *ballot = &session->ballot;
    uint32_t unfinished = ballot->pending;
    for (uint32_t player = 0; ballot->changed && player < session->inputs.players; player++) {
        if (session->inputs.next[player] < ballot->end[player]) {
            unfinished |= twi_only(player);
        }
    }
    return unfinished;
}

uint32_t twi_playing(const tw_session *session) {
    return session->options.local_players &
           ~(session->ballot.dropped | twi_unfinished_players(session));
}

/* ---- Those who have left ---- */

uint32_t twi_departed_at(const tw_session *session, int64_t tick) {
    const twi_ballot *ballot = &session->ballot;
    uint32_t departed = ballot->dropped & ~ballot->pending;
    for (uint32_t player = 0; departed && player < session->inputs.players; player++) {
        if (tick < ballot->end[player]) {
            departed &= ~twi_only(player);
        }
    }
    return departed;
}

uint32_t tw_departed(const tw_world *world) {
    const TwDeparted *departed = tw_resource(world, TwDeparted);
    return departed ? departed->players : 0;
}

tw_status twi_set_departed(tw_world *world, uint32_t players) {
    return tw_set_resource(world, TW_NEW(TwDeparted, players));
}

void twi_fill_departed_inputs(tw_session *session) {
    twi_inputs *inputs = &session->inputs;
    uint32_t silent = session->ballot.dropped & ~twi_unfinished_players(session);
    for (uint32_t player = 0; silent && player < inputs->players; player++) {
        int64_t *next = &inputs->next[player];
        for (; twi_has_player(silent, player) && *next <= session->tick; ++*next) {
            twi_pack_input(inputs, player, session->defaults, twi_input_at(inputs, player, *next));
        }
    }
}

tw_status twi_check_not_dropped(const tw_session *session, uint32_t players) {
    uint32_t dropped = players & session->ballot.dropped;
    if (dropped != 0) {
        return tw_fail(TW_INVALID, "the players 0x%x have left for good, and cannot be played",
                       dropped);
    }
    return TW_OK;
}

tw_status tw_session_drop(tw_session *session, uint32_t players) {
    TW_TRY(twi_check_idle(session));
    TW_TRY(twi_check_players(session, players));
    for (uint32_t player = 0; player < session->inputs.players; player++) {
        if (twi_has_player(players & ~session->ballot.dropped, player)) {
            begin_round(session, player, TWI_LAST_ROUND);
        }
    }
    twi_vote(session, NULL);
    return TW_OK;
}

/* The players of whom a peer may have heard more than this session has. Seats that are dealt before
 * the game begins need no agreement, and nor do those that all hear of only from here, as in a
 * star. */
static uint32_t known_better_elsewhere(const tw_session *session) {
    bool has_begun = session->tick > session->inputs.first || session->has_lost_peer;
    uint32_t players = twi_unfinished_players(session);
    for (size_t i = 0; has_begun && i < TW_MAX_PEERS; i++) {
        const twi_peer *peer = &session->peers[i];
        if (peer->present && peer->players != 0) {
            players |= peer->players | ~peer->relayed;
        }
    }
    return players;
}

tw_status tw_session_set_local(tw_session *session, uint32_t players) {
    TW_TRY(twi_check_idle(session));
    TW_TRY(twi_check_players(session, players));
    TW_TRY(twi_check_not_dropped(session, players));
    uint32_t taken = players & ~session->options.local_players & known_better_elsewhere(session);
    for (uint32_t player = 0; player < session->inputs.players; player++) {
        if (twi_has_player(taken, player)) {
            begin_round(session, player, session->ballot.round[player] + 1);
        }
    }
    session->options.local_players = players;
    twi_vote(session, NULL);
    return TW_OK;
}
