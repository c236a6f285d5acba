/* Compiles an aggregate: a program over its members, and an instruction that reads its result. */
#include <math.h>

#include "expr/agents.h"
#include "expr/cells/cell_aggregate.h"
#include "expr/cells/over_cells.h"
#include "expr/expression.h"
#include "expr/field.h"
#include "expr/grid/census_call.h"
#include "expr/machine/best.h"
#include "expr/machine/fold.h"
#include "expr/machine/ledger.h"
#include "expr/machine/reach.h"
#include "expr/paths.h"

/* clang-format off */
typedef enum verb { COUNT, ANY, ALL, NEAREST, SUM, MEAN, MIN, MAX, ARGMIN, ARGMAX,
                    SD, GINI, MEDIAN, QUANTILE, RANK, DISTINCT } verb;

static const char *const names[] = {
    "count", "any", "all", "nearest", "sum", "mean", "min", "max", "argmin", "argmax",
    "sd", "gini", "median", "quantile", "rank", "distinct"};
/* clang-format on */

const char *twi_aggregate_name(size_t index) {
    return index < TWI_LENGTH(names) ? names[index] : NULL;
}

typedef struct request {
    verb verb;
    const twi_node *call, *subject, *share, *where, *within, *by, *chosen_key, *if_empty;
    bool breaks_ties;
} request;

/* NULL if there is no `argument`, or if only clauses follow it. */
static const twi_node *argument_after(const twi_node *argument) {
    const twi_node *next = argument ? argument->next : NULL;
    return next && next->kind != TWI_NODE_PART ? next : NULL;
}

static request read_request(const twi_node *call) {
    request r = {.call = call,
                 .subject = twi_first_argument(call),
                 .where = twi_find_part(call, "where"),
                 .within = twi_find_part(call, "within"),
                 .by = twi_find_part(call, "by"),
                 .chosen_key = twi_find_part(call, "for"),
                 .if_empty = twi_find_part(call, "else")};
    while (!twi_is_named(call, names[r.verb])) {
        r.verb++;
    }
    r.share = r.verb == QUANTILE ? argument_after(r.subject) : NULL;
    r.breaks_ties = (r.verb == ARGMIN || r.verb == ARGMAX) && argument_after(r.subject);
    return r;
}

/* Looks past the aggregates inside, whose members are their own. */
static bool names_messages(twi_compiler *compiler, const twi_node *node) {
    if (!node || twi_is_aggregate_call(node)) {
        return false;
    }
    bool found = node->kind == TWI_NODE_NAME && !twi_find_local(compiler, node->name) &&
                 !twi_is_taken_name(compiler, node->name) &&
                 (twi_is_named(node, "inbox") ||
                  (twi_is_named(node, "message") && !twi_is_shadowed(compiler, "message")));
    for (const twi_node *child = node->first; child && !found; child = child->next) {
        found = names_messages(compiler, child);
    }
    return found;
}

static const char *find_problem(const twi_compiler *compiler, const request *r, bool of_messages) {
    if (compiler->in_space) {
        return "a space cannot depend on an aggregate";
    }
    bool has_more = argument_after(r->share ? r->share : r->subject) != NULL;
    if (r->verb == QUANTILE && (!r->share || has_more)) {
        return "write quantile(x, share), with a share from 0 to 1 and any clauses after it";
    }
    if (has_more && !r->breaks_ties) {
        return "an aggregate takes one value; join conditions with \"and\"";
    }
    if (!r->subject && (r->verb == ALL || r->verb >= SUM)) {
        return "this aggregate needs a value";
    }
    if (twi_find_reach_problem(r->call)) {
        return twi_find_reach_problem(r->call);
    }
    if (twi_find_part(r->call, "weighted")) {
        return "only pick() takes \"weighted\"";
    }
    if (r->if_empty && (r->verb <= ALL || r->verb >= RANK)) {
        return "this aggregate always has a value, so it takes no \"else\"";
    }
    if (of_messages &&
        (twi_is_near(r->call) || r->verb == ARGMIN || r->verb == ARGMAX || r->verb == RANK)) {
        return "messages are not entities, and have no place";
    }
    if ((r->verb == NEAREST || r->verb == ARGMIN || r->verb == ARGMAX) &&
        twi_has_cells_for_members(compiler, r->call)) {
        return "this finds an agent, but names a layer; best_cell() finds a cell";
    }
    if (r->verb == NEAREST && !r->within) {
        return "nearest() needs \"within\"";
    }
    return r->within && !compiler->axes[0] && !compiler->declared.has_grid
               ? "\"within\" needs the model to declare its space"
               : NULL;
}

static twi_value key_or_float(twi_scope *scope, const twi_node *node) {
    if (twi_array_length(scope, node) > 0) {
        return twi_hash_array(scope, node);
    }
    twi_value key = twi_compile(scope, node);
    return key.type == TW_TEXT ? TWI_EMIT(scope, TW_TEXT, TEXT_HASH, .in = {key.id}) : key;
}

/* Statistics sort floats, to which large integers would round. So a key's bits are taken for those
 * of a float, less the one that would make some of them NaN. They are mixed first, or keys that
 * differ in just that bit would count as one. */
static twi_value value_to_tell_apart(twi_scope *scope, const twi_node *node) {
    twi_value key = key_or_float(scope, node);
    if (key.type == TW_F64) {
        return key;
    }
    twi_id kept_bits = twi_integer(scope, TW_I64, ~(INT64_C(1) << 62)).id;
    twi_id mixed = TWI_EMIT(scope, TW_I64, RANDOM_KEY, .in = {kept_bits, key.id}).id;
    return TWI_EMIT(scope, TW_F64, AND, .in = {mixed, kept_bits});
}

static twi_value value_to_fold(twi_scope *scope, const request *r) {
    if (r->verb == NEAREST && scope->is_machine) {
        return twi_convert(scope->subject->distance, TW_F64, &r->call->spot);
    }
    if (r->verb == NEAREST) {
        twi_value dx = TWI_EMIT(scope, TW_F64, OFFSET, .detail.number = 0);
        return twi_hypotenuse(dx, TWI_EMIT(scope, TW_F64, OFFSET, .detail.number = 1));
    }
    if (r->verb < SUM) {
        return twi_integer(scope, TW_I64, 0);
    }
    if (r->verb == DISTINCT) {
        return value_to_tell_apart(scope, r->subject);
    }
    twi_value value = twi_truth_as_integer(twi_compile(scope, r->subject));
    value = twi_as_number(value, &r->subject->spot);
    return r->verb == MEAN || r->verb >= ARGMIN ? twi_convert(value, TW_F64, &r->subject->spot)
                                                : value;
}

/* Compiles what is done with each member or pair, and returns the result's type. */
static tw_kind compile_body(twi_scope *scope, const request *r, twi_aggregate *aggregate) {
    static const twi_fold folds[][2] = {[NEAREST] = {TWI_FOLD_ARGMIN, TWI_FOLD_ARGMIN},
                                        [SUM] = {TWI_FOLD_SUM_I, TWI_FOLD_SUM_F},
                                        [MEAN] = {TWI_FOLD_MEAN, TWI_FOLD_MEAN},
                                        [MIN] = {TWI_FOLD_MIN_I, TWI_FOLD_MIN_F},
                                        [MAX] = {TWI_FOLD_MAX_I, TWI_FOLD_MAX_F},
                                        [ARGMIN] = {TWI_FOLD_ARGMIN, TWI_FOLD_ARGMIN},
                                        [ARGMAX] = {TWI_FOLD_ARGMAX, TWI_FOLD_ARGMAX},
                                        [SD] = {TWI_FOLD_SD, TWI_FOLD_SD},
                                        [GINI] = {TWI_FOLD_GINI, TWI_FOLD_GINI},
                                        [MEDIAN] = {TWI_FOLD_QUANTILE, TWI_FOLD_QUANTILE},
                                        [QUANTILE] = {TWI_FOLD_QUANTILE, TWI_FOLD_QUANTILE},
                                        [RANK] = {TWI_FOLD_RANK, TWI_FOLD_RANK},
                                        [DISTINCT] = {TWI_FOLD_DISTINCT, TWI_FOLD_DISTINCT}};
    if (r->subject && r->verb < SUM && r->verb != ALL) {
        twi_filter(scope, r->subject);
    }
    if (r->where) {
        twi_filter(scope, r->where);
    }
    if (r->verb == ALL) { /* counts the exceptions */
        twi_narrow_guard(scope, twi_not(twi_compile_as(scope, r->subject, TW_BOOL)));
    }
    aggregate->first_draw = scope->compiler->draws;
    twi_value value = value_to_fold(scope, r);
    aggregate->value = twi_keep(value);
    aggregate->fold = r->verb <= ALL ? TWI_FOLD_COUNT : folds[r->verb][value.type == TW_F64];
    if (aggregate->fold == TWI_FOLD_ARGMIN || aggregate->fold == TWI_FOLD_ARGMAX) {
        return TW_ENTITY;
    }
    return r->verb >= RANK ? TW_I64 : value.type;
}

/* What the one who asks gives to a statistic: a quantile's share, or its own value to be ranked. */
static twi_id statistic_argument(twi_scope *outer, const request *r,
                                 const twi_aggregate *aggregate) {
    if (r->verb == MEDIAN) {
        return twi_float(outer, 0.5).id;
    }
    if (r->verb == QUANTILE) {
        return twi_compile_as(outer, r->share, TW_F64).id;
    }
    if (r->verb != RANK) {
        return 0;
    }
    uint64_t draws = outer->compiler->draws;
    outer->compiler->draws = aggregate->first_draw; /* so that it draws as it did as a member */
    twi_id own = value_to_fold(outer, r).id;
    outer->compiler->draws = draws;
    return own;
}

static twi_value value_if_empty(twi_scope *outer, const request *r, tw_kind type) {
    if (r->if_empty) {
        return twi_compile_as(outer, r->if_empty, type);
    }
    return type == TW_F64 && r->verb != SUM ? twi_float(outer, NAN) : twi_integer(outer, type, 0);
}

/* ---- The world and groups ---- */

twi_value twi_compile_key(twi_scope *scope, const twi_node *node) {
    twi_value key = key_or_float(scope, node);
    if (key.type == TW_F64) {
        twi_complain(scope->draft, &node->spot, "a float cannot name a group; use floor()");
    }
    return key;
}

static twi_value over_members(twi_scope *outer, twi_scope *members, const request *r,
                              twi_aggregate *aggregate) {
    tw_kind type = compile_body(members, r, aggregate);
    twi_value key = twi_integer(outer, TW_I64, 0);
    if (r->by) {
        twi_value own_key = twi_compile_key(members, r->by);
        aggregate->reach = TWI_OVER_GROUPS;
        aggregate->key = twi_keep(own_key);
        const twi_node *node = r->chosen_key ? r->chosen_key : r->by;
        key = twi_compile_key(outer, node);
        twi_unify(&own_key, &key, &node->spot);
    }
    twi_id argument = statistic_argument(outer, r, aggregate);
    return TWI_EMIT(outer, type, AGGREGATE,
                    .in = {key.id, value_if_empty(outer, r, type).id, argument},
                    .detail.aggregate = aggregate);
}

/* ---- Neighbours ---- */

/* The load of a coordinate that is just a field, as it stood at the start; otherwise NULL. */
static const twi_expr_column *stored_column(twi_value value) {
    const twi_instruction *instructions = value.scope->code.instructions.items;
    const twi_instruction *last = &instructions[value.id];
    const twi_instruction *load = last->op == TWI_OP_TO_FLOAT ? &instructions[last->in[0]] : last;
    return load->op == TWI_OP_LOAD && !load->in[0] ? &load->detail.column : NULL;
}

/* Whether the entity that asks still has the coordinate that the index has for it. */
static bool has_stayed(twi_value asking, twi_value indexed) {
    const twi_expr_column *a = stored_column(asking);
    const twi_expr_column *b = stored_column(indexed);
    return a && b && a->offset == b->offset &&
           asking.scope->program->query.terms[a->term].type ==
               indexed.scope->program->query.terms[b->term].type;
}

static twi_value over_neighbours(twi_scope *outer, twi_scope *members, const request *r,
                                 twi_aggregate *aggregate) {
    const twi_compiler *compiler = outer->compiler;
    if (compiler->declared.has_grid) {
        twi_need_machine(outer);
        return twi_no_value(outer);
    }
    twi_scope pairs;
    if (!twi_open_scope(&pairs, outer->compiler, TWI_SCOPE_PAIRS)) {
        return twi_no_value(outer);
    }
    pairs.outer = outer;
    pairs.members = members;
    aggregate->reach = TWI_OVER_NEIGHBOURS;
    aggregate->outer = outer->program;
    aggregate->self = twi_keep(twi_own_entity(outer, &r->call->spot));
    aggregate->radius = twi_keep(twi_compile_as(outer, r->within, TW_F64));
    aggregate->width = twi_keep(twi_compile_size(outer, compiler->periods[0]));
    aggregate->height = twi_keep(twi_compile_size(outer, compiler->periods[1]));

    tw_kind type = compile_body(&pairs, r, aggregate);
    aggregate->pair_passes = twi_keep(twi_guard_value(&pairs));
    aggregate->pairs = pairs.program;
    twi_close_scope(&pairs);

    twi_value member_x = twi_compile_of_space(members, compiler->axes[0], TW_F64);
    twi_value member_y = twi_compile_of_space(members, compiler->axes[1], TW_F64);
    twi_value x = twi_compile_of_space(outer, compiler->axes[0], TW_F64);
    twi_value y = twi_compile_of_space(outer, compiler->axes[1], TW_F64);
    aggregate->x = twi_keep(member_x);
    aggregate->y = twi_keep(member_y);
    aggregate->entity = twi_keep(twi_own_entity(members, &r->call->spot));
    aggregate->counts_all = aggregate->fold == TWI_FOLD_COUNT && !pairs.guard &&
                            has_stayed(x, member_x) && has_stayed(y, member_y);
    return TWI_EMIT(outer, type, NEIGHBOURS, .in = {x.id, y.id, value_if_empty(outer, r, type).id},
                    .detail.aggregate = aggregate);
}

/* ---- Cells ---- */

/* A stencil works out once what each cell adds, so that cannot depend on who asks. */
static bool is_stencil(const twi_scope *outer, const request *r) {
    const twi_compiler *compiler = outer->compiler;
    return outer->is_over_cells && compiler->declared.has_grid && r->verb <= MAX &&
           !twi_conditions_depend_on_asker(outer, r->call) &&
           !twi_depends_on_asker(outer, r->within);
}

static twi_value over_stencil(twi_scope *outer, twi_scope *members, const request *r,
                              twi_aggregate *aggregate) {
    twi_stencil_request stencil = {.asks_any = r->verb == ANY || r->verb == ALL};
    if (is_stencil(outer, r)) {
        stencil.radius = twi_compile_as(members, r->within, TW_F64);
    }
    if (!stencil.radius.id || !twi_is_uniform(&members->code, stencil.radius.id)) {
        twi_need_machine(outer);
        return twi_no_value(outer);
    }
    tw_kind type = compile_body(members, r, aggregate);
    if (r->verb > SUM || r->if_empty) {
        stencil.if_empty = value_if_empty(outer, r, type);
    }
    return twi_compile_stencil(outer, members, aggregate, &stencil, &r->call->spot);
}

/* ---- On the machine ---- */

static twi_value statistic_by_walk(twi_scope *scope, const request *r, twi_aggregate *aggregate) {
    twi_walk walk;
    if (!twi_open_near(scope, &walk, r->call)) {
        return twi_no_value(scope);
    }
    tw_kind type = compile_body(scope, r, aggregate);
    twi_id value = scope->draft->status == TW_OK ? scope->code.outputs.items[aggregate->value] : 0;
    twi_keep_member(scope, &walk, (twi_value){scope, value, TW_F64, NULL}, twi_no_value(scope));
    twi_close_walk(scope, &walk);
    twi_id argument = statistic_argument(scope, r, aggregate);
    return twi_statistic_of_kept(&walk, aggregate, value_if_empty(scope, r, type), argument);
}

static twi_value by_walk(twi_scope *scope, const request *r, twi_aggregate *aggregate) {
    if (r->verb >= SD) {
        return statistic_by_walk(scope, r, aggregate);
    }
    twi_walk walk;
    twi_value total;
    bool is_of_cells = r->within && twi_has_cells_for_members(scope->compiler, r->call);
    if (!is_of_cells && r->verb <= ANY && twi_count_on_grid(scope, r->call, &total)) {
        return total;
    }
    if (!is_of_cells && r->verb == MEAN && twi_share_on_grid(scope, r->call, &total)) {
        twi_value is_found = twi_operate("==", total, total, &r->call->spot);
        return twi_select(is_found, total, value_if_empty(scope, r, TW_F64), &r->call->spot);
    }
    total = twi_start_total(scope, r->verb <= ALL);
    if (!twi_open_near(scope, &walk, r->call)) {
        return twi_no_value(scope);
    }
    tw_kind type = compile_body(scope, r, aggregate);
    twi_add_to_total(scope, total, aggregate);
    if (r->verb == ANY || r->verb == ALL) { /* one is enough */
        twi_jump(scope, walk.done);
    }
    twi_close_walk(scope, &walk);
    return twi_total_value(total, aggregate, value_if_empty(scope, r, type));
}

static twi_value by_ledger(twi_scope *scope, const request *r, twi_aggregate *aggregate) {
    twi_ledger_draft ledger;
    twi_open_ledger(scope, &ledger,
                    aggregate->of_messages ? TWI_SUBJECT_MESSAGE : TWI_SUBJECT_ENTITY, r->call);
    tw_kind type = compile_body(scope, r, aggregate);
    twi_value key = twi_close_ledger(scope, &ledger, aggregate);
    twi_id argument = statistic_argument(scope, r, aggregate);
    return twi_ledger_total(scope, &ledger, key, value_if_empty(scope, r, type), argument);
}

/* ---- Either driver ---- */

void twi_close_members(twi_scope *members, twi_aggregate *aggregate, const twi_spot *spot) {
    tw_expr *unit = members->compiler->unit;
    aggregate->passes = twi_keep(twi_guard_value(members));
    aggregate->members = members->program;
    aggregate->member_outputs = members->code.outputs.count;
    twi_keep_to_agents(members, spot);
    twi_close_scope(members);
    aggregate->index = unit->aggregates.count;
    TWI_DRAFT_APPEND(members->draft, &unit->arena, &unit->aggregates, aggregate);
}

static twi_value on_tiles(twi_scope *scope, const request *r, twi_aggregate *aggregate) {
    twi_scope members;
    if (!twi_open_scope(&members, scope->compiler,
                        aggregate->of_messages ? TWI_SCOPE_MESSAGES : TWI_SCOPE_ENTITIES)) {
        return twi_no_value(scope);
    }
    if (!aggregate->of_messages) {
        twi_choose_members(&members, r->call);
    }
    twi_value result = !r->within              ? over_members(scope, &members, r, aggregate)
                       : members.is_over_cells ? over_stencil(scope, &members, r, aggregate)
                                               : over_neighbours(scope, &members, r, aggregate);
    twi_total_by_lanes(&members, aggregate);
    twi_close_members(&members, aggregate, &r->call->spot);
    return result;
}

void twi_count_aggregate(twi_scope *scope, const twi_spot *spot) {
    if (++scope->compiler->aggregate_count > TW_MAX_EXPR_AGGREGATES) {
        twi_complain_of_limit(scope->draft, spot, TW_MAX_EXPR_AGGREGATES, "aggregates");
    }
}

twi_value twi_compile_aggregate(twi_scope *scope, const twi_node *call) {
    twi_compiler *compiler = scope->compiler;
    tw_expr *unit = compiler->unit;
    request r = read_request(call);
    bool of_messages = names_messages(compiler, r.subject) || names_messages(compiler, r.where);
    const char *problem = find_problem(compiler, &r, of_messages);
    if (problem) {
        twi_complain(scope->draft, &call->spot, "%s", problem);
    }
    twi_count_aggregate(scope, &call->spot);
    if (r.breaks_ties) {
        return twi_need_machine(scope) ? twi_compile_best(scope, call, r.verb == ARGMIN)
                                       : twi_no_value(scope);
    }
    twi_aggregate *aggregate = twi_draft_alloc(scope->draft, &unit->arena, sizeof *aggregate);
    if (!aggregate ||
        (twi_is_near(call) && (!r.within || r.verb >= SD) && !twi_need_machine(scope))) {
        return twi_no_value(scope);
    }
    aggregate->of_messages = of_messages;
    twi_value result = !scope->is_machine  ? on_tiles(scope, &r, aggregate)
                       : twi_is_near(call) ? by_walk(scope, &r, aggregate)
                                           : by_ledger(scope, &r, aggregate);
    if (result.type == TW_BOOL) { /* a stencil has the answer, in place of a count */
        return r.verb == ALL ? twi_not(result) : result;
    }
    if (r.verb == ANY || r.verb == ALL) {
        return twi_operate(r.verb == ANY ? "!=" : "==", result, twi_integer(scope, TW_I64, 0),
                           &call->spot);
    }
    return result;
}
