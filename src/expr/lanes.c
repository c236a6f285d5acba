/* Arithmetic and logic on whole registers, in loops that compilers turn into vector code. */
#include "expr/operations.h"
#include "expr/run.h"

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
TWI_CHEAP_OPERATIONS(BLOCK)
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
TWI_CHEAP_OPERATIONS(KERNELS)

twi_kernel *twi_lane_kernel(twi_op op, bool avx2) {
#define ENTRY(NAME, member, formula) [TWI_OP_##NAME] = {NAME##_plain, NAME##_avx2},
    static twi_kernel *const kernels[][2] = {TWI_CHEAP_OPERATIONS(ENTRY)};
    return (size_t)op < TWI_LENGTH(kernels) ? kernels[op][avx2] : NULL;
}
