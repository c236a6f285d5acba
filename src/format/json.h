/* Reading JSON with Jansson, and writing it as text without building a tree. */
#ifndef TWI_FORMAT_JSON_H
#define TWI_FORMAT_JSON_H

#include <jansson.h>

#include "base/bytes.h"
#include "tickwood/type.h"

/* Parses any JSON value within the limits of model.h, refusing repeated keys. An error names the
 * line and column. An integer too large for Jansson arrives as a string of its digits, which
 * numeric fields accept. The caller releases the value. */
tw_status twi_json_parse(const char *text, size_t size, json_t **value);

/* The same, for a C string that must hold an object. `what` names it in an error. */
tw_status twi_json_parse_object(const char *text, const char *what, json_t **object);

/* The same, for a file in any encoding of encoding.h. */
tw_status twi_json_parse_file(const void *bytes, size_t size, json_t **value);

/* The end of the string that opens at `at`. */
size_t twi_skip_json_string(const char *text, size_t size, size_t at);

/* Loops over an object's members in order, for json_object_iter_key and json_object_iter_value.
 * Unlike Jansson's own loop, it takes a const object, or NULL. */
#define TWI_JSON_EACH(object, member)                                                              \
    for (void *member = json_object_iter((json_t *)(object)); member;                              \
         member = json_object_iter_next((json_t *)(object), member))

/* Refuses anything but an object whose keys are among `known`, which ends with NULL. */
tw_status twi_json_check_keys(const json_t *object, const char *const *known);

/* "a list", "text", "nothing" and so on, for messages. */
const char *twi_json_kind(const json_t *value);

/* Read a member. One that is absent or null leaves the output as it was, unless `required`. */
tw_status twi_json_text(const json_t *object, const char *key, bool required, const char **text);
tw_status twi_json_list(const json_t *object, const char *key, bool required, const json_t **list);
tw_status twi_json_object(const json_t *object, const char *key, bool required,
                          const json_t **inner);
tw_status twi_json_item(const json_t *object, const char *key, bool required, tw_kind kind,
                        void *item);

/* ---- Writing ---- */

static inline void twi_put_literal(twi_writer *writer, const char *text) {
    twi_put(writer, text, strlen(text));
}

/* Well-formed UTF-8, quoted and escaped. */
void twi_put_json_sized(twi_writer *writer, const char *text, size_t size);
void twi_put_json_string(twi_writer *writer, const char *text);

/* One item of any kind; a field of the struct at `value`; and the whole struct as an object. */
void twi_put_json_item(twi_writer *writer, tw_kind kind, const void *item);
void twi_put_json_field(twi_writer *writer, const tw_field *field, const void *value);
void twi_put_json_value(twi_writer *writer, const tw_type *type, const void *value);

/* `"entity_id":1,"position__x":1` without braces, for a row that has other members too. */
void twi_put_json_row_members(twi_writer *writer, const tw_world *world, tw_entity entity);

/* A Jansson value, compact, with its floats in their fewest digits. */
void twi_put_json(twi_writer *writer, const json_t *value);

/* Writes a comma, unless the last byte opened a list or an object. */
void twi_put_json_comma(twi_writer *writer);

/* That, then `"key":`. */
void twi_put_json_key(twi_writer *writer, const char *key);

/* Adds the uncounted terminator and returns the writer's status. After a failure, cuts the bytes
 * back to `start`. */
tw_status twi_end_json(twi_writer *writer, size_t start);

#endif
