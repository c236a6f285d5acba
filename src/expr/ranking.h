/* A ranking holds values that come and go, and gives their statistic at any time. Each step takes
 * logarithmic time. Its answers depend only on the values that it holds, so no rounding builds up.
 */
#ifndef TWI_EXPR_RANKING_H
#define TWI_EXPR_RANKING_H

#include "expr/statistics.h"

/* All zero is empty. Each call takes the same fold and allocator. */
typedef struct twi_ranking {
    TWI_ARRAY(struct twi_ranked) nodes;
    uint32_t root;   /* 0 if it has no values */
    uint32_t unused; /* the first of a list of nodes */
} twi_ranking;

/* Makes room for so many values in all. */
tw_status twi_reserve_ranking(twi_ranking *ranking, const tw_allocator *allocator, size_t values);
void twi_free_ranking(twi_ranking *ranking, const tw_allocator *allocator);

/* Both pass over a NaN. Any other value that is removed must have been added. */
void twi_add_ranked(twi_ranking *ranking, twi_fold fold, double value);
void twi_remove_ranked(twi_ranking *ranking, twi_fold fold, double value);

/* As twi_read_statistic, for a ranking that has values. */
twi_expr_cell twi_read_ranking(const twi_ranking *ranking, twi_fold fold, double argument);

#endif
