/* `**` on the machine. A power costs as much as fifty steps, and a search or a bargain asks for the
 * same few again and again, so a run remembers its latest. */
#ifndef TWI_EXPR_MACHINE_POWER_H
#define TWI_EXPR_MACHINE_POWER_H

#include "expr/scope.h"

twi_value twi_remembered_power(twi_value base, twi_value exponent);

#endif
