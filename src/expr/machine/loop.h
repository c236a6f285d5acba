/* Compiles `while`, `for`, `break` and `continue`. */
#ifndef TWI_EXPR_MACHINE_LOOP_H
#define TWI_EXPR_MACHINE_LOOP_H

#include "expr/scope.h"

void twi_compile_loop(twi_scope *scope, const twi_node *statement);
void twi_compile_break(twi_scope *scope, const twi_node *statement);

#endif
