/* Values of a type, field by field: portable bytes, hashes and comparisons that ignore padding. */
#ifndef TWI_ECS_VALUE_H
#define TWI_ECS_VALUE_H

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

/* Floats compare by their bits. */
bool twi_values_equal(const tw_type *type, const void *a, const void *b);
bool twi_fields_equal(const tw_field *field, const void *a, const void *b);

uint64_t twi_hash_values(const tw_type *type, const void *values, size_t count);

/* Writes one item of a kind for people to read, cut to `size`. */
void twi_format_item(tw_kind kind, const void *item, char *text, size_t size);

#endif
