/* Fields' values from text and from JSON, checked against their kinds. An item is one number,
 * boolean or handle: a scalar field, or one place of an array or a list. */
#ifndef TWI_FORMAT_VALUES_H
#define TWI_FORMAT_VALUES_H

#include "base/parse_number.h"
#include "format/json_read.h"
#include "tickwood/world.h"

/* Whether the text, in any case, is one of `words`, which have a space on each side. */
bool twi_is_among(const char *text, size_t size, const char *words);

static inline bool twi_is_float(tw_kind kind) {
    return kind == TW_F32 || kind == TW_F64;
}

/* Reads an item of any kind but text. `point` is as in parse_number.h. It sets no message:
 * twi_fail_item does. */
twi_parsed twi_parse_item(const char *text, size_t size, int point, tw_kind kind, void *item);
tw_status twi_fail_item(twi_parsed outcome, const char *text, size_t size, tw_kind kind);

/* The same for a number. A float is rounded to its kind; any other item must hold it exactly. */
twi_parsed twi_item_from_whole(bool negative, uint64_t magnitude, tw_kind kind, void *item);
twi_parsed twi_item_from_float(double value, tw_kind kind, void *item);

tw_status twi_item_from_json(const json_t *json, tw_kind kind, void *item);

/* Set one field, or those that an object names, of the struct at `value`. New text and lists belong
 * to `world`; if that is NULL they are only checked. `skipped` is a key to pass over, or NULL. */
tw_status twi_field_from_json(const tw_world *world, const tw_field *field, const json_t *json,
                              void *value);
tw_status twi_value_from_json(const tw_world *world, const tw_type *type, const json_t *object,
                              const char *skipped, void *value);

#endif
