#include "expr/grid/census_call.h"

#include "expr/expression.h"
#include "expr/grid/census.h"
#include "expr/grid/nearby.h"
#include "expr/machine/steps.h"
#include "expr/name.h"

/* A call, taken apart. */
typedef struct question {
    twi_scope *scope;
    const twi_node *call;
    const twi_node *comparison, *theirs, *mine; /* and its two sides; all NULL if there is none */
} question;

/* ---- Reading the call ---- */

static bool is_theirs(const question *q, const twi_node *node) {
    return !twi_depends_on_asker(q->scope, node) && !twi_has_aggregate(node);
}

/* Whether it means the same inside the brackets as outside them: a number, a local, or a field of
 * the agent. */
static bool is_mine(const question *q, const twi_node *node) {
    if (node->kind != TWI_NODE_MEMBER) {
        return node->kind == TWI_NODE_INTEGER ||
               (node->kind == TWI_NODE_NAME && twi_find_local(q->scope->compiler, node->name));
    }
    const twi_subject *asker = twi_find_subject(q->scope, TWI_SUBJECT_ENTITY);
    while (node->kind == TWI_NODE_MEMBER) {
        node = node->first;
    }
    return node->kind == TWI_NODE_NAME && twi_is_named(node, "self") && asker && asker->is_agent;
}

static bool take_comparison(question *q, const twi_node *node) {
    if (q->comparison || node->kind != TWI_NODE_CHAIN || !twi_is_named(node->last, "==")) {
        return false;
    }
    const twi_node *sides[] = {node->first, node->last->first};
    size_t mine = is_mine(q, sides[1]);
    if (!is_mine(q, sides[mine]) || !is_theirs(q, sides[1 - mine])) {
        return false;
    }
    *q = (question){q->scope, q->call, node, sides[1 - mine], sides[mine]};
    return true;
}

/* `condition` may be NULL. */
static bool take_condition(question *q, const twi_node *condition, bool may_compare) {
    if (!condition || is_theirs(q, condition)) {
        return true;
    }
    if (!twi_is_conjunction(condition)) {
        return may_compare && take_comparison(q, condition);
    }
    bool is_taken = take_condition(q, condition->first, may_compare);
    for (const twi_node *part = condition->first->next; part && is_taken; part = part->next) {
        is_taken = take_condition(q, part->first, may_compare);
    }
    return is_taken;
}

static bool take_conditions(question *q, bool may_compare) {
    return take_condition(q, twi_first_argument(q->call), may_compare) &&
           take_condition(q, twi_find_part(q->call, "where"), may_compare);
}

/* ---- Compiling it ---- */

static void filter_members(const question *q, const twi_node *condition) {
    if (condition && twi_is_conjunction(condition)) {
        filter_members(q, condition->first);
        for (const twi_node *part = condition->first->next; part; part = part->next) {
            filter_members(q, part->first);
        }
    } else if (condition && condition != q->comparison) {
        twi_filter(q->scope, condition);
    }
}

/* Looks at the code from `first` on, which is the condition's. */
static void find_whether_plain(const twi_expr_code *code, size_t first, twi_census_plan *plan) {
    const twi_instruction *written = code->instructions.items;
    plan->is_plain = true;
    for (size_t id = first; id < code->instructions.count; id++) {
        if (id == plan->key && written[id].op == TWI_OP_FETCH &&
            written[written[id].in[0]].op == TWI_OP_VARIABLE) {
            plan->key_address = written[id].in[0];
            plan->key_field = written[id].detail.column;
        } else if (written[id].op != TWI_OP_VARIABLE) {
            plan->is_plain = false;
        }
    }
    plan->is_plain &= !plan->key || plan->key_address;
}

/* Fills in the search, but for its operation. NULL if a census will not do after all; what has been
 * compiled is then never run. Keys are compared by their bits, which rules out floats and text. */
static twi_census_plan *plan_census(const question *q, twi_invocation *search) {
    twi_scope *scope = q->scope;
    twi_value zero = twi_integer(scope, TW_I64, 0);
    twi_census_plan *plan =
        twi_draft_alloc(scope->draft, &scope->compiler->unit->arena, sizeof *plan);
    if (!plan) {
        return NULL;
    }
    twi_routine_draft draft;
    twi_open_routine(scope, &draft, TWI_SUBJECT_ENTITY);
    size_t first = scope->code.instructions.count;
    filter_members(q, twi_first_argument(q->call));
    filter_members(q, twi_find_part(q->call, "where"));
    twi_value theirs = q->comparison ? twi_compile(scope, q->theirs) : zero;
    plan->key = q->comparison ? twi_hold(theirs) : 0;
    find_whether_plain(&scope->code, first, plan);
    plan->condition = twi_close_routine(scope, &draft);
    twi_value mine = q->comparison ? twi_compile(scope, q->mine) : zero;
    if (scope->draft->status != TW_OK || (plan->condition->reads_far && scope->compiler->is_live) ||
        theirs.type != mine.type || mine.type == TW_F64 || mine.type == TW_TEXT) {
        return NULL;
    }
    *search =
        twi_compile_search(scope, twi_find_part(q->call, "within"), twi_find_part(q->call, "at"));
    plan->grid = search->data;
    plan->attachment = twi_attach(scope, &twi_census_kind, plan);
    twi_watch_routine(scope, plan->attachment, plan->condition);
    search->data = plan;
    search->in[3] = mine.id;
    return plan;
}

static bool is_on_grid(const twi_scope *scope, const twi_node *call) {
    return scope->compiler->declared.has_grid &&
           (twi_find_part(call, "within") || twi_find_part(call, "at"));
}

static bool ask(const question *q, const twi_operation *operation, tw_kind type,
                twi_value *answer) {
    twi_invocation search;
    if (!plan_census(q, &search)) {
        return false;
    }
    search.operation = operation;
    *answer = twi_invoke(q->scope, type, search);
    return true;
}

bool twi_count_on_grid(twi_scope *scope, const twi_node *call, twi_value *count) {
    static const twi_operation counting = {twi_count_in_census, TWI_READS};
    question q = {.scope = scope, .call = call};
    return is_on_grid(scope, call) && take_conditions(&q, true) &&
           ask(&q, &counting, TW_I64, count);
}

bool twi_share_on_grid(twi_scope *scope, const twi_node *call, twi_value *share) {
    static const twi_operation sharing = {twi_share_in_census, TWI_READS};
    question q = {.scope = scope, .call = call};
    return is_on_grid(scope, call) && twi_first_argument(call) &&
           take_comparison(&q, twi_first_argument(call)) &&
           take_condition(&q, twi_find_part(call, "where"), false) &&
           ask(&q, &sharing, TW_F64, share);
}

bool twi_pick_on_grid(twi_scope *scope, const twi_node *call, twi_value *picked) {
    static const twi_operation picking = {twi_pick_in_census, TWI_READS};
    question q = {.scope = scope, .call = call};
    twi_invocation search;
    twi_census_plan *plan =
        is_on_grid(scope, call) && take_conditions(&q, false) ? plan_census(&q, &search) : NULL;
    if (!plan) {
        return false;
    }
    plan->draw = scope->compiler->draws;
    scope->compiler->draws += 2;
    search.operation = &picking;
    search.in[3] = twi_random_key(scope, search.spot).id;
    *picked = twi_invoke(scope, TW_ENTITY, search);
    return true;
}
