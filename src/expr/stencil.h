/* A stencil is an aggregate that each cell takes of the cells around it.
 *
 * The survey works out once what each cell adds, in a plane: an array in the order of the cells.
 * The neighbour at one offset is then the same distance along it for every cell, so a tile folds
 * shifted runs of the plane in vector code. Only the cells at the left and right edges are done one
 * by one. A layer of 64 bits that is taken as it is serves as its own plane. */
#ifndef TWI_EXPR_STENCIL_H
#define TWI_EXPR_STENCIL_H

#include "expr/survey.h"

/* Sets tally->stencil, which the caller frees even after a failure. */
tw_status twi_prepare_stencil(const twi_aggregate *aggregate, const twi_expr_context *context,
                              twi_tally *tally);
void twi_free_stencil(const tw_allocator *allocator, struct twi_stencil *stencil);

/* NULL for the operations of other files. */
twi_kernel *twi_stencil_kernel(twi_op op, bool is_narrow, bool avx2);

#endif
