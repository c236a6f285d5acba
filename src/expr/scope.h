/* A scope is one program being written. Its rows are entities, messages or pairs of neighbours.
 * Each aggregate opens a scope of its own inside the one that asks for it. */
#ifndef TWI_EXPR_SCOPE_H
#define TWI_EXPR_SCOPE_H

#include "expr/compiler.h"

typedef enum twi_scope_kind {
    TWI_SCOPE_WORLD, /* has no rows */
    TWI_SCOPE_ENTITIES,
    TWI_SCOPE_MESSAGES,
    TWI_SCOPE_PAIRS
} twi_scope_kind;

/* What the statements so far have done to a field. */
typedef struct twi_assigned {
    twi_expr_column column;
    twi_id advance; /* the last instruction that changed the column in place, if any */
    twi_id value;   /* a later value, if any, to be stored at the end */
} twi_assigned;

/* What the rows of one program are, and its code so far. */
struct twi_scope {
    twi_compiler *compiler;
    twi_draft *draft;
    twi_scope_kind kind;
    bool is_root;
    bool is_over_cells;         /* see over_cells.h */
    twi_scope *outer, *members; /* the two sides of a pair */
    twi_program *program;
    twi_expr_code code;
    twi_id guard; /* the rows for which the code being written matters; 0 for all */
    TWI_ARRAY(twi_assigned) assigned;
    uint64_t item_writes; /* so far: a read of an array's item is good only until the next */

    /* On the machine, the guard is the label that a failed condition jumps to. */
    bool is_machine;
    struct twi_subject *subject;
    struct twi_loop *loop;       /* the innermost */
    struct twi_routine *routine; /* the innermost that is being written */
    struct twi_machine_program *machine;
};

/* `space` may be NULL. Unless it fails, twi_finish_unit must follow. */
tw_status twi_start_unit(twi_compiler *compiler, const tw_world *world, const tw_expr_space *space,
                         twi_attempt *attempt, twi_scope_kind kind, twi_scope *root);
tw_status twi_finish_unit(twi_scope *root, tw_expr **unit);

/* False after a failure. */
bool twi_open_scope(twi_scope *scope, twi_compiler *compiler, twi_scope_kind kind);
void twi_close_scope(twi_scope *scope);

/* The scope whose columns plain names read: in a pair, the neighbour's. */
static inline twi_scope *twi_row_scope(twi_scope *scope) {
    return scope->kind == TWI_SCOPE_PAIRS ? scope->members : scope;
}

/* Adds a term to the scope's query, or strengthens the one it has, and returns its index. */
uint32_t twi_require(twi_scope *scope, const tw_type *type, tw_match match, tw_access access,
                     const twi_spot *spot);

/* The query so far: on the machine, that of the subject at hand. */
const tw_query *twi_query_of(const twi_scope *scope);

/* twi_require, for any query. */
uint32_t twi_require_in(twi_draft *draft, tw_query *query, tw_term wanted, const twi_spot *spot);

/* Writes an instruction under the scope's guard. */
twi_value twi_emit(twi_scope *scope, tw_kind type, twi_instruction instruction);

#define TWI_EMIT(scope, type, OP, ...)                                                             \
    twi_emit(scope, type, (twi_instruction){.op = TWI_OP_##OP, __VA_ARGS__})

twi_value twi_integer(twi_scope *scope, tw_kind type, int64_t value);
twi_value twi_float(twi_scope *scope, double value);

/* What stands for a value after a complaint. */
static inline twi_value twi_no_value(twi_scope *scope) {
    return (twi_value){scope, 0, TW_I64, NULL};
}

/* Narrows the guard to where `condition` holds, and returns the guard to put back afterwards. */
twi_id twi_narrow_guard(twi_scope *scope, twi_value condition);
void twi_widen_guard(twi_scope *scope, twi_id before);
twi_value twi_guard_value(twi_scope *scope);

/* The value as `scope` has it: pairs take values from their two sides. */
twi_value twi_bring(twi_scope *scope, twi_value value);

static inline twi_output twi_keep(twi_value value) {
    return twi_add_output(&value.scope->code, value.id);
}

#endif
