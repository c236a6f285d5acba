#include "expr/machine/loop.h"

#include <stdlib.h>

#include "expr/expression.h"
#include "expr/machine/reach.h"
#include "expr/machine/subject.h"
#include "expr/name.h"

static twi_loop new_loop(twi_scope *scope) {
    return (twi_loop){.outer = scope->loop,
                      .pass = twi_new_spare_variable(twi_integer(scope, TW_I64, 0))};
}

/* Passes are counted only if a draw needs their number. A loop over members has paid for them. */
static void start_pass(twi_scope *scope, twi_loop *loop, const twi_node *statement) {
    if (!loop->member) {
        const char *quote =
            twi_quote_from(scope->draft, &scope->compiler->unit->arena, &statement->spot);
        twi_invocation pass = {.data = quote, .spot = &statement->spot};
        twi_emit(scope, TW_BOOL, twi_instruction_for(scope, TWI_OP_PASS, &pass));
    }
    twi_set_variable(loop->pass,
                     twi_operate("+", loop->pass, twi_integer(scope, TW_I64, 1), &statement->spot));
    scope->loop = loop;
}

static void compile_while(twi_scope *scope, const twi_node *statement) {
    twi_loop loop = new_loop(scope);
    loop.next = twi_new_label(scope);
    loop.done = twi_new_label(scope);
    twi_place_label(scope, loop.next);
    start_pass(scope, &loop, statement);
    twi_jump_on(scope, statement->first, false, loop.done);
    twi_compile_block(scope, statement->last);
    twi_jump(scope, loop.next);
    twi_place_label(scope, loop.done);
    scope->loop = loop.outer;
}

static void compile_pass(twi_scope *scope, twi_loop *loop, const twi_node *statement,
                         twi_value value) {
    size_t local_count = scope->compiler->locals.count;
    start_pass(scope, loop, statement);
    twi_declare_local(scope, statement, value);
    twi_compile_block(scope, statement->last);
    scope->compiler->locals.count = local_count;
    scope->loop = loop->outer;
}

/* ---- Ranges ---- */

/* A negative step counts down. */
static twi_value is_short_of(twi_value number, twi_value end, twi_value step,
                             const twi_node *given) {
    const twi_spot *spot = &given->spot;
    twi_value goes_down = twi_operate("<", step, twi_integer(step.scope, TW_I64, 0), spot);
    twi_value is_above = twi_operate(">", number, end, spot);
    return twi_select(goes_down, is_above, twi_operate("<", number, end, spot), spot);
}

static void compile_range(twi_scope *scope, const twi_node *statement) {
    const twi_node *call = statement->first, *first = call->first;
    const twi_node *second = first ? first->next : NULL, *third = second ? second->next : NULL;
    if (!first || call->last->kind == TWI_NODE_PART || (third && third->next)) {
        twi_complain(scope->draft, &call->spot,
                     "write range(end), range(start, end) or range(start, end, step)");
        return;
    }
    if (third && third->kind == TWI_NODE_INTEGER && third->integer == 0) {
        twi_complain(scope->draft, &third->spot, "a step of 0 would never reach the end");
    }
    twi_value number = twi_new_variable(second ? twi_compile_as(scope, first, TW_I64)
                                               : twi_integer(scope, TW_I64, 0));
    twi_value end = twi_value_now(twi_compile_as(scope, second ? second : first, TW_I64));
    twi_value step =
        third ? twi_value_now(twi_compile_as(scope, third, TW_I64)) : twi_integer(scope, TW_I64, 1);
    twi_loop loop = new_loop(scope);
    twi_id body = twi_new_label(scope), test = twi_new_label(scope);
    loop.next = twi_new_label(scope);
    loop.done = twi_new_label(scope);
    twi_jump(scope, test);
    twi_place_label(scope, body);
    compile_pass(scope, &loop, statement, number);
    twi_place_label(scope, loop.next);
    twi_set_variable(number, twi_operate("+", number, step, &call->spot));
    twi_place_label(scope, test);
    twi_value goes_on =
        third ? is_short_of(number, end, step, third) : twi_operate("<", number, end, &call->spot);
    TWI_EMIT(scope, TW_BOOL, JUMP_IF, .in = {goes_on.id, body});
    twi_place_label(scope, loop.done);
}

/* ---- Entities and cells ---- */

static int compare_ids(const void *a, const void *b) {
    return twi_order(tw_entity_id(((const twi_found *)a)->who.u),
                     tw_entity_id(((const twi_found *)b)->who.u));
}

static twi_expr_cell sort_members(twi_machine *machine, const twi_machine_step *step) {
    size_t count, sorted = 1;
    twi_found *members = twi_kept(machine, step, &count);
    while (sorted < count && compare_ids(&members[sorted - 1], &members[sorted]) < 0) {
        sorted++;
    }
    if (sorted < count) {
        qsort(members, count, sizeof *members, compare_ids);
    }
    return (twi_expr_cell){0};
}

/* It takes one draw, as the key of as many as it needs. */
static twi_expr_cell shuffle_members(twi_machine *machine, const twi_machine_step *step) {
    size_t count;
    twi_found *members = twi_kept(machine, step, &count);
    tw_rng draw = {twi_input(machine, step, 1).u, twi_input(machine, step, 2).u};
    tw_rng rng = {tw_random_bits(&draw), 0};
    for (size_t left = count; left > 1; left--) {
        size_t chosen = tw_random_below(&rng, (uint32_t)left);
        twi_found member = members[chosen];
        members[chosen] = members[left - 1];
        members[left - 1] = member;
    }
    return (twi_expr_cell){0};
}

/* A ledger's members are in no order that a reader could foresee, so they go by id. */
static bool is_arranged(const twi_node *call) {
    return twi_is_named(call, "shuffled") || (twi_is_named(call, "each") && !twi_is_near(call));
}

static twi_invocation arranger_for(twi_scope *scope, const twi_node *call) {
    static const twi_operation sorting = {sort_members, TWI_ACTS},
                               shuffling = {shuffle_members, TWI_ACTS};
    if (twi_is_named(call, "shuffled")) {
        twi_id key = twi_random_key(scope, &call->spot).id;
        twi_id draw = twi_integer(scope, TW_I64, (int64_t)scope->compiler->draws++).id;
        return (twi_invocation){.operation = &shuffling, .in = {0, key, draw}};
    }
    return (twi_invocation){.operation = is_arranged(call) ? &sorting : NULL};
}

static const char *find_problem(const twi_node *call) {
    const twi_node *second = call->first ? call->first->next : NULL;
    if (second && second->kind != TWI_NODE_PART) {
        return "a loop takes one condition; join conditions with \"and\"";
    }
    if (twi_find_part(call, "else") || twi_find_part(call, "weighted")) {
        return "a loop takes no \"else\" and no \"weighted\"";
    }
    return twi_find_reach_problem(call);
}

static bool changes_only_locals(const twi_compiler *compiler, const twi_node *node) {
    bool is_local = true;
    switch (node->kind) {
    case TWI_NODE_ASSIGN:
        return node->first->kind == TWI_NODE_NAME && twi_find_local(compiler, node->first->name);
    case TWI_NODE_LET:
    case TWI_NODE_BREAK:
        return true;
    case TWI_NODE_IF:
    case TWI_NODE_BLOCK:
        for (const twi_node *child = node->kind == TWI_NODE_IF ? node->first->next : node->first;
             child; child = child->next) {
            is_local &= changes_only_locals(compiler, child);
        }
        return is_local;
    default:
        return false;
    }
}

static bool names_variable(const twi_compiler *compiler, const twi_node *node) {
    bool found = node->kind == TWI_NODE_NAME && twi_is_assigned_name(compiler, node->name);
    for (const twi_node *child = node->first; child && !found; child = child->next) {
        found = names_variable(compiler, child);
    }
    return found;
}

/* One walk fixes the members, and a second runs the body on them. If the body cannot change who
 * they are, and their order stands, the first does both. */
static void compile_members(twi_scope *scope, const twi_node *statement) {
    const twi_node *call = statement->first;
    if (find_problem(call)) {
        twi_complain(scope->draft, &call->spot, "%s", find_problem(call));
    }
    twi_count_aggregate(scope, &call->spot);
    twi_loop loop = new_loop(scope);
    twi_walk walk;
    if (scope->draft->status != TW_OK ||
        !(twi_is_named(call, "cells") ? twi_open_cells : twi_open_others)(scope, &walk, call)) {
        return;
    }
    if (is_arranged(call) || !changes_only_locals(scope->compiler, statement->last) ||
        names_variable(scope->compiler, call)) {
        twi_keep_member(scope, &walk, walk.a, walk.b);
        twi_close_walk(scope, &walk);
        twi_walk_kept(scope, &walk, arranger_for(scope, call));
    }
    twi_leave_subject(scope, &walk.subject); /* bare names stay the agent's */
    loop.next = walk.next;
    loop.done = walk.done;
    loop.member = &walk.subject;
    compile_pass(scope, &loop, statement, walk.subject.who);
    twi_close_walk(scope, &walk);
}

void twi_compile_loop(twi_scope *scope, const twi_node *statement) {
    const twi_node *source = statement->first;
    bool is_call = source->kind == TWI_NODE_CALL;
    if (!twi_need_machine(scope)) {
        return;
    }
    if (statement->kind == TWI_NODE_WHILE) {
        compile_while(scope, statement);
    } else if (is_call && twi_is_named(source, "range")) {
        compile_range(scope, statement);
    } else if (is_call && (twi_is_named(source, "each") || twi_is_named(source, "shuffled") ||
                           twi_is_named(source, "cells"))) {
        compile_members(scope, statement);
    } else {
        twi_complain(scope->draft, &source->spot,
                     "a loop goes over range(...), each(...), shuffled(...) or cells(...)");
    }
}

void twi_compile_break(twi_scope *scope, const twi_node *statement) {
    if (!scope->loop) {
        twi_complain(scope->draft, &statement->spot, "\"%s\" belongs in a loop", statement->name);
        return;
    }
    twi_jump(scope, twi_is_named(statement, "break") ? scope->loop->done : scope->loop->next);
}
