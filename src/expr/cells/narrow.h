/* Narrow programs. Rules on cells often have only small whole numbers and truths, as in a cellular
 * automaton. If no value of a program needs more than a byte, its registers hold a byte for each
 * row, so a tile has eight times the rows, and so has each vector instruction.
 *
 * A row's byte is the lowest of the value that it would have had. Uniform values stay whole. */
#ifndef TWI_EXPR_CELLS_NARROW_H
#define TWI_EXPR_CELLS_NARROW_H

#include "expr/code.h"

enum { TWI_ROWS_IN_CELL = sizeof(twi_expr_cell) };

/* Whether the code gives the same results in bytes, with masks as its only varying outputs. `uses`
 * is from twi_count_uses. */
bool twi_fits_in_bytes(const twi_expr_code *code, const uint32_t *uses);

/* For a varying instruction of such code; NULL for a stencil's. */
twi_kernel *twi_narrow_kernel(const twi_instruction *instruction, bool avx2);

#endif
