/* Character arrays as text. A text must outlive changes to the row that it was read from, so the
 * machine keeps one copy of each for as long as it runs. */
#ifndef TWI_EXPR_MACHINE_CHARS_H
#define TWI_EXPR_MACHINE_CHARS_H

#include "expr/name.h"

/* These ask for the machine. */
twi_value twi_read_chars(const twi_reference *field, const twi_spot *spot);
void twi_write_chars(const twi_reference *field, const twi_spot *name, twi_value text);

#endif
