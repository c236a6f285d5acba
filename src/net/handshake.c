#include "net/handshake.h"

#include <inttypes.h>

enum { MOST_MATCH_AND_SEATS_BYTES = 15 };

bool twi_is_extended(const tw_session *session) {
    return session->options.match != 0 || session->ballot.changed != 0;
}

size_t twi_most_extension_bytes(const tw_session *session) {
    if (!twi_is_extended(session)) {
        return 0;
    }
    return MOST_MATCH_AND_SEATS_BYTES + twi_most_ballot_bytes(&session->ballot);
}

size_t twi_greet(const tw_session *session, twi_writer *writer, twi_message_kind kind) {
    twi_envelope envelope = session->envelope;
    envelope.is_extended = twi_is_extended(session);
    size_t start = twi_begin_message(writer, kind, &envelope);
    if (envelope.is_extended) {
        twi_put_varint(writer, session->options.match);
        twi_put_varint(writer, session->options.local_players);
        twi_put_ballot(writer, &session->ballot);
    }
    twi_put_varint(writer, session->inputs.players);
    return start;
}

tw_status twi_shake_hands(const tw_session *session, twi_message_kind kind, const void *bytes,
                          size_t size, twi_greeting *greeting, twi_reader *body) {
    const twi_envelope *ours = &session->envelope;
    twi_envelope theirs;
    TW_TRY(twi_open_message(bytes, size, kind, &theirs, body));
    uint64_t match = theirs.is_extended ? twi_take_varint(body) : 0;
    *greeting = (twi_greeting){.is_of_another_match = match != session->options.match,
                               .is_extended = theirs.is_extended};
    if (greeting->is_of_another_match) {
        return TW_OK;
    }
    if (theirs.domain != ours->domain || theirs.domain_bits != ours->domain_bits) {
        return tw_fail(TW_MISMATCH,
                       "the peer has domain %u of %u bits, and this world has domain %u of %u bits",
                       theirs.domain, theirs.domain_bits, ours->domain, ours->domain_bits);
    }
    if (theirs.schema != ours->schema) {
        return tw_fail(TW_MISMATCH, "the peer has another schema: its types or processors differ, "
                                    "or only one side has a library");
    }
    if (theirs.is_extended) {
        greeting->seats = (uint32_t)twi_take_count(body, UINT32_MAX);
        twi_take_ballot(body, &greeting->ballot);
    }
    uint64_t players = twi_take_varint(body);
    if (!body->failed && players != session->inputs.players) {
        return tw_fail(TW_MISMATCH, "the peer has %" PRIu64 " players, and this session has %u",
                       players, session->inputs.players);
    }
    body->failed |= ((greeting->seats | greeting->ballot.changed | greeting->ballot.votes) &
                     ~twi_everyone(&session->inputs)) != 0;
    return TW_OK;
}
