/* How the peers of a session agree on the last input of a player who leaves or is taken over.
 *
 * Each has heard a different amount from the leaver, and may have confirmed all that it heard. So
 * the answer must be the most that any survivor has. A peer that learns of a departure stops
 * listening to the leaver, and takes that player's inputs from the other survivors instead. Its
 * packets carry a ballot: who is leaving, and how far it has their inputs. Equal ballots pool their
 * votes, and a ballot that changes starts again.
 *
 * A ballot is settled once every remaining player has voted for it. Each of them had exactly those
 * inputs after it stopped listening, so none can ever get more. That holds even if further players
 * leave meanwhile, and whichever way the ballots travel. */
#ifndef TWI_NET_DEPARTURES_H
#define TWI_NET_DEPARTURES_H

#include "net/inputs.h"

/* A player's round counts its takeovers. This one says that it has left for good. */
#define TWI_LAST_ROUND UINT32_MAX

typedef struct twi_ballot {
    uint32_t changed; /* the players whose round is not 0 */
    uint32_t dropped; /* those in the last round */
    uint32_t pending; /* those whose round is not settled */
    uint32_t votes;
    uint32_t round[TW_MAX_PLAYERS];
    int64_t end[TW_MAX_PLAYERS]; /* the first tick without an input from before the round */
} twi_ballot;

void twi_put_ballot(twi_writer *writer, const twi_ballot *ballot);
void twi_take_ballot(twi_reader *reader, twi_ballot *ballot);
size_t twi_most_ballot_bytes(const twi_ballot *ballot);

/* Whether a session that plays `seats` and knows `own` has lost them all, by what `other` knows. */
bool twi_is_unseated(uint32_t seats, const twi_ballot *own, const twi_ballot *other);

/* Takes over the rounds that a peer knows and this session does not. */
void twi_merge_ballot(tw_session *session, const twi_ballot *theirs);

/* Votes, adds the votes of an equal ballot, and settles if that is all. `theirs` may be NULL. */
void twi_vote(tw_session *session, const twi_ballot *theirs);

/* The players whose inputs from before their round may still be with another peer. */
uint32_t twi_unfinished_players(const tw_session *session);

/* The players whose next input is this session's to make. */
uint32_t twi_playing(const tw_session *session);

/* The players whose votes the ballot lacks. */
uint32_t twi_missing_votes(const tw_session *session);

uint32_t twi_departed_at(const tw_session *session, int64_t tick);
tw_status twi_set_departed(tw_world *world, uint32_t players);

/* Gives those who have left the default inputs, up to the next tick to run. */
void twi_fill_departed_inputs(tw_session *session);

tw_status twi_check_not_dropped(const tw_session *session, uint32_t players);

#endif
