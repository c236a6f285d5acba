/* Compiles expressions: operators, conversions between types, and the calls and statements that
 * function.c, aggregate.c and statement.c take over. */
#ifndef TWI_EXPR_EXPRESSION_H
#define TWI_EXPR_EXPRESSION_H

#include "expr/scope.h"

twi_value twi_compile(twi_scope *scope, const twi_node *node);
twi_value twi_compile_as(twi_scope *scope, const twi_node *node, tw_kind type);

/* One of the space's own expressions, which see no locals. A size is a float, and 0 for NULL. */
twi_value twi_compile_of_space(twi_scope *scope, const twi_node *node, tw_kind type);
twi_value twi_compile_size(twi_scope *scope, const twi_node *node);

/* Whether it is the word `none`, which passes for a cell too. */
bool twi_is_none(twi_value value);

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

/* Whether an expression inside an aggregate may give another value for each entity that asks. */
bool twi_depends_on_asker(const twi_scope *scope, const twi_node *node);

/* "a float", for messages. */
const char *twi_describe_type(tw_kind type);

twi_value twi_compile_call(twi_scope *scope, const twi_node *node);
bool twi_is_random_call(const twi_node *node);
bool twi_is_aggregate_call(const twi_node *node);
bool twi_has_aggregate(const twi_node *node); /* at any depth */
twi_value twi_hypotenuse(twi_value a, twi_value b);

/* The aggregates' names in turn, then NULL. */
const char *twi_aggregate_name(size_t index);
twi_value twi_compile_aggregate(twi_scope *scope, const twi_node *call);

/* Complains if the code has grown too large. Inside loops, a draw or a structural change takes an
 * instruction for each of them. */
void twi_limit_operations(twi_scope *scope, const twi_spot *spot);

/* Complains past the limit, towards which picks and loops over entities count too. */
void twi_count_aggregate(twi_scope *scope, const twi_spot *spot);

/* Ends the scope of an aggregate's members on tiles, and adds the aggregate to the survey. */
void twi_close_members(twi_scope *members, twi_aggregate *aggregate, const twi_spot *spot);

/* What follows "by" or "for". */
twi_value twi_compile_key(twi_scope *scope, const twi_node *node);

/* Gives the next local its name and value, unless the name is in use. */
void twi_declare_local(twi_scope *scope, const twi_node *node, twi_value value);

/* Notes the names that are assigned anywhere in a statement. It comes before compiling. */
void twi_note_assigned_names(twi_compiler *compiler, const twi_node *statement);

bool twi_is_assigned_name(const twi_compiler *compiler, const char *name);

/* A statement, whose locals end with it. */
void twi_compile_block(twi_scope *scope, const twi_node *block);
void twi_compile_statement(twi_scope *scope, const twi_node *statement);

#endif
