/* What model files need of rules beyond the public calls. */
#ifndef TWI_EXPR_RULE_H
#define TWI_EXPR_RULE_H

#include "tickwood/expr.h"

/* Fields of one type, by their index. */
typedef struct twi_field_set {
    uint64_t words[TW_MAX_FIELDS / 64];
} twi_field_set;

static inline void twi_add_field(twi_field_set *set, const tw_type *type, const tw_field *field) {
    size_t index = (size_t)(field - type->fields);
    set->words[index / 64] |= UINT64_C(1) << index % 64;
}

static inline bool twi_has_field(const twi_field_set *set, size_t index) {
    return set->words[index / 64] >> index % 64 & 1;
}

#define TWI_ORDER_ADVICE                                                                           \
    "write random, entity_id for the same order each time, an expression to sort by, or once; "    \
    "leave \"order\" out for entities that act at once"

/* NULL unless the code was compiled from this language. */
const tw_expr *twi_unit_of_processor(const tw_processor *code);

/* The code of one item of a spawn list. It starts as zeros and is compiled at its first use. After
 * one that succeeded, any threads may use it for the same item on that world's relatives. */
typedef struct twi_spawner {
    tw_expr *unit;
    tw_expr *count; /* NULL if the rule has none */
    bool is_each;
} twi_spawner;

void twi_free_spawner(twi_spawner *spawner);

/* tw_expr_spawn. */
tw_status twi_spawn_with(twi_spawner *spawner, tw_world *world, const tw_expr_rule *rule,
                         const char *count, size_t *spawned);

/* An `each` of a spawn list: the entities that meet the rule's `where` take one turn, by id unless
 * it has an order; or with the order "once", no entity does. All of it happens or none. */
tw_status twi_run_for_each(twi_spawner *spawner, tw_world *world, const tw_expr_rule *rule);

/* Both add the parameters that are read to `params`. The processor's source must be of this
 * language; `count` may be NULL. A spawn rule with a `where` or an order is an `each`. */
tw_status twi_processor_reads(const tw_world *world, const tw_processor_info *info,
                              twi_field_set *params);
tw_status twi_spawn_reads(const tw_world *world, const tw_expr_rule *rule, const char *count,
                          twi_field_set *params);

/* The same for an expression, which may be NULL. */
tw_status twi_text_reads(const tw_world *world, const char *text, tw_expr_use use,
                         const tw_expr_space *space, twi_field_set *params);

/* Whether a rule might give an entity the component. Code that is not of this language might. */
bool twi_processor_may_give(const tw_processor *code, const tw_type *type);
tw_status twi_spawn_may_give(const tw_world *world, const tw_expr_rule *rule, const tw_type *type,
                             bool *may_give);

typedef struct twi_named_text {
    const char *name, *text;
} twi_named_text;

typedef struct twi_named_texts {
    const twi_named_text *items;
    size_t count;
} twi_named_texts;

/* tw_expr_compile, where a name that means nothing else may be that of a metric. */
tw_status twi_compile_with_metrics(const tw_world *world, const char *text, tw_expr_use use,
                                   const tw_expr_space *space, twi_named_texts metrics,
                                   tw_expr **expr);

#endif
