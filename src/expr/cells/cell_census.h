/* Counts, sums, means and extremes of all cells, in vector code. A cell's row decides which of the
 * lanes takes it, and the lanes are folded last, so the size of a chunk changes no bit. */
#ifndef TWI_EXPR_CELLS_CELL_CENSUS_H
#define TWI_EXPR_CELLS_CELL_CENSUS_H

#include "expr/survey.h"

tw_status twi_total_cells(const twi_aggregate *aggregate, const twi_expr_context *context,
                          twi_total *total);

#endif
