/* A reach says which entities an aggregate, a pick or a loop is over. Those that are near the asker
 * (`within`, `via` and `at`) supply a walk; the world and its groups come from a ledger. */
#ifndef TWI_EXPR_MACHINE_REACH_H
#define TWI_EXPR_MACHINE_REACH_H

#include "expr/machine/ledger.h"
#include "expr/machine/walk.h"

/* What is wrong with a call's clauses of reach, or NULL. */
const char *twi_find_reach_problem(const twi_node *call);

bool twi_is_near(const twi_node *call);

/* These open a walk, or complain and give false. The first is for a call that is near. */
bool twi_open_near(twi_scope *scope, twi_walk *walk, const twi_node *call);
bool twi_open_cells(twi_scope *scope, twi_walk *walk, const twi_node *call);

/* For a pick or a loop, with any reach: a walk over the others that meet the call's conditions. */
bool twi_open_others(twi_scope *scope, twi_walk *walk, const twi_node *call);

/* For an aggregate: a walk over those that meet its "where", which in a group includes the asker.
 */
bool twi_open_members(twi_scope *scope, twi_walk *walk, const twi_node *call);

/* The parts of those. A call's conditions are its argument and its "where". */
bool twi_conditions_depend_on_asker(const twi_scope *scope, const twi_node *call);
void twi_filter_by_conditions(twi_scope *scope, const twi_node *call);

/* The entity that asks, or none. */
twi_value twi_asking_entity(twi_scope *scope);

/* The entity that was found, or if that is none, an "else", which may be NULL. */
twi_value twi_entity_or_else(twi_scope *scope, twi_value found, const twi_node *otherwise);

#endif
