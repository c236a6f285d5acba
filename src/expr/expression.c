#include "expr/expression.h"

#include "expr/cells/cell_aggregate.h"
#include "expr/field.h"
#include "expr/labels.h"
#include "expr/machine/flow.h"
#include "expr/machine/power.h"
#include "expr/nested.h"
#include "expr/paths.h"
#include "tickwood/maths.h"

/* A space's expressions are compiled again for each aggregate, so the length alone is no bound. */
enum { MOST_NODES = 1 << 17 };

const char *twi_describe_type(tw_kind type) {
    return type == TW_BOOL     ? "true or false"
           : type == TW_I64    ? "an integer"
           : type == TW_F64    ? "a float"
           : type == TW_ENTITY ? "an entity"
           : type == TWI_SITE  ? "a cell"
                               : "text";
}

/* NULL unless it is written in the text. */
static const twi_expr_cell *constant_of(twi_value value) {
    const twi_instruction *instruction = &value.scope->code.instructions.items[value.id];
    return instruction->op == TWI_OP_CONSTANT ? &instruction->detail.constant : NULL;
}

bool twi_is_none(twi_value value) {
    return value.type == TW_ENTITY && constant_of(value);
}

static bool is_whole(tw_kind type) {
    return type == TW_I64 || type == TW_ENTITY;
}

static const char *conversion_hint(tw_kind from, tw_kind to) {
    return from == TW_F64 && to == TW_I64                      ? "; use round(), floor() or //"
           : from == TW_BOOL && (to == TW_I64 || to == TW_F64) ? "; int() makes it 1 or 0"
           : from == TW_I64 && to == TW_ENTITY                 ? "; use none or entity()"
           : to == TW_BOOL                                     ? "; compare it with something"
                                                               : "";
}

twi_value twi_convert(twi_value value, tw_kind type, const twi_spot *spot) {
    if (type == TW_F64 && is_whole(value.type)) {
        const twi_expr_cell *constant = constant_of(value);
        return constant ? twi_float(value.scope, (double)constant->i)
                        : TWI_EMIT(value.scope, TW_F64, TO_FLOAT, .in = {value.id});
    }
    if (value.type != type && !(type == TW_I64 && is_whole(value.type)) &&
        !(type == TWI_SITE && twi_is_none(value))) {
        twi_complain(value.scope->draft, spot, "expected %s, but this is %s%s",
                     type == TW_F64 ? "a number" : twi_describe_type(type),
                     twi_describe_type(value.type), conversion_hint(value.type, type));
    }
    value.type = type;
    return value;
}

twi_value twi_as_number(twi_value value, const twi_spot *spot) {
    return twi_convert(value, is_whole(value.type) ? TW_I64 : TW_F64, spot);
}

tw_kind twi_unify(twi_value *a, twi_value *b, const twi_spot *spot) {
    if (a->type == b->type) {
        return a->type;
    }
    if ((a->type == TWI_SITE && twi_is_none(*b)) || (b->type == TWI_SITE && twi_is_none(*a))) {
        return a->type = b->type = TWI_SITE;
    }
    if (!(is_whole(a->type) || a->type == TW_F64) || !(is_whole(b->type) || b->type == TW_F64)) {
        twi_complain(a->scope->draft, spot, "one side is %s and the other is %s",
                     twi_describe_type(a->type), twi_describe_type(b->type));
    }
    tw_kind type = a->type == TW_F64 || b->type == TW_F64 ? TW_F64 : TW_I64;
    *a = twi_convert(*a, type, spot);
    *b = twi_convert(*b, type, spot);
    return type;
}

twi_value twi_not(twi_value value) {
    return TWI_EMIT(value.scope, TW_BOOL, NOT, .in = {value.id});
}

twi_value twi_select(twi_value condition, twi_value a, twi_value b, const twi_spot *spot) {
    twi_match_labels(&a, &b, spot);
    tw_kind type = twi_unify(&a, &b, spot);
    twi_value chosen = TWI_EMIT(condition.scope, type, SELECT, .in = {condition.id, a.id, b.id});
    chosen.labelled = a.labelled;
    return chosen;
}

twi_value twi_truth_as_integer(twi_value value) {
    twi_value one = twi_integer(value.scope, TW_I64, 1);
    return value.type == TW_BOOL ? TWI_EMIT(value.scope, TW_I64, AND, .in = {value.id, one.id})
                                 : value;
}

static twi_value apply(twi_op op, tw_kind type, twi_value a, twi_value b) {
    return twi_emit(a.scope, type, (twi_instruction){.op = op, .in = {a.id, b.id}});
}

static twi_value equality(const char *name, twi_value a, twi_value b, const twi_spot *spot) {
    twi_match_labels(&a, &b, spot);
    tw_kind type = twi_unify(&a, &b, spot);
    twi_op op = type == TW_TEXT  ? TWI_OP_TEXT_EQUAL
                : type == TW_F64 ? TWI_OP_EQUAL_F
                                 : TWI_OP_EQUAL_I;
    twi_value equal = apply(op, TW_BOOL, a, b);
    return name[0] == '!' ? twi_not(equal) : equal;
}

static twi_value ordering(const char *name, twi_value a, twi_value b) {
    static const twi_op ops[2][2] = {{TWI_OP_LESS_I, TWI_OP_AT_MOST_I},
                                     {TWI_OP_LESS_F, TWI_OP_AT_MOST_F}};
    twi_op op = ops[a.type == TW_F64][name[1] == '='];
    return name[0] == '<' ? apply(op, TW_BOOL, a, b) : apply(op, TW_BOOL, b, a);
}

static twi_value power(twi_value base, twi_value exponent) {
    const twi_expr_cell *constant = constant_of(exponent);
    if (constant && constant->f == 2) {
        return apply(TWI_OP_MULTIPLY_F, TW_F64, base, base);
    }
    if (base.scope->is_machine) {
        return twi_remembered_power(base, exponent);
    }
    return TWI_EMIT(base.scope, TW_F64, MATHS_2, .in = {base.id, exponent.id},
                    .detail.maths_2 = tw_pow);
}

twi_value twi_operate(const char *name, twi_value a, twi_value b, const twi_spot *spot) {
    if (strcmp(name, "==") == 0 || strcmp(name, "!=") == 0) {
        return equality(name, a, b, spot);
    }
    a = twi_as_number(a, spot);
    b = twi_as_number(b, spot);
    bool is_power = strcmp(name, "**") == 0;
    if (is_power || strcmp(name, "/") == 0) {
        a = twi_convert(a, TW_F64, spot);
        b = twi_convert(b, TW_F64, spot);
        return is_power ? power(a, b) : apply(TWI_OP_DIVIDE_F, TW_F64, a, b);
    }
    tw_kind type = twi_unify(&a, &b, spot);
    bool is_float = type == TW_F64;
    switch (name[0]) {
    case '+':
        return apply(is_float ? TWI_OP_ADD_F : TWI_OP_ADD_I, type, a, b);
    case '-':
        return apply(is_float ? TWI_OP_SUBTRACT_F : TWI_OP_SUBTRACT_I, type, a, b);
    case '*':
        return apply(is_float ? TWI_OP_MULTIPLY_F : TWI_OP_MULTIPLY_I, type, a, b);
    case '%':
        return apply(is_float ? TWI_OP_MODULO_F : TWI_OP_MODULO_I, type, a, b);
    case '/':
        return is_float
                   ? TWI_EMIT(a.scope, type, FLOOR, .in = {apply(TWI_OP_DIVIDE_F, type, a, b).id})
                   : apply(TWI_OP_DIVIDE_I, type, a, b);
    default:
        return ordering(name, a, b);
    }
}

/* Each operand is guarded by those before it, so a costly one runs only where it can matter. */
static twi_value logic(twi_scope *scope, const twi_node *chain) {
    if (scope->is_machine) {
        return twi_outcome_of(scope, chain);
    }
    twi_id guard = scope->guard;
    twi_value last = twi_compile_as(scope, chain->first, TW_BOOL);
    twi_value result = last;
    for (const twi_node *part = chain->first->next; part; part = part->next) {
        bool is_and = twi_is_named(part, "and");
        twi_narrow_guard(scope, is_and ? last : twi_not(last));
        last = twi_compile_as(scope, part->first, TW_BOOL);
        result = apply(is_and ? TWI_OP_AND : TWI_OP_OR, TW_BOOL, result, last);
    }
    scope->guard = guard;
    return result;
}

static twi_value chain(twi_scope *scope, const twi_node *node) {
    const twi_node *part = node->first->next;
    if (twi_is_named(part, "and") || twi_is_named(part, "or")) {
        return logic(scope, node);
    }
    if (strchr("=!", part->name[0]) && twi_array_length(scope, node->first) > 0) {
        twi_refuse_same_sides(scope, node, twi_no_value(scope));
        twi_value equal = twi_arrays_equal(scope, node->first, part->first);
        return part->name[0] == '!' ? twi_not(equal) : equal;
    }
    twi_value result = twi_compile(scope, node->first);
    twi_refuse_same_sides(scope, node, result);
    for (; part; part = part->next) {
        twi_value operand = twi_compile(scope, part->first);
        if (strchr("=!<>", part->name[0])) {
            twi_match_labels(&result, &operand, &part->first->spot);
        }
        if (part->name[0] != '=' && part->name[0] != '!') {
            result = twi_as_number(result, &node->spot);
            operand = twi_as_number(operand, &part->first->spot);
        }
        result = twi_operate(part->name, result, operand, &part->spot);
    }
    return result;
}

static twi_value unary(twi_scope *scope, const twi_node *node) {
    if (twi_is_named(node, "not")) {
        return twi_not(twi_compile_as(scope, node->first, TW_BOOL));
    }
    twi_value value = twi_as_number(twi_compile(scope, node->first), &node->first->spot);
    const twi_expr_cell *constant = constant_of(value);
    if (twi_is_named(node, "+")) {
        return value;
    }
    if (value.type == TW_F64) {
        return constant ? twi_float(scope, -constant->f)
                        : TWI_EMIT(scope, TW_F64, NEGATE_F, .in = {value.id});
    }
    return constant ? twi_integer(scope, TW_I64, (int64_t)(0 - constant->u))
                    : apply(TWI_OP_SUBTRACT_I, TW_I64, twi_integer(scope, TW_I64, 0), value);
}

static twi_value membership(twi_scope *scope, const twi_node *node) {
    twi_value value = twi_compile(scope, node->first);
    twi_value found = twi_integer(scope, TW_BOOL, 0);
    for (const twi_node *candidate = node->first->next; candidate; candidate = candidate->next) {
        twi_value equal = equality("==", value, twi_compile(scope, candidate), &candidate->spot);
        found = apply(TWI_OP_OR, TW_BOOL, found, equal);
    }
    return found;
}

static twi_value compile_where(twi_scope *scope, const twi_node *node, twi_value condition) {
    twi_id guard = twi_narrow_guard(scope, condition);
    twi_value value = twi_compile(scope, node);
    twi_widen_guard(scope, guard);
    return value;
}

static twi_value conditional(twi_scope *scope, const twi_node *node) {
    twi_value condition = twi_compile_as(scope, node->first, TW_BOOL);
    twi_value a = compile_where(scope, node->first->next, condition);
    twi_value b = compile_where(scope, node->last, twi_not(condition));
    return twi_select(condition, a, b, &node->spot);
}

static twi_value text(twi_scope *scope, const twi_node *node) {
    const char *kept =
        twi_draft_copy(scope->draft, &scope->compiler->unit->arena, node->name, strlen(node->name));
    return TWI_EMIT(scope, TW_TEXT, CONSTANT, .detail.constant.p = kept);
}

/* The value may be in either side of a pair. */
static twi_value compile_anywhere(twi_scope *scope, const twi_node *node) {
    switch (node->kind) {
    case TWI_NODE_INTEGER:
        return twi_integer(scope, TW_I64, node->integer);
    case TWI_NODE_FLOAT:
        return twi_float(scope, node->number);
    case TWI_NODE_TEXT:
        return text(scope, node);
    case TWI_NODE_ITEM: {
        twi_reference item = twi_refer_to_item(scope, node);
        return twi_read_reference(&item, &node->spot);
    }
    case TWI_NODE_CALL:
        return twi_compile_call(scope, node);
    case TWI_NODE_UNARY:
        return unary(scope, node);
    case TWI_NODE_CHAIN:
        return chain(scope, node);
    case TWI_NODE_IN:
        return membership(scope, node);
    case TWI_NODE_IF:
        return conditional(scope, node);
    default: {
        if (twi_is_shifted_layer(scope, node)) {
            return twi_compile_shifted_layer(scope, node);
        }
        twi_reference reference = twi_refer(scope, node);
        return twi_read_reference(&reference, &node->spot);
    }
    }
}

void twi_limit_operations(twi_scope *scope, const twi_spot *spot) {
    if (scope->compiler->visited_nodes > MOST_NODES ||
        (scope->is_machine && scope->code.instructions.count / 2 > MOST_NODES)) {
        twi_complain_of_limit(scope->draft, spot, MOST_NODES, "operations");
    }
}

twi_value twi_compile(twi_scope *scope, const twi_node *node) {
    scope->compiler->visited_nodes++;
    twi_limit_operations(scope, &node->spot);
    return scope->draft->status == TW_OK ? twi_bring(scope, compile_anywhere(scope, node))
                                         : twi_no_value(scope);
}

twi_value twi_compile_as(twi_scope *scope, const twi_node *node, tw_kind type) {
    return twi_convert(twi_compile(scope, node), type, &node->spot);
}

twi_value twi_compile_of_space(twi_scope *scope, const twi_node *node, tw_kind type) {
    scope->compiler->in_space = true;
    twi_value value = twi_compile_as(scope, node, type);
    scope->compiler->in_space = false;
    return value;
}

twi_value twi_compile_size(twi_scope *scope, const twi_node *node) {
    twi_value size = node ? twi_compile_of_space(scope, node, TW_F64) : twi_float(scope, 0);
    if (node && !twi_is_uniform(&scope->code, size.id)) {
        twi_complain(scope->draft, &node->spot, "the size of a %s is the same for all entities",
                     scope->compiler->declared.has_grid ? "grid" : "space");
    }
    return size;
}

/* ---- Filters ---- */

bool twi_depends_on_asker(const twi_scope *scope, const twi_node *node) {
    static const char *const names[] = {"self", "distance", "dx", "dy", "index"};
    bool depends = twi_is_random_call(node);
    if (node->kind == TWI_NODE_NAME) {
        depends =
            twi_find_local(scope->compiler, node->name) || twi_names_link_at_hand(scope, node);
        for (size_t i = 0; i < TWI_LENGTH(names); i++) {
            depends |= twi_is_named(node, names[i]);
        }
    }
    for (const twi_node *child = node->first; child && !depends; child = child->next) {
        depends = twi_depends_on_asker(scope, child);
    }
    return depends;
}

/* A spawn rule's query says what to spawn, and a `where` in turns waits for the agent's turn. */
static bool may_filter_by_query(const twi_scope *scope) {
    if (!scope->is_machine) {
        return !(scope->is_root && scope->compiler->is_spawn);
    }
    const twi_subject *subject = scope->subject;
    return subject && subject->kind == TWI_SUBJECT_ENTITY &&
           !(subject->is_agent && scope->compiler->is_live);
}

void twi_filter(twi_scope *scope, const twi_node *condition) {
    if (twi_is_conjunction(condition)) {
        twi_filter(scope, condition->first);
        for (const twi_node *part = condition->first->next; part; part = part->next) {
            twi_filter(scope, part->first);
        }
        return;
    }
    /* What can be told of a neighbour alone keeps it out of the index. */
    if (scope->kind == TWI_SCOPE_PAIRS && !twi_depends_on_asker(scope, condition)) {
        scope = scope->members;
    }
    bool is_negated = condition->kind == TWI_NODE_UNARY && twi_is_named(condition, "not");
    const tw_type *type = twi_tested_component(scope, is_negated ? condition->first : condition);
    if (type && may_filter_by_query(scope)) {
        twi_require(scope, type, is_negated ? TW_NONE : TW_ALL, TW_FILTER, &condition->spot);
    } else if (scope->is_machine) {
        twi_jump_on(scope, condition, false, twi_new_guard(scope));
    } else {
        twi_narrow_guard(scope, twi_compile_as(scope, condition, TW_BOOL));
    }
}
