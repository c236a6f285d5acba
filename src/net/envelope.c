#include "net/envelope.h"

#include "base/hash.h"
#include "ecs/types/label.h"

enum { PLAIN_VERSION = 1, EXTENDED_VERSION = 2, CHECKSUM_BYTES = 8 };

static const char *kind_name(twi_message_kind kind) {
    switch (kind) {
    case TWI_REPLICATION:
        return "replication message";
    case TWI_PACKET:
        return "session packet";
    default:
        return "saved session";
    }
}

size_t twi_begin_message(twi_writer *writer, twi_message_kind kind, const twi_envelope *envelope) {
    size_t start = writer->bytes->size;
    uint8_t version = envelope->is_extended ? EXTENDED_VERSION : PLAIN_VERSION;
    const uint8_t opening[] = {'T', 'W', (uint8_t)kind, version, (uint8_t)envelope->domain_bits};
    twi_put(writer, opening, sizeof opening);
    twi_put_u16(writer, (uint16_t)envelope->domain);
    twi_put_u64(writer, envelope->schema);
    return start;
}

tw_status twi_end_message(twi_writer *writer, size_t start) {
    tw_bytes *bytes = writer->bytes;
    if (writer->status == TW_OK) {
        twi_put_u64(writer, twi_hash(bytes->data + start, bytes->size - start));
    }
    if (writer->status != TW_OK) {
        bytes->size = start;
    }
    return writer->status;
}

tw_status twi_open_message(const void *bytes, size_t size, twi_message_kind kind,
                           twi_envelope *envelope, twi_reader *body) {
    const uint8_t opening[] = {'T', 'W', (uint8_t)kind};
    if (!bytes || size < TWI_ENVELOPE_BYTES || memcmp(bytes, opening, sizeof opening) != 0) {
        return tw_fail(TW_CORRUPT, "these %zu bytes are not a %s", size, kind_name(kind));
    }
    *body = (twi_reader){.at = bytes, .left = size - CHECKSUM_BYTES};
    twi_reader tail = {.at = body->at + body->left, .left = CHECKSUM_BYTES};
    if (twi_take_u64(&tail) != twi_hash(bytes, body->left)) {
        return tw_fail(TW_CORRUPT, "the %s fails its checksum", kind_name(kind));
    }
    twi_take(body, sizeof opening);
    unsigned version = twi_take_u8(body);
    unsigned newest = kind == TWI_REPLICATION ? PLAIN_VERSION : EXTENDED_VERSION;
    if (version < PLAIN_VERSION || version > newest) {
        return tw_fail(TW_UNSUPPORTED, "the %s has version %u, and this library reads version %u",
                       kind_name(kind), version, newest);
    }
    envelope->is_extended = version == EXTENDED_VERSION;
    envelope->domain_bits = twi_take_u8(body);
    envelope->domain = twi_take_u16(body);
    envelope->schema = twi_take_u64(body);
    return TW_OK;
}

uint64_t twi_fingerprint_type(uint64_t fingerprint, const tw_type *type) {
    fingerprint = twi_mix(twi_mix(fingerprint, twi_hash_string(type->name)), type->field_count);
    for (uint32_t i = 0; i < type->field_count; i++) {
        const tw_field *field = &type->fields[i];
        fingerprint = twi_mix(fingerprint, twi_hash_string(field->name));
        fingerprint = twi_mix(twi_mix(fingerprint, field->kind), field->form);
        fingerprint = twi_mix_labels(twi_mix(fingerprint, field->length), field);
    }
    return fingerprint;
}
