/* The functions, apart from aggregates. */
#include <math.h>

#include "expr/expression.h"
#include "expr/field.h"
#include "expr/grid/cell_search.h"
#include "expr/grid/site.h"
#include "expr/machine/flow.h"
#include "expr/machine/links.h"
#include "expr/machine/pick.h"
#include "expr/machine/subject.h"
#include "expr/nested.h"
#include "tickwood/maths.h"

typedef struct function function;

typedef struct call {
    twi_scope *scope;
    const function *function;
    const twi_node *node;
    size_t count; /* of arguments */
} call;

struct function {
    const char *name;
    const char *usage; /* what goes in the brackets */
    size_t fewest, most;
    twi_value (*compile)(const call *c);
    double (*maths)(double);
    bool is_random;
    bool takes_clauses; /* and checks them itself */
};

static const twi_node *argument(const call *c, size_t index) {
    const twi_node *node = c->node->first;
    while (index-- > 0) {
        node = node->next;
    }
    return node;
}

static twi_value typed(const call *c, size_t index, tw_kind type) {
    return twi_compile_as(c->scope, argument(c, index), type);
}

static twi_value number(const call *c, const twi_node *node) {
    return twi_as_number(twi_compile(c->scope, node), &node->spot);
}

static twi_value operate(const call *c, const char *name, twi_value a, twi_value b) {
    return twi_operate(name, a, b, &c->node->spot);
}

static void complain_of_usage(const call *c) {
    twi_complain(c->scope->draft, &c->node->spot, "write %s(%s)", c->function->name,
                 c->function->usage);
}

/* ---- Numbers ---- */

static twi_value call_maths(const call *c) {
    return TWI_EMIT(c->scope, TW_F64, MATHS_1, .in = {typed(c, 0, TW_F64).id},
                    .detail.maths_1 = c->function->maths);
}

static twi_value call_sqrt(const call *c) {
    return TWI_EMIT(c->scope, TW_F64, SQRT, .in = {typed(c, 0, TW_F64).id});
}

twi_value twi_hypotenuse(twi_value a, twi_value b) {
    twi_id a_squared = TWI_EMIT(a.scope, TW_F64, MULTIPLY_F, .in = {a.id, a.id}).id;
    twi_id b_squared = TWI_EMIT(a.scope, TW_F64, MULTIPLY_F, .in = {b.id, b.id}).id;
    twi_id sum = TWI_EMIT(a.scope, TW_F64, ADD_F, .in = {a_squared, b_squared}).id;
    return TWI_EMIT(a.scope, TW_F64, SQRT, .in = {sum});
}

static twi_value call_on_two_floats(const call *c) {
    twi_value a = typed(c, 0, TW_F64);
    twi_value b = typed(c, 1, TW_F64);
    return twi_is_named(c->node, "pow") ? operate(c, "**", a, b)
           : twi_is_named(c->node, "hypot")
               ? twi_hypotenuse(a, b)
               : TWI_EMIT(c->scope, TW_F64, MATHS_2, .in = {a.id, b.id},
                          .detail.maths_2 = tw_atan2);
}

static twi_value extreme(const call *c, bool is_max, twi_value a, twi_value b) {
    static const twi_op ops[2][2] = {{TWI_OP_MIN_I, TWI_OP_MAX_I}, {TWI_OP_MIN_F, TWI_OP_MAX_F}};
    tw_kind type = twi_unify(&a, &b, &c->node->spot);
    return twi_emit(c->scope, type,
                    (twi_instruction){.op = ops[type == TW_F64][is_max], .in = {a.id, b.id}});
}

static twi_value call_extreme(const call *c) {
    twi_value result = number(c, c->node->first);
    for (const twi_node *node = c->node->first->next; node; node = node->next) {
        result = extreme(c, twi_is_named(c->node, "max"), result, number(c, node));
    }
    return result;
}

static twi_value call_clamp(const call *c) {
    twi_value value = number(c, argument(c, 0));
    value = extreme(c, true, value, number(c, argument(c, 1)));
    return extreme(c, false, value, number(c, argument(c, 2)));
}

static twi_value call_abs(const call *c) {
    twi_value value = number(c, c->node->first);
    if (value.type == TW_F64) {
        return TWI_EMIT(c->scope, TW_F64, ABS_F, .in = {value.id});
    }
    return extreme(c, true, value, operate(c, "-", twi_integer(c->scope, TW_I64, 0), value));
}

static twi_value call_sign(const call *c) {
    twi_value value = number(c, c->node->first);
    twi_value zero = twi_integer(c->scope, TW_I64, 0);
    twi_value above = twi_truth_as_integer(operate(c, ">", value, zero));
    return operate(c, "-", above, twi_truth_as_integer(operate(c, "<", value, zero)));
}

/* int, floor, ceil and round. */
static twi_value call_to_integer(const call *c) {
    twi_value value = twi_compile(c->scope, c->node->first);
    double (*rounding)(double) = c->function->maths;
    value = twi_as_number(rounding ? value : twi_truth_as_integer(value), &c->node->first->spot);
    if (value.type == TW_I64) {
        return value;
    }
    if (twi_is_named(c->node, "floor")) {
        value = TWI_EMIT(c->scope, TW_F64, FLOOR, .in = {value.id});
    } else if (rounding) {
        value = TWI_EMIT(c->scope, TW_F64, MATHS_1, .in = {value.id}, .detail.maths_1 = rounding);
    }
    return TWI_EMIT(c->scope, TW_I64, TO_INTEGER, .in = {value.id});
}

static twi_value call_float(const call *c) {
    twi_value value = twi_truth_as_integer(twi_compile(c->scope, c->node->first));
    return twi_convert(value, TW_F64, &c->node->first->spot);
}

static twi_value call_is_nan(const call *c) {
    twi_value value = typed(c, 0, TW_F64);
    return operate(c, "!=", value, value);
}

/* ---- Text and entities ---- */

static twi_value call_len(const call *c) {
    const twi_spot *spot = &c->node->first->spot;
    twi_reference subject = twi_refer(c->scope, c->node->first);
    if (twi_item_count(&subject) > 0) {
        return twi_integer(c->scope, TW_I64, (int64_t)twi_item_count(&subject));
    }
    if (twi_refers_to_items(&subject)) {
        return twi_field_length(&subject, spot);
    }
    twi_value text = twi_convert(twi_read_reference(&subject, spot), TW_TEXT, spot);
    return TWI_EMIT(text.scope, TW_I64, TEXT_LENGTH, .in = {text.id});
}

static twi_value call_contains(const call *c) {
    twi_value text = typed(c, 0, TW_TEXT);
    return TWI_EMIT(c->scope, TW_BOOL, TEXT_CONTAINS, .in = {text.id, typed(c, 1, TW_TEXT).id});
}

static twi_value call_has(const call *c) {
    const twi_node *name = c->node->last;
    if (name->kind != TWI_NODE_NAME) {
        complain_of_usage(c);
    }
    twi_reference component = {.referent = TWI_REFERS_TO_COMPONENT,
                               .owner = c->count == 2 ? TWI_OF_ENTITY : TWI_OF_ROW,
                               .value = c->count == 2 ? typed(c, 0, TW_ENTITY)
                                                      : twi_no_value(twi_row_scope(c->scope)),
                               .type = twi_need_type(c->scope->compiler, name->name, &name->spot)};
    return component.type ? twi_read_reference(&component, &name->spot) : twi_no_value(c->scope);
}

/* linked and link_between. */
static twi_value call_on_link(const call *c) {
    if (c->node->last->kind != TWI_NODE_NAME) {
        complain_of_usage(c);
    }
    if (!twi_need_machine(c->scope)) {
        return twi_no_value(c->scope);
    }
    twi_value source =
        c->count == 2 ? twi_own_entity(c->scope, &c->node->spot) : typed(c, 0, TW_ENTITY);
    twi_value link = twi_link_between(source, typed(c, c->count - 2, TW_ENTITY), c->node->last);
    return twi_is_named(c->node, "linked")
               ? operate(c, "!=", link, twi_integer(c->scope, TW_ENTITY, 0))
               : link;
}

static twi_value call_alive(const call *c) {
    twi_note_read_of_structure(c->scope);
    return TWI_EMIT(c->scope, TW_BOOL, ALIVE, .in = {typed(c, 0, TW_ENTITY).id});
}

/* No handle is negative or reaches 2^53. */
static twi_value call_entity(const call *c) {
    twi_value handle = typed(c, 0, TW_I64);
    twi_value excess = operate(c, "//", handle, twi_integer(c->scope, TW_I64, INT64_C(1) << 53));
    twi_value fits = operate(c, "==", excess, twi_integer(c->scope, TW_I64, 0));
    return TWI_EMIT(c->scope, TW_ENTITY, AND, .in = {handle.id, fits.id});
}

/* ---- Random draws ---- */

/* Draws are keyed by the entity, and between neighbours by both. */
static twi_value random_key(twi_scope *scope, const twi_spot *spot) {
    if (scope->is_machine) {
        return twi_random_key(scope, spot);
    }
    bool is_pair = scope->kind == TWI_SCOPE_PAIRS;
    twi_value stream = is_pair ? twi_bring(scope, random_key(scope->outer, spot))
                               : TWI_EMIT(scope, TW_I64, STREAM, .in = {0});
    twi_value who = scope->kind == TWI_SCOPE_WORLD ? twi_integer(scope, TW_I64, 0)
                    : scope->kind == TWI_SCOPE_MESSAGES
                        ? TWI_EMIT(scope, TW_I64, ROW, .in = {0})
                        : twi_bring(scope, twi_own_entity(twi_row_scope(scope), spot));
    return TWI_EMIT(scope, TW_I64, RANDOM_KEY, .in = {stream.id, who.id});
}

static twi_value draw(const call *c, twi_op op, twi_id a, twi_id b) {
    twi_compiler *compiler = c->scope->compiler;
    twi_instruction instruction = {.op = op, .in = {random_key(c->scope, &c->node->spot).id, a, b}};
    instruction.detail.number = compiler->draws;
    compiler->draws += op == TWI_OP_NORMAL ? 2 : 1;
    bool is_whole = op == TWI_OP_RANDOM_INTEGER || op == TWI_OP_POISSON || op == TWI_OP_BINOMIAL;
    return twi_emit(c->scope, is_whole ? TW_I64 : TW_F64, instruction);
}

static twi_value call_random(const call *c) {
    if (c->count == 1) {
        complain_of_usage(c);
    }
    if (c->count < 2) {
        return draw(c, TWI_OP_RANDOM, 0, 0);
    }
    twi_value low = typed(c, 0, TW_F64);
    twi_value span = operate(c, "-", typed(c, 1, TW_F64), low);
    return operate(c, "+", low, operate(c, "*", span, draw(c, TWI_OP_RANDOM, 0, 0)));
}

static twi_value call_chance(const call *c) {
    twi_value probability = typed(c, 0, TW_F64);
    return operate(c, "<", draw(c, TWI_OP_RANDOM, 0, 0), probability);
}

static twi_value call_random_int(const call *c) {
    twi_value low = typed(c, 0, TW_I64);
    return draw(c, TWI_OP_RANDOM_INTEGER, low.id, typed(c, 1, TW_I64).id);
}

static twi_value call_normal(const call *c) {
    twi_value mean = typed(c, 0, TW_F64);
    return draw(c, TWI_OP_NORMAL, mean.id, typed(c, 1, TW_F64).id);
}

static twi_value call_exponential(const call *c) {
    return draw(c, TWI_OP_EXPONENTIAL, typed(c, 0, TW_F64).id, 0);
}

static twi_value call_poisson(const call *c) {
    return draw(c, TWI_OP_POISSON, typed(c, 0, TW_F64).id, 0);
}

static twi_value call_binomial(const call *c) {
    twi_value trials = typed(c, 0, TW_I64);
    return draw(c, TWI_OP_BINOMIAL, trials.id, typed(c, 1, TW_F64).id);
}

static twi_value call_gamma_or_beta(const call *c) {
    twi_value first = typed(c, 0, TW_F64);
    twi_op op = twi_is_named(c->node, "gamma") ? TWI_OP_GAMMA : TWI_OP_BETA;
    return draw(c, op, first.id, typed(c, 1, TW_F64).id);
}

static twi_value call_choice(const call *c) {
    twi_value first = twi_integer(c->scope, TW_I64, 0);
    twi_value last = twi_integer(c->scope, TW_I64, (int64_t)c->count - 1);
    twi_value chosen = draw(c, TWI_OP_RANDOM_INTEGER, first.id, last.id);
    twi_value result = twi_compile(c->scope, c->node->first);
    int64_t index = 1;
    for (const twi_node *node = c->node->first->next; node; node = node->next) {
        twi_value is_chosen = operate(c, "==", chosen, twi_integer(c->scope, TW_I64, index++));
        result = twi_select(is_chosen, twi_compile(c->scope, node), result, &node->spot);
    }
    return result;
}

/* The weights lie end to end, and a draw falls on one of them. */
static twi_value call_weighted_choice(const call *c) {
    twi_draft *draft = c->scope->draft;
    if (c->count % 2 != 0) {
        complain_of_usage(c);
    }
    twi_value *ends = twi_draft_alloc(draft, &draft->arena, c->count / 2 * sizeof *ends);
    if (!ends) {
        return twi_no_value(c->scope);
    }
    twi_value zero = twi_float(c->scope, 0);
    twi_value total = zero;
    size_t count = 0;
    for (const twi_node *node = c->node->first; node; node = node->next->next) {
        twi_value weight = extreme(c, true, zero, twi_compile_as(c->scope, node->next, TW_F64));
        weight = extreme(c, false, weight, twi_float(c->scope, 1e300)); /* so the sum is finite */
        ends[count++] = total = operate(c, "+", total, weight);
    }
    twi_value point = operate(c, "*", total, draw(c, TWI_OP_RANDOM, 0, 0));
    twi_value result = twi_compile(c->scope, c->node->first);
    for (const twi_node *node = c->node->first->next->next; node; node = node->next->next, ends++) {
        twi_value has_weight = operate(c, ">", ends[1], ends[0]);
        twi_value is_reached = operate(c, ">=", point, ends[0]);
        twi_value is_chosen =
            TWI_EMIT(c->scope, TW_BOOL, AND, .in = {has_weight.id, is_reached.id});
        result = twi_select(is_chosen, twi_compile(c->scope, node), result, &node->spot);
    }
    return result;
}

static twi_value call_pick(const call *c) {
    return twi_compile_pick(c->scope, c->node);
}

/* ---- Cells ---- */

static twi_value call_cell_at(const call *c) {
    twi_value x = typed(c, 0, TW_I64);
    return twi_site_from(x, typed(c, 1, TW_I64), &c->node->spot);
}

static twi_value call_random_cell(const call *c) {
    return twi_compile_random_cell(c->scope, c->node);
}

static twi_value call_best_cell(const call *c) {
    return twi_compile_best_cell(c->scope, c->node);
}

/* ---- Calls ---- */

static const function functions[] = {
    {"abs", "x", 1, 1, .compile = call_abs},
    {"sign", "x", 1, 1, .compile = call_sign},
    {"min", "a, b, ...", 2, SIZE_MAX, .compile = call_extreme},
    {"max", "a, b, ...", 2, SIZE_MAX, .compile = call_extreme},
    {"clamp", "x, low, high", 3, 3, .compile = call_clamp},
    {"int", "x", 1, 1, .compile = call_to_integer},
    {"floor", "x", 1, 1, call_to_integer, .maths = floor},
    {"ceil", "x", 1, 1, call_to_integer, .maths = ceil},
    {"round", "x", 1, 1, call_to_integer, .maths = round},
    {"float", "x", 1, 1, .compile = call_float},
    {"is_nan", "x", 1, 1, .compile = call_is_nan},
    {"sqrt", "x", 1, 1, .compile = call_sqrt},
    {"hypot", "x, y", 2, 2, .compile = call_on_two_floats},
    {"pow", "base, exponent", 2, 2, .compile = call_on_two_floats},
    {"atan2", "y, x", 2, 2, .compile = call_on_two_floats},
    {"exp", "x", 1, 1, call_maths, .maths = tw_exp},
    {"log", "x", 1, 1, call_maths, .maths = tw_log},
    {"sin", "x", 1, 1, call_maths, .maths = tw_sin},
    {"cos", "x", 1, 1, call_maths, .maths = tw_cos},
    {"tan", "x", 1, 1, call_maths, .maths = tw_tan},
    {"asin", "x", 1, 1, call_maths, .maths = tw_asin},
    {"acos", "x", 1, 1, call_maths, .maths = tw_acos},
    {"atan", "x", 1, 1, call_maths, .maths = tw_atan},
    {"tanh", "x", 1, 1, call_maths, .maths = tw_tanh},
    {"len", "x", 1, 1, .compile = call_len},
    {"contains", "text, part", 2, 2, .compile = call_contains},
    {"has", "Component) or has(entity, Component", 1, 2, .compile = call_has},
    {"alive", "entity", 1, 1, .compile = call_alive},
    {"linked", "other, Network) or linked(a, b, Network", 2, 3, .compile = call_on_link},
    {"link_between", "other, Network) or link_between(a, b, Network", 2, 3,
     .compile = call_on_link},
    {"entity", "id", 1, 1, .compile = call_entity},
    {"random", ") or random(low, high", 0, 2, call_random, .is_random = true},
    {"random_int", "low, high", 2, 2, call_random_int, .is_random = true},
    {"chance", "probability", 1, 1, call_chance, .is_random = true},
    {"normal", "mean, deviation", 2, 2, call_normal, .is_random = true},
    {"exponential", "rate", 1, 1, call_exponential, .is_random = true},
    {"poisson", "mean", 1, 1, call_poisson, .is_random = true},
    {"binomial", "trials, probability", 2, 2, call_binomial, .is_random = true},
    {"gamma", "shape, scale", 2, 2, call_gamma_or_beta, .is_random = true},
    {"beta", "a, b", 2, 2, call_gamma_or_beta, .is_random = true},
    {"weighted_choice", "a, weight, b, weight, ...", 2, SIZE_MAX, call_weighted_choice,
     .is_random = true},
    {"cell_at", "x, y", 2, 2, .compile = call_cell_at},
    {"random_cell", "condition", 0, SIZE_MAX, call_random_cell, .is_random = true,
     .takes_clauses = true},
    {"best_cell", "value", 0, SIZE_MAX, call_best_cell, .is_random = true, .takes_clauses = true},
    {"pick", "condition", 0, 1, call_pick, .is_random = true, .takes_clauses = true},
    {"choice", "a, b, ...", 1, SIZE_MAX, call_choice, .is_random = true},
};

static const function *find_function(const twi_node *node) {
    for (size_t i = 0; i < TWI_LENGTH(functions); i++) {
        if (twi_is_named(node, functions[i].name)) {
            return &functions[i];
        }
    }
    return NULL;
}

bool twi_is_random_call(const twi_node *node) {
    const function *found = node->kind == TWI_NODE_CALL ? find_function(node) : NULL;
    return found && found->is_random;
}

bool twi_has_aggregate(const twi_node *node) {
    bool found = twi_is_aggregate_call(node);
    for (const twi_node *child = node->first; child && !found; child = child->next) {
        found = twi_has_aggregate(child);
    }
    return found;
}

bool twi_is_aggregate_call(const twi_node *node) {
    for (size_t i = 0; node->kind == TWI_NODE_CALL && twi_aggregate_name(i); i++) {
        if (twi_is_named(node, twi_aggregate_name(i))) {
            const twi_node *second = node->first ? node->first->next : NULL;
            /* min and max of two or more are plain functions. */
            return !find_function(node) || !second || second->kind == TWI_NODE_PART;
        }
    }
    return false;
}

static void complain_of_unknown(const call *c) {
    twi_nearest nearest = {.wanted = c->node->name};
    for (size_t i = 0; twi_aggregate_name(i); i++) {
        twi_nearest_offer(&nearest, twi_aggregate_name(i));
    }
    for (size_t i = 0; i < TWI_LENGTH(functions); i++) {
        twi_nearest_offer(&nearest, functions[i].name);
    }
    if (twi_is_named(c->node, "cells")) {
        twi_complain(c->scope->draft, &c->node->spot,
                     "cells() belongs in a loop: for c in cells()");
    }
    const char *best = twi_is_named(c->node, "avg") ? "mean" : nearest.best;
    twi_complain_of_name(c->scope->draft, &c->node->spot, "unknown function", c->node->name, best);
}

twi_value twi_compile_call(twi_scope *scope, const twi_node *node) {
    call c = {scope, find_function(node), node, 0};
    const twi_node *clause = node->first;
    for (; clause && clause->kind != TWI_NODE_PART; clause = clause->next) {
        c.count++;
    }
    if (twi_is_aggregate_call(node)) {
        return twi_compile_aggregate(twi_row_scope(scope), node);
    }
    if (!c.function) {
        complain_of_unknown(&c);
    } else if (clause && !c.function->takes_clauses) {
        twi_complain(scope->draft, &clause->spot, "only an aggregate takes \"%s\"", clause->name);
    } else if (c.count < c.function->fewest || c.count > c.function->most) {
        complain_of_usage(&c);
    } else {
        return c.function->compile(&c);
    }
    return twi_no_value(scope);
}
