/* Drops unused values, gives the others registers, and picks kernels. */
#include "expr/cells/narrow.h"
#include "expr/cells/stencil_fold.h"
#include "expr/code.h"
#include "expr/run.h"

enum { FEWEST_TILE_ROWS = 64 };

/* Registers of one size, numbered from 1. The last freed is the first reused: it is in cache. */
typedef struct pool {
    uint32_t count;
    uint32_t free_count;
    uint32_t *free;
} pool;

typedef struct planner {
    const twi_expr_code *code;
    uint32_t *uses;    /* that are still to come */
    uint32_t *numbers; /* of each value's register */
    twi_id *order;
    size_t step_count;
    bool is_narrow;
    pool pools[2]; /* varying, uniform */
} planner;

/* Orders the uniform instructions, or the others. A tile's steps never free a uniform value. */
static void allot(planner *p, bool uniform) {
    pool *registers = &p->pools[uniform];
    for (twi_id id = 1; id < p->code->instructions.count; id++) {
        const twi_instruction *instruction = &p->code->instructions.items[id];
        if (!p->uses[id] || instruction->is_uniform != uniform) {
            continue;
        }
        p->order[p->step_count++] = id;
        if (instruction->op < TWI_FIRST_ACTING_OP) {
            p->numbers[id] = registers->free_count ? registers->free[--registers->free_count]
                                                   : ++registers->count;
        }
        for (size_t i = 0; i < TWI_OPERANDS; i++) {
            twi_id input = instruction->in[i];
            if (input && twi_is_uniform(p->code, input) == uniform && --p->uses[input] == 0) {
                registers->free[registers->free_count++] = p->numbers[input];
            }
        }
    }
}

/* A frame is one unused block, the uniform registers, and then the varying ones. */
static size_t cells_before(const planner *p, size_t varying_count, size_t tile_rows) {
    return (1 + p->pools[true].count) * TWI_LANES + varying_count * tile_rows;
}

static twi_register register_of(const planner *p, twi_id id, size_t tile_rows) {
    uint32_t number = p->numbers[id];
    if (number == 0 || twi_is_uniform(p->code, id)) {
        return (twi_register){number * TWI_LANES, 0};
    }
    return (twi_register){(uint32_t)cells_before(p, number - 1, tile_rows), UINT32_MAX};
}

static twi_kernel *kernel_of(const planner *p, const twi_instruction *instruction, bool avx2) {
    bool is_narrow = p->is_narrow && !instruction->is_uniform;
    twi_kernel *kernel =
        is_narrow ? twi_narrow_kernel(instruction, avx2) : twi_lane_kernel(instruction->op, avx2);
    kernel = kernel ? kernel : twi_stencil_kernel(instruction->op, is_narrow, avx2);
    kernel = kernel ? kernel : twi_row_kernel(instruction->op, &instruction->detail);
    kernel = kernel ? kernel : twi_neighbour_kernel(instruction->op);
    return kernel ? kernel : twi_column_kernel(instruction->op, &instruction->detail, avx2);
}

static twi_expr_step step_of(const planner *p, twi_id id, size_t tile_rows) {
    const twi_instruction *instruction = &p->code->instructions.items[id];
    twi_expr_step step = {
        .kernels = {kernel_of(p, instruction, false), kernel_of(p, instruction, true)},
        .out = register_of(p, id, tile_rows),
        .detail = instruction->detail,
        .op = instruction->op};
    for (size_t i = 0; i < TWI_OPERANDS; i++) {
        step.in[i] = register_of(p, instruction->in[i], tile_rows);
    }
    return step;
}

static size_t rows_that_fit(const planner *p) {
    size_t rows = TWI_MOST_TILE_ROWS;
    while (rows > FEWEST_TILE_ROWS &&
           cells_before(p, p->pools[false].count, rows) > TWI_STACK_CELLS) {
        rows /= 2;
    }
    return rows;
}

static uint32_t *one_per_instruction(const twi_expr_code *code) {
    return twi_draft_alloc(code->draft, &code->draft->arena,
                           code->instructions.count * sizeof(uint32_t));
}

void twi_plan(twi_expr_code *code, twi_expr_arena *arena, twi_program *program) {
    program->spread = twi_fuse(code);
    twi_plan_as_written(code, arena, program);
}

void twi_plan_as_written(twi_expr_code *code, twi_expr_arena *arena, twi_program *program) {
    twi_draft *draft = code->draft;
    planner p = {
        .code = code,
        .uses = twi_count_uses(code),
        .numbers = one_per_instruction(code),
        .order = one_per_instruction(code),
        .pools = {{.free = one_per_instruction(code)}, {.free = one_per_instruction(code)}}};
    if (draft->status != TW_OK) {
        return;
    }
    p.is_narrow = program->may_be_narrow && twi_fits_in_bytes(code, p.uses);
    allot(&p, true);
    program->uniform_count = p.step_count;
    allot(&p, false);
    program->step_count = p.step_count;

    size_t rows = program->tile_rows ? program->tile_rows : rows_that_fit(&p);
    program->is_narrow = p.is_narrow;
    program->tile_rows = p.is_narrow ? rows * TWI_ROWS_IN_CELL : rows;
    program->frame_cells = cells_before(&p, p.pools[false].count, rows);

    twi_expr_step *steps = twi_draft_alloc(draft, arena, p.step_count * sizeof *steps);
    twi_register *outputs = twi_draft_alloc(draft, arena, code->outputs.count * sizeof *outputs);
    for (size_t i = 0; steps && i < p.step_count; i++) {
        steps[i] = step_of(&p, p.order[i], rows);
    }
    for (size_t i = 0; outputs && i < code->outputs.count; i++) {
        outputs[i] = register_of(&p, code->outputs.items[i], rows);
    }
    program->steps = steps;
    program->outputs = outputs;
}
