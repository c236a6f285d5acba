/* How a session's packets and saves begin, inside envelope.h, in varints:
 *
 *     extension:  the match, the set of players played by the sender, its ballot
 *     then:       the number of players
 *
 * With no match and no departures, a message leaves the extension out, and has version 1. */
#ifndef TWI_NET_HANDSHAKE_H
#define TWI_NET_HANDSHAKE_H

#include "net/session.h"

typedef struct twi_greeting {
    bool is_of_another_match; /* and then nothing else was read */
    bool is_extended;
    uint32_t seats;
    twi_ballot ballot;
} twi_greeting;

/* Returns where the message starts, for twi_end_message. */
size_t twi_greet(const tw_session *session, twi_writer *writer, twi_message_kind kind);

bool twi_is_extended(const tw_session *session);
size_t twi_most_extension_bytes(const tw_session *session);

/* Checks that the sender plays the same game, and leaves `body` at what follows. */
tw_status twi_shake_hands(const tw_session *session, twi_message_kind kind, const void *bytes,
                          size_t size, twi_greeting *greeting, twi_reader *body);

#endif
