/* What the compiler knows of a model's networks. A link is an entity with a TwLink and the
 * component that has its network's name. */
#ifndef TWI_EXPR_NETWORKS_H
#define TWI_EXPR_NETWORKS_H

#include "expr/name.h"

bool twi_is_network(const twi_compiler *compiler, const tw_type *type);

/* The network that a node names; NULL after a complaint. */
const tw_type *twi_need_network(twi_compiler *compiler, const twi_node *name, bool *is_directed);

/* Complains of a network where a component is to be given or taken. */
void twi_refuse_network(twi_compiler *compiler, const tw_type *type, const twi_spot *spot);

/* Complains of a scope that wants a link's data and an agent's of the same entity. */
void twi_refuse_mixed_links(twi_scope *scope, const twi_spot *spot);

/* `contact.source` and `contact.target` are fields of the link's TwLink. This makes a reference to
 * a network's component into one to that, if the field's name is one of the two. */
void twi_refer_to_end(twi_reference *component, const char *field, const twi_spot *spot);

#endif
