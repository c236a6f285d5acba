/* Expressions that have a value for each entity, such as cos(pole.angle). */
#ifndef TWI_EXPR_EACH_H
#define TWI_EXPR_EACH_H

#include "expr/rule.h"

/* A use for twi_compile_text, beside the public ones. */
#define TWI_EXPR_EACH ((tw_expr_use)(TW_EXPR_FILTER + 1))

tw_status twi_compile_each(const tw_world *world, const char *text, const tw_expr_space *space,
                           twi_named_texts metrics, tw_expr **expr);

/* Its TW_ALL terms are the components that an entity needs. */
const tw_query *twi_query_of_each(const tw_expr *expr);

/* The entities have those components, and ascend. `values` gets an array of the expression's kind.
 */
tw_status twi_evaluate_each(const tw_expr *expr, const tw_world *world, const tw_entity *entities,
                            size_t count, void *values);

#endif
