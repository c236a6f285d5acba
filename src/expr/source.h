/* A rule as one text, to be stored with its world. */
#ifndef TWI_EXPR_SOURCE_H
#define TWI_EXPR_SOURCE_H

#include "tickwood/expr.h"

/* Appends the source, with a terminator. */
tw_status twi_write_source(const tw_expr_rule *rule, tw_bytes *source);

#endif
