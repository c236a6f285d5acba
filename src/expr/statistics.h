/* The aggregates that need all their values at hand: sd, quantile, rank, gini and distinct. These
 * work on an array of at least one value, with no NaN in it. */
#ifndef TWI_EXPR_STATISTICS_H
#define TWI_EXPR_STATISTICS_H

#include "expr/program.h"

static inline bool twi_is_statistic(twi_fold fold) {
    return fold >= TWI_FOLD_SD;
}

/* Rearranges the values so that twi_read_statistic is quick, however often it is called. */
tw_status twi_prepare_statistic(twi_fold fold, double *values, size_t count);

/* `argument` is a quantile's share, or the value whose rank is wanted. */
twi_expr_cell twi_read_statistic(twi_fold fold, const double *prepared, size_t count,
                                 double argument);

/* Both at once, which is quicker for one answer. */
tw_status twi_compute_statistic(twi_fold fold, double *values, size_t count, double argument,
                                twi_expr_cell *result);

/* ---- The definitions, for whoever keeps values in another way ---- */

/* Where a quantile lies among sorted values: at `below`, and `beyond` of the way to the next. */
typedef struct twi_quantile_place {
    size_t below;
    double beyond; /* NaN if the share is not from 0 to 1 */
} twi_quantile_place;

twi_quantile_place twi_place_quantile(double share, size_t count);
double twi_interpolate(double low, double high, double beyond);

/* `differences` is summed over all pairs of the values. */
double twi_gini(double differences, double sum, size_t count);

static inline twi_expr_cell twi_rank(double value, size_t smaller) {
    return (twi_expr_cell){.u = value == value ? smaller + 1 : 0};
}

static inline twi_expr_cell twi_statistic_of_nothing(twi_fold fold, double argument,
                                                     twi_expr_cell if_empty) {
    return fold == TWI_FOLD_RANK ? twi_rank(argument, 0) : if_empty;
}

#endif
