/* From a declaration to the form that a world keeps: a list of leaves, each with its offset. */
#ifndef TWI_ECS_TYPES_FLATTEN_H
#define TWI_ECS_TYPES_FLATTEN_H

#include "ecs/types/type.h"

/* It points into itself and into the declaration, so neither may move. */
typedef struct twi_flat {
    tw_type type;
    tw_field fields[TW_MAX_FIELDS];
    char names[TW_MAX_FIELDS][TW_MAX_NAME + 1];
} twi_flat;

/* Checks only what it needs; twi_check_flat checks the rest. */
tw_status twi_flatten(const tw_type *declared, twi_flat *flat);

/* Checks the names, the labels, the defaults and the offsets. */
tw_status twi_check_flat(const tw_type *flat);

tw_key twi_flat_key(const tw_type *flat);

/* The key of a declaration with nothing nested and no enum, which needs no copy; otherwise 0. */
tw_key twi_plain_key(const tw_type *type);

/* Whether the fields lie otherwise than their names and kinds alone would put them. */
bool twi_has_own_offsets(const tw_type *flat);

static inline size_t twi_item_bytes(const tw_field *field) {
    return field->form == TW_LIST ? sizeof(tw_list) : tw_kind_size(field->kind);
}

static inline size_t twi_field_align(const tw_field *field) {
    return tw_i_item_align(twi_item_bytes(field));
}

#endif
