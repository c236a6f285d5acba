/* `within` on the machine, in a continuous space. Its index is filled when it is first asked, and
 * then follows the agents as they move, are born and die. */
#ifndef TWI_EXPR_GRID_IN_SPACE_H
#define TWI_EXPR_GRID_IN_SPACE_H

#include "expr/machine/walk.h"

/* A twi_reach_opener. */
void twi_open_in_space(twi_scope *scope, twi_walk *walk, const twi_node *radius);

#endif
