/* The names by which tables, files and requests know a world's components and their fields. A
 * column is one field of one component, and is called "position__x". A nested field's dots become
 * the same mark: "body__speed__x". */
#ifndef TWI_FORMAT_NAMES_H
#define TWI_FORMAT_NAMES_H

#include "base/utf8.h" /* twi_split_column_name, which expressions need too */
#include "tickwood/world.h"

enum { TWI_COLUMN_NAME = 2 * TW_MAX_NAME + TW_MAX_NAME / 2 + 3 }; /* half may be dots */

/* The part of a column's name that is its field's. Returns the length; no terminator follows. */
static inline size_t twi_put_field_name(const char *field, char *name) {
    size_t size = 0;
    for (; *field; field++) {
        if (*field == '.') {
            name[size++] = '_';
            name[size++] = '_';
        } else {
            name[size++] = *field;
        }
    }
    return size;
}

/* "position__x", or for a tag, whose field is NULL, "frozen". Returns the length. */
size_t twi_column_name(const char *type, const char *field, char name[TWI_COLUMN_NAME]);

static inline size_t twi_field_column_name(const tw_type *type, const tw_field *field,
                                           char name[TWI_COLUMN_NAME]) {
    return twi_column_name(type->name, field ? field->name : NULL, name);
}

/* Where a tag's own name is taken, as "tick" is, its column is named as if it had this field. */
#define TWI_TAG_FIELD "tag"

/* Whether a type of the world is for entities, and not one of its resources. */
bool twi_is_component(const tw_world *world, const tw_type *type);

/* Any type of the world, or TW_NOT_FOUND with a suggestion. */
tw_status twi_component_named(const tw_world *world, const char *name, const tw_type **type);

/* Both are TW_INVALID for a name that is not there, and suggest the nearest. `what` is "field" or
 * "parameter", for the message. A NULL type has no fields. */
tw_status twi_find_component(const tw_world *world, const char *name, const tw_type **type);
tw_status twi_find_field(const tw_type *type, const char *name, const char *what,
                         const tw_field **field);

#endif
