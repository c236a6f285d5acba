/* Compiles statements. Each acts on the rows of the scope's guard. */
#include "base/hash.h"
#include "expr/agents.h"
#include "expr/cells/over_cells.h"
#include "expr/expression.h"
#include "expr/field.h"
#include "expr/grid/move.h"
#include "expr/labels.h"
#include "expr/machine/change.h"
#include "expr/machine/flow.h"
#include "expr/machine/links.h"
#include "expr/machine/loop.h"
#include "expr/networks.h"

/* ---- Branches ---- */

void twi_compile_block(twi_scope *scope, const twi_node *block) {
    size_t local_count = scope->compiler->locals.count;
    twi_compile_statement(scope, block);
    scope->compiler->locals.count = local_count;
}

static void compile_branch(twi_scope *scope, const twi_node *branch, twi_value condition) {
    twi_id guard = twi_narrow_guard(scope, condition);
    twi_compile_block(scope, branch);
    twi_widen_guard(scope, guard);
}

static void compile_if_with_jumps(twi_scope *scope, const twi_node *node) {
    const twi_node *branch = node->first->next;
    twi_id otherwise = twi_new_label(scope);
    twi_jump_on(scope, node->first, false, otherwise);
    twi_compile_block(scope, branch);
    if (!branch->next) {
        twi_place_label(scope, otherwise);
        return;
    }
    twi_id end = twi_new_label(scope);
    twi_jump(scope, end);
    twi_place_label(scope, otherwise);
    twi_compile_block(scope, branch->next);
    twi_place_label(scope, end);
}

static void compile_if(twi_scope *scope, const twi_node *node) {
    if (scope->is_machine) {
        compile_if_with_jumps(scope, node);
        return;
    }
    twi_value condition = twi_compile_as(scope, node->first, TW_BOOL);
    const twi_node *branch = node->first->next;
    compile_branch(scope, branch, condition);
    if (branch->next) {
        compile_branch(scope, branch->next, twi_not(condition));
    }
}

/* ---- Locals ----
 *
 * An integer local becomes a float when a float is assigned to it, as after "let total = 0". On the
 * machine a spare variable follows its value as a float, ready to take its place. If that happens
 * in a loop, the passes before must see a float too, so the rule is compiled again with the local a
 * float from the start. */

static uint64_t name_key(const char *name) {
    return twi_hash_string(name) | 1;
}

void twi_note_assigned_names(twi_compiler *compiler, const twi_node *statement) {
    if (statement->kind == TWI_NODE_ASSIGN && statement->first->kind == TWI_NODE_NAME) {
        compiler->assigned_names.allocator = &compiler->draft.arena.allocator;
        bool has_room = twi_map_insert(&compiler->assigned_names, name_key(statement->first->name));
        twi_draft_note(&compiler->draft, has_room ? TW_OK : TW_NO_MEMORY);
    }
    for (const twi_node *child = statement->first; child; child = child->next) {
        twi_note_assigned_names(compiler, child);
    }
}

bool twi_is_assigned_name(const twi_compiler *compiler, const char *name) {
    return twi_map_find(&compiler->assigned_names, name_key(name)) != NULL;
}

static bool is_widened(const twi_attempt *attempt, const twi_local *local) {
    return attempt->widened[local->number / 64] >> local->number % 64 & 1;
}

static void widen_from_start(twi_attempt *attempt, const twi_local *local) {
    attempt->widened[local->number / 64] |= UINT64_C(1) << local->number % 64;
    attempt->must_repeat = true;
}

void twi_declare_local(twi_scope *scope, const twi_node *node, twi_value value) {
    twi_compiler *compiler = scope->compiler;
    if (twi_find_local(compiler, node->name) || twi_is_taken_name(compiler, node->name)) {
        twi_complain(scope->draft, &node->spot, "the name \"%.60s\" is in use", node->name);
    }
    twi_local local = {node->name, value, 0, compiler->declared_locals++, scope->loop};
    if (scope->is_machine && twi_is_assigned_name(compiler, node->name)) {
        if (is_widened(compiler->attempt, &local) && (value.type == TW_I64 || twi_is_none(value))) {
            value = twi_convert(value, value.type == TW_I64 ? TW_F64 : TWI_SITE, &node->spot);
        }
        if (value.type == TW_I64) {
            local.as_float = twi_new_spare_variable(twi_convert(value, TW_F64, &node->spot)).id;
        }
        local.value = twi_new_variable(value);
    }
    TWI_DRAFT_APPEND(scope->draft, &scope->draft->arena, &compiler->locals, local);
}

static void compile_let(twi_scope *scope, const twi_node *node) {
    twi_value value = twi_compile(scope, node->first);
    bool is_copied = !scope->is_machine || twi_is_assigned_name(scope->compiler, node->name);
    twi_declare_local(scope, node, is_copied ? value : twi_value_now(value));
}

static void make_float(twi_scope *scope, twi_local *local, const twi_spot *spot) {
    twi_attempt *attempt = scope->compiler->attempt;
    if (!scope->is_machine) {
        local->value = twi_convert(local->value, TW_F64, spot);
        return;
    }
    local->value = twi_use_spare_variable((twi_value){scope, local->as_float, TW_F64, NULL});
    if (local->loop != scope->loop && attempt->repeats == TWI_MOST_REPEATS) {
        twi_complain(scope->draft, spot,
                     "\"%.60s\" becomes a float here; make it one from the start, as in 0.0",
                     local->name);
    } else if (local->loop != scope->loop) {
        widen_from_start(attempt, local);
    }
}

static void assign_local(twi_scope *scope, twi_local *local, twi_value value,
                         const twi_spot *spot) {
    if (local->value.type == TW_I64 && value.type == TW_F64) {
        make_float(scope, local, spot);
    }
    twi_attempt *attempt = scope->compiler->attempt;
    if (local->value.type == TW_ENTITY && value.type == TWI_SITE && !is_widened(attempt, local) &&
        attempt->repeats < TWI_MOST_REPEATS) { /* as after "let best = none" */
        widen_from_start(attempt, local);
        local->value.type = TWI_SITE;
    }
    value = twi_convert(twi_as_label(value, local->value.labelled, spot), local->value.type, spot);
    value.labelled = local->value.labelled;
    if (!scope->is_machine) {
        local->value =
            scope->guard ? twi_select(twi_guard_value(scope), value, local->value, spot) : value;
        return;
    }
    twi_set_variable(local->value, value);
    if (value.type == TW_I64) {
        twi_set_variable((twi_value){scope, local->as_float, TW_F64, NULL},
                         twi_convert(local->value, TW_F64, spot));
    }
}

static void compile_assignment(twi_scope *scope, const twi_node *node) {
    twi_compiler *compiler = scope->compiler;
    const twi_node *target = node->first;
    const twi_spot *spot = &node->last->spot;
    compiler->target = target;
    twi_value value = twi_compile(scope, node->last);
    if (*node->name) {
        /* An index is compiled again for the write, and must draw the same numbers. */
        uint64_t draws = compiler->draws;
        value = twi_operate(node->name, twi_compile(scope, target), value, &node->spot);
        compiler->draws = draws;
        spot = &node->spot;
    }
    twi_local *local =
        target->kind == TWI_NODE_NAME ? twi_find_local(compiler, target->name) : NULL;
    if (local) {
        assign_local(scope, local, value, spot);
    } else {
        twi_write_field(scope, target, value, spot);
    }
}

/* ---- Structural changes and messages ---- */

static void compile_settings(twi_scope *scope, const twi_node *node, twi_recipe *recipe) {
    for (const twi_node *part = node->first; part; part = part->next) {
        const tw_field *field = twi_need_field(scope->draft, recipe->type, part->name, &part->spot);
        if (!field) {
            return;
        }
        if (field->form != TW_SCALAR && field->kind != TW_CHAR) {
            twi_complain(scope->draft, &part->spot, "an array or a list cannot be given here");
        }
        twi_value value = twi_fit(twi_compile(scope, part->first), field, &part->first->spot);
        twi_setting setting = {field, twi_keep(value)};
        TWI_DRAFT_APPEND(scope->draft, &scope->compiler->unit->arena, &recipe->settings, setting);
    }
}

static void compile_components(twi_scope *scope, const twi_node *node, twi_effect *effect) {
    size_t scratch_bytes = 0;
    for (const twi_node *named = node->first; named && named->kind == TWI_NODE_CALL;
         named = named->next) {
        twi_recipe recipe = {.type = twi_need_type(scope->compiler, named->name, &named->spot),
                             .scratch_offset = scratch_bytes};
        if (!recipe.type) {
            return;
        }
        for (size_t i = 0; i < effect->components.count; i++) {
            if (effect->components.items[i].type == recipe.type) {
                twi_complain(scope->draft, &named->spot, "%s is given twice", recipe.type->name);
            }
        }
        if (effect->components.count == TW_MAX_TERMS) {
            twi_complain_of_limit(scope->draft, &named->spot, TW_MAX_TERMS,
                                  "components in a statement");
        }
        if (effect->kind != TWI_EFFECT_REMOVE &&
            (scope->compiler->has_order || scope->compiler->is_spawn)) {
            twi_note_placing(scope, recipe.type, NULL, &named->spot);
        }
        if (node->kind != TWI_NODE_LINK && node->kind != TWI_NODE_UNLINK) {
            twi_refuse_network(scope->compiler, recipe.type, &named->spot);
        }
        if (effect->kind != TWI_EFFECT_REMOVE) {
            tw_expr *unit = scope->compiler->unit;
            TWI_DRAFT_APPEND(scope->draft, &unit->arena, &unit->given, recipe.type);
        }
        compile_settings(scope, named, &recipe);
        scratch_bytes += named->first ? twi_round_up(recipe.type->size, TWI_ALIGN) : 0;
        TWI_DRAFT_APPEND(scope->draft, &scope->compiler->unit->arena, &effect->components, recipe);
    }
    scope->program->scratch_bytes = twi_max(scope->program->scratch_bytes, scratch_bytes);
}

static twi_output compile_or_zero(twi_scope *scope, const twi_node *node, tw_kind type) {
    return twi_keep(node ? twi_compile_as(scope, node, type) : twi_integer(scope, type, 0));
}

static void compile_effect(twi_scope *scope, const twi_node *node, twi_effect_kind kind) {
    twi_effect effect = {.kind = kind, .guard = twi_keep(twi_guard_value(scope))};
    const twi_node *target = twi_find_part(node, kind == TWI_EFFECT_REMOVE ? "from" : "to");
    if (kind == TWI_EFFECT_SEND) {
        if (scope->compiler->is_spawn) {
            twi_complain(scope->draft, &node->spot, "only a processor can send a message");
        }
        effect.content = compile_or_zero(scope, node->first, TW_TEXT);
        effect.channel = compile_or_zero(scope, twi_find_part(node, "on"), TW_TEXT);
    } else if (kind == TWI_EFFECT_DESPAWN) {
        target = node->first;
    } else {
        compile_components(scope, node, &effect);
    }
    for (size_t i = 0; kind == TWI_EFFECT_REMOVE && !target && i < effect.components.count; i++) {
        twi_admit_dormant(scope, NULL, effect.components.items[i].type, &node->spot);
    }
    twi_keep_cells_whole(scope, &effect, !target, &node->spot);
    effect.target =
        target || kind == TWI_EFFECT_SEND || (kind == TWI_EFFECT_SPAWN && scope->compiler->is_live)
            ? compile_or_zero(scope, target, TW_ENTITY)
            : twi_keep(twi_own_entity(scope, &node->spot));
    if (scope->is_machine) {
        twi_emit_effect(scope, &effect, &node->spot);
        return;
    }
    TWI_DRAFT_APPEND(scope->draft, &scope->compiler->unit->arena, &scope->program->effects, effect);
}

static void compile_link(twi_scope *scope, const twi_node *node) {
    bool is_directed;
    if (!twi_need_network(scope->compiler, node->first, &is_directed) || !twi_need_machine(scope)) {
        return;
    }
    twi_effect effect = {.kind = node->kind == TWI_NODE_LINK ? TWI_EFFECT_ADD : TWI_EFFECT_REMOVE};
    compile_components(scope, node, &effect);
    effect.target = compile_or_zero(scope, node->last->first, TW_ENTITY);
    twi_emit_link(scope, &effect, node);
}

void twi_compile_statement(twi_scope *scope, const twi_node *statement) {
    static const twi_effect_kind effects[] = {[TWI_NODE_SPAWN] = TWI_EFFECT_SPAWN,
                                              [TWI_NODE_ADD] = TWI_EFFECT_ADD,
                                              [TWI_NODE_REMOVE] = TWI_EFFECT_REMOVE,
                                              [TWI_NODE_DESPAWN] = TWI_EFFECT_DESPAWN,
                                              [TWI_NODE_SEND] = TWI_EFFECT_SEND};
    twi_limit_operations(scope, &statement->spot);
    if (scope->draft->status != TW_OK) {
        return;
    }
    switch (statement->kind) {
    case TWI_NODE_BLOCK:
        for (const twi_node *child = statement->first; child; child = child->next) {
            twi_compile_statement(scope, child);
        }
        break;
    case TWI_NODE_IF:
        compile_if(scope, statement);
        break;
    case TWI_NODE_LET:
        compile_let(scope, statement);
        break;
    case TWI_NODE_ASSIGN:
        compile_assignment(scope, statement);
        break;
    case TWI_NODE_WHILE:
    case TWI_NODE_FOR:
        twi_compile_loop(scope, statement);
        break;
    case TWI_NODE_BREAK:
        twi_compile_break(scope, statement);
        break;
    case TWI_NODE_MOVE:
        twi_compile_move(scope, statement);
        break;
    case TWI_NODE_LINK:
    case TWI_NODE_UNLINK:
        compile_link(scope, statement);
        break;
    default:
        compile_effect(scope, statement, effects[statement->kind]);
    }
}
