/* A rule as one text, to be stored with its world. */
#ifndef TWI_EXPR_SOURCE_H
#define TWI_EXPR_SOURCE_H

#include "base/memory.h"
#include "tickwood/expr.h"

/* What a name means depends on the world's types and resources, and a world gains more of those. A
 * source keeps the answers that it was first compiled with, so that it always means the same. */
typedef enum twi_meaning {
    TWI_MEANS_RESOURCE,
    TWI_MEANS_COMPONENT, /* and not the parameter or the language's name that is spelt alike */
    TWI_MEANINGS
} twi_meaning;

typedef struct twi_meanings {
    TWI_ARRAY(const char *) types[TWI_MEANINGS]; /* by name */
} twi_meanings;

/* Appends the source, with a terminator. */
tw_status twi_write_source(const tw_expr_rule *rule, const twi_meanings *meanings,
                           tw_bytes *source);

/* tw_expr_read_source. The meanings lie in `storage` too. */
tw_status twi_read_source(const char *name, const char *source, tw_bytes *storage,
                          tw_expr_rule *rule, twi_meanings *meanings);

/* tw_expr_compile_processor, from a source. It is in rule.c. */
tw_status twi_compile_source(const tw_world *world, const char *name, const char *source,
                             tw_processor *processor);

#endif
