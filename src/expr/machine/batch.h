/* A walk whose body only filters its members, computes, and totals or keeps them can run in
 * batches: each step is done for a few dozen members before the next, on columns in place of
 * registers. Totals still take the members in order, so the results are those of the plain walk. */
#ifndef TWI_EXPR_MACHINE_BATCH_H
#define TWI_EXPR_MACHINE_BATCH_H

#include "expr/code.h"
#include "expr/machine/steps.h"

enum {
    TWI_FEWEST_FOR_BATCH = 8, /* a walk with fewer members is quicker one at a time */
    TWI_BATCH_COLUMNS = 48
};

/* The first columns are the member's. The addresses of its components follow, by need. */
enum { TWI_COLUMN_WHO, TWI_COLUMN_A, TWI_COLUMN_B, TWI_FIRST_ADDRESS_COLUMN };

typedef enum twi_batch_action {
    TWI_BATCH_SPREAD,     /* fills a column from the register `which` */
    TWI_BATCH_COMPUTE,    /* the cheap step `which` */
    TWI_BATCH_ACCUMULATE, /* the same, from and to the step's variable */
    TWI_BATCH_FETCH,      /* a field of the kind `which` */
    TWI_BATCH_CALL,
    TWI_BATCH_FILTER, /* drops the members for which the step jumps */
    TWI_BATCH_KEEP
} twi_batch_action;

typedef struct twi_batch_step {
    twi_batch_action action;
    uint32_t which;
    uint8_t in[TWI_OPERANDS], out; /* columns */
    bool is_same_for_all;          /* so it is done for one member, and spread */
    const twi_machine_step *step;  /* that it stands for */
    twi_batch_code *run;           /* a call's, or NULL */
    uint64_t low, span;            /* of the values that a filter drops, modulo 2^64 */
    uint64_t moved;                /* the columns in which a filter closes the gaps, as bits */
} twi_batch_step;

typedef struct twi_batch_plan {
    const twi_machine_step *next; /* the walk's last step */
    size_t step_count;
    twi_batch_step steps[];
} twi_batch_plan;

/* For the walk that ends with `next`; NULL if it cannot run in batches. `calls` has the call, or
 * NULL, of each step of its body. */
const twi_batch_plan *twi_plan_batch(const twi_expr_code *code, twi_expr_arena *arena,
                                     const twi_machine_step *next,
                                     const twi_kept_call *const *calls);

/* Runs the whole walk. Returns the step that failed, or NULL. */
const twi_machine_step *twi_run_batches(twi_machine *machine, const twi_batch_plan *batch);

#endif
