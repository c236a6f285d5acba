/* Reading JSON, with Jansson. */
#ifndef TWI_FORMAT_JSON_READ_H
#define TWI_FORMAT_JSON_READ_H

#include <jansson.h>

#include "base/bytes.h"
#include "tickwood/type.h"

/* Parses any JSON value within the limits of json.h, refusing repeated keys. An error names the
 * line and column. The caller releases the value. */
tw_status twi_json_parse(const char *text, size_t size, json_t **value);

/* The same, for a piece of a longer text, so that an error has its place in the whole. */
tw_status twi_json_parse_from(size_t line, size_t column, const char *text, size_t size,
                              json_t **value);

/* The same, for a C string that must hold an object; NULL is an empty one. `what` names it in an
 * error. */
tw_status twi_json_parse_object(const char *text, const char *what, json_t **object);

/* Jansson cannot hold an integer beyond 64 signed bits. Such a huge one is held as a string of its
 * digits and then a zero byte, which no text may have. It is read and written as the number that it
 * is, so test for text with twi_json_is_text, and not with json_is_string. */
bool twi_json_is_huge(const json_t *value);

static inline bool twi_json_is_text(const json_t *value) {
    return json_is_string(value) && !twi_json_is_huge(value);
}

/* Fills `quoted` with the same JSON, but with each huge integer as text. It is terminated. */
tw_status twi_quote_huge_integers(const char *text, tw_bytes *quoted);

/* Parses just one member of a well-formed object, whose `path` is such as "/name"; NULL if it is
 * not there, or is not text. */
tw_status twi_json_parse_text_member(const char *text, size_t size, const char *path,
                                     json_t **member);

/* The end of the list or object that opens at `at`, or `size` if it does not close. */
size_t twi_skip_json_brackets(const char *text, size_t size, size_t at);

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

/* Read a member. One that is absent or null leaves the output as it was, unless `required`. A
 * failure has the key in its path. */
tw_status twi_json_text(const json_t *object, const char *key, bool required, const char **text);
tw_status twi_json_list(const json_t *object, const char *key, bool required, const json_t **list);
tw_status twi_json_object(const json_t *object, const char *key, bool required,
                          const json_t **inner);
tw_status twi_json_item(const json_t *object, const char *key, bool required, tw_kind kind,
                        void *item);

#endif
