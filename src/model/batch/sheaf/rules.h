/* A model's processors and spawn rules, unrolled for a sheaf. */
#ifndef TWI_MODEL_BATCH_SHEAF_RULES_H
#define TWI_MODEL_BATCH_SHEAF_RULES_H

#include "model/batch/origin.h"
#include "model/batch/sheaf/tile.h"

typedef struct twi_sheaf_rule {
    twi_unrolled unrolled;
    uint32_t interval, offset;
} twi_sheaf_rule;

/* All zero is none. It must not move. */
typedef struct twi_sheaf_rules {
    twi_expr_arena arena;
    size_t stalk_size; /* that they were unrolled for; 0 if they were not */
    TWI_ARRAY(twi_sheaf_rule) list;
    TWI_ARRAY(tw_expr *) on_tiles; /* for each processor, NULL unless it runs once */
    twi_stalk *blank;              /* for spawn rules: a new world before they run */
} twi_sheaf_rules;

/* Each does nothing if the rules are still right for the sheaf. The first may make its stalks
 * larger. */
tw_status twi_unroll_processors(twi_sheaf_rules *rules, twi_sheaf *sheaf);
tw_status twi_unroll_spawn_rules(twi_sheaf_rules *rules, const twi_sheaf *sheaf,
                                 const twi_batch_origin *origin);
void twi_free_sheaf_rules(twi_sheaf_rules *rules);

tw_status twi_step_tile(twi_sheaf_tile *tile, const twi_sheaf_rules *processors, int64_t steps);

/* `seeds` has one for each of the call's worlds. */
tw_status twi_reset_tile(twi_sheaf_tile *tile, const twi_sheaf_rules *spawn_rules,
                         const uint64_t *seeds);

#endif
