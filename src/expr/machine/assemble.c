#include "expr/machine/assemble.h"

#include "expr/machine/batch.h"

typedef struct assembler {
    twi_draft *draft;
    twi_expr_arena *arena; /* the unit's */
    twi_machine_program *program;
    twi_instruction *instructions;
    const uint32_t *uses;
    uint32_t *label_steps; /* where each label is */
    twi_id *targets;       /* the label that each step jumps to */
    twi_machine_step *steps;
    const twi_kept_call **calls; /* of each step, or NULL */
    const char **places;
    size_t count;
    size_t last_label; /* steps before it cannot be fused with those after */
} assembler;

/* ---- Dropping ---- */

static bool is_told(const twi_watchers *told, const twi_watcher *watcher) {
    for (size_t i = 0; i < told->count; i++) {
        if (told->items[i].attachment == watcher->attachment &&
            (told->items[i].read.is_far || !watcher->read.is_far)) {
            return true;
        }
    }
    return false;
}

/* NULL if nobody watches the field. */
static const twi_watchers *watchers_of(const assembler *self, const twi_field_read *written) {
    twi_watchers told = {0};
    for (size_t i = 0; i < self->program->watchers.count; i++) {
        const twi_watcher *watcher = &self->program->watchers.items[i];
        bool matches = !watcher->read.type || (watcher->read.type == written->type &&
                                               watcher->read.field == written->field);
        if (matches && !is_told(&told, watcher)) {
            TWI_DRAFT_APPEND(self->draft, self->arena, &told, *watcher);
        }
    }
    twi_watchers *kept = told.count ? twi_draft_alloc(self->draft, self->arena, sizeof told) : NULL;
    return kept ? memcpy(kept, &told, sizeof told) : NULL;
}

static void drop_needless(const assembler *self, twi_instruction *instruction) {
    bool is_needless = false;
    if (instruction->op == TWI_OP_NOTIFY) {
        instruction->detail.data = watchers_of(self, instruction->detail.data);
        is_needless = !instruction->detail.data;
    } else if (instruction->op == TWI_OP_MOVE) { /* to a spare variable */
        is_needless = self->instructions[instruction->in[1]].detail.number != 0;
    }
    if (is_needless) {
        *instruction = (twi_instruction){0};
    }
}

/* ---- Fusing ---- */

/* The last step, if it computes that value and nothing else needs it. */
static twi_machine_step *just_computed(const assembler *self, twi_id id) {
    twi_machine_step *last = self->count > self->last_label ? &self->steps[self->count - 1] : NULL;
    bool is_sole = last && id && last->out == id && self->uses[id] == 1;
    return is_sole && self->instructions[id].op != TWI_OP_VARIABLE ? last : NULL;
}

/* The steps for each kind of field. */
enum { FETCH, PUT, FIT, TEST };
#define FIELD_OPS(KIND, Type, member)                                                              \
    [TW_##KIND] = {TWI_STEP_FETCH_##KIND, TWI_STEP_PUT_##KIND, TWI_STEP_FIT_##KIND,                \
                   TWI_STEP_TEST_##KIND},
static const twi_step_op field_ops[TW_TEXT + 1][4] = {
    [TW_BOOL] = {TWI_STEP_FETCH_BOOL, TWI_STEP_PUT_BOOL},
    [TW_TEXT] = {TWI_STEP_FETCH_TEXT, TWI_STEP_PUT_TEXT},
    TWI_NUMBER_KINDS(FIELD_OPS)};

/* Takes the place of the last step, a fetch, with a jump for the values from `low` to `high`; or,
 * if the outcome is false, for all others. */
static void fuse_test(assembler *self, twi_machine_step *step, tw_kind kind, uint64_t low,
                      uint64_t high, bool outcome) {
    *step = self->steps[--self->count];
    step->op = field_ops[kind][TEST];
    step->out = 0;
    step->low = outcome ? low : high + 1;
    step->span = (outcome ? high : low - 1) - step->low;
}

/* False unless the comparison, which `step` has the inputs of, is of a field and a constant. */
static bool fuse_comparison(assembler *self, twi_machine_step *step, twi_step_op comparison,
                            bool outcome) {
    size_t side = self->instructions[step->in[0]].op == TWI_OP_CONSTANT;
    const twi_instruction *field = &self->instructions[step->in[side]],
                          *bound = &self->instructions[step->in[1 - side]];
    int64_t number = bound->detail.constant.i;
    tw_kind kind = field->detail.column.kind;
    bool is_whole = comparison == TWI_STEP_EQUAL_I || comparison == TWI_STEP_LESS_I ||
                    comparison == TWI_STEP_AT_MOST_I;
    if (!is_whole || field->op != TWI_OP_FETCH || !just_computed(self, step->in[side]) ||
        !field_ops[kind][TEST] || bound->op != TWI_OP_CONSTANT || number == INT64_MIN ||
        number == INT64_MAX) {
        return false;
    }
    int64_t low = number, high = number, gap = comparison == TWI_STEP_LESS_I;
    if (comparison != TWI_STEP_EQUAL_I) {
        low = side ? number + gap : INT64_MIN;
        high = side ? INT64_MAX : number - gap;
    }
    fuse_test(self, step, kind, (uint64_t)low, (uint64_t)high, outcome);
    return true;
}

static void fuse_jump(assembler *self, twi_machine_step *step) {
    static const twi_step_op fused[TWI_STEP_OPS][2] = {
#define FUSED(NAME) [TWI_STEP_##NAME] = {TWI_STEP_UNLESS_##NAME, TWI_STEP_IF_##NAME},
        TWI_COMPARISONS(FUSED)};
    bool outcome = step->op == TWI_STEP_JUMP_IF;
    const twi_machine_step *last;
    while ((last = just_computed(self, step->in[0])) && last->op == TWI_STEP_NOT) {
        step->in[0] = last->in[0];
        outcome = !outcome;
        self->count--;
    }
    step->op = outcome ? TWI_STEP_JUMP_IF : TWI_STEP_JUMP_UNLESS;
    if (last && last->op == TWI_STEP_FETCH_BOOL) {
        fuse_test(self, step, TW_U8, 1, UINT8_MAX, outcome);
    } else if (last && fused[last->op][outcome]) {
        memcpy(step->in, last->in, sizeof step->in);
        self->count--;
        if (!fuse_comparison(self, step, last->op, outcome)) {
            step->op = fused[last->op][outcome];
        }
    }
}

static void fuse_product(assembler *self, twi_machine_step *sum) {
    bool adds = sum->op == TWI_STEP_ADD_F;
    size_t side = adds && !just_computed(self, sum->in[1]) ? 0 : 1;
    const twi_machine_step *product = just_computed(self, sum->in[side]);
    if (product && product->op == TWI_STEP_MULTIPLY_F) {
        *sum = (twi_machine_step){.op = adds ? TWI_STEP_ADD_PRODUCT : TWI_STEP_SUBTRACT_PRODUCT,
                                  .out = sum->out,
                                  .in = {sum->in[1 - side], product->in[0], product->in[1]}};
        self->count--;
    }
}

/* ---- Steps ---- */

static const void *keep_detail(const assembler *self, const twi_detail *detail) {
    twi_detail *kept = twi_draft_alloc(self->draft, self->arena, sizeof *kept);
    return kept ? memcpy(kept, detail, sizeof *kept) : NULL;
}

static void choose_field_step(assembler *self, const twi_instruction *instruction,
                              twi_machine_step *step) {
    bool is_put = instruction->op == TWI_OP_PUT;
    const twi_step_op *op = field_ops[instruction->detail.column.kind];
    const twi_machine_step *last = is_put ? just_computed(self, step->in[1]) : NULL;
    step->offset = instruction->detail.column.offset;
    if (last && last->op == TWI_STEP_CLAMP_I) {
        step->op = op[FIT];
        memcpy(step->in + 1, last->in, 3 * sizeof *step->in);
        self->count--;
    } else {
        step->op = op[is_put ? PUT : FETCH];
    }
}

/* The steps that are the instructions of the same name. 0 for any other. */
static twi_step_op plain_step(twi_op op) {
#define SAME(NAME) [TWI_OP_##NAME] = TWI_STEP_##NAME,
    static const twi_step_op ops[] = {
        SAME(LOOKUP) SAME(MOVE) SAME(NOTIFY) SAME(JUMP) SAME(JUMP_IF) SAME(JUMP_UNLESS) SAME(RETURN)
            SAME(REFRESH) SAME(ALLOW_WRITES) SAME(RANDOM) SAME(PASS) SAME(START_WALK) SAME(REWIND)
                SAME(NEXT) SAME(KEEP) SAME(TRIM)};
    return op == TWI_OP_ROW ? TWI_STEP_INDEX : (size_t)op < TWI_LENGTH(ops) ? ops[op] : 0;
}

static twi_step_op cheap_step(twi_op op) {
#define CHEAP(NAME, member, formula) SAME(NAME)
    static const twi_step_op ops[] = {TWI_CHEAP_OPERATIONS(CHEAP)};
    return ops[op];
}

static void assemble(assembler *self, twi_id id) {
    const twi_instruction *instruction = &self->instructions[id];
    twi_machine_step step = {.op = plain_step(instruction->op), .out = id};
    memcpy(step.in, instruction->in, sizeof step.in);
    const twi_kept_call *call = NULL;
    twi_machine_step *last;
    twi_id target = 0;
    switch (instruction->op) {
    case TWI_OP_CONSTANT:
    case TWI_OP_VARIABLE:
    case TWI_OP_LABEL:
    case TWI_OP_ROUTINE:
        return;
    case TWI_OP_PLACE:
        self->label_steps[step.in[1]] = (uint32_t)self->count;
        self->last_label = self->count;
        return;
    case TWI_OP_MOVE:
        if ((last = just_computed(self, step.in[0]))) {
            last->out = step.in[1];
            return;
        }
        step.out = step.in[1];
        break;
    case TWI_OP_FETCH:
    case TWI_OP_PUT:
        choose_field_step(self, instruction, &step);
        break;
    case TWI_OP_JUMP_IF:
    case TWI_OP_JUMP_UNLESS:
        target = step.in[1];
        fuse_jump(self, &step);
        break;
    case TWI_OP_JUMP:
    case TWI_OP_REWIND:
    case TWI_OP_NEXT:
        target = step.in[1];
        step.data = instruction->detail.data;
        break;
    case TWI_OP_START_WALK:
        step.out = id - TWI_WALK_REGISTERS;
        target = step.out - 1;
        call = instruction->detail.data;
        break;
    case TWI_OP_COMPUTE:
    case TWI_OP_INVOKE:
    case TWI_OP_PERFORM:
        step.op = TWI_STEP_CALL;
        call = instruction->detail.data;
        break;
    case TWI_OP_PASS:
        call = instruction->detail.data;
        break;
    case TWI_OP_RANDOM:
        step.low = instruction->detail.number;
        break;
    case TWI_OP_LOOKUP:
    case TWI_OP_RETURN:
        step.offset = (uint32_t)instruction->detail.number;
        break;
    default:
        if (step.op) {
            step.data = instruction->detail.data;
        } else if (instruction->op < TWI_FIRST_GUARDED_OP) {
            step.op = cheap_step(instruction->op);
        } else {
            step.op = TWI_STEP_CALL;
            step.run = twi_row_operation(instruction->op);
            step.data = keep_detail(self, &instruction->detail);
        }
    }
    if (step.op == TWI_STEP_ADD_F || step.op == TWI_STEP_SUBTRACT_F) {
        fuse_product(self, &step);
    }
    if (call) {
        step.run = call->run;
        step.data = call->data;
    }
    self->calls[self->count] = call;
    self->places[self->count] = call ? call->place : NULL;
    self->targets[self->count] = target;
    self->steps[self->count++] = step;
}

static void assemble_routine(assembler *self, twi_routine *routine) {
    routine->first_step = &self->steps[self->count];
    self->last_label = self->count;
    for (twi_id id = routine->first_id + 1; id <= routine->last_id; id++) {
        const twi_instruction *instruction = &self->instructions[id];
        if (instruction->op == TWI_OP_ROUTINE) {
            id = ((const twi_routine *)instruction->detail.data)->last_id;
        } else if (self->uses[id] && !instruction->is_uniform) {
            assemble(self, id);
        }
    }
}

static void assemble_uniform(assembler *self, size_t count, twi_expr_cell *constants) {
    for (twi_id id = 1; id < count; id++) {
        const twi_instruction *instruction = &self->instructions[id];
        if (instruction->op == TWI_OP_CONSTANT) {
            constants[id] = instruction->detail.constant;
        } else if (self->uses[id] && instruction->is_uniform) {
            assemble(self, id);
        }
    }
    self->steps[self->count++] = (twi_machine_step){.op = TWI_STEP_RETURN};
    self->program->uniform =
        (twi_routine){.needs = twi_draft_alloc(self->draft, self->arena, sizeof(twi_needs)),
                      .first_step = self->steps};
}

void twi_assemble(twi_scope *scope) {
    twi_draft *draft = scope->draft;
    const twi_expr_code *code = &scope->code;
    size_t count = code->instructions.count;
    assembler self = {.draft = draft,
                      .arena = &scope->compiler->unit->arena,
                      .program = scope->machine,
                      .instructions = code->instructions.items};
    for (size_t id = 1; id < count; id++) {
        drop_needless(&self, &self.instructions[id]);
    }
    size_t cells = twi_round_up(count, TWI_ALIGN / sizeof(twi_expr_cell));
    self.uses = twi_count_uses(code);
    self.label_steps = twi_draft_alloc(draft, &draft->arena, count * sizeof *self.label_steps);
    self.targets = twi_draft_alloc(draft, &draft->arena, count * sizeof *self.targets);
    self.calls = twi_draft_alloc(draft, &draft->arena, count * sizeof *self.calls);
    self.steps = twi_draft_alloc(draft, self.arena, count * sizeof *self.steps);
    self.places = twi_draft_alloc(draft, self.arena, count * sizeof *self.places);
    twi_expr_cell *constants = twi_draft_alloc(draft, self.arena, cells * sizeof *constants);
    twi_register *outputs =
        twi_draft_alloc(draft, self.arena, code->outputs.count * sizeof *outputs);
    if (draft->status != TW_OK) {
        return;
    }
    assemble_uniform(&self, count, constants);
    for (size_t i = 0; i < self.program->routines.count; i++) {
        assemble_routine(&self, self.program->routines.items[i]);
    }
    for (size_t i = 0; i < self.count; i++) {
        int32_t steps =
            self.targets[i] ? (int32_t)self.label_steps[self.targets[i]] - (int32_t)i : 0;
        self.steps[i].jump = steps * (int32_t)sizeof(twi_machine_step);
        if (self.steps[i].op == TWI_STEP_NEXT) {
            self.steps[i].batch =
                twi_plan_batch(code, self.arena, &self.steps[i], &self.calls[i] + steps);
        }
    }
    for (size_t i = 0; i < code->outputs.count; i++) {
        outputs[i] = (twi_register){code->outputs.items[i], 0};
    }
    self.program->steps = self.steps;
    self.program->places = self.places;
    self.program->constants = constants;
    self.program->is_live = scope->compiler->is_live;
    scope->program->query = self.program->main->needs->query;
    scope->program->outputs = outputs;
    scope->program->frame_cells = cells;
    scope->program->machine = self.program;
}
