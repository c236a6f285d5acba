/* A world's own types are flat, but a buffer has no world, and holds types as they were declared.
 * So whatever looks through a buffer's values must enter their nested structs. */
#ifndef TWI_ECS_TYPES_NESTING_H
#define TWI_ECS_TYPES_NESTING_H

#include "ecs/types/type.h"

/* How many structs of the type `field->initial` a field holds; 0 for a leaf. */
static inline size_t twi_struct_count(const tw_field *field) {
    return field->kind == TW_STRUCT ? twi_field_items(field) : 0;
}

/* Where one of those starts in the value that has the field. */
static inline size_t twi_struct_offset(const tw_field *field, size_t index) {
    return field->offset + index * ((const tw_type *)field->initial)->size;
}

#endif
