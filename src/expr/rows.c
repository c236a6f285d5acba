/* Operations that are too costly or too irregular for vector code. They run row by row, and give
 * zero for the rows that their guard leaves out. */
#include <math.h>

#include "base/hash.h"
#include "base/sines.h"
#include "expr/draws.h"
#include "expr/machine/machine.h"
#include "expr/operations.h"
#include "expr/survey.h"
#include "tickwood/maths.h"
#include "tickwood/resource.h"
#include "tickwood/text.h"

/* The result has the sign of the divisor, so that it wraps a coordinate. */
static double modulo_float(double a, double b) {
    if (a >= 0 && a < b) {
        return a;
    }
    double rest = fmod(a, b);
    if (rest != 0 && (rest < 0) != (b < 0)) {
        return rest + b == b ? 0 : rest + b; /* rounding must not reach the far edge */
    }
    return rest;
}

static int64_t modulo_integer(int64_t a, int64_t b) {
    int64_t rest = b == 0 || b == -1 ? 0 : a % b;
    return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

static int64_t divide_integer(int64_t a, int64_t b) {
    if (b == 0 || b == -1) {
        return (int64_t)((uint64_t)a * (uint64_t)b);
    }
    return a / b - (a % b != 0 && (a < 0) != (b < 0));
}

static uint64_t random_integer(tw_rng *rng, int64_t low, int64_t high) {
    uint64_t span = high > low ? (uint64_t)high - (uint64_t)low : 0;
    if (span < UINT32_MAX) {
        return (uint64_t)low + tw_random_below(rng, (uint32_t)span + 1);
    }
    uint64_t bits = tw_random_bits(rng);
    return (uint64_t)low + (span == UINT64_MAX ? bits : bits % (span + 1));
}

static int64_t count_characters(const char *text) {
    int64_t count = 0;
    for (; *text; text++) {
        count += (*text & 0xc0) != 0x80;
    }
    return count;
}

static const void *look_up(const twi_expr_context *context, tw_entity entity, const tw_type *type) {
    return context->processor_chunk ? tw_lookup_key(context->processor_chunk, entity, type->key)
                                    : tw_get_key(context->world, entity, type->key);
}

static const void *field_at(const void *value, const twi_detail *detail) {
    return (const char *)value + detail->column.offset;
}

static const void *item_at(const void *items, size_t count, uint64_t index, tw_kind kind) {
    return index < count ? (const char *)items + index * tw_kind_size(kind) : NULL;
}

static const void *array_item(const void *value, uint64_t index, const twi_detail *detail) {
    return item_at(field_at(value, detail), detail->number, index, detail->column.kind);
}

static const void *list_item(const void *value, uint64_t index, const twi_detail *detail) {
    size_t count = 0;
    const void *items = tw_list_items(field_at(value, detail), detail->column.kind, &count);
    return item_at(items, count, index, detail->column.kind);
}

static size_t list_length(const void *value, const twi_detail *detail) {
    size_t count = 0;
    tw_list_items(field_at(value, detail), detail->column.kind, &count);
    return count;
}

const void *twi_need_resource(const tw_world *world, const tw_type *type, tw_status *status) {
    const void *value = tw_resource_key(world, type->key);
    if (!value) {
        *status = tw_fail(TW_NOT_FOUND,
                          "an expression reads the resource %s, which the world "
                          "does not have",
                          type->name);
    }
    return value;
}

/* Text may be of any length. */
enum { TEXT_WORK = TWI_WORK_BETWEEN_CHECKS / 4 };

TW_INLINE bool reads_text(twi_op op) {
    return op >= TWI_OP_TEXT_EQUAL && op <= TWI_OP_TEXT_HASH;
}

#define A twi_cell_at(a, row)
#define B twi_cell_at(b, row)
#define C twi_cell_at(c, row)
#define RNG (&(tw_rng){A.u, detail->number})

#define OPERATIONS(X)                                                                              \
    X(MODULO_F, f, modulo_float(A.f, B.f))                                                         \
    X(DIVIDE_I, i, divide_integer(A.i, B.i))                                                       \
    X(MODULO_I, i, modulo_integer(A.i, B.i))                                                       \
    X(MATHS_1, f, detail->maths_1(A.f))                                                            \
    X(MATHS_2, f, detail->maths_2(A.f, B.f))                                                       \
    X(RANDOM, f, tw_random(RNG))                                                                   \
    X(RANDOM_INTEGER, u, random_integer(RNG, B.i, C.i))                                            \
    X(NORMAL, f, tw_normal(RNG, B.f, C.f))                                                         \
    X(EXPONENTIAL, f, tw_exponential(RNG, B.f))                                                    \
    X(POISSON, i, twi_poisson(RNG, B.f))                                                           \
    X(BINOMIAL, i, twi_binomial(RNG, B.i, C.f))                                                    \
    X(GAMMA, f, twi_gamma(RNG, B.f, C.f))                                                          \
    X(BETA, f, twi_beta(RNG, B.f, C.f))                                                            \
    X(TEXT_EQUAL, i, TWI_MASK(strcmp(twi_text_of(A), twi_text_of(B)) == 0))                        \
    X(TEXT_CONTAINS, i, TWI_MASK(strstr(twi_text_of(A), twi_text_of(B)) != NULL))                  \
    X(TEXT_LENGTH, i, count_characters(twi_text_of(A)))                                            \
    X(TEXT_HASH, u, twi_hash_string(twi_text_of(A)))                                               \
    X(ALIVE, i, TWI_MASK(tw_alive(run->context->world, A.u)))                                      \
    X(OTHER_HAS, i, TWI_MASK(tw_has_key(run->context->world, A.u, detail->type->key)))             \
    X(LOOKUP, p, look_up(run->context, A.u, detail->type))                                         \
    X(ARRAY_ITEM, p, A.p ? array_item(A.p, B.u, detail) : NULL)                                    \
    X(LIST_ITEM, p, A.p ? list_item(A.p, B.u, detail) : NULL)                                      \
    X(LIST_LENGTH, u, A.p ? list_length(A.p, detail) : 0)                                          \
    X(FETCH, u, A.p ? twi_read_cell(detail->column.kind, field_at(A.p, detail)).u : 0)             \
    X(AGGREGATE, u, twi_group_result(detail->aggregate, run->context, A.u, B, C).u)                \
    X(CONSTANT, u, detail->constant.u)                                                             \
    X(TICK, i, run->context->tick)                                                                 \
    X(STREAM, u, run->context->stream)                                                             \
    X(RESOURCE, p, twi_need_resource(run->context->world, detail->type, &run->status))

/* Registers are never at offset 0, so a guard that is has been left out. */
#define KERNEL(NAME, member, formula)                                                              \
    static void NAME##_rows(const twi_expr_step *step, twi_run *run) {                             \
        const twi_detail *detail TW_I_UNUSED = &step->detail;                                      \
        twi_expr_cell *out = run->frame + step->out.offset;                                        \
        twi_operand a TW_I_UNUSED = twi_operand_of(run, step->in[0]);                              \
        twi_operand b TW_I_UNUSED = twi_operand_of(run, step->in[1]);                              \
        twi_operand c TW_I_UNUSED = twi_operand_of(run, step->in[2]);                              \
        twi_operand guard = twi_operand_of(run, step->in[TWI_GUARD]);                              \
        bool is_guarded = step->in[TWI_GUARD].offset != 0;                                         \
        for (size_t row = 0, count = run->count; row < count; row++) {                             \
            twi_expr_cell result = {0};                                                            \
            if (!is_guarded || twi_cell_at(guard, row).u) {                                        \
                result.member = formula;                                                           \
            }                                                                                      \
            out[row] = result;                                                                     \
        }                                                                                          \
        if (reads_text(TWI_OP_##NAME)) {                                                           \
            twi_count_work(run, TEXT_WORK);                                                        \
        }                                                                                          \
    }
OPERATIONS(KERNEL)

/* Vector code takes every row, and is a few times quicker for each. */
static void sines(const twi_expr_step *step, twi_run *run) {
    enum { FEWEST_ROWS = 8 };
    twi_expr_cell *out = run->frame + step->out.offset;
    twi_operand guard = twi_operand_of(run, step->in[TWI_GUARD]);
    bool is_guarded = step->in[TWI_GUARD].offset != 0;
    size_t count = run->count, wanted = is_guarded ? 0 : count;
    for (size_t row = 0; is_guarded && row < count; row++) {
        wanted += twi_cell_at(guard, row).u & 1;
    }
    if (wanted < FEWEST_ROWS || wanted < count / 2 ||
        !twi_sines(step->detail.maths_1 == tw_cos, run->context->avx2,
                   &run->frame[step->in[0].offset].f, &out->f, count)) {
        MATHS_1_rows(step, run);
        return;
    }
    for (size_t row = 0; wanted < count && row < count; row++) {
        out[row].u &= twi_cell_at(guard, row).u;
    }
}

twi_kernel *twi_row_kernel(twi_op op, const twi_detail *detail) {
    if (op == TWI_OP_MATHS_1 && (detail->maths_1 == tw_sin || detail->maths_1 == tw_cos)) {
        return sines;
    }
#define ENTRY(NAME, member, formula) [TWI_OP_##NAME] = NAME##_rows,
    static twi_kernel *const kernels[] = {OPERATIONS(ENTRY)};
    return (size_t)op < TWI_LENGTH(kernels) ? kernels[op] : NULL;
}

/* ---- The same, for one entity on the machine ---- */

#undef A
#undef B
#undef C
#define A twi_input(run, step, 0)
#define B twi_input(run, step, 1)
#define C twi_input(run, step, 2)

enum { TEXT_VISITS = 16 };

#define SINGLE(NAME, member, formula)                                                              \
    static twi_expr_cell NAME##_single(twi_machine *run TW_I_UNUSED,                               \
                                       const twi_machine_step *step) {                             \
        const twi_detail *detail TW_I_UNUSED = step->data;                                         \
        twi_expr_cell result = {0};                                                                \
        result.member = formula;                                                                   \
        if (reads_text(TWI_OP_##NAME)) {                                                           \
            twi_spend(run, TEXT_VISITS);                                                           \
        }                                                                                          \
        return result;                                                                             \
    }
OPERATIONS(SINGLE)

twi_operation_code *twi_row_operation(twi_op op) {
#define SINGLE_ENTRY(NAME, member, formula) [TWI_OP_##NAME] = NAME##_single,
    static twi_operation_code *const operations[] = {OPERATIONS(SINGLE_ENTRY)};
    return (size_t)op < TWI_LENGTH(operations) ? operations[op] : NULL;
}
