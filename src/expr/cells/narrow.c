#include "expr/cells/narrow.h"

#include "expr/operations.h"
#include "expr/run.h"

/* ---- Which code fits ---- */

/* The least and the most that a value can be. */
typedef struct range {
    int64_t low, high;
} range;

static const range ANYTHING = {INT64_MIN, INT64_MAX}, MASK = {-1, 0}, ONE_BYTE = {0, UINT8_MAX};

static bool is_inside(range inner, range outer) {
    return inner.low >= outer.low && inner.high <= outer.high;
}

static range span_of(range a, range b) {
    return (range){twi_least(a.low, b.low), twi_greatest(a.high, b.high)};
}

static range range_of_arithmetic(twi_op op, range a, range b) {
    static const range small = {INT32_MIN, INT32_MAX}; /* so that nothing here overflows */
    if (!is_inside(a, small) || !is_inside(b, small)) {
        return ANYTHING;
    }
    if (op == TWI_OP_MULTIPLY_I) {
        return a.low >= 0 && b.low >= 0 ? (range){a.low * b.low, a.high * b.high} : ANYTHING;
    }
    return op == TWI_OP_ADD_I ? (range){a.low + b.low, a.high + b.high}
                              : (range){a.low - b.high, a.high - b.low};
}

static range range_of(const twi_instruction *instruction, const range *known) {
    range a = known[instruction->in[0]], b = known[instruction->in[1]];
    range c = known[instruction->in[2]];
    const twi_detail *detail = &instruction->detail;
    switch (instruction->op) {
    case TWI_OP_CONSTANT:
        return (range){detail->constant.i, detail->constant.i};
    case TWI_OP_LOAD:
    case TWI_OP_FETCH:
        return detail->column.kind == TW_BOOL ? MASK
               : detail->column.kind == TW_U8 ? ONE_BYTE
                                              : ANYTHING;
    case TWI_OP_ADD_I:
    case TWI_OP_SUBTRACT_I:
    case TWI_OP_MULTIPLY_I:
        return range_of_arithmetic(instruction->op, a, b);
    case TWI_OP_MIN_I:
        return (range){twi_least(a.low, b.low), twi_least(a.high, b.high)};
    case TWI_OP_MAX_I:
        return (range){twi_greatest(a.low, b.low), twi_greatest(a.high, b.high)};
    case TWI_OP_CLAMP_I:
        return (range){twi_least(twi_greatest(a.low, b.low), c.low),
                       twi_least(twi_greatest(a.high, b.high), c.high)};
    case TWI_OP_AND: /* a mask and a number, as int() writes, gives that number or 0 */
    case TWI_OP_OR:
        return is_inside(a, MASK) && (is_inside(b, MASK) || instruction->op == TWI_OP_AND)
                   ? span_of(b, is_inside(b, MASK) ? MASK : (range){0, 0})
                   : ANYTHING;
    case TWI_OP_NOT:
        return (range){~a.high, ~a.low};
    case TWI_OP_SELECT:
        return is_inside(a, MASK) ? span_of(b, c) : ANYTHING;
    case TWI_OP_LESS_I:
    case TWI_OP_AT_MOST_I:
    case TWI_OP_EQUAL_I:
    case TWI_OP_LESS_F:
    case TWI_OP_AT_MOST_F:
    case TWI_OP_EQUAL_F:
    case TWI_OP_STENCIL_ANY:
        return MASK;
    case TWI_OP_STENCIL_COUNT:
        return (range){0, detail->aggregate->most_cells};
    default:
        return ANYTHING;
    }
}

/* Sums, products and bits have the right lowest byte whatever their size. Only comparing needs the
 * whole of a value. */
static bool works_in_bytes(const twi_instruction *instruction, const range *known) {
    range a = known[instruction->in[0]], b = known[instruction->in[1]];
    const twi_expr_column *column = &instruction->detail.column;
    switch (instruction->op) {
    case TWI_OP_ADD_I:
    case TWI_OP_SUBTRACT_I:
    case TWI_OP_MULTIPLY_I:
    case TWI_OP_AND:
    case TWI_OP_OR:
    case TWI_OP_NOT:
    case TWI_OP_SELECT:
    case TWI_OP_STENCIL_ANY:
    case TWI_OP_STENCIL_COUNT:
        return true;
    case TWI_OP_EQUAL_I:
        return is_inside(span_of(a, b), ONE_BYTE) || is_inside(span_of(a, b), MASK);
    case TWI_OP_CLAMP_I:
        return is_inside(span_of(span_of(a, b), known[instruction->in[2]]), ONE_BYTE);
    case TWI_OP_MIN_I:
    case TWI_OP_MAX_I:
    case TWI_OP_LESS_I:
    case TWI_OP_AT_MOST_I:
        return is_inside(span_of(a, b), ONE_BYTE);
    case TWI_OP_LOAD:
    case TWI_OP_STORE:
        return column->stride == 1 && (column->kind == TW_U8 || column->kind == TW_BOOL);
    case TWI_OP_SKIP_IF_NONE:
        return true;
    default:
        return false;
    }
}

bool twi_fits_in_bytes(const twi_expr_code *code, const uint32_t *uses) {
    size_t count = code->instructions.count;
    range *known = twi_draft_alloc(code->draft, &code->draft->arena, count * sizeof *known);
    if (!known) {
        return false;
    }
    for (size_t id = 1; id < count; id++) {
        const twi_instruction *instruction = &code->instructions.items[id];
        if (uses[id] && !instruction->is_uniform && !works_in_bytes(instruction, known)) {
            return false;
        }
        known[id] = range_of(instruction, known);
    }
    for (size_t i = 0; i < code->outputs.count; i++) {
        twi_id id = code->outputs.items[i];
        if (!twi_is_uniform(code, id) && !is_inside(known[id], MASK)) {
            return false;
        }
    }
    return true;
}

/* ---- Kernels ---- */

enum { BLOCK_ROWS = 128 };

/* A twi_expr_cell for the formulas of operations.h. */
typedef union byte_cell {
    uint8_t u, i;
} byte_cell;

typedef struct byte_operand {
    const byte_cell *rows;
    size_t mask;
} byte_operand;

/* A uniform value is spread over `spare`, which is read again for each block. */
TW_INLINE byte_operand bytes_of(const twi_run *run, twi_register where, byte_cell *spare) {
    const twi_expr_cell *cells = run->frame + where.offset;
    if (where.mask || where.offset == 0) {
        return (byte_operand){(const byte_cell *)cells, where.mask};
    }
    for (size_t lane = 0; lane < BLOCK_ROWS; lane++) {
        spare[lane].u = (uint8_t)cells->u;
    }
    return (byte_operand){spare, 0};
}

#define a (as[lane])
#define b (is_b_uniform ? *bs : bs[lane])
#define c (cs[lane])
#define BLOCK(NAME, member, formula)                                                               \
    TW_INLINE void NAME##_bytes(byte_cell *restrict out, const byte_cell *restrict as,             \
                                const byte_cell *restrict bs TW_I_UNUSED,                          \
                                const byte_cell *restrict cs TW_I_UNUSED,                          \
                                bool is_b_uniform TW_I_UNUSED) {                                   \
        for (size_t lane = 0; lane < BLOCK_ROWS; lane++) {                                         \
            out[lane].member = (uint8_t)(formula);                                                 \
        }                                                                                          \
    }
TWI_WHOLE_OPERATIONS(BLOCK)
#undef a
#undef b
#undef c

/* The second input is so often a constant that it has a loop of its own. */
#define KERNELS(NAME, member, formula)                                                             \
    TW_INLINE void NAME##_narrow(const twi_expr_step *step, twi_run *run) {                        \
        _Alignas(32) byte_cell spare[2][BLOCK_ROWS];                                               \
        byte_cell *out = (byte_cell *)(run->frame + step->out.offset);                             \
        byte_operand a = bytes_of(run, step->in[0], spare[0]);                                     \
        twi_operand b = twi_operand_of(run, step->in[1]);                                          \
        byte_cell same = {(uint8_t)b.cells->u};                                                    \
        byte_operand c = bytes_of(run, step->in[2], spare[1]);                                     \
        for (size_t i = 0, count = b.mask ? 0 : run->count; i < count; i += BLOCK_ROWS) {          \
            NAME##_bytes(out + i, a.rows + (i & a.mask), &same, c.rows + (i & c.mask), true);      \
        }                                                                                          \
        for (size_t i = 0, count = b.mask ? run->count : 0; i < count; i += BLOCK_ROWS) {          \
            NAME##_bytes(out + i, a.rows + (i & a.mask), (const byte_cell *)b.cells + i,           \
                         c.rows + (i & c.mask), false);                                            \
        }                                                                                          \
    }                                                                                              \
    TWI_BOTH_KERNELS(NAME##_narrow)
TWI_WHOLE_OPERATIONS(KERNELS)

static uint8_t *column_bytes(const twi_expr_step *step, const twi_run *run) {
    return (uint8_t *)run->chunk->columns[step->detail.column.term] + run->first;
}

static void load_bytes(const twi_expr_step *step, twi_run *run) {
    memcpy(run->frame + step->out.offset, column_bytes(step, run), run->count);
}

TW_INLINE void load_truths(const twi_expr_step *step, twi_run *run) {
    uint8_t *restrict out = (uint8_t *)(run->frame + step->out.offset);
    const uint8_t *restrict items = column_bytes(step, run);
    for (size_t i = 0, count = run->count; i < count; i++) {
        out[i] = items[i] ? UINT8_MAX : 0;
    }
}
TWI_BOTH_KERNELS(load_truths)

TW_INLINE void store_bytes(const twi_expr_step *step, twi_run *run) {
    uint8_t *restrict items = column_bytes(step, run);
    twi_operand in = twi_operand_of(run, step->in[0]);
    uint8_t bits = step->detail.column.kind == TW_BOOL ? 1 : UINT8_MAX;
    if (!in.mask) {
        memset(items, (int)(in.cells->u & bits), run->count);
        return;
    }
    const uint8_t *restrict values = (const uint8_t *)in.cells;
    for (size_t i = 0, count = run->count; i < count; i++) {
        items[i] = values[i] & bits;
    }
}
TWI_BOTH_KERNELS(store_bytes)

TW_INLINE void skip_if_no_byte(const twi_expr_step *step, twi_run *run) {
    twi_operand in = twi_operand_of(run, step->in[0]);
    const uint8_t *masks = (const uint8_t *)in.cells;
    uint8_t any = 0;
    for (size_t i = 0, count = in.mask ? run->count : 1; i < count; i++) {
        any |= masks[i];
    }
    run->is_skipped = !any;
}
TWI_BOTH_KERNELS(skip_if_no_byte)

twi_kernel *twi_narrow_kernel(const twi_instruction *instruction, bool avx2) {
    switch (instruction->op) {
#define CASE(NAME, member, formula)                                                                \
    case TWI_OP_##NAME:                                                                            \
        return TWI_KERNEL_OF(NAME##_narrow, avx2);
        TWI_WHOLE_OPERATIONS(CASE)
#undef CASE
    case TWI_OP_LOAD:
        return instruction->detail.column.kind == TW_BOOL ? TWI_KERNEL_OF(load_truths, avx2)
                                                          : load_bytes;
    case TWI_OP_STORE:
        return TWI_KERNEL_OF(store_bytes, avx2);
    case TWI_OP_SKIP_IF_NONE:
        return TWI_KERNEL_OF(skip_if_no_byte, avx2);
    default:
        return NULL;
    }
}
