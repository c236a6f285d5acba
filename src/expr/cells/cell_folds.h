/* Folds that need no branch, for stencils and for totals over all cells. A cell that does not count
 * stands as the fold's neutral value. */
#ifndef TWI_EXPR_CELLS_CELL_FOLDS_H
#define TWI_EXPR_CELLS_CELL_FOLDS_H

#include <math.h>

#include "expr/program.h"

/* A float's minimum and maximum pass over NaN, and are NaN only if all values are. */
#define TWI_CELL_FOLDS(X)                                                                          \
    X(SUM_I, uint64_t, a + b)                                                                      \
    X(MIN_I, int64_t, b < a ? b : a)                                                               \
    X(MAX_I, int64_t, b > a ? b : a)                                                               \
    X(SUM_F, double, a + b)                                                                        \
    X(MIN_F, double, ((b < a) | (a != a)) ? b : a)                                                 \
    X(MAX_F, double, ((b > a) | (a != a)) ? b : a)

/* A mask. The range is moved to start at -128, since vector code compares only signed bytes. */
TW_INLINE uint8_t twi_is_in_range(uint8_t byte, twi_byte_range range) {
    return (int8_t)(byte + (uint8_t)(128 - range.low)) < (int8_t)(range.span + 129) ? UINT8_MAX : 0;
}

static inline twi_expr_cell twi_neutral_value(twi_fold fold) {
    switch (fold) {
    case TWI_FOLD_MIN_I:
        return (twi_expr_cell){.i = INT64_MAX};
    case TWI_FOLD_MAX_I:
        return (twi_expr_cell){.i = INT64_MIN};
    case TWI_FOLD_MIN_F:
    case TWI_FOLD_MAX_F:
        return (twi_expr_cell){.f = (double)NAN};
    default:
        return (twi_expr_cell){0};
    }
}

#endif
