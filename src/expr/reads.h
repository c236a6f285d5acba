/* Which fields an expression reads, so that a metric over stored ticks can be given only those.
 *
 * They are taken from the finished code, and nothing else has to declare them. Code that is not
 * known here, such as all that runs on the machine, counts as reading every field. */
#ifndef TWI_EXPR_READS_H
#define TWI_EXPR_READS_H

#include "tickwood/expr.h"

struct twi_scope;

typedef struct twi_used_field {
    const tw_type *type;
    const tw_field *field;
} twi_used_field;

/* Adds what the scope's code reads to its unit. Call it before the code is planned. */
void twi_gather_reads(struct twi_scope *scope);

/* False if it may read any field. Otherwise gives those of entities that it reads, which last as
 * long as it does. Finding a grid's cells also takes their coordinates, which are not listed. */
bool twi_fields_used(const tw_expr *expr, const twi_used_field **fields, size_t *count);

#endif
