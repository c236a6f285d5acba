/* Shapes of JSON values. One description both checks requests and makes /openapi.json. */
#ifndef TWI_SERVICE_REQUEST_SHAPE_H
#define TWI_SERVICE_REQUEST_SHAPE_H

#include "format/json_read.h"
#include "format/json_write.h"

#define TWI_MOST_EXACT ((INT64_C(1) << 53) - 1) /* that every reader of JSON keeps */

typedef enum twi_shape_kind {
    TWI_AN_END, /* of a list of members */
    TWI_A_STRING,
    TWI_AN_INTEGER,
    TWI_A_TICK, /* -1 or more, or in a query also "start" */
    TWI_A_NUMBER,
    TWI_A_FLAG,
    TWI_AN_OBJECT,
    TWI_A_LIST, /* in a query, a parameter that may be repeated */
    TWI_ANY_VALUE,
    TWI_MORE_MEMBERS /* stands for the members in `of` */
} twi_shape_kind;

typedef struct twi_json_shape {
    const char *key; /* as a member */
    twi_shape_kind kind;
    bool required; /* or else it may be absent or null */
    const char *about;
    const struct twi_json_shape *of; /* an object's members, or NULL for any; a list's item */
    const char *choices;             /* of a string: "a|b" */
    int64_t least, most;             /* of an integer; a `most` of 0 is TWI_MOST_EXACT */
    const char *title;               /* names an object's shape in the OpenAPI document */
} twi_json_shape;

/* Members: the key, the kind, a description, and then any designated initialisers. */
#define TWI_MUST(name, what, ...)                                                                  \
    { .key = name, .kind = what, .required = true, .about = __VA_ARGS__ }
#define TWI_MAY(name, what, ...)                                                                   \
    { .key = name, .kind = what, .about = __VA_ARGS__ }
#define TWI_ALSO(members)                                                                          \
    { .kind = TWI_MORE_MEMBERS, .of = (members) }

/* Constant expressions, for use outside functions. */
#define TWI_MEMBERS(...) ((const twi_json_shape[]){__VA_ARGS__, {.kind = TWI_AN_END}})
#define TWI_SHAPE(...) (&(const twi_json_shape){.kind = __VA_ARGS__})
#define TWI_OBJECT_OF(...) TWI_SHAPE(TWI_AN_OBJECT, .of = TWI_MEMBERS(__VA_ARGS__))

static inline int64_t twi_shape_least(const twi_json_shape *shape) {
    return shape->kind == TWI_A_TICK ? -1 : shape->least;
}

static inline int64_t twi_shape_most(const twi_json_shape *shape) {
    return shape->most ? shape->most : TWI_MOST_EXACT;
}

/* Calls `visit` for each member, through TWI_ALSO, until it fails. `members` may be NULL. */
tw_status twi_each_member(const twi_json_shape *members,
                          tw_status (*visit)(const twi_json_shape *member, void *user), void *user);

/* `what` is "key" or "parameter", for the message. */
tw_status twi_find_json_key(const twi_json_shape *members, const char *key, const char *what,
                            const twi_json_shape **member);

tw_status twi_check_shape(const twi_json_shape *shape, const json_t *value);

/* The place of `word` in "a|b|c", or -1; and the word at a place, or NULL. */
int twi_find_choice(const char *choices, const char *word);
const char *twi_choice_at(const char *choices, int index, char *word, size_t size);

/* Members of a checked object, which may be NULL. Absent and null both give the fallback. */
const json_t *twi_given(const json_t *object, const char *key);
const char *twi_text_member(const json_t *object, const char *key);
int64_t twi_int_member(const json_t *object, const char *key, int64_t fallback);
int64_t twi_int_value(const json_t *value);

static inline bool twi_flag_member(const json_t *object, const char *key) {
    return json_is_true(json_object_get(object, key));
}

#endif
