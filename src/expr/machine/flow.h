/* What the compiler writes for the machine alone: variables, jumps, subjects, routines and calls of
 * operations in C.
 *
 * A unit is first compiled for tiles. Whatever tiles cannot do calls twi_need_machine, and the unit
 * is compiled again. It then has one scope, and twi_emit, twi_compile and the rest work as before,
 * but a guard is a jump: the code between twi_narrow_guard and twi_widen_guard is skipped. */
#ifndef TWI_EXPR_MACHINE_FLOW_H
#define TWI_EXPR_MACHINE_FLOW_H

#include "expr/machine/machine.h"
#include "expr/scope.h"

/* True if the scope is compiled for the machine. Otherwise it ends this attempt as a complaint
 * would, so return twi_no_value. */
bool twi_need_machine(twi_scope *scope);

/* ---- Operations in C ---- */

typedef struct twi_invocation {
    const twi_operation *operation;
    const void *data; /* static, or in the unit's arena */
    twi_id in[TWI_OPERANDS];
    const twi_spot *spot; /* named if it fails; may be NULL */
} twi_invocation;

twi_value twi_invoke(twi_scope *scope, tw_kind type, twi_invocation invocation);

#define TWI_INVOKE(scope, type, ...) twi_invoke(scope, type, (twi_invocation){__VA_ARGS__})

/* Gives an invocation code for batches, and returns its result. One that acts may have such code
 * only if nothing else in a walk's body can see what it does. */
twi_value twi_with_batch_code(twi_value result, twi_batch_code *code);

/* An instruction of another kind that holds an invocation, whose operation may be NULL. */
twi_instruction twi_instruction_for(twi_scope *scope, twi_op op, const twi_invocation *invocation);

/* Keeps a value from being dropped, and gives its register, for C to read as frame[register]. */
uint32_t twi_hold(twi_value value);

/* The number of a type for twi_look_up. */
uint32_t twi_type_slot(twi_scope *scope, const tw_type *type, tw_access access);

/* The index in machine->attached of the one attachment with this kind and data. */
uint32_t twi_attach(twi_scope *scope, const twi_attachment_kind *kind, const void *data);

/* Has the attachment's `changed` called after each assignment to the field, wherever in the unit it
 * is; or to any field that the routine reads of its subject. */
void twi_watch_field(twi_scope *scope, uint32_t attachment, const tw_type *type,
                     const tw_field *field);
void twi_watch_routine(twi_scope *scope, uint32_t attachment, const twi_routine *routine);

/* ---- Variables and jumps ---- */

/* A value that can be assigned again. Whatever uses it reads what it holds at that time. */
twi_value twi_new_variable(twi_value initial);
void twi_set_variable(twi_value variable, twi_value value);

/* A variable that a step will set. Those made in a row have registers in a row. */
twi_value twi_new_register(twi_scope *scope, tw_kind type);

/* A copy, if the value is a variable. */
twi_value twi_value_now(twi_value value);

/* A variable whose assignments are dropped unless it comes into use. */
twi_value twi_new_spare_variable(twi_value initial);
twi_value twi_use_spare_variable(twi_value variable);

/* A label is made first, and placed once, before or after the jumps to it. */
twi_id twi_new_label(twi_scope *scope);
void twi_place_label(twi_scope *scope, twi_id label);
void twi_jump(twi_scope *scope, twi_id label);

/* Goes to the label if the condition has that outcome. It skips what cannot matter. */
void twi_jump_on(twi_scope *scope, const twi_node *condition, bool outcome, twi_id label);

/* The condition's value, found in that way. */
twi_value twi_outcome_of(twi_scope *scope, const twi_node *condition);

/* A label that becomes the scope's guard, for twi_widen_guard to place. */
twi_id twi_new_guard(twi_scope *scope);
void twi_place_guard(twi_scope *scope, twi_id label);

/* ---- Subjects ---- */

typedef enum twi_subject_kind {
    TWI_SUBJECT_ENTITY,
    TWI_SUBJECT_CELL,
    TWI_SUBJECT_MESSAGE
} twi_subject_kind;

/* What bare names speak of: the agent, or the member at hand of an aggregate, a pick or a loop.
 * scope->subject is the innermost, and is NULL at the top of a metric. Fields belong to the nearest
 * that is an entity, so inside a walk over cells they are still the asker's. */
typedef struct twi_subject {
    twi_subject_kind kind;
    struct twi_subject *outer; /* the one that asks */
    twi_value who;

    /* Set by the reach, if it has them; otherwise their ids are 0. */
    twi_value dx, dy, distance;
    twi_value link;
    const void *detail; /* the reach's own, such as which network */

    /* The rest is the compiler's own. */
    bool is_agent;
    bool is_named;      /* the text speaks of it, and does not just draw for it */
    bool is_over_cells; /* it is the entity that holds a cell's layers; see over_cells.h */
    twi_scope_kind outer_kind;
    bool is_shared;  /* computed once for all who ask, so it cannot see them */
    bool is_in_loop; /* it is shared, and a loop asks for it */
    struct twi_needs *needs;
} twi_subject;

static inline twi_value twi_name_subject(twi_subject *subject) {
    subject->is_named = true;
    return subject->who;
}

/* The nearest subject of that kind whose bare names are in force, or NULL. */
twi_subject *twi_find_subject(const twi_scope *scope, twi_subject_kind kind);

/* The key of a draw here, which differs for each subject and each pass of a loop. With
 * compiler->draws++ it makes a tw_rng. */
twi_value twi_random_key(twi_scope *scope, const twi_spot *spot);

/* ---- Routines ---- */

/* What is compiled between these two is about a new subject, and is not run in passing, but by
 * twi_run_routine. Use twi_filter for its conditions, and twi_hold for its results. */
typedef struct twi_routine_draft {
    twi_subject subject;
    twi_routine *routine;
    twi_id guard;
    struct twi_loop *loop;
} twi_routine_draft;

void twi_open_routine(twi_scope *scope, twi_routine_draft *draft, twi_subject_kind kind);
const twi_routine *twi_close_routine(twi_scope *scope, twi_routine_draft *draft);

/* Opens an outermost routine, whose subject is the agent unless the root scope has no rows. */
void twi_open_main(twi_scope *root, twi_routine_draft *draft);

#endif
