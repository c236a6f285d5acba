/* Finding the best member of a walk by several scores, of which each breaks the ties of those
 * before it. best_cell() does, and so do argmax() and argmin() with more than one value. */
#ifndef TWI_EXPR_MACHINE_BEST_H
#define TWI_EXPR_MACHINE_BEST_H

#include "expr/machine/flow.h"

typedef struct twi_scores {
    const twi_node *first;
    size_t count;
    bool wants_least;
    twi_value *best; /* variables, and then as many places for the member at hand */
} twi_scores;

/* The greater, the better. */
twi_value twi_compile_score(twi_scope *scope, const twi_node *node, bool wants_least);

/* Before the walk. The scores are the call's arguments. False after a failure. */
bool twi_start_scores(twi_scope *scope, const twi_node *call, bool wants_least, twi_scores *scores);

/* Passes over a member that is worse than the best so far, and makes any other the best. Returns
 * whether it is better, and not just as good. A first score that is not a number rules a member
 * out, but a tie-breaker that is not one just loses. */
twi_value twi_compare_scores(twi_scope *scope, const twi_scores *scores);

/* argmax() or argmin() with tie-breakers. The last ties go to the lowest id. */
twi_value twi_compile_best(twi_scope *scope, const twi_node *call, bool wants_least);

#endif
