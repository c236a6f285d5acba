/* Compiles expressions: operators, conversions between types, and the calls and statements that
 * function.c, aggregate.c and statement.c take over. */
#ifndef TWI_EXPR_EXPRESSION_H
#define TWI_EXPR_EXPRESSION_H

#include "expr/scope.h"

twi_value twi_compile(twi_scope *scope, const twi_node *node);
twi_value twi_compile_as(twi_scope *scope, const twi_node *node, tw_kind type);

/* Entities pass for integers and integers for floats; anything else is a complaint. */
twi_value twi_convert(twi_value value, tw_kind type, const twi_spot *spot);

/* An integer or a float. */
twi_value twi_as_number(twi_value value, const twi_spot *spot);

/* Converts both to the type that they have in common, and returns it. */
tw_kind twi_unify(twi_value *a, twi_value *b, const twi_spot *spot);

twi_value twi_operate(const char *name, twi_value a, twi_value b, const twi_spot *spot);
twi_value twi_not(twi_value value);
twi_value twi_select(twi_value condition, twi_value a, twi_value b, const twi_spot *spot);
twi_value twi_truth_as_integer(twi_value value);

/* Narrows the scope to the rows where the condition holds, by its query where it can. */
void twi_filter(twi_scope *scope, const twi_node *condition);

/* "a float", for messages. */
const char *twi_describe_type(tw_kind type);

twi_value twi_compile_call(twi_scope *scope, const twi_node *node);
bool twi_is_random_call(const twi_node *node);
bool twi_is_aggregate_call(const twi_node *node);
twi_value twi_hypotenuse(twi_value a, twi_value b);

/* The aggregates' names in turn, then NULL. */
const char *twi_aggregate_name(size_t index);
twi_value twi_compile_aggregate(twi_scope *scope, const twi_node *call);

void twi_compile_statement(twi_scope *scope, const twi_node *statement);

#endif
