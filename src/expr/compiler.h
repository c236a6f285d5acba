/* The compiler turns a parsed tree into code in one walk, in which it finds names, checks types and
 * writes instructions. This is what it knows while it compiles one unit: an expression or a rule.
 */
#ifndef TWI_EXPR_COMPILER_H
#define TWI_EXPR_COMPILER_H

#include "base/utf8.h"
#include "expr/code.h"
#include "expr/declared.h"
#include "expr/source.h"

typedef struct twi_scope twi_scope;

/* The language's types are five kinds, TW_BOOL, TW_I64, TW_F64, TW_ENTITY and TW_TEXT, and a cell
 * of a grid, which no field has. */
#define TWI_SITE ((tw_kind)(TW_STRUCT + 1))

typedef struct twi_value {
    twi_scope *scope; /* whose code has it */
    twi_id id;
    tw_kind type;
    const tw_field *labelled; /* the enum field that an integer came from, or NULL */
} twi_value;

typedef struct twi_local {
    const char *name;
    twi_value value;

    /* On the machine, a local that is assigned is a variable; see statement.c. */
    twi_id as_float;
    size_t number;               /* among the rule's locals */
    const struct twi_loop *loop; /* that it was declared in */
} twi_local;

/* What one attempt at compiling a unit learns for the next. All zero is the first. */
typedef struct twi_attempt {
    bool is_machine;
    bool must_repeat;
    uint32_t repeats;
    /* The locals, by number, that a loop makes floats, or that start as none and become cells. */
    uint64_t widened[TW_MAX_EXPR_BYTES / 8 / 64];
} twi_attempt;

enum { TWI_MOST_REPEATS = 8 };

/* For do { ... } while (twi_must_repeat(&attempt)). */
static inline bool twi_must_repeat(twi_attempt *attempt) {
    bool must_repeat = attempt->must_repeat;
    attempt->must_repeat = false;
    attempt->repeats++;
    return must_repeat;
}

typedef struct twi_compiler {
    twi_draft draft;
    const tw_world *world;
    const tw_type *params; /* NULL if there is no such type */
    twi_meanings meanings;
    bool is_rebuilt; /* the meanings come from a source, and not from the world */
    tw_expr *unit;
    twi_attempt *attempt;
    bool is_processor;
    bool is_spawn;                        /* an item of a model's spawn list */
    bool has_order;                       /* the entities that exist take turns */
    bool is_once;                         /* or the rule runs once, for no entity */
    bool is_live;                         /* on the machine, and changes take effect at once */
    const char *label_head;               /* what a processor's labels start with */
    const twi_node *axes[2], *periods[2]; /* the space's x and y, width and height */
    bool in_space;                        /* one of those is being compiled */
    twi_declared declared;
    struct twi_grid_plan *grid; /* each once the unit uses it, on the machine */
    const struct twi_space_plan *space;
    TWI_ARRAY(twi_local) locals;
    size_t declared_locals;
    twi_map assigned_names;         /* by their hashes */
    const twi_node *target;         /* of the assignment being compiled */
    const twi_spot *resource_write; /* the first, or NULL */
    twi_named_texts metrics;
    uint64_t draws;
    size_t aggregate_count;
    size_t visited_nodes;
} twi_compiler;

/* tw_expr_compile, with a label for its messages. */
tw_status twi_compile_text(const tw_world *world, const char *label, const char *text,
                           tw_expr_use use, const tw_expr_space *space, twi_named_texts metrics,
                           tw_expr **expr);

#endif
