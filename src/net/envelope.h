/* What every message between peers starts and ends with:
 *
 *     "TW", kind u8, version u8, domain_bits u8, domain u16, schema u64, body, checksum u64
 *
 * Version 2 is for a session's messages that have the extension of handshake.h.
 *
 * The checksum is the XXH3 of all before it. It catches damage, not forgery. */
#ifndef TWI_NET_ENVELOPE_H
#define TWI_NET_ENVELOPE_H

#include "base/bytes.h"
#include "tickwood/type.h"

enum { TWI_ENVELOPE_BYTES = 23 };

typedef enum twi_message_kind {
    TWI_REPLICATION = 'r',
    TWI_PACKET = 'p',
    TWI_SAVED_SESSION = 's'
} twi_message_kind;

typedef struct twi_envelope {
    uint32_t domain_bits;
    uint32_t domain;
    uint64_t schema;
    bool is_extended;
} twi_envelope;

/* Appends the header, and returns where the message starts. */
size_t twi_begin_message(twi_writer *writer, twi_message_kind kind, const twi_envelope *envelope);

/* Appends the checksum; or, if the writer has failed, takes the whole message back. */
tw_status twi_end_message(twi_writer *writer, size_t start);

tw_status twi_open_message(const void *bytes, size_t size, twi_message_kind kind,
                           twi_envelope *envelope, twi_reader *body);

/* Folds a type's name and fields, but not their places in memory, into a fingerprint. */
uint64_t twi_fingerprint_type(uint64_t fingerprint, const tw_type *type);

#endif
