/* Compiles the searches among cells: cells(), random_cell() and best_cell(). */
#ifndef TWI_EXPR_GRID_CELL_SEARCH_H
#define TWI_EXPR_GRID_CELL_SEARCH_H

#include "expr/grid/cell_finder.h"

/* Opens a walk over the cells within a radius of twi_centre, row by row, or with NULL for `within`
 * over all of them. False after a complaint, and then the walk is not open. */
bool twi_walk_cells(twi_scope *scope, twi_walk *walk, const twi_node *within, unsigned skips,
                    const twi_spot *spot);

/* Counts a search's arguments, and refuses any clause that it does not take. */
size_t twi_check_cell_clauses(twi_scope *scope, const twi_node *call);

twi_value twi_compile_random_cell(twi_scope *scope, const twi_node *call);
twi_value twi_compile_best_cell(twi_scope *scope, const twi_node *call);

#endif
