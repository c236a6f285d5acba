/* A walk is written with its test at the bottom, so that a member costs one jump:
 *
 *     START_WALK, to next;  body: ...;  next: NEXT, to body;  done: TRIM */
#include "expr/machine/walk.h"

#include "expr/machine/subject.h"

static twi_value walk_register(twi_scope *scope, const twi_walk *walk, twi_id which, tw_kind type) {
    return (twi_value){scope, walk->registers ? walk->registers + which : 0, type, NULL};
}

static void start_body(twi_scope *scope, twi_walk *walk, twi_subject_kind kind, twi_value who) {
    twi_enter_subject(scope, &walk->subject, kind, who);
    walk->guard = scope->guard;
    walk->body = twi_new_label(scope);
    walk->done = twi_new_label(scope);
    twi_place_label(scope, walk->body);
}

/* The registers are defined just before the instruction, which is how it finds them. */
void twi_open_walk(twi_scope *scope, twi_walk *walk, twi_subject_kind kind,
                   twi_invocation supplier) {
    if (supplier.operation->conduct == TWI_READS) {
        twi_note_read(scope, NULL, NULL, NULL);
    }
    twi_instruction start = twi_instruction_for(scope, TWI_OP_START_WALK, &supplier);
    walk->next = twi_new_label(scope);
    for (size_t i = 0; i < TWI_WALK_REGISTERS; i++) {
        twi_new_register(scope, TW_I64);
    }
    twi_id id = twi_emit(scope, TW_BOOL, start).id;
    walk->registers = id ? id - TWI_WALK_REGISTERS : 0;
    walk->a = walk_register(scope, walk, TWI_WALK_A, TW_I64);
    walk->b = walk_register(scope, walk, TWI_WALK_B, TW_I64);
    start_body(
        scope, walk, kind,
        walk_register(scope, walk, TWI_WALK_WHO, kind == TWI_SUBJECT_ENTITY ? TW_ENTITY : TW_I64));
}

void twi_sift_members(twi_walk *walk, const twi_routine *supplier) {
    if (walk->subject.needs) {
        walk->subject.needs->may_meet_dormant = true;
        walk->subject.needs->supplier = supplier ? supplier->needs : NULL;
    }
}

void twi_keep_member(twi_scope *scope, twi_walk *walk, twi_value a, twi_value b) {
    TWI_EMIT(scope, TW_BOOL, KEEP, .in = {walk->registers, a.id, b.id});
}

void twi_close_walk(twi_scope *scope, twi_walk *walk) {
    twi_widen_guard(scope, walk->guard);
    twi_place_label(scope, walk->next);
    TWI_EMIT(scope, TW_BOOL, NEXT, .in = {walk->registers, walk->body},
             .detail.data = walk->subject.needs);
    twi_place_label(scope, walk->done);
    TWI_EMIT(scope, TW_BOOL, TRIM, .in = {walk_register(scope, walk, TWI_WALK_KEPT, TW_I64).id});
    twi_leave_subject(scope, &walk->subject);
}

twi_value twi_reduce_kept(twi_scope *scope, twi_walk *walk, tw_kind type, twi_invocation reducer) {
    reducer.in[0] = walk->registers;
    twi_value result = twi_invoke(scope, type, reducer);
    TWI_EMIT(scope, TW_BOOL, TRIM, .in = {walk->registers});
    return result;
}

/* A value that the reach computed from a member's, computed again for the member now at hand. */
static twi_value compute_again(twi_scope *scope, const twi_walk *walk, twi_value value) {
    twi_instruction instruction = scope->code.instructions.items[value.id];
    if (value.id < walk->registers || instruction.op == TWI_OP_VARIABLE) {
        return value;
    }
    for (size_t i = 0; i < TWI_OPERANDS; i++) {
        instruction.in[i] =
            compute_again(scope, walk, (twi_value){scope, instruction.in[i], TW_I64, NULL}).id;
    }
    return twi_emit(scope, value.type, instruction);
}

void twi_walk_kept(twi_scope *scope, twi_walk *walk, twi_invocation arranger) {
    twi_subject before = walk->subject;
    if (arranger.operation) {
        arranger.in[0] = walk->registers;
        twi_invoke(scope, TW_BOOL, arranger);
    }
    walk->next = twi_new_label(scope);
    TWI_EMIT(scope, TW_BOOL, REWIND, .in = {walk->registers, walk->next});
    start_body(scope, walk, before.kind, before.who);
    walk->subject.detail = before.detail;
    if (scope->draft->status == TW_OK) {
        walk->subject.dx = compute_again(scope, walk, before.dx);
        walk->subject.dy = compute_again(scope, walk, before.dy);
        walk->subject.distance = compute_again(scope, walk, before.distance);
        walk->subject.link = compute_again(scope, walk, before.link);
    }
}
