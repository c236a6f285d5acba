#include "expr/machine/flow.h"

#include <stdio.h>

#include "expr/expression.h"
#include "expr/machine/subject.h"

bool twi_need_machine(twi_scope *scope) {
    twi_attempt *attempt = scope->compiler->attempt;
    if (!scope->is_machine && scope->draft->status == TW_OK) {
        attempt->is_machine = attempt->must_repeat = true;
        scope->draft->status = TW_UNSUPPORTED;
    }
    return scope->draft->status == TW_OK;
}

/* ---- Operations in C ---- */

/* A tick names the processor that failed, so that part of a label is left out. */
static const char *keep_place(twi_scope *scope, const twi_spot *spot) {
    const char *head = scope->compiler->label_head;
    size_t skipped = head && strncmp(spot->label, head, strlen(head)) == 0 ? strlen(head) : 0;
    char place[160];
    snprintf(place, sizeof place, "%sline %d", spot->label + skipped, twi_line_of(spot));
    return twi_draft_copy(scope->draft, &scope->compiler->unit->arena, place, strlen(place));
}

twi_instruction twi_instruction_for(twi_scope *scope, twi_op op, const twi_invocation *invocation) {
    twi_kept_call *call =
        twi_draft_alloc(scope->draft, &scope->compiler->unit->arena, sizeof *call);
    if (call) {
        *call = (twi_kept_call){invocation->operation ? invocation->operation->run : NULL,
                                invocation->data,
                                invocation->spot ? keep_place(scope, invocation->spot) : NULL, NULL,
                                op == TWI_OP_PERFORM};
    }
    twi_instruction instruction = {.op = op, .detail.data = call};
    memcpy(instruction.in, invocation->in, sizeof instruction.in);
    return instruction;
}

twi_value twi_invoke(twi_scope *scope, tw_kind type, twi_invocation invocation) {
    twi_conduct conduct = invocation.operation->conduct;
    twi_op op = conduct == TWI_IS_PURE ? TWI_OP_COMPUTE
                : conduct <= TWI_READS ? TWI_OP_INVOKE
                                       : TWI_OP_PERFORM;
    twi_value result = twi_emit(scope, type, twi_instruction_for(scope, op, &invocation));
    if (conduct == TWI_READS) {
        twi_note_read(scope, NULL, NULL, NULL);
    }
    if (conduct == TWI_RESTRUCTURES && scope->compiler->is_live) {
        twi_refresh_subjects(scope);
    }
    return result;
}

twi_value twi_with_batch_code(twi_value result, twi_batch_code *code) {
    const twi_scope *scope = result.scope;
    if (scope->draft->status == TW_OK) {
        ((twi_kept_call *)scope->code.instructions.items[result.id].detail.data)->run_batch = code;
    }
    return result;
}

uint32_t twi_hold(twi_value value) {
    twi_keep(value);
    return value.id;
}

uint32_t twi_attach(twi_scope *scope, const twi_attachment_kind *kind, const void *data) {
    twi_machine_program *program = scope->machine;
    uint32_t index = 0;
    for (; index < program->attachments.count; index++) {
        if (program->attachments.items[index].kind == kind &&
            program->attachments.items[index].data == data) {
            return index;
        }
    }
    twi_attachment attachment = {kind, data, program->attached_bytes};
    program->attached_bytes += twi_round_up(kind->size, TWI_ALIGN);
    TWI_DRAFT_APPEND(scope->draft, &scope->compiler->unit->arena, &program->attachments,
                     attachment);
    return index;
}

static void watch(twi_scope *scope, twi_watcher watcher) {
    TWI_DRAFT_APPEND(scope->draft, &scope->compiler->unit->arena, &scope->machine->watchers,
                     watcher);
}

void twi_watch_field(twi_scope *scope, uint32_t attachment, const tw_type *type,
                     const tw_field *field) {
    watch(scope, (twi_watcher){attachment, {type, field, false}});
}

void twi_watch_routine(twi_scope *scope, uint32_t attachment, const twi_routine *routine) {
    for (size_t i = 0; routine && i < routine->reads.count; i++) {
        watch(scope, (twi_watcher){attachment, routine->reads.items[i]});
    }
}

/* ---- Variables ---- */

twi_value twi_new_register(twi_scope *scope, tw_kind type) {
    return TWI_EMIT(scope, type, VARIABLE, .in = {0});
}

twi_value twi_new_variable(twi_value initial) {
    twi_value variable = twi_new_register(initial.scope, initial.type);
    variable.labelled = initial.labelled;
    twi_set_variable(variable, initial);
    return variable;
}

void twi_set_variable(twi_value variable, twi_value value) {
    TWI_EMIT(variable.scope, TW_BOOL, MOVE, .in = {value.id, variable.id});
}

twi_value twi_value_now(twi_value value) {
    bool is_variable = value.scope->code.instructions.items[value.id].op == TWI_OP_VARIABLE;
    return is_variable ? twi_new_variable(value) : value;
}

twi_value twi_new_spare_variable(twi_value initial) {
    twi_value variable = TWI_EMIT(initial.scope, initial.type, VARIABLE, .detail.number = 1);
    twi_set_variable(variable, initial);
    return variable;
}

twi_value twi_use_spare_variable(twi_value variable) {
    variable.scope->code.instructions.items[variable.id].detail.number = 0;
    return variable;
}

/* ---- Jumps ---- */

twi_id twi_new_label(twi_scope *scope) {
    return TWI_EMIT(scope, TW_BOOL, LABEL, .in = {0}).id;
}

/* A guard's label remembers the guard before it. */
twi_id twi_new_guard(twi_scope *scope) {
    return scope->guard = TWI_EMIT(scope, TW_BOOL, LABEL, .detail.number = scope->guard).id;
}

void twi_place_label(twi_scope *scope, twi_id label) {
    TWI_EMIT(scope, TW_BOOL, PLACE, .in = {0, label});
}

/* A jump that guesses wrong costs more than a few cheap steps, so one that skips no more is
 * dropped. */
void twi_place_guard(twi_scope *scope, twi_id label) {
    enum { CHEAP_STEPS = 4 };
    twi_instruction *instructions = scope->code.instructions.items;
    size_t count = scope->code.instructions.count, steps = 0;
    bool is_cheap = label + 1 < count && instructions[label + 1].op == TWI_OP_JUMP_UNLESS &&
                    instructions[label + 1].detail.number;
    for (size_t id = label + 2; is_cheap && id < count; id++) {
        twi_op op = instructions[id].op;
        is_cheap = instructions[id].is_uniform || op == TWI_OP_VARIABLE ||
                   ((op < TWI_FIRST_GUARDED_OP || op == TWI_OP_FETCH) && ++steps <= CHEAP_STEPS);
    }
    if (is_cheap) {
        instructions[label + 1] = (twi_instruction){0};
    } else {
        twi_place_label(scope, label);
    }
}

void twi_jump(twi_scope *scope, twi_id label) {
    TWI_EMIT(scope, TW_BOOL, JUMP, .in = {0, label});
}

/* An operand with the `decisive` outcome settles the whole chain. */
static void jump_on_chain(twi_scope *scope, const twi_node *chain, bool outcome, twi_id label) {
    bool decisive = twi_is_named(chain->last, "or");
    twi_id settled = outcome == decisive ? label : twi_new_label(scope);
    twi_jump_on(scope, chain->first, decisive, settled);
    for (const twi_node *part = chain->first->next; part != chain->last; part = part->next) {
        twi_jump_on(scope, part->first, decisive, settled);
    }
    twi_jump_on(scope, chain->last->first, outcome, label);
    if (outcome != decisive) {
        twi_place_label(scope, settled);
    }
}

void twi_jump_on(twi_scope *scope, const twi_node *condition, bool outcome, twi_id label) {
    if (condition->kind == TWI_NODE_CHAIN &&
        (twi_is_named(condition->last, "and") || twi_is_named(condition->last, "or"))) {
        jump_on_chain(scope, condition, outcome, label);
    } else if (condition->kind == TWI_NODE_UNARY && twi_is_named(condition, "not")) {
        twi_jump_on(scope, condition->first, !outcome, label);
    } else {
        twi_id value = twi_compile_as(scope, condition, TW_BOOL).id;
        if (value == twi_integer(scope, TW_BOOL, outcome ? 0 : -1).id) { /* as in "while true" */
            return;
        }
        twi_emit(scope, TW_BOOL,
                 (twi_instruction){.op = outcome ? TWI_OP_JUMP_IF : TWI_OP_JUMP_UNLESS,
                                   .in = {value, label}});
    }
}

twi_value twi_outcome_of(twi_scope *scope, const twi_node *condition) {
    twi_value result = twi_new_variable(twi_integer(scope, TW_BOOL, 0));
    twi_id end = twi_new_label(scope);
    twi_jump_on(scope, condition, false, end);
    twi_set_variable(result, twi_integer(scope, TW_BOOL, -1));
    twi_place_label(scope, end);
    return result;
}
