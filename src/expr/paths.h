/* A path is a name with any members and plain indices, such as other.culture.traits[i]. It has no
 * call in it, so it gives the same value however often it is compiled. */
#ifndef TWI_EXPR_PATHS_H
#define TWI_EXPR_PATHS_H

#include "expr/scope.h"

/* Complains if a chain starts by comparing a field with itself, or by subtracting it from itself,
 * which is nearly always a forgotten "self.". `first` is the value of its first operand. */
void twi_refuse_same_sides(twi_scope *scope, const twi_node *chain, twi_value first);

/* How many items there are if the node is a path to an array; otherwise 0. */
uint32_t twi_array_length(twi_scope *scope, const twi_node *node);

/* These take such paths, and the first complains unless `b` is one of the same length. */
twi_value twi_arrays_equal(twi_scope *scope, const twi_node *a, const twi_node *b);
twi_value twi_hash_array(twi_scope *scope, const twi_node *array);

#endif
