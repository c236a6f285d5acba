/* Finds the aggregates and picks on a grid that a census can answer in one step. Each gives false
 * if the call is not one, and needs a walk. */
#ifndef TWI_EXPR_GRID_CENSUS_CALL_H
#define TWI_EXPR_GRID_CENSUS_CALL_H

#include "expr/scope.h"

/* For count() and any(). One of the conditions may compare the member with the asker, as in
 * person.kind == self.person.kind. */
bool twi_count_on_grid(twi_scope *scope, const twi_node *call, twi_value *count);

/* For the mean() of such a comparison. It is not a number where there is nobody. */
bool twi_share_on_grid(twi_scope *scope, const twi_node *call, twi_value *share);

bool twi_pick_on_grid(twi_scope *scope, const twi_node *call, twi_value *picked);

#endif
