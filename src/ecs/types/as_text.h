/* Enums and character arrays as text, which is how tables, JSON and Python show them. An enum is
 * its label, or else its number. A character array may hold any bytes, so each that is not part of
 * UTF-8 shows as the private character U+EF00 plus that byte, and reads back as it was. */
#ifndef TWI_ECS_TYPES_AS_TEXT_H
#define TWI_ECS_TYPES_AS_TEXT_H

#include "base/bytes.h"
#include "tickwood/type.h"

static inline bool twi_shows_as_text(const tw_field *field) {
    return field->kind == TW_CHAR || field->length == TW_LABELLED;
}

/* The field with the kind, form and length that its column has in a table. */
static inline tw_field twi_column_field(const tw_field *field) {
    return twi_shows_as_text(field) ? (tw_field){.name = field->name, .kind = TW_TEXT} : *field;
}

/* The text of such a field, or of a tw_text, at `place`. It has no terminator, and may lie in
 * `scratch`. NULL without memory. */
const char *twi_field_text(const tw_field *field, const void *place, tw_bytes *scratch,
                           size_t *size);

/* The reverse. A new tw_text belongs to `world`; if that is NULL, none is made. Text that leaves a
 * character array no room for its terminator is TW_INVALID, and so is an unknown label. */
tw_status twi_field_from_text(const tw_world *world, const tw_field *field, const char *text,
                              size_t size, void *place);

/* The same for text that came from twi_field_text, which may fill its array. */
tw_status twi_restore_from_text(const tw_world *world, const tw_field *field, const char *text,
                                size_t size, void *place);

#endif
