/* Compiles reads and writes of components' fields. A row's own scalar fields are columns; all else
 * goes by address. */
#ifndef TWI_EXPR_FIELD_H
#define TWI_EXPR_FIELD_H

#include "expr/name.h"

/* The language's type for a field's kind. */
tw_kind twi_type_of_kind(tw_kind kind);

/* Complains unless the scope's rows are entities. */
void twi_need_rows(twi_scope *scope, const twi_spot *spot);

twi_value twi_own_entity(twi_scope *scope, const twi_spot *spot);
twi_value twi_read_field(const twi_reference *field, const twi_spot *spot);
twi_value twi_read_indexed(twi_scope *scope, twi_reference items, const twi_node *item);
twi_value twi_field_length(const twi_reference *field, const twi_spot *spot);

/* Whether it is an array or a list of numbers. */
static inline bool twi_refers_to_items(const twi_reference *reference) {
    return reference->referent == TWI_REFERS_TO_FIELD && reference->field->form != TW_SCALAR &&
           reference->field->kind != TW_CHAR;
}

/* The value as the field, or an item of it, would hold it. */
twi_value twi_fit(twi_value value, const tw_field *field, const twi_spot *spot);

/* Assigns to a field of the row, or to an item of one. */
void twi_write_field(twi_scope *scope, const twi_node *target, twi_value value,
                     const twi_spot *spot);

/* The same for a field that has been found already, and is no item. */
void twi_write_whole_field(twi_scope *scope, const twi_reference *field, const twi_node *target,
                           twi_value value, const twi_spot *spot);

#endif
