/* What a tw_expr_space declares beside its coordinates: a grid, and the names of
 * networks. This reads that text for the compiler. */
#ifndef TWI_EXPR_DECLARED_H
#define TWI_EXPR_DECLARED_H

#include "expr/syntax.h"

/* A line such as `network Contact directed`. */
typedef struct twi_declared_name {
    const char *name;
    const char *details; /* the rest of the line, or "" */
} twi_declared_name;

typedef TWI_ARRAY(twi_declared_name) twi_declared_names;

/* Lasts as long as the draft. A grid's width and height are the compiler's `periods`. */
typedef struct twi_declared {
    bool has_grid;
    bool von_neumann;
    bool wraps[2];
    const twi_node *capacity;       /* NULL for no limit */
    const tw_type *position;        /* NULL if the grid has only layers */
    const tw_field *coordinates[2]; /* of `position` */
    twi_declared_names networks;
} twi_declared;

struct twi_compiler;

/* Fills the compiler's `declared`, once the rest of the space is parsed. */
void twi_read_declarations(struct twi_compiler *compiler, const char *text);

/* NULL if there is none. Case counts. */
const twi_declared_name *twi_find_declared(const twi_declared_names *names, const char *name);

#endif
