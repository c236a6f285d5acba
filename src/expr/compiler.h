/* From trees to code: names are found, types are checked and instructions written in one walk. */
#ifndef TWI_EXPR_COMPILER_H
#define TWI_EXPR_COMPILER_H

#include "base/utf8.h"
#include "expr/code.h"
#include "expr/source.h"

typedef struct twi_scope twi_scope;

/* The language's types are five kinds: TW_BOOL, TW_I64, TW_F64, TW_ENTITY and TW_TEXT. */
typedef struct twi_value {
    twi_scope *scope; /* whose code has it */
    twi_id id;
    tw_kind type;
} twi_value;

typedef struct twi_local {
    const char *name;
    twi_value value;
} twi_local;

typedef struct twi_compiler {
    twi_draft draft;
    const tw_world *world;
    const tw_type *params; /* NULL if there is no such type */
    twi_meanings meanings;
    bool is_rebuilt; /* the meanings come from a source, and not from the world */
    tw_expr *unit;
    bool is_processor, is_spawn;
    const twi_node *axes[2], *periods[2]; /* the space's x and y, width and height */
    bool in_space;                        /* one of those is being compiled */
    TWI_ARRAY(twi_local) locals;
    uint64_t draws;
    size_t aggregate_count;
    size_t visited_nodes;
} twi_compiler;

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
    twi_scope *outer, *members; /* the two sides of a pair */
    twi_program *program;
    twi_expr_code code;
    twi_id guard; /* the rows for which the code being written matters; 0 for all */
    TWI_ARRAY(twi_assigned) assigned;
    uint64_t item_writes; /* so far: a read of an array's item is good only until the next */
};

/* ---- scope.c ---- */

/* `space` may be NULL. Unless it fails, twi_finish_unit must follow. */
tw_status twi_start_unit(twi_compiler *compiler, const tw_world *world, const tw_expr_space *space,
                         twi_scope_kind kind, twi_scope *root);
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

/* Writes an instruction under the scope's guard. */
twi_value twi_emit(twi_scope *scope, tw_kind type, twi_instruction instruction);

#define TWI_EMIT(scope, type, OP, ...)                                                             \
    twi_emit(scope, type, (twi_instruction){.op = TWI_OP_##OP, __VA_ARGS__})

twi_value twi_integer(twi_scope *scope, tw_kind type, int64_t value);
twi_value twi_float(twi_scope *scope, double value);

/* What stands for a value after a complaint. */
static inline twi_value twi_no_value(twi_scope *scope) {
    return (twi_value){scope, 0, TW_I64};
}

/* Narrows the guard to where `condition` holds, and returns the guard to put back afterwards. */
twi_id twi_narrow_guard(twi_scope *scope, twi_value condition);
twi_value twi_guard_value(twi_scope *scope);

/* The value as `scope` has it: pairs take values from their two sides. */
twi_value twi_bring(twi_scope *scope, twi_value value);

static inline twi_output twi_keep(twi_value value) {
    return twi_add_output(&value.scope->code, value.id);
}

/* ---- expression.c ---- */

twi_value twi_compile(twi_scope *scope, const twi_node *node);
twi_value twi_compile_as(twi_scope *scope, const twi_node *node, tw_kind type);

/* Entities pass for integers and integers for floats; anything else is a complaint. */
twi_value twi_convert(twi_value value, tw_kind type, const twi_spot *spot);

/* An integer or a float. */
twi_value twi_as_number(twi_value value, const twi_spot *spot);

/* Converts both to the type that they have in common, and returns it. */
tw_kind twi_unify(twi_value *a, twi_value *b, const twi_spot *spot);

twi_value twi_operate(const char *name, twi_value a, twi_value b, const twi_spot *spot);
twi_value twi_not(twi_value value);
twi_value twi_select(twi_value condition, twi_value a, twi_value b, const twi_spot *spot);
twi_value twi_truth_as_integer(twi_value value);

/* Narrows the scope to the rows where the condition holds, by its query where it can. */
void twi_filter(twi_scope *scope, const twi_node *condition);

/* "a float", for messages. */
const char *twi_describe_type(tw_kind type);

/* ---- name.c ---- */

typedef enum twi_referent {
    TWI_REFERS_TO_VALUE,
    TWI_REFERS_TO_SELF,
    TWI_REFERS_TO_MESSAGE,
    TWI_REFERS_TO_COMPONENT,
    TWI_REFERS_TO_FIELD
} twi_referent;

typedef enum twi_owner { TWI_OF_ROW, TWI_OF_WORLD, TWI_OF_ENTITY } twi_owner;

/* What a name, or names joined by dots, stand for. */
typedef struct twi_reference {
    twi_referent referent;
    twi_owner owner;
    twi_value value; /* or the entity that owns it; its scope is always set */
    const tw_type *type;
    const tw_field *field;
} twi_reference;

twi_reference twi_refer(twi_scope *scope, const twi_node *node);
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

/* ---- field.c ---- */

/* The language's type for a field's kind. */
tw_kind twi_type_of_kind(tw_kind kind);

/* Complains unless the scope's rows are entities. */
void twi_need_rows(twi_scope *scope, const twi_spot *spot);

twi_value twi_own_entity(twi_scope *scope, const twi_spot *spot);
twi_value twi_read_field(const twi_reference *field, const twi_spot *spot);
twi_value twi_read_indexed(twi_scope *scope, const twi_node *item);
twi_value twi_field_length(const twi_reference *field, const twi_spot *spot);

/* The value as a field of that kind would hold it. */
twi_value twi_fit(twi_value value, tw_kind kind, const twi_spot *spot);

/* Assigns to a field of the row, or to an item of one. */
void twi_write_field(twi_scope *scope, const twi_node *target, twi_value value,
                     const twi_spot *spot);

/* ---- function.c, aggregate.c and statement.c ---- */

twi_value twi_compile_call(twi_scope *scope, const twi_node *node);
bool twi_is_random_call(const twi_node *node);
bool twi_is_aggregate_call(const twi_node *node);
twi_value twi_hypotenuse(twi_value a, twi_value b);

/* The aggregates' names in turn, then NULL. */
const char *twi_aggregate_name(size_t index);
twi_value twi_compile_aggregate(twi_scope *scope, const twi_node *call);

void twi_compile_statement(twi_scope *scope, const twi_node *statement);

/* ---- expr.c ---- */

/* tw_expr_compile, with a label for its messages. */
tw_status twi_compile_text(const tw_world *world, const char *label, const char *text,
                           tw_expr_use use, const tw_expr_space *space, tw_expr **expr);

#endif
