/* Compiles the aggregates over cells that tiles can do: totals of all of them, and stencils. For
 * both, the aggregate's condition and value have been compiled in `members`. */
#ifndef TWI_EXPR_CELLS_CELL_AGGREGATE_H
#define TWI_EXPR_CELLS_CELL_AGGREGATE_H

#include "expr/scope.h"

/* Does nothing unless the aggregate is of all cells, and is a count or a fold of cell_folds.h. */
void twi_total_by_lanes(twi_scope *members, twi_aggregate *aggregate);

typedef struct twi_stencil_request {
    twi_value radius;   /* a uniform float of `members` */
    twi_value if_empty; /* of the result's type; its id is 0 where the fold's own result serves */
    bool asks_any;      /* of a count, only whether it is more than 0 */
} twi_stencil_request;

twi_value twi_compile_stencil(twi_scope *outer, twi_scope *members, twi_aggregate *aggregate,
                              const twi_stencil_request *request, const twi_spot *spot);

/* In tiles of cells, cell_at(cell.x + 1, cell.y).heat is a stencil with one neighbour. */
bool twi_is_shifted_layer(const twi_scope *scope, const twi_node *node);
twi_value twi_compile_shifted_layer(twi_scope *scope, const twi_node *node);

#endif
