/* Arithmetic and logic on whole registers, in loops that compilers turn into vector code. */
#include <math.h>

#include "expr/run.h"

#define MASK(condition) (-(int64_t)(condition))

TW_INLINE int64_t saturate(double value) {
    if (fabs(value) < 0x1p63) {
        return (int64_t)value;
    }
    return value > 0 ? INT64_MAX : value < 0 ? INT64_MIN : 0;
}

TW_INLINE int64_t least(int64_t a, int64_t b) {
    return b < a ? b : a;
}

TW_INLINE int64_t greatest(int64_t a, int64_t b) {
    return b > a ? b : a;
}

/* The operation, the member that it sets, and the formula. Unsigned arithmetic wraps. */
#define OPERATIONS(X)                                                                              \
    X(ADD_F, f, a.f + b.f)                                                                         \
    X(SUBTRACT_F, f, a.f - b.f)                                                                    \
    X(MULTIPLY_F, f, (a.f * b.f))                                                                  \
    X(DIVIDE_F, f, a.f / b.f)                                                                      \
    X(ADD_PRODUCT, f, a.f + b.f * c.f)                                                             \
    X(SUBTRACT_PRODUCT, f, a.f - b.f * c.f)                                                        \
    X(NEGATE_F, f, -a.f)                                                                           \
    X(ABS_F, f, fabs(a.f))                                                                         \
    X(SQRT, f, sqrt(a.f))                                                                          \
    X(FLOOR, f, floor(a.f))                                                                        \
    X(MIN_F, f, b.f < a.f ? b.f : a.f)                                                             \
    X(MAX_F, f, b.f > a.f ? b.f : a.f)                                                             \
    X(LESS_F, i, MASK(a.f < b.f))                                                                  \
    X(AT_MOST_F, i, MASK(a.f <= b.f))                                                              \
    X(EQUAL_F, i, MASK(a.f == b.f))                                                                \
    X(ADD_I, u, a.u + b.u)                                                                         \
    X(SUBTRACT_I, u, a.u - b.u)                                                                    \
    X(MULTIPLY_I, u, (a.u * b.u))                                                                  \
    X(MIN_I, i, least(a.i, b.i))                                                                   \
    X(MAX_I, i, greatest(a.i, b.i))                                                                \
    X(CLAMP_I, i, least(greatest(a.i, b.i), c.i))                                                  \
    X(LESS_I, i, MASK(a.i < b.i))                                                                  \
    X(AT_MOST_I, i, MASK(a.i <= b.i))                                                              \
    X(EQUAL_I, i, MASK(a.i == b.i))                                                                \
    X(AND, u, (a.u & b.u))                                                                         \
    X(OR, u, a.u | b.u)                                                                            \
    X(NOT, u, ~a.u)                                                                                \
    X(SELECT, u, (a.u & b.u) | (~a.u & c.u))                                                       \
    X(TO_FLOAT, f, (double)a.i)                                                                    \
    X(TO_INTEGER, i, saturate(a.f))                                                                \
    X(TO_SINGLE, f, (double)(float)a.f)                                                            \
    X(RANDOM_KEY, u, tw_rng_for(a.u, b.u).key)

/* A step's result never shares a register with its inputs, and only parameters can say so. */
#define a (as[lane])
#define b (bs[lane])
#define c (cs[lane])
#define BLOCK(NAME, member, formula)                                                               \
    TW_INLINE void NAME##_block(twi_expr_cell *restrict out, const twi_expr_cell *restrict as,     \
                                const twi_expr_cell *restrict bs TW_I_UNUSED,                      \
                                const twi_expr_cell *restrict cs TW_I_UNUSED) {                    \
        for (size_t lane = 0; lane < TWI_LANES; lane++) {                                          \
            out[lane].member = formula;                                                            \
        }                                                                                          \
    }
OPERATIONS(BLOCK)
#undef a
#undef b
#undef c

#define KERNEL(name, block)                                                                        \
    static void name(const twi_expr_step *step, twi_run *run) {                                    \
        twi_expr_cell *out = run->frame + step->out.offset;                                        \
        twi_operand a = twi_operand_of(run, step->in[0]);                                          \
        twi_operand b = twi_operand_of(run, step->in[1]);                                          \
        twi_operand c = twi_operand_of(run, step->in[2]);                                          \
        for (size_t i = 0, count = run->count; i < count; i += TWI_LANES) {                        \
            block(out + i, a.cells + (i & a.mask), b.cells + (i & b.mask),                         \
                  c.cells + (i & c.mask));                                                         \
        }                                                                                          \
    }

#define KERNELS(NAME, member, formula)                                                             \
    KERNEL(NAME##_plain, NAME##_block) TW_I_AVX2 KERNEL(NAME##_avx2, NAME##_block)
OPERATIONS(KERNELS)

twi_kernel *twi_lane_kernel(twi_op op, bool avx2) {
#define ENTRY(NAME, member, formula) [TWI_OP_##NAME] = {NAME##_plain, NAME##_avx2},
    static twi_kernel *const kernels[][2] = {OPERATIONS(ENTRY)};
    return op < TWI_LENGTH(kernels) ? kernels[op][avx2] : NULL;
}
