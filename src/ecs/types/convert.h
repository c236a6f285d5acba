/* Carrying one field's value over to a newer form of its type, without changing what it means. */
#ifndef TWI_ECS_TYPES_CONVERT_H
#define TWI_ECS_TYPES_CONVERT_H

#include "ecs/types/type.h"

/* TW_MISMATCH, naming the field, unless `to` can hold every value of `from`, a field of `old`. */
tw_status twi_check_field_fits(const tw_type *old, const tw_field *from, const tw_field *to);

/* For fields that fit; the values are whole ones. An enum keeps its label, whatever number that has
 * now. A number without a label is TW_MISMATCH if it might mean something else now. */
tw_status twi_convert_field(const tw_type *old, const tw_field *from, const void *old_value,
                            const tw_field *to, void *value);

#endif
