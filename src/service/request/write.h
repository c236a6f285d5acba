/* Members of a JSON object, each with the comma before it if one is needed. */
#ifndef TWI_SERVICE_REQUEST_WRITE_H
#define TWI_SERVICE_REQUEST_WRITE_H

#include "format/json.h"

/* NULL or empty text is null. */
void twi_put_text(twi_writer *out, const char *key, const char *text);

/* JSON that is already written; NULL or empty is null. */
void twi_put_raw(twi_writer *out, const char *key, const char *json);

void twi_put_int(twi_writer *out, const char *key, int64_t number);
void twi_put_int_or_null(twi_writer *out, const char *key, bool is_known, int64_t number);
void twi_put_bool(twi_writer *out, const char *key, bool value);
void twi_put_hash(twi_writer *out, const char *key, uint64_t hash);
void twi_put_seconds(twi_writer *out, const char *key, uint64_t nanoseconds);

/* Milliseconds since 1970, as in 2026-01-31T12:00:00.000Z; 0 is null. */
void twi_put_time(twi_writer *out, const char *key, int64_t time);

/* All of an object's, which may be NULL. */
void twi_put_members(twi_writer *out, const json_t *object);

/* Opens an object or a list: as a member, or with a NULL key, as an item or the whole. */
void twi_put_open(twi_writer *out, const char *key, char bracket);

static inline void twi_put_close(twi_writer *out, char bracket) {
    twi_put_u8(out, (uint8_t)bracket);
}

#endif
