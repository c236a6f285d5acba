/* The kernels of stencils. They first fold shifted runs as if each row of the grid went on into the
 * next, and then do the cells near the left and right edges again, one by one. Both ways take the
 * neighbours in the same order, so neither a tile's place nor its size changes a bit. */
#ifndef TWI_EXPR_CELLS_STENCIL_FOLD_H
#define TWI_EXPR_CELLS_STENCIL_FOLD_H

#include "expr/program.h"

/* NULL for the operations of other files. */
twi_kernel *twi_stencil_kernel(twi_op op, bool is_narrow, bool avx2);

#endif
