/* Compiles the texts of a rule: its components, its order, its condition and its statements. */
#ifndef TWI_EXPR_RULE_TEXT_H
#define TWI_EXPR_RULE_TEXT_H

#include "expr/source.h"

enum { TWI_LABEL_BYTES = 128 };

typedef enum twi_rule_use {
    TWI_AS_PROCESSOR,
    TWI_AS_SPAWN_RULE,
    TWI_AS_EACH,         /* an item of a spawn list, for the entities that exist */
    TWI_AS_ONCE_ON_TILES /* a processor with "order: once", for a batch's sheaf */
} twi_rule_use;

/* `meanings` is NULL unless the rule comes from a source. A failure's path names the part of the
 * rule as a model file does. */
tw_status twi_compile_rule(const tw_world *world, const tw_expr_rule *rule,
                           const twi_meanings *meanings, twi_rule_use use, tw_expr **unit);

#endif
