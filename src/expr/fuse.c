/* Rewrites that save trips through memory. None changes a bit of any result. */
#include "expr/code.h"

/* ---- Spreading ----
 *
 * Statements often do the same to each field of a vector: x += vx * dt, y += vy * dt. If all of a
 * program is like that, only the statements for the first field are kept, and the columns are read
 * as plain arrays of so many times the rows. */

enum { WIDEST_SPREAD = 16 };

static bool is_write(const twi_instruction *instruction) {
    return instruction->op == TWI_OP_STORE || instruction->op == TWI_OP_ADVANCE;
}

static bool is_column_op(const twi_instruction *instruction) {
    return instruction->op == TWI_OP_LOAD || is_write(instruction);
}

static bool is_first_write(const twi_instruction *instruction) {
    return is_write(instruction) && instruction->detail.column.offset == 0;
}

/* Moves a column, if there is one, from the first of `spread` fields to another. */
static bool move_to_field(twi_expr_column *column, size_t spread, size_t field) {
    size_t size = column->stride ? tw_kind_size(column->kind) : 0;
    bool is_first = column->offset == 0 && column->stride == spread * size;
    column->offset = (uint32_t)(field * size);
    return is_first;
}

static void flatten(twi_expr_column *column) {
    column->stride = column->stride ? (uint32_t)tw_kind_size(column->kind) : 0;
}

/* The instruction that does for field `field` what this one does for field 0, or none. */
static twi_id find_twin(const twi_expr_code *code, twi_id id, const twi_id *twins, size_t spread,
                        size_t field) {
    twi_instruction twin = code->instructions.items[id];
    if (twin.is_uniform) {
        return id;
    }
    if (twin.op >= TWI_FIRST_VARYING_OP &&
        !(is_column_op(&twin) && move_to_field(&twin.detail.column, spread, field) &&
          move_to_field(&twin.detail.source, spread, field))) {
        return 0;
    }
    for (size_t i = 0; i < TWI_OPERANDS; i++) {
        if (twin.in[i] && !twins[twin.in[i]]) {
            return 0;
        }
        twin.in[i] = twins[twin.in[i]];
    }
    return twi_find_instruction(code, &twin);
}

/* The spread that the writes suggest: 1 if the program does anything else that can be seen. */
static size_t likely_spread(const twi_expr_code *code) {
    size_t writes = 0;
    size_t first_writes = 0;
    for (size_t id = 1; id < code->instructions.count; id++) {
        const twi_instruction *instruction = &code->instructions.items[id];
        if (instruction->op == TWI_OP_PUT || instruction->op == TWI_OP_BUMP ||
            (instruction->op == TWI_OP_SKIP_IF_NONE && !twi_is_uniform(code, instruction->in[0]))) {
            return 1;
        }
        writes += is_write(instruction);
        first_writes += is_first_write(instruction);
    }
    bool is_even = first_writes > 0 && writes % first_writes == 0;
    return is_even && code->outputs.count == 0 ? writes / first_writes : 1;
}

static size_t spread_fields(twi_expr_code *code) {
    twi_instruction *instructions = code->instructions.items;
    size_t count = code->instructions.count;
    size_t spread = likely_spread(code);
    twi_id *twins = twi_draft_alloc(code->draft, &code->draft->arena, count * sizeof *twins);
    if (!twins || spread == 1 || spread > WIDEST_SPREAD) {
        return 1;
    }
    for (size_t field = 1; field < spread; field++) {
        for (twi_id id = 1; id < count; id++) {
            twins[id] = find_twin(code, id, twins, spread, field);
            if (is_first_write(&instructions[id]) && !twins[id]) {
                return 1;
            }
        }
    }
    for (size_t id = 1; id < count; id++) {
        twi_detail *detail = &instructions[id].detail;
        if (is_column_op(&instructions[id]) && detail->column.offset == 0) {
            flatten(&detail->column);
            flatten(&detail->source);
        } else if (is_write(&instructions[id])) {
            instructions[id] = (twi_instruction){0};
        }
    }
    return spread;
}

/* ---- Joining neighbouring instructions ---- */

typedef struct fuser {
    twi_instruction *instructions;
    const uint32_t *uses;
} fuser;

/* The instruction, if it is of that operation and nothing else needs its value. */
static const twi_instruction *sole(const fuser *f, twi_id id, twi_op op) {
    const twi_instruction *instruction = &f->instructions[id];
    return f->uses[id] == 1 && instruction->op == op && !instruction->is_uniform ? instruction
                                                                                 : NULL;
}

static void join_product(const fuser *f, twi_instruction *sum) {
    bool adds = sum->op == TWI_OP_ADD_F;
    size_t side = adds && !sole(f, sum->in[1], TWI_OP_MULTIPLY_F) ? 0 : 1;
    const twi_instruction *product = sole(f, sum->in[side], TWI_OP_MULTIPLY_F);
    if (product) {
        *sum = (twi_instruction){.op = adds ? TWI_OP_ADD_PRODUCT : TWI_OP_SUBTRACT_PRODUCT,
                                 .in = {sum->in[1 - side], product->in[0], product->in[1]}};
    }
}

static void join_store(const fuser *f, twi_instruction *store) {
    const twi_instruction *rounded = sole(f, store->in[0], TWI_OP_TO_SINGLE);
    if (rounded && store->detail.column.kind == TW_F32) {
        store->in[0] = rounded->in[0]; /* the store rounds anyway */
    }
}

size_t twi_fuse(twi_expr_code *code) {
    size_t spread = spread_fields(code);
    fuser f = {code->instructions.items, twi_count_uses(code)};
    for (size_t id = 1; f.uses && id < code->instructions.count; id++) {
        twi_instruction *instruction = &f.instructions[id];
        if (instruction->op == TWI_OP_ADD_F || instruction->op == TWI_OP_SUBTRACT_F) {
            join_product(&f, instruction);
        } else if (instruction->op == TWI_OP_STORE) {
            join_store(&f, instruction);
        }
    }
    return spread;
}
