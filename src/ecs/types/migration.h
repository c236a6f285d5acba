/* Carrying one value over from a type's saved form to today's. A field goes to its namesake, if
 * that loses nothing, unless one of the program's migrations says otherwise.
 *
 * One list of migrations serves the saves of every release. So a migration applies only where the
 * saved form shows that it is from before that patch. */
#ifndef TWI_ECS_TYPES_MIGRATION_H
#define TWI_ECS_TYPES_MIGRATION_H

#include "ecs/types/type.h"
#include "tickwood/state.h"

/* What becomes of one saved field. With neither `to` nor `rule`, it is dropped. */
typedef struct twi_field_fate {
    const tw_field *to;
    const tw_migration *rule; /* whose function converts it */
    bool may_not_fit;         /* so each value is checked */
} twi_field_fate;

typedef struct twi_conversion {
    const tw_type *older; /* both are a family's own */
    const tw_type *newer;
    twi_field_fate fates[TW_MAX_FIELDS];
} twi_conversion;

/* The checks that need no save. `migrations` may be NULL, here and below. */
tw_status twi_check_migrations(const tw_migration *migrations);

/* Fills in the fates, which start as zeros, or says which field would be lost. */
tw_status twi_plan_conversion(twi_conversion *conversion, const tw_migration *migrations);

/* New text and lists belong to `world`. */
tw_status twi_convert_value(const twi_conversion *conversion, const tw_world *world,
                            const void *old_value, void *value);

#endif
