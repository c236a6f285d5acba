/* Nested structs in expressions. A path such as body.route[2].x leads through structs to one of the
 * component's leaves. With an index that is computed it leads to a choice of leaves, one for each
 * item, which is read or written as a series of conditions. */
#ifndef TWI_EXPR_NESTED_H
#define TWI_EXPR_NESTED_H

#include "expr/name.h"

/* If a component has a struct or an array of structs of that name, makes the reference one to it.
 */
bool twi_enter_struct(twi_reference *component, const char *name);

/* `node` is the name after the dot. */
twi_reference twi_refer_to_member(twi_reference parent, const twi_node *node);

/* For a[b], where `a` may be any array or list. twi_item_of takes what `a` refers to. */
twi_reference twi_refer_to_item(twi_scope *scope, const twi_node *item);
twi_reference twi_item_of(twi_scope *scope, twi_reference items, const twi_node *item);

/* The number of items in an array of structs; 0 for anything else. */
size_t twi_item_count(const twi_reference *reference);

/* These complain unless the reference is to a choice. */
twi_value twi_read_nested(const twi_reference *reference, const twi_spot *spot);
void twi_write_nested(twi_scope *scope, const twi_reference *reference, const twi_node *target,
                      twi_value value, const twi_spot *spot);

#endif
