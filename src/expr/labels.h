/* Enums in expressions. One is an integer that remembers its field, and beside it a text in quotes
 * stands for the number of that label. */
#ifndef TWI_EXPR_LABELS_H
#define TWI_EXPR_LABELS_H

#include "expr/scope.h"

/* The value as one of that enum, with a complaint if it is an unknown label or of another enum. If
 * `labelled` is NULL or no enum, the value stays as it is. */
twi_value twi_as_label(twi_value value, const tw_field *labelled, const twi_spot *spot);

/* The same for two values that are compared, of which either may be an enum. */
void twi_match_labels(twi_value *a, twi_value *b, const twi_spot *spot);

#endif
