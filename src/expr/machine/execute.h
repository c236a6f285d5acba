/* The machine's inner loop. */
#ifndef TWI_EXPR_MACHINE_EXECUTE_H
#define TWI_EXPR_MACHINE_EXECUTE_H

#include "expr/machine/steps.h"

/* Runs from a step to the next RETURN, and gives its answer; false after a failure. */
bool twi_execute_steps(twi_machine *machine, const twi_machine_step *step);

#endif
