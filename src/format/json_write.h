/* Writing JSON as text, without building a tree. */
#ifndef TWI_FORMAT_JSON_WRITE_H
#define TWI_FORMAT_JSON_WRITE_H

#include <jansson.h>

#include "format/value_text.h"

/* Outputs spell a few values differently, and each keeps the spelling that it was released with. */
typedef enum twi_json_style {
    TWI_JSON_REPLY,  /* the float 1 is `1`; this is the style of the functions that take none */
    TWI_JSON_EXPORT, /* it is `1.0`, and a tab is \u0009 */
    TWI_JSON_STORED  /* Iceberg's metadata, which uses every short escape, such as \r */
} twi_json_style;

/* ---- Values ---- */

/* Well-formed UTF-8, quoted and escaped. */
void twi_put_json_text(twi_writer *out, const char *text, size_t size, twi_json_style style);
void twi_put_json_string(twi_writer *out, const char *text);

/* One item of any kind, and packed items of any kind but text. */
void twi_put_json_item(twi_writer *out, tw_kind kind, const void *item);
void twi_put_json_list(twi_writer *out, tw_kind kind, const char *items, size_t count,
                       twi_json_style style);

/* A field of the struct at `value`, and the whole struct as an object, nested as it is. An enum is
 * its label, or else its number. */
void twi_put_json_field(twi_writer *out, const tw_field *field, const void *value);
void twi_put_json_value(twi_writer *out, const tw_type *type, const void *value);

/* A Jansson value, compact. Its floats stay floats. */
void twi_put_json_styled(twi_writer *out, const json_t *value, twi_json_style style);

static inline void twi_put_json(twi_writer *out, const json_t *value) {
    twi_put_json_styled(out, value, TWI_JSON_REPLY);
}

/* Adds the uncounted terminator and returns the writer's status. After a failure, cuts the bytes
 * back to `start`. */
tw_status twi_end_json(twi_writer *out, size_t start);

/* ---- Members of an object, each with the comma before it if one is needed ---- */

/* Writes a comma, unless the last byte opened a list or an object; and that, then `"key":`. */
void twi_put_json_comma(twi_writer *out);
void twi_put_json_key(twi_writer *out, const char *key);

void twi_put_string_member(twi_writer *out, const char *key, const char *text);
void twi_put_item_member(twi_writer *out, const char *key, tw_kind kind, const void *item);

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

/* `"entity_id":1,"position__x":1` without braces or a comma, for a row that has other members. */
void twi_put_json_row_members(twi_writer *out, const tw_world *world, tw_entity entity);

#endif
