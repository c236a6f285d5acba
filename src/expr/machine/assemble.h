/* Turns the code for the machine into steps: it drops what is not used, puts the uniform values
 * first and each routine apart, and fuses steps that often come together. */
#ifndef TWI_EXPR_MACHINE_ASSEMBLE_H
#define TWI_EXPR_MACHINE_ASSEMBLE_H

#include "expr/scope.h"

void twi_assemble(twi_scope *scope);

#endif
