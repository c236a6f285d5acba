/* An aggregate over a walk: a total in registers, which each member is folded into. */
#ifndef TWI_EXPR_MACHINE_FOLD_H
#define TWI_EXPR_MACHINE_FOLD_H

#include "expr/machine/walk.h"

/* Before the walk. A count needs only one register. */
twi_value twi_start_total(twi_scope *scope, bool is_count);

/* Inside it, once the aggregate has its fold and its value. */
void twi_add_to_total(twi_scope *scope, twi_value total, const twi_aggregate *aggregate);

/* After it. The result has the type of `if_empty`. */
twi_value twi_total_value(twi_value total, const twi_aggregate *aggregate, twi_value if_empty);

/* A statistic has no total. Its walk keeps each member with its value, and this follows. */
twi_value twi_statistic_of_kept(twi_walk *walk, const twi_aggregate *aggregate, twi_value if_empty,
                                twi_id argument);

#endif
