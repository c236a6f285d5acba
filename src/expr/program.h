/* Compiled text.
 *
 * A program is straight-line code over registers, each of which holds one value for every row of a
 * tile: a few hundred rows, so that the registers stay in the first-level cache. There are no
 * jumps. A condition is a mask: cheap operations ignore it, costly ones skip the rows that it
 * guards against, and assignments select between the old value and the new.
 *
 * A value that is the same for all rows is uniform. It is computed before the first tile, and
 * fills one block of lanes, which kernels read again and again in place of a whole register. */
#ifndef TWI_EXPR_PROGRAM_H
#define TWI_EXPR_PROGRAM_H

#include "expr/arena.h"
#include "expr/reads.h"
#include "expr/rule.h"
#include "space/lattice.h"
#include "tickwood/expr.h"

enum { TWI_LANES = 32, TWI_MOST_TILE_ROWS = 256 };

/* One value. All zero is false, 0, 0.0, no entity, empty text and no address. */
typedef union twi_expr_cell {
    uint64_t u;
    int64_t i; /* true is -1 */
    double f;
    const void *p; /* the address of a value, or text as a C string */
} twi_expr_cell;

typedef enum twi_op {
    /* Cheap and pure, on whole blocks of lanes: lanes.c. */
    TWI_OP_ADD_F,
    TWI_OP_SUBTRACT_F,
    TWI_OP_MULTIPLY_F,
    TWI_OP_DIVIDE_F,
    TWI_OP_ADD_PRODUCT,
    TWI_OP_SUBTRACT_PRODUCT,
    TWI_OP_NEGATE_F,
    TWI_OP_ABS_F,
    TWI_OP_SQRT,
    TWI_OP_FLOOR,
    TWI_OP_MIN_F,
    TWI_OP_MAX_F,
    TWI_OP_LESS_F,
    TWI_OP_AT_MOST_F,
    TWI_OP_EQUAL_F,
    TWI_OP_ADD_I,
    TWI_OP_SUBTRACT_I,
    TWI_OP_MULTIPLY_I,
    TWI_OP_MIN_I,
    TWI_OP_MAX_I,
    TWI_OP_CLAMP_I,
    TWI_OP_LESS_I,
    TWI_OP_AT_MOST_I,
    TWI_OP_EQUAL_I,
    TWI_OP_AND,
    TWI_OP_OR,
    TWI_OP_NOT,
    TWI_OP_SELECT,
    TWI_OP_TO_FLOAT,
    TWI_OP_TO_INTEGER,
    TWI_OP_TO_SINGLE,
    TWI_OP_RANDOM_KEY,

    /* Row by row, under a guard: rows.c. */
    TWI_OP_MODULO_F,
    TWI_OP_DIVIDE_I,
    TWI_OP_MODULO_I,
    TWI_OP_MATHS_1,
    TWI_OP_MATHS_2,
    TWI_OP_RANDOM,
    TWI_OP_RANDOM_INTEGER,
    TWI_OP_NORMAL,
    TWI_OP_EXPONENTIAL,
    TWI_OP_POISSON,
    TWI_OP_BINOMIAL,
    TWI_OP_GAMMA,
    TWI_OP_BETA,
    TWI_OP_TEXT_EQUAL,
    TWI_OP_TEXT_CONTAINS,
    TWI_OP_TEXT_LENGTH,
    TWI_OP_TEXT_HASH,
    TWI_OP_ALIVE,
    TWI_OP_OTHER_HAS,
    TWI_OP_LOOKUP,
    TWI_OP_ARRAY_ITEM,
    TWI_OP_LIST_ITEM,
    TWI_OP_LIST_LENGTH,
    TWI_OP_FETCH,
    TWI_OP_AGGREGATE,

    /* Uniform, with no inputs: rows.c. */
    TWI_OP_CONSTANT,
    TWI_OP_TICK,
    TWI_OP_STREAM,
    TWI_OP_RESOURCE,

    TWI_OP_COMPUTE, /* on the machine, a pure operation in C */

    /* Never uniform: columns.c, neighbours.c and stencil_fold.c. */
    TWI_OP_LOAD,
    TWI_OP_ADDRESS,
    TWI_OP_ENTITY,
    TWI_OP_ROW,
    TWI_OP_HAS,
    TWI_OP_NEIGHBOURS,
    TWI_OP_STENCIL,
    TWI_OP_STENCIL_ANY,
    TWI_OP_STENCIL_COUNT,
    TWI_OP_OF_SELF,
    TWI_OP_OF_NEIGHBOUR,
    TWI_OP_OFFSET,

    /* Only on the machine, and never uniform: see machine/flow.c. */
    TWI_OP_VARIABLE,
    TWI_OP_LABEL,
    TWI_OP_INVOKE,

    /* Run for what they do, and have no result: columns.c. */
    TWI_OP_SKIP_IF_NONE,
    TWI_OP_STORE,
    TWI_OP_ADVANCE, /* column += a uniform factor * the source, if any; see field.c */
    TWI_OP_BUMP,    /* an i32 column += a constant, under a mask */
    TWI_OP_PUT,

    /* The same, only on the machine. */
    TWI_OP_PERFORM,
    TWI_OP_MOVE,
    TWI_OP_NOTIFY,
    TWI_OP_PLACE,
    TWI_OP_JUMP,
    TWI_OP_JUMP_IF,
    TWI_OP_JUMP_UNLESS,
    TWI_OP_ROUTINE,
    TWI_OP_RETURN,
    TWI_OP_REFRESH,
    TWI_OP_ALLOW_WRITES,
    TWI_OP_PASS,
    TWI_OP_START_WALK,
    TWI_OP_REWIND,
    TWI_OP_NEXT,
    TWI_OP_KEEP,
    TWI_OP_TRIM,

    TWI_FIRST_GUARDED_OP = TWI_OP_MODULO_F,
    TWI_FIRST_SOURCE_OP = TWI_OP_CONSTANT,
    TWI_FIRST_VARYING_OP = TWI_OP_LOAD,
    TWI_FIRST_ACTING_OP = TWI_OP_SKIP_IF_NONE
} twi_op;

/* Where a field lies in a chunk. For a field at an address, only `offset` and `kind` count. */
typedef struct twi_expr_column {
    uint32_t term, offset, stride;
    tw_kind kind;
} twi_expr_column;

/* Whether its items lie a whole number of items apart, as vector code needs. On i386 a struct with
 * a double may have 12 bytes. */
static inline bool twi_has_whole_pitch(const twi_expr_column *column) {
    return column->stride % tw_kind_size(column->kind) == 0;
}

/* What an operation needs beside its inputs. It has no padding, so it compares as bytes. */
typedef struct twi_detail {
    twi_expr_column column, source;
    union {
        twi_expr_cell constant;
        uint64_t number; /* of a draw, an output or an axis; an array's length */
        const tw_type *type;
        const struct twi_aggregate *aggregate;
        const void *data;
        double (*maths_1)(double);
        double (*maths_2)(double, double);
    };
} twi_detail;

enum { TWI_GUARD = 3, TWI_OPERANDS = 4 }; /* the guard is the last input */

/* Row i of a register is frame[offset + (i & mask)]. The mask of a uniform one is 0. */
typedef struct twi_register {
    uint32_t offset, mask;
} twi_register;

typedef struct twi_expr_step twi_expr_step;
typedef struct twi_run twi_run;
typedef void twi_kernel(const twi_expr_step *step, twi_run *run);

struct twi_expr_step {
    twi_kernel *kernels[2]; /* without AVX2, and with */
    twi_register out, in[TWI_OPERANDS];
    twi_detail detail;
    twi_op op;
};

/* A value that outlives the steps, as an index into the program's outputs. */
typedef uint32_t twi_output;

typedef struct twi_setting {
    const tw_field *field;
    twi_output value;
} twi_setting;

typedef struct twi_recipe {
    const tw_type *type;
    size_t scratch_offset; /* where the value is put together, if it has settings */
    TWI_ARRAY(twi_setting) settings;
} twi_recipe;

typedef enum twi_effect_kind {
    TWI_EFFECT_SPAWN,
    TWI_EFFECT_DESPAWN,
    TWI_EFFECT_ADD,
    TWI_EFFECT_REMOVE,
    TWI_EFFECT_SEND
} twi_effect_kind;

/* A deferred change. */
typedef struct twi_effect {
    twi_effect_kind kind;
    twi_output guard, target, content, channel;
    TWI_ARRAY(twi_recipe) components;
    tw_key cell_key; /* of what makes the target a cell, which fails the run; or 0 */
} twi_effect;

typedef struct twi_program {
    tw_query query;
    const twi_expr_step *steps; /* the uniform ones first */
    size_t uniform_count, step_count;
    const twi_register *outputs;
    size_t tile_rows;
    bool may_be_narrow, is_narrow; /* see narrow.h; whoever reads the outputs must allow it */
    bool has_stencil;              /* so a tile must be consecutive cells */
    size_t spread;                 /* each row counts as so many, one for each field: see fuse.c */
    size_t frame_cells, scratch_bytes;
    TWI_ARRAY(twi_effect) effects;
    const struct twi_machine_program *machine; /* in place of the steps, if tiles cannot run it */
} twi_program;

typedef enum twi_fold {
    TWI_FOLD_COUNT,
    TWI_FOLD_SUM_I,
    TWI_FOLD_MIN_I,
    TWI_FOLD_MAX_I,
    TWI_FOLD_SUM_F,
    TWI_FOLD_MEAN,
    TWI_FOLD_MIN_F,
    TWI_FOLD_MAX_F,
    TWI_FOLD_ARGMIN,
    TWI_FOLD_ARGMAX,
    TWI_FOLD_SD, /* from here on, they need all their values at once: statistics.h */
    TWI_FOLD_GINI,
    TWI_FOLD_QUANTILE,
    TWI_FOLD_RANK,
    TWI_FOLD_DISTINCT
} twi_fold;

typedef enum twi_reach {
    TWI_OVER_WORLD,
    TWI_OVER_GROUPS,
    TWI_OVER_NEIGHBOURS,
    TWI_OVER_ALL_CELLS,
    TWI_OVER_STENCIL
} twi_reach;

/* The bytes from `low` to `low + span`, going round past 255. They are never all 256. */
typedef struct twi_byte_range {
    uint8_t low, span;
} twi_byte_range;

typedef struct twi_aggregate {
    size_t index; /* in its unit */
    twi_fold fold;
    twi_reach reach;
    bool of_messages;
    uint64_t first_draw; /* of its value */

    /* Runs before anything else, on every entity or message that may count. */
    const twi_program *members;
    size_t member_outputs;
    twi_output passes, value, key;

    /* Over neighbours, all outputs of the members that pass are kept. `pairs` then runs on each
     * entity and neighbour, and `value` is an output of that. */
    const twi_program *pairs;
    twi_output x, y, entity; /* of `members` */
    twi_output pair_passes;
    bool counts_all; /* and from where each entity stood, so the index alone has the answer */
    const twi_program *outer;
    twi_output radius, width, height, self; /* of `outer` */

    /* Over cells. A stencil's radius, width and height are outputs of `members`. */
    const tw_type *layer; /* if its column is the values, or for a count what is tested */
    twi_byte_range tested;
    twi_lattice lattice; /* without its size */
    int64_t most_cells;  /* that a stencil can find around one */
    bool counts_cells;   /* the stencil needs to know which pass */
    bool is_shift;       /* it has one neighbour, at these offsets, and no radius */
    twi_output shift[2];
} twi_aggregate;

/* See agents.h. Each is a component, or NULL. */
typedef struct twi_passed_over {
    const tw_type *marks[2];
} twi_passed_over;

/* All that one compilation makes. */
struct tw_expr {
    twi_expr_arena arena;
    const twi_program *program;
    TWI_ARRAY(const twi_aggregate *) aggregates; /* each after those that it uses */
    tw_expr_use use;
    tw_kind kind;
    twi_output result;
    const char *name, *source; /* of a processor */
    twi_field_set params_read;
    TWI_ARRAY(twi_used_field) fields_used; /* see reads.h */
    bool reads_any_field;
    twi_passed_over passed_over; /* by a filter, unless the caller's query requires a component */
    TWI_ARRAY(const tw_type *) given;             /* what its statements add, spawn or link */
    TWI_ARRAY(const tw_type *) written_resources; /* by a rule that runs once, on tiles */
};

/* The kernel for a step. Each gives NULL for the operations of the other files. */
twi_kernel *twi_lane_kernel(twi_op op, bool avx2);
twi_kernel *twi_row_kernel(twi_op op, const twi_detail *detail);
twi_kernel *twi_column_kernel(twi_op op, const twi_detail *detail, bool avx2);
twi_kernel *twi_neighbour_kernel(twi_op op);

#endif
