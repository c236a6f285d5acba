/* The expression language: processors, spawn rules, filters and metrics written as text, checked
 * against a world's types before they run. docs/language.md is the reference.
 *
 *     const char *steps[] = {"position.x += velocity.vx * dt", "position.y += velocity.vy * dt"};
 *     tw_expr_rule move = {.name = "move", .statements = steps, .statement_count = 2};
 *     tw_expr_add_processor(world, &move, 10);
 *
 * Parameters are the fields of the resource named Params. Define the types and set the resources
 * before compiling; their values are read each time the text runs.
 *
 * Text that is wrong is TW_INVALID, or TW_LIMIT past a limit. The message gives the line and the
 * column, and ends with two more lines: the text, and a caret under the place. */
#ifndef TICKWOOD_EXPR_H
#define TICKWOOD_EXPR_H

#include "processor.h"

TW_BEGIN_C

enum {
    TW_MAX_EXPR_BYTES = 64 << 10,  /* in one expression, and in all the texts of one rule */
    TW_MAX_EXPR_DEPTH = 128,       /* of nesting */
    TW_MAX_EXPR_AGGREGATES = 256,  /* in one expression or rule */
    TW_MAX_GRID_SIDE = 1 << 30,    /* a grid's width, height or capacity */
    TW_MAX_LOOP_PASSES = 10000000, /* of `while` and `range`, for one entity in one rule */
    TW_MAX_NEIGHBOURS = 1 << 16    /* that one entity finds `within` a radius; checked as it runs */
};

/* Where entities are, for `within`. The first four members are expressions.
 *
 * `declarations` has a line for each thing more that the text may use; see docs/grids.md. With a
 * grid, x and y are integer fields of one component, or NULL if there are only layers.
 *
 *     grid moore             or von_neumann; the grid's other lines follow it
 *     wrap x                 or y; a grid's edges wrap only where it says so
 *     capacity EXPRESSION
 *     network NAME */
typedef struct tw_expr_space {
    const char *x, *y;          /* such as "position.x"; NULL for no space */
    const char *width, *height; /* such as "100" or "size": the edges wrap. NULL for a plane */
    const char *declarations;   /* NULL for none */
    uint64_t reserved[3];
} tw_expr_space;

/* ---- Processors and spawn rules ---- */

/* Statements, and the entities that they run on. Only `name` is needed. */
typedef struct tw_expr_rule {
    const char *name;        /* also names its random stream */
    const char *const *with; /* components, beside those whose fields it names */
    size_t with_count;
    const char *const *without;
    size_t without_count;
    const char *where;
    const char *const *statements;
    size_t statement_count;
    tw_expr_space space;
    /* NULL for entities that act at once. Otherwise they take turns, in "random" order or by the
     * ascending value of this expression. With "once" the statements run once in a tick, for no
     * entity. A spawn rule has none. */
    const char *order;
    uint64_t reserved[3];
} tw_expr_rule;

/* Fills in a processor, for tw_add_processor_from or tw_apply_processor on this world or a
 * relative. Its query tells which components it needs, and its `source` holds all of the rule but
 * the name. Unless a world takes it, call processor->release(processor->user). */
TW_API tw_status tw_expr_compile_processor(const tw_world *world, const tw_expr_rule *rule,
                                           tw_processor *processor);

/* Compiles the rule and adds it to the world. */
TW_API tw_status tw_expr_add_processor(tw_world *world, const tw_expr_rule *rule, int32_t priority);

/* Whether a processor's source, which may be NULL, came from this language. */
TW_API bool tw_expr_is_source(const char *source);

/* Rebuilds a processor from its source and calls tw_bind_processor. It serves as a tw_host's
 * `bind`, and ignores `user`. Any other source is TW_NOT_FOUND. */
TW_API tw_status tw_expr_bind(tw_world *world, const char *name, const char *source, void *user);

/* Gives back the rule that a source was made from. Its pointers lead into `storage`, which must be
 * empty, and which the caller frees even after a failure. */
TW_API tw_status tw_expr_read_source(const char *name, const char *source, tw_bytes *storage,
                                     tw_expr_rule *rule);

/* Spawns as many entities as the expression `count` gives (NULL for one), with the defaults of the
 * components in `with` and of those whose fields the rule names. The statements then run on those
 * entities alone, where `index` numbers them from 0, and what they add or remove is applied at
 * once. A rule with loops or picks makes and runs one entity at a time. All of it happens or
 * none. Give each rule its own name. `spawned` may be NULL. */
TW_API tw_status tw_expr_spawn(tw_world *world, const tw_expr_rule *rule, const char *count,
                               size_t *spawned);

/* ---- Metrics, conditions and filters ---- */

/* Immutable: any threads may use one at once, on any worlds that have the same types. */
typedef struct tw_expr tw_expr;

typedef enum tw_expr_use {
    TW_EXPR_SCALAR,    /* one value for a world, such as mean(position.x) */
    TW_EXPR_CONDITION, /* a scalar that is true or false, such as count(Infected) == 0 */
    TW_EXPR_FILTER     /* true or false for each entity, such as position.x > 0 */
} tw_expr_use;

/* `space` may be NULL. The result uses the world's allocator and types, so destroy it before the
 * last of the world and its relatives. */
TW_API tw_status tw_expr_compile(const tw_world *world, const char *text, tw_expr_use use,
                                 const tw_expr_space *space, tw_expr **expr);

/* Destroys it and clears the pointer. A NULL expression is ignored. */
TW_API void tw_expr_destroy(tw_expr **expr);

/* What it gives: TW_BOOL, TW_I64, TW_F64 or TW_ENTITY. */
TW_API tw_kind tw_expr_kind(const tw_expr *expr);

typedef struct tw_expr_value {
    tw_kind kind;
    int64_t integer; /* unless the kind is TW_F64; 1 is true */
    double number;   /* for every kind. The mean of nothing is NaN */
} tw_expr_value;

/* Evaluates a scalar or a condition on the world as it stands. */
TW_API tw_status tw_expr_evaluate(const tw_expr *expr, const tw_world *world, tw_expr_value *value);

/* Evaluates a condition as if the changes that processors deferred had been made: the test for
 * ending a run. It may fork the world, so it is TW_BUSY inside an open query. */
TW_API tw_status tw_expr_holds(const tw_expr *expr, const tw_world *world, bool *holds);

/* Appends to `entities`, as an array of tw_entity in the order of a query, those that match
 * `query` (NULL for all), have the components whose fields the filter names, and pass it.
 * Cells and links are left out unless either asks for them. tw_archetype_of gives the rows. */
TW_API tw_status tw_expr_select(const tw_expr *expr, const tw_world *world, const tw_query *query,
                                tw_bytes *entities);

TW_END_C
#endif
