/* The statement `move`, on a grid or in a space. */
#ifndef TWI_EXPR_GRID_MOVE_H
#define TWI_EXPR_GRID_MOVE_H

#include "expr/scope.h"

void twi_compile_move(twi_scope *scope, const twi_node *move);

/* For whatever else may put an agent on the grid: a new component of this type, or an assignment to
 * the field, which is otherwise NULL. If that is the grid's position, the run checks the result. */
void twi_note_placing(twi_scope *scope, const tw_type *type, const tw_field *field,
                      const twi_spot *spot);

#endif
