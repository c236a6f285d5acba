/* Tells what is over cells from what is over agents. A rule, a filter or an aggregate is over cells
 * if it names a layer bare, or the component Cell. */
#ifndef TWI_EXPR_CELLS_OVER_CELLS_H
#define TWI_EXPR_CELLS_OVER_CELLS_H

#include "expr/scope.h"

/* Looks through trees in the order that they are written. Start from {.compiler = compiler}. */
typedef struct twi_cell_search {
    const twi_compiler *compiler;
    bool has_local_cell; /* so that `cell` is no longer the component */
    bool found;
} twi_cell_search;

/* `tree` may be NULL. It looks past the aggregates and searches inside, whose members are their
 * own. */
void twi_search_for_cells(twi_cell_search *search, const twi_node *tree);

/* Makes the scope's rows the cells. */
void twi_go_over_cells(twi_scope *scope, const twi_spot *spot);

/* Whether the value, the conditions or the key of an aggregate, a pick or a loop are of cells. */
bool twi_has_cells_for_members(const twi_compiler *compiler, const twi_node *call);

/* Goes over cells if they are. */
void twi_choose_members(twi_scope *members, const twi_node *call);

/* Complains unless rows that are cells, or are not, can have the component. */
void twi_check_holder(twi_compiler *compiler, bool is_cell, const tw_type *type,
                      const twi_spot *spot);

/* Complains of a change that would make or unmake a cell, or has its target checked as it runs.
 * `is_own` if it names no target. */
void twi_keep_cells_whole(twi_scope *scope, twi_effect *effect, bool is_own, const twi_spot *spot);

#endif
