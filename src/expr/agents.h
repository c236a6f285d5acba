/* Cells and links are entities, but not agents. A rule, a filter or an aggregate passes over them,
 * unless it requires some component or tests for one of theirs. */
#ifndef TWI_EXPR_AGENTS_H
#define TWI_EXPR_AGENTS_H

#include "expr/scope.h"

/* The components that mark what the scope passes over. Call these once its code is written. */
twi_passed_over twi_find_passed_over(twi_scope *scope, const twi_spot *spot);
void twi_keep_to_agents(twi_scope *scope, const twi_spot *spot);

/* Whether it matches only entities that have some component which it names. */
bool twi_requires_component(const tw_query *query);

/* For a component that the text tests or removes: if it is TwDisabled or TwPrefab, the entities
 * that have it are no longer passed over. `subject` is for the machine; NULL is the one at hand. */
void twi_admit_dormant(twi_scope *scope, struct twi_subject *subject, const tw_type *type,
                       const twi_spot *spot);

#endif
