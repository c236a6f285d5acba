/* On the machine every field is read and written at an address: that of a subject's component,
 * which is in a register; of another entity's, which is looked up; or of a resource. */
#ifndef TWI_EXPR_MACHINE_ADDRESS_H
#define TWI_EXPR_MACHINE_ADDRESS_H

#include "expr/machine/flow.h"
#include "expr/name.h"

/* The address of the component that holds a field. */
twi_value twi_address_to_read(const twi_reference *field, const twi_spot *spot);
twi_value twi_address_to_write(const twi_reference *field, const twi_spot *spot);

/* Stores a value that fits, `offset` bytes past the address. */
void twi_put_at(const twi_reference *field, twi_id address, uint32_t offset, twi_value value);

/* Whether the entity has the component. */
twi_value twi_test_on_machine(const twi_reference *component, const twi_spot *spot);

/* The part of that which tells whoever watches the field. */
void twi_notice_write(twi_scope *scope, const twi_reference *field);

#endif
