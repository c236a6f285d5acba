/* pick(CONDITION [REACH] [weighted W] [else E]): one other entity, drawn at random. */
#ifndef TWI_EXPR_MACHINE_PICK_H
#define TWI_EXPR_MACHINE_PICK_H

#include "expr/scope.h"

twi_value twi_compile_pick(twi_scope *scope, const twi_node *call);

#endif
