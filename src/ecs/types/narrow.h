/* Carrying a field over to one that cannot hold all that it could, which a migration has allowed.
 * Each value must fit; the only loss is the rounding of a float. */
#ifndef TWI_ECS_TYPES_NARROW_H
#define TWI_ECS_TYPES_NARROW_H

#include "ecs/types/type.h"

/* TW_MISMATCH unless both are numbers, bools, enums or arrays of them, or both are kinds of text.
 */
tw_status twi_check_narrowable(const tw_type *old, const tw_field *from, const tw_field *to);

/* The values are whole ones. One that does not fit is TW_MISMATCH, and the message shows it. */
tw_status twi_narrow_field(const tw_world *world, const tw_type *old, const tw_field *from,
                           const void *old_value, const tw_field *to, void *value);

#endif
