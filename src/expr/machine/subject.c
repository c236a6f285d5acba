#include "expr/machine/subject.h"

#include "ecs/storage/archetype.h"
#include "expr/cells/over_cells.h"
#include "expr/field.h"

void twi_enter_subject(twi_scope *scope, twi_subject *subject, twi_subject_kind kind,
                       twi_value who) {
    twi_value none = twi_no_value(scope);
    *subject =
        (twi_subject){kind, scope->subject, who, none, none, none, none, .outer_kind = scope->kind};
    subject->needs =
        twi_draft_alloc(scope->draft, &scope->compiler->unit->arena, sizeof(twi_needs));
    if (subject->needs) {
        subject->needs->who = who.id;
        subject->needs->is_entity = kind == TWI_SUBJECT_ENTITY;
    }
    scope->subject = subject;
    if (kind != TWI_SUBJECT_CELL) {
        scope->kind = kind == TWI_SUBJECT_ENTITY ? TWI_SCOPE_ENTITIES : TWI_SCOPE_MESSAGES;
    }
}

void twi_leave_subject(twi_scope *scope, const twi_subject *subject) {
    scope->subject = subject->outer;
    scope->kind = subject->outer_kind;
}

/* ---- Finding subjects ---- */

static twi_subject *asker_of(const twi_subject *subject) {
    return subject->is_shared ? NULL : subject->outer;
}

static twi_subject *nearest(twi_subject *subject, twi_subject_kind kind) {
    while (subject && subject->kind != kind) {
        subject = asker_of(subject);
    }
    return subject;
}

twi_subject *twi_find_subject(const twi_scope *scope, twi_subject_kind kind) {
    return nearest(scope->subject, kind);
}

twi_subject *twi_find_self(const twi_scope *scope) {
    twi_subject *subject = scope->subject;
    return !subject || subject->is_agent ? subject : nearest(asker_of(subject), TWI_SUBJECT_ENTITY);
}

bool twi_sees_asker(const twi_scope *scope, bool is_local) {
    if (!is_local) {
        return !scope->subject || twi_find_self(scope);
    }
    const twi_subject *subject = scope->subject;
    while (subject && !subject->is_shared) {
        subject = subject->outer;
    }
    return !subject;
}

const twi_subject *twi_find_neighbour(const twi_scope *scope) {
    for (const twi_subject *subject = scope->subject; subject; subject = asker_of(subject)) {
        if (subject->distance.id) {
            return subject;
        }
    }
    for (const twi_loop *loop = scope->loop; loop; loop = loop->outer) {
        if (loop->member && loop->member->distance.id) {
            return loop->member;
        }
    }
    return NULL;
}

static bool is_entity(const twi_subject *subject, twi_value entity) {
    return subject && subject->kind == TWI_SUBJECT_ENTITY && subject->who.id == entity.id;
}

twi_subject *twi_subject_that_is(const twi_scope *scope, twi_value entity) {
    for (twi_subject *subject = scope->subject; subject; subject = asker_of(subject)) {
        if (is_entity(subject, entity)) {
            return subject;
        }
    }
    for (const twi_loop *loop = scope->loop; loop; loop = loop->outer) {
        if (is_entity(loop->member, entity)) {
            return loop->member;
        }
    }
    return NULL;
}

/* ---- Their components ---- */

static uint32_t slot_of(twi_scope *scope, twi_reached_type wanted) {
    twi_machine_program *program = scope->machine;
    uint32_t slot = 0;
    for (; slot < program->slots.count; slot++) {
        twi_reached_type *known = &program->slots.items[slot];
        if (known->type == wanted.type && known->is_own == wanted.is_own) {
            known->is_written |= wanted.is_written;
            return slot;
        }
    }
    TWI_DRAFT_APPEND(scope->draft, &scope->compiler->unit->arena, &program->slots, wanted);
    return slot;
}

uint32_t twi_type_slot(twi_scope *scope, const tw_type *type, tw_access access) {
    return slot_of(scope,
                   (twi_reached_type){type, access == TW_WRITE && scope->compiler->is_live, false});
}

/* NULL after a failure. */
static twi_need *need_of(twi_scope *scope, twi_subject *subject, const tw_type *type,
                         tw_access access) {
    const twi_compiler *compiler = scope->compiler;
    if (scope->draft->status != TW_OK) {
        return NULL;
    }
    bool is_own = subject->is_agent && compiler->is_processor && !compiler->is_live;
    uint32_t slot = slot_of(scope, (twi_reached_type){type, access == TW_WRITE, is_own});
    twi_needs *needs = subject->needs;
    for (size_t i = 0; i < needs->list.count; i++) {
        if (needs->list.items[i].slot == slot) {
            return &needs->list.items[i];
        }
    }
    twi_need need = {slot, twi_new_register(scope, TW_I64).id, TWI_REFUSE_NEITHER};
    TWI_DRAFT_APPEND(scope->draft, &compiler->unit->arena, &needs->list, need);
    return scope->draft->status == TW_OK ? &needs->list.items[needs->list.count - 1] : NULL;
}

twi_value twi_address_in(twi_scope *scope, twi_subject *subject, const tw_type *type,
                         tw_access access) {
    const twi_need *need = need_of(scope, subject, type, access);
    return (twi_value){scope, need ? need->address : 0, TW_I64, NULL};
}

void twi_admit_among(twi_scope *scope, twi_needs *needs, const tw_type *type,
                     const twi_spot *spot) {
    for (; needs && twi_dormancy_of(type->key) != 0; needs = needs->supplier) {
        twi_require_in(scope->draft, &needs->query,
                       (tw_term){type->key, type, TW_OPTIONAL, TW_FILTER}, spot);
    }
}

void twi_require_of(twi_scope *scope, twi_subject *subject, const tw_type *type, tw_match match,
                    const twi_spot *spot) {
    twi_need *need = subject ? need_of(scope, subject, type, TW_READ) : NULL;
    if (!need) {
        return;
    }
    if (match == TW_ALL || subject->is_over_cells) {
        twi_check_holder(scope->compiler, subject->is_over_cells, type, spot);
    }
    need->refusal = match == TW_ALL ? TWI_REFUSE_ABSENT : TWI_REFUSE_PRESENT;
    twi_require_in(scope->draft, &subject->needs->query,
                   (tw_term){type->key, type, match, TW_FILTER}, spot);
    twi_admit_among(scope, subject->needs->supplier, type, spot);
}

void twi_refresh_subjects(twi_scope *scope) {
    for (const twi_subject *subject = scope->subject; subject; subject = subject->outer) {
        TWI_EMIT(scope, TW_BOOL, REFRESH, .detail.data = subject->needs);
    }
    for (const twi_loop *loop = scope->loop; loop; loop = loop->outer) {
        if (loop->member) {
            TWI_EMIT(scope, TW_BOOL, REFRESH, .detail.data = loop->member->needs);
        }
    }
}

/* ---- Reads and writes ---- */

static bool has_read(const twi_routine *routine, twi_field_read read) {
    for (size_t i = 0; i < routine->reads.count; i++) {
        const twi_field_read *known = &routine->reads.items[i];
        if (known->type == read.type && known->field == read.field &&
            known->is_far == read.is_far) {
            return true;
        }
    }
    return false;
}

static void add_read(twi_scope *scope, twi_routine *routine, twi_field_read read) {
    if (!has_read(routine, read)) {
        TWI_DRAFT_APPEND(scope->draft, &scope->compiler->unit->arena, &routine->reads, read);
    }
}

/* Nothing watches what the outermost routine reads. */
void twi_note_read(twi_scope *scope, const twi_subject *subject, const tw_type *type,
                   const tw_field *field) {
    for (twi_routine *routine = scope->routine; routine && routine->outer;
         routine = routine->outer) {
        twi_field_read read = {type, field, !subject || subject->needs != routine->needs};
        routine->reads_far |= read.is_far;
        routine->follows_handles |= read.is_far;
        if (field || !type) {
            add_read(scope, routine, read);
        }
    }
}

void twi_note_resource_read(twi_scope *scope, const tw_type *type, const tw_field *field) {
    for (twi_routine *routine = scope->routine; routine; routine = routine->outer) {
        routine->reads_far = true;
        add_read(scope, routine, (twi_field_read){type, field, true});
    }
}

void twi_note_read_of_structure(twi_scope *scope) {
    for (twi_routine *routine = scope->routine; routine; routine = routine->outer) {
        routine->reads_far = routine->follows_handles = true;
    }
}

void twi_emit_notice(twi_scope *scope, twi_id entity, const tw_type *type, const tw_field *field) {
    twi_field_read *written =
        scope->compiler->is_live
            ? twi_draft_alloc(scope->draft, &scope->draft->arena, sizeof *written)
            : NULL;
    if (written) {
        *written = (twi_field_read){type, field, false};
        TWI_EMIT(scope, TW_BOOL, NOTIFY, .in = {entity}, .detail.data = written);
    }
}

static twi_expr_cell find_message(twi_machine *machine, const twi_machine_step *step) {
    size_t count;
    const tw_message *inbox = tw_inbox(machine->world ? machine->world : machine->seen, &count);
    return (twi_expr_cell){.u = (uintptr_t)&inbox[twi_input(machine, step, 0).u]};
}

twi_value twi_message_address(twi_scope *scope) {
    static const twi_operation operation = {find_message, TWI_IS_PURE};
    return TWI_INVOKE(scope, TW_I64, .operation = &operation,
                      .in = {twi_find_subject(scope, TWI_SUBJECT_MESSAGE)->who.id});
}

/* ---- Random draws ---- */

static twi_value mix(twi_value key, twi_value number) {
    return TWI_EMIT(key.scope, TW_I64, RANDOM_KEY, .in = {key.id, number.id});
}

static twi_value stream_in(twi_scope *scope, const twi_loop *loop) {
    return loop ? mix(stream_in(scope, loop->outer), twi_use_spare_variable(loop->pass))
                : TWI_EMIT(scope, TW_I64, STREAM, .in = {0});
}

/* As on tiles, a neighbour's key comes from its own handle and that of the entity that asks. */
static twi_value key_of(twi_scope *scope, const twi_subject *subject, bool is_asker) {
    if (!subject) {
        return mix(stream_in(scope, scope->loop), twi_integer(scope, TW_I64, 0));
    }
    if (subject->is_agent || subject->is_shared ||
        (is_asker && subject->kind == TWI_SUBJECT_ENTITY)) {
        return mix(stream_in(scope, scope->loop), subject->who);
    }
    return mix(key_of(scope, subject->outer, true), subject->who);
}

twi_value twi_random_key(twi_scope *scope, const twi_spot *spot) {
    for (const twi_subject *subject = scope->subject; subject; subject = subject->outer) {
        if (subject->is_in_loop) {
            twi_complain(scope->draft, spot,
                         "this is computed once for all entities, so it would draw the same on "
                         "each pass; use pick(), or move it out of the loop");
        }
    }
    return key_of(scope, scope->subject, false);
}

/* ---- Routines ---- */

void twi_open_routine(twi_scope *scope, twi_routine_draft *draft, twi_subject_kind kind) {
    twi_expr_arena *arena = &scope->compiler->unit->arena;
    twi_routine *routine = twi_draft_alloc(scope->draft, arena, sizeof *routine);
    *draft = (twi_routine_draft){.routine = routine, .guard = scope->guard, .loop = scope->loop};
    twi_id start = TWI_EMIT(scope, TW_BOOL, ROUTINE, .detail.data = routine).id;
    twi_enter_subject(scope, &draft->subject, kind,
                      twi_new_register(scope, kind == TWI_SUBJECT_ENTITY ? TW_ENTITY : TW_I64));
    if (draft->subject.needs) {
        draft->subject.needs->may_meet_dormant = true;
    }
    draft->subject.is_shared = true;
    draft->subject.is_in_loop = scope->loop != NULL;
    scope->guard = 0;
    scope->loop = NULL;
    if (routine) {
        *routine = (twi_routine){.needs = draft->subject.needs,
                                 .is_of_messages = kind == TWI_SUBJECT_MESSAGE,
                                 .outer = scope->routine,
                                 .first_id = start};
        scope->routine = routine;
        TWI_DRAFT_APPEND(scope->draft, arena, &scope->machine->routines, routine);
    }
}

const twi_routine *twi_close_routine(twi_scope *scope, twi_routine_draft *draft) {
    TWI_EMIT(scope, TW_BOOL, RETURN, .detail.number = true);
    twi_widen_guard(scope, 0);
    twi_id last = TWI_EMIT(scope, TW_BOOL, RETURN, .detail.number = false).id;
    twi_leave_subject(scope, &draft->subject);
    scope->guard = draft->guard;
    scope->loop = draft->loop;
    if (draft->routine) {
        draft->routine->last_id = last;
        scope->routine = draft->routine->outer;
    }
    return draft->routine;
}

void twi_open_main(twi_scope *root, twi_routine_draft *draft) {
    bool has_agent = root->kind == TWI_SCOPE_ENTITIES;
    twi_open_routine(root, draft, has_agent ? TWI_SUBJECT_ENTITY : TWI_SUBJECT_CELL);
    draft->subject.is_shared = false;
    draft->subject.is_agent = true;
    root->subject = has_agent ? &draft->subject : NULL;
}
