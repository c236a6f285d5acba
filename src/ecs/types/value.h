/* Values of a type, field by field: portable bytes, hashes and comparisons that ignore padding. */
#ifndef TWI_ECS_TYPES_VALUE_H
#define TWI_ECS_TYPES_VALUE_H

#include "base/bytes.h"
#include "tickwood/text.h"

/* All of these take a world's own types, as tw_define and tw_find_type give them. */

/* Fields in order and without padding; text and lists as a varint size and their bytes. */
void twi_put_values(twi_writer *writer, const tw_type *type, const void *values, size_t count);

/* The reverse, for untrusted bytes. New text and lists belong to `world`. */
tw_status twi_take_values(twi_reader *reader, const tw_world *world, const tw_type *type,
                          void *values, size_t count);

/* A type's name, fields and defaults; and the reverse, which defines nothing in the world. The type
 * that comes back lives as long as the world's family, and tw_define accepts it. */
void twi_put_type(twi_writer *writer, const tw_type *type);
tw_status twi_take_type(twi_reader *reader, const tw_world *world, const tw_type **type);

/* A C string or NULL. One that is taken points into the reader's bytes. */
void twi_put_string(twi_writer *writer, const char *string);
const char *twi_take_string(twi_reader *reader);

/* `a` and `b` point at whole values. Floats compare by their bits. */
bool twi_values_equal(const tw_type *type, const void *a, const void *b);
bool twi_fields_equal(const tw_field *field, const void *a, const void *b);

uint64_t twi_hash_values(const tw_type *type, const void *values, size_t count);

/* Hashes a stream of fields, a piece at a time. Text and lists count as their own hashes. */
enum { TWI_HASH_PIECE = 4096 };

typedef struct twi_hasher {
    uint64_t hash;
    size_t size;
    uint8_t waiting[TWI_HASH_PIECE];
} twi_hasher;

static inline void twi_hasher_start(twi_hasher *hasher) {
    hasher->hash = 0;
    hasher->size = 0;
}

void twi_hasher_add_bytes(twi_hasher *hasher, const void *bytes, size_t size);
void twi_hasher_add_field(twi_hasher *hasher, const tw_field *field, const void *value);
void twi_hasher_add_value(twi_hasher *hasher, const tw_type *type, const void *value);
uint64_t twi_hasher_finish(twi_hasher *hasher);

/* What a hasher gives for these bytes, without copying them. */
uint64_t twi_hash_bytes(const void *bytes, size_t size);

static inline bool twi_is_signed(tw_kind kind) {
    return kind >= TW_I8 && kind <= TW_I64;
}

/* A number of any kind, widened. `whole` is set only for integers, in two's complement. */
typedef struct twi_item {
    uint64_t whole;
    double real;
} twi_item;

twi_item twi_read_item(tw_kind kind, const void *place);

/* Whether every number of one kind is also one of the other; and the conversion. */
bool twi_widens(tw_kind from, tw_kind to);
void twi_convert_item(tw_kind from, const uint8_t *source, tw_kind to, uint8_t *place);

/* Writes one item of a kind for people to read, cut to `size`. */
void twi_format_item(tw_kind kind, const void *item, char *text, size_t size);

#endif
