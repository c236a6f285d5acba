/* The one definition of each cheap operation, and of each kind of number that a field can hold.
 * Tiles and the machine both make their code from these tables, and from the one in rows.c. */
#ifndef TWI_EXPR_OPERATIONS_H
#define TWI_EXPR_OPERATIONS_H

#include <math.h>

#include "expr/program.h"
#include "tickwood/random.h"

#define TWI_MASK(condition) (-(int64_t)(condition))

TW_INLINE int64_t twi_saturate(double value) {
    if (fabs(value) < 0x1p63) {
        return (int64_t)value;
    }
    return value > 0 ? INT64_MAX : value < 0 ? INT64_MIN : 0;
}

TW_INLINE int64_t twi_least(int64_t a, int64_t b) {
    return b < a ? b : a;
}

TW_INLINE int64_t twi_greatest(int64_t a, int64_t b) {
    return b > a ? b : a;
}

/* The operation, the member that it sets, and the formula. Unsigned arithmetic wraps. */
#define TWI_CHEAP_OPERATIONS(X)                                                                    \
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
    X(LESS_F, i, TWI_MASK(a.f < b.f))                                                              \
    X(AT_MOST_F, i, TWI_MASK(a.f <= b.f))                                                          \
    X(EQUAL_F, i, TWI_MASK(a.f == b.f))                                                            \
    TWI_WHOLE_OPERATIONS(X)                                                                        \
    X(TO_FLOAT, f, (double)a.i)                                                                    \
    X(TO_INTEGER, i, twi_saturate(a.f))                                                            \
    X(TO_SINGLE, f, (double)(float)a.f)                                                            \
    X(RANDOM_KEY, u, tw_rng_for(a.u, b.u).key)

/* Those on whole numbers and masks, which narrow.c also does on bytes. */
#define TWI_WHOLE_OPERATIONS(X)                                                                    \
    X(ADD_I, u, a.u + b.u)                                                                         \
    X(SUBTRACT_I, u, a.u - b.u)                                                                    \
    X(MULTIPLY_I, u, (a.u * b.u))                                                                  \
    X(MIN_I, i, twi_least(a.i, b.i))                                                               \
    X(MAX_I, i, twi_greatest(a.i, b.i))                                                            \
    X(CLAMP_I, i, twi_least(twi_greatest(a.i, b.i), c.i))                                          \
    X(LESS_I, i, TWI_MASK(a.i < b.i))                                                              \
    X(AT_MOST_I, i, TWI_MASK(a.i <= b.i))                                                          \
    X(EQUAL_I, i, TWI_MASK(a.i == b.i))                                                            \
    X(AND, u, (a.u & b.u))                                                                         \
    X(OR, u, a.u | b.u)                                                                            \
    X(NOT, u, ~a.u)                                                                                \
    X(SELECT, u, (a.u & b.u) | (~a.u & c.u))

/* The kind, its C type, and the member of a cell that holds it. */
#define TWI_NUMBER_KINDS(X)                                                                        \
    X(I8, int8_t, i)                                                                               \
    X(I16, int16_t, i)                                                                             \
    X(I32, int32_t, i)                                                                             \
    X(I64, int64_t, i)                                                                             \
    X(U8, uint8_t, u)                                                                              \
    X(U16, uint16_t, u)                                                                            \
    X(U32, uint32_t, u)                                                                            \
    X(U64, uint64_t, u)                                                                            \
    X(ENTITY, tw_entity, u)                                                                        \
    X(F32, float, f)                                                                               \
    X(F64, double, f)

#endif
