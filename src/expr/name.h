/* Finds what a name in an expression stands for. A bare name is, in this order: a local; the offset
 * or distance of a neighbour; a parameter; a name that the language gives; a component. */
#ifndef TWI_EXPR_NAME_H
#define TWI_EXPR_NAME_H

#include "expr/scope.h"

typedef enum twi_referent {
    TWI_REFERS_TO_VALUE,
    TWI_REFERS_TO_SELF,
    TWI_REFERS_TO_MESSAGE,
    TWI_REFERS_TO_COMPONENT,
    TWI_REFERS_TO_FIELD,
    TWI_REFERS_TO_STRUCT, /* these two are for nested.h */
    TWI_REFERS_TO_CHOICE
} twi_referent;

typedef enum twi_owner { TWI_OF_ROW, TWI_OF_WORLD, TWI_OF_ENTITY, TWI_OF_SITE } twi_owner;

/* What a name, or names joined by dots, stand for. */
typedef struct twi_reference {
    twi_referent referent;
    twi_owner owner;
    twi_value value; /* or the entity or cell that owns it; its scope is always set */
    const tw_type *type;
    const tw_field *field;
    struct twi_subject *self; /* on the machine, whose row it is if "self." came before it */
    const struct twi_nesting *nesting;
} twi_reference;

twi_reference twi_refer(twi_scope *scope, const twi_node *node);
/* Makes a reference to a field from one to its component. */
twi_reference twi_refer_to_field(twi_reference component, const tw_field *field);

twi_value twi_read_reference(const twi_reference *reference, const twi_spot *spot);

/* The row's own component that a bare name tests for, or NULL. */
const tw_type *twi_tested_component(const twi_scope *scope, const twi_node *node);

twi_local *twi_find_local(const twi_compiler *compiler, const char *name);

/* Whether a bare name is a parameter, or one that the language gives. */
bool twi_is_taken_name(twi_compiler *compiler, const char *name);

/* Whether a component has a name that would otherwise be a parameter's or the language's. */
bool twi_is_shadowed(twi_compiler *compiler, const char *name);

/* These complain, and give NULL, when there is none. */
const tw_type *twi_need_type(twi_compiler *compiler, const char *name, const twi_spot *spot);
const tw_field *twi_need_field(twi_draft *draft, const tw_type *type, const char *name,
                               const twi_spot *spot);

/* Whether it is the name of a network, under a `via` of that network. */
bool twi_names_link_at_hand(const twi_scope *scope, const twi_node *name);

#endif
