/* A program for the machine: its steps, and the tables that they refer to. */
#ifndef TWI_EXPR_MACHINE_STEPS_H
#define TWI_EXPR_MACHINE_STEPS_H

#include "expr/machine/machine.h"
#include "expr/operations.h"

/* Comparisons that are fused with the jump that follows them. */
#define TWI_COMPARISONS(X) X(LESS_F) X(AT_MOST_F) X(EQUAL_F) X(LESS_I) X(AT_MOST_I) X(EQUAL_I)

/* clang-format off */
#define TWI_OTHER_STEPS(X) \
    X(FETCH_BOOL) X(PUT_BOOL) X(FETCH_TEXT) X(PUT_TEXT) \
    X(RANDOM) X(ALLOW_WRITES) X(LOOKUP) X(INDEX) X(CALL) X(MOVE) X(NOTIFY) \
    X(JUMP) X(JUMP_IF) X(JUMP_UNLESS) X(RETURN) X(REFRESH) X(PASS) \
    X(START_WALK) X(REWIND) X(NEXT) X(KEEP) X(TRIM)
/* clang-format on */

/* FIT is a PUT that first clamps the value. TEST is a FETCH, a comparison with a constant and a
 * jump. Both serve only integers. */
#define TWI_CHEAP_STEP(NAME, member, formula) TWI_STEP_##NAME,
#define TWI_FIELD_STEPS(KIND, Type, member)                                                        \
    TWI_STEP_FETCH_##KIND, TWI_STEP_PUT_##KIND, TWI_STEP_FIT_##KIND, TWI_STEP_TEST_##KIND,
#define TWI_JUMP_STEPS(NAME) TWI_STEP_IF_##NAME, TWI_STEP_UNLESS_##NAME,
#define TWI_OTHER_STEP(NAME) TWI_STEP_##NAME,
/* clang-format off */
typedef enum twi_step_op {
    TWI_CHEAP_OPERATIONS(TWI_CHEAP_STEP)
    TWI_NUMBER_KINDS(TWI_FIELD_STEPS)
    TWI_COMPARISONS(TWI_JUMP_STEPS)
    TWI_OTHER_STEPS(TWI_OTHER_STEP)
    TWI_STEP_OPS
} twi_step_op;
/* clang-format on */

TW_INLINE const twi_machine_step *twi_target_of(const twi_machine_step *step) {
    return (const void *)((const char *)step + step->jump);
}

/* A walk's registers follow one another. The first four are places in machine->found. */
enum {
    TWI_WALK_FIRST,
    TWI_WALK_KEPT,
    TWI_WALK_AT,
    TWI_WALK_END,
    TWI_WALK_WHO,
    TWI_WALK_A,
    TWI_WALK_B,
    TWI_WALK_REGISTERS
};

/* An operation in C, as an instruction holds it. */
typedef struct twi_kept_call {
    twi_operation_code *run;
    const void *data;
    const char *place;         /* for a failure's message, or NULL */
    twi_batch_code *run_batch; /* or NULL */
    bool acts;
} twi_kept_call;

/* A type that the program reaches. */
typedef struct twi_reached_type {
    const tw_type *type;
    bool is_written;
    bool is_own; /* the agent's, in `world`, while other entities are read in `seen` */
} twi_reached_type;

typedef enum twi_refusal { TWI_REFUSE_ABSENT, TWI_REFUSE_PRESENT, TWI_REFUSE_NEITHER } twi_refusal;

typedef struct twi_need {
    uint32_t slot;
    uint32_t address; /* the register for that of the component */
    twi_refusal refusal;
} twi_need;

/* The components of a subject, which are looked up together when it comes to hand. */
typedef struct twi_needs {
    TWI_ARRAY(twi_need) list;
    uint32_t who;
    bool is_entity;
    tw_query query; /* those that it must have, or lack */
    /* Whether a subject could be disabled or a prefab without the query naming that. It could not
     * if an earlier step chose it by the same condition. */
    bool may_meet_dormant;
    struct twi_needs *supplier; /* of the routine that finds a walk's members; or NULL */
} twi_needs;

/* A field that a routine reads. A far one is not its subject's; with no type, it is anything. */
typedef struct twi_field_read {
    const tw_type *type;
    const tw_field *field;
    bool is_far;
} twi_field_read;

struct twi_routine {
    twi_needs *needs;
    bool is_of_messages;
    bool reads_far;       /* anything but its subject and the parameters */
    bool follows_handles; /* so another entity's structural change may change its answer */
    TWI_ARRAY(twi_field_read) reads;
    const twi_machine_step *first_step;

    /* While it is written. */
    struct twi_routine *outer;
    uint32_t first_id, last_id;
};

typedef struct twi_attachment {
    const twi_attachment_kind *kind;
    const void *data;
    size_t offset; /* of its state, among all */
} twi_attachment;

typedef struct twi_watcher {
    uint32_t attachment;
    twi_field_read read;
} twi_watcher;

typedef TWI_ARRAY(twi_watcher) twi_watchers;

typedef struct twi_machine_program {
    const twi_machine_step *steps;
    const char *const *places;      /* of each step */
    const twi_expr_cell *constants; /* the frame, as a run starts */
    TWI_ARRAY(twi_reached_type) slots;
    TWI_ARRAY(twi_attachment) attachments;
    size_t attached_bytes;
    twi_watchers watchers;
    TWI_ARRAY(twi_routine *) routines;

    twi_routine uniform; /* computes the uniform values */
    const twi_routine *main;
    bool waits_to_write; /* until an agent meets the `where`, so that an idle tick copies nothing */
    bool is_live;
    bool is_once; /* `main` has no agent */
    bool is_shuffled;
    const twi_routine *order; /* or NULL; it holds the key */
    uint32_t order_key;
    bool order_is_float;
} twi_machine_program;

#endif
