/* Spawn, despawn, add, remove and send on the machine: at once in turns, and otherwise deferred. */
#ifndef TWI_EXPR_MACHINE_CHANGE_H
#define TWI_EXPR_MACHINE_CHANGE_H

#include "expr/scope.h"

void twi_emit_effect(twi_scope *scope, const twi_effect *effect, const twi_spot *spot);

#endif
