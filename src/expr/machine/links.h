/* Networks on the machine: the reach `via`, the statements `link` and `unlink`, and the search for
 * the link between two entities. */
#ifndef TWI_EXPR_MACHINE_LINKS_H
#define TWI_EXPR_MACHINE_LINKS_H

#include "expr/machine/walk.h"

twi_reach_opener twi_open_via;

/* Under a `via` of that network, the link to the member at hand. Otherwise 0. */
twi_id twi_link_at_hand(const twi_scope *scope, const tw_type *network);

/* The effect has the network for its one component, and the other end for its target. */
void twi_emit_link(twi_scope *scope, const twi_effect *effect, const twi_node *statement);

/* The link from `source` to `target` in the network that `name` is, or none. */
twi_value twi_link_between(twi_value source, twi_value target, const twi_node *name);

#endif
