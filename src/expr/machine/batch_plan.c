/* Decides whether a walk can run in batches, and gives each of its values a column. */
#include "expr/machine/batch.h"

enum { MOST_STEPS = 2 * TWI_BATCH_COLUMNS, NO_REGISTER = 0 };

typedef struct planner {
    const twi_expr_code *code;
    const twi_machine_step *body, *next;
    bool is_possible;
    uint32_t registers[TWI_BATCH_COLUMNS]; /* that each column stands for */
    size_t column_count, step_count;
    uint64_t varying; /* the columns that differ between members, as bits */
    twi_batch_step steps[MOST_STEPS];
} planner;

static bool is_variable(const planner *self, uint32_t id) {
    return self->code->instructions.items[id].op == TWI_OP_VARIABLE;
}

/* How often the body names a register, as an input and as an output. */
static size_t count_mentions(const planner *self, uint32_t id) {
    size_t count = 0;
    for (const twi_machine_step *step = self->body; step != self->next; step++) {
        count += step->out == id;
        for (size_t i = 0; i < TWI_OPERANDS; i++) {
            count += step->in[i] == id;
        }
    }
    return count;
}

/* ---- Columns ---- */

static uint8_t new_column(planner *self, uint32_t id, bool is_varying) {
    if (self->column_count == TWI_BATCH_COLUMNS) {
        self->is_possible = false;
        return 0;
    }
    self->registers[self->column_count] = id;
    self->varying |= (uint64_t)is_varying << self->column_count;
    return (uint8_t)self->column_count++;
}

static void add_step(planner *self, twi_batch_step step) {
    self->is_possible &= self->step_count < MOST_STEPS;
    if (self->is_possible) {
        self->steps[self->step_count++] = step;
    }
}

/* A register that has no column yet was set before the walk. */
static uint8_t column_of(planner *self, uint32_t id) {
    if (id == NO_REGISTER) {
        return TWI_COLUMN_WHO;
    }
    for (size_t column = 0; column < self->column_count; column++) {
        if (self->registers[column] == id) {
            return (uint8_t)column;
        }
    }
    uint8_t column = new_column(self, id, false);
    add_step(self, (twi_batch_step){.action = TWI_BATCH_SPREAD, .which = id, .out = column});
    return column;
}

/* ---- Steps ---- */

/* The step's inputs from `first` to before `end`. Any other is the first of those again. */
static twi_batch_step with_inputs(planner *self, twi_batch_action action, uint32_t which,
                                  const twi_machine_step *step, size_t first, size_t end) {
    twi_batch_step added = {.action = action, .which = which, .step = step};
    for (size_t i = 0; i < TWI_OPERANDS; i++) {
        added.in[i] = column_of(self, step->in[i >= first && i < end && step->in[i] ? i : first]);
    }
    return added;
}

static uint8_t add_value(planner *self, twi_batch_step added, uint32_t id) {
    added.is_same_for_all = true;
    for (size_t i = 0; i < TWI_OPERANDS; i++) {
        added.is_same_for_all &= !(self->varying >> added.in[i] & 1);
    }
    added.out = new_column(self, id, !added.is_same_for_all);
    self->is_possible &= !is_variable(self, id);
    add_step(self, added);
    return added.out;
}

static void add_filter(planner *self, const twi_machine_step *jump, uint8_t column, uint64_t low,
                       uint64_t span) {
    self->is_possible &= twi_target_of(jump) == self->next;
    add_step(self, (twi_batch_step){.action = TWI_BATCH_FILTER,
                                    .in = {column, column, column, column},
                                    .low = low,
                                    .span = span});
}

static void add_jump(planner *self, const twi_machine_step *jump, uint8_t column, bool outcome) {
    add_filter(self, jump, column, outcome, outcome ? UINT64_MAX - 1 : 0);
}

static void add_comparison(planner *self, const twi_machine_step *jump, twi_step_op comparison,
                           bool outcome) {
    twi_batch_step compare = with_inputs(self, TWI_BATCH_COMPUTE, comparison, jump, 0, 2);
    add_jump(self, jump, add_value(self, compare, NO_REGISTER), outcome);
}

static uint8_t add_fetch(planner *self, const twi_machine_step *step, tw_kind kind, uint32_t id) {
    return add_value(self, with_inputs(self, TWI_BATCH_FETCH, kind, step, 0, 1), id);
}

/* A variable may be a running total, which nothing else in the body looks at. */
static void add_cheap_step(planner *self, const twi_machine_step *step) {
    if (step->out == step->in[0] && step->in[1] && count_mentions(self, step->out) == 2) {
        add_step(self, with_inputs(self, TWI_BATCH_ACCUMULATE, step->op, step, 1, TWI_OPERANDS));
    } else {
        add_value(self, with_inputs(self, TWI_BATCH_COMPUTE, step->op, step, 0, TWI_OPERANDS),
                  step->out);
    }
}

static void add_call(planner *self, const twi_machine_step *step, const twi_kept_call *call) {
    twi_batch_step added = with_inputs(self, TWI_BATCH_CALL, 0, step, 0, TWI_OPERANDS);
    added.run = call ? call->run_batch : NULL;
    if (call && call->acts) {
        self->is_possible &= added.run != NULL;
        add_step(self, added);
    } else {
        add_value(self, added, step->out);
    }
}

#define CHEAP_CASE(NAME, member, formula) case TWI_STEP_##NAME:
#define FIELD_CASES(KIND, Type, member)                                                            \
    case TWI_STEP_FETCH_##KIND:                                                                    \
        add_fetch(self, step, TW_##KIND, step->out);                                               \
        break;                                                                                     \
    case TWI_STEP_TEST_##KIND:                                                                     \
        add_filter(self, step, add_fetch(self, step, TW_##KIND, NO_REGISTER), step->low,           \
                   step->span);                                                                    \
        break;
#define JUMP_CASES(NAME)                                                                           \
    case TWI_STEP_IF_##NAME:                                                                       \
    case TWI_STEP_UNLESS_##NAME:                                                                   \
        add_comparison(self, step, TWI_STEP_##NAME, step->op == TWI_STEP_IF_##NAME);               \
        break;

static void plan_step(planner *self, const twi_machine_step *step, const twi_kept_call *call) {
    switch (step->op) {
        TWI_NUMBER_KINDS(FIELD_CASES)
        TWI_COMPARISONS(JUMP_CASES)
        TWI_CHEAP_OPERATIONS(CHEAP_CASE)
        add_cheap_step(self, step);
        break;
    case TWI_STEP_FETCH_BOOL:
        add_fetch(self, step, TW_BOOL, step->out);
        break;
    case TWI_STEP_JUMP_IF:
    case TWI_STEP_JUMP_UNLESS:
        add_jump(self, step, column_of(self, step->in[0]), step->op == TWI_STEP_JUMP_IF);
        break;
    case TWI_STEP_CALL:
        add_call(self, step, call);
        break;
    case TWI_STEP_KEEP: {
        twi_batch_step keep = with_inputs(self, TWI_BATCH_KEEP, 0, step, 1, 3);
        keep.in[0] = TWI_COLUMN_WHO;
        add_step(self, keep);
        break;
    }
    default:
        self->is_possible = false;
    }
}

/* A filter moves the columns that were filled before it, and are read after it. */
static void find_moved_columns(planner *self) {
    uint64_t needed = 0;
    for (size_t i = self->step_count; i-- > 0;) {
        twi_batch_step *step = &self->steps[i];
        step->moved = needed & self->varying;
        if (step->out) {
            needed &= ~(UINT64_C(1) << step->out);
        }
        for (size_t k = 0; k < TWI_OPERANDS && step->action != TWI_BATCH_SPREAD; k++) {
            needed |= UINT64_C(1) << step->in[k];
        }
    }
}

const twi_batch_plan *twi_plan_batch(const twi_expr_code *code, twi_expr_arena *arena,
                                     const twi_machine_step *next,
                                     const twi_kept_call *const *calls) {
    planner self = {.code = code, .body = twi_target_of(next), .next = next};
    const twi_needs *needs = next->data;
    self.is_possible = next - self.body <= MOST_STEPS;
    for (uint32_t i = 0; i < TWI_FIRST_ADDRESS_COLUMN; i++) {
        new_column(&self, next->in[0] + TWI_WALK_WHO + i, true);
    }
    for (size_t i = 0; i < needs->list.count; i++) {
        new_column(&self, needs->list.items[i].address, true);
    }
    for (size_t i = 0; self.is_possible && self.body + i != next; i++) {
        plan_step(&self, self.body + i, calls[i]);
    }
    if (!self.is_possible) {
        return NULL;
    }
    find_moved_columns(&self);
    size_t bytes = self.step_count * sizeof(twi_batch_step);
    twi_batch_plan *batch = twi_draft_alloc(code->draft, arena, sizeof *batch + bytes);
    if (batch) {
        *batch = (twi_batch_plan){next, self.step_count};
        memcpy(batch->steps, self.steps, bytes);
    }
    return batch;
}
