/* Tells what is over cells from what is over agents. A rule, a filter or an aggregate is over cells
 * if it names a layer bare, or the component Cell. Any other rule or aggregate passes over them. */
#ifndef TWI_EXPR_OVER_CELLS_H
#define TWI_EXPR_OVER_CELLS_H

#include "expr/scope.h"

/* Looks through trees in the order that they are written. Start from {.compiler = compiler}. */
typedef struct twi_cell_search {
    const twi_compiler *compiler;
    bool has_local_cell;   /* so that `cell` is no longer the component */
    const twi_node *found; /* the first name that is of cells */
} twi_cell_search;

/* `tree` may be NULL. It looks past the aggregates inside, whose members are their own. */
void twi_search_for_cells(twi_cell_search *search, const twi_node *tree);

/* Makes the scope's rows the cells. */
void twi_go_over_cells(twi_scope *scope, const twi_spot *spot);

/* Does so if the value or the conditions of an aggregate, a pick or a loop are of cells. */
void twi_choose_members(twi_scope *members, const twi_node *call);

/* Keeps cells out of a scope that is not over them. Call it once the scope's code is written. */
void twi_pass_over_cells(twi_scope *scope, const twi_spot *spot);

/* Complains unless rows that are cells, or are not, can have the component. */
void twi_check_holder(twi_compiler *compiler, bool is_cell, const tw_type *type,
                      const twi_spot *spot);

#endif
