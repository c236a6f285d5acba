/* A survey works out a unit's aggregates before its program runs: a total for the world or for each
 * group, or an index of the entities that may be neighbours. */
#ifndef TWI_EXPR_SURVEY_H
#define TWI_EXPR_SURVEY_H

#include "base/map.h"
#include "expr/run.h"
#include "tickwood/space.h"

/* An aggregate so far. All zero is one of nothing. */
typedef struct twi_total {
    twi_expr_cell value; /* of a statistic, where its values start among the samples */
    int64_t count;
    tw_entity entity; /* of argmin and argmax */
} twi_total;

/* What one aggregate found in the world. */
typedef struct twi_tally {
    twi_total total;    /* of the world, or of the group whose key is 0 */
    bool is_only_total; /* so there is nothing to free */
    twi_map groups;     /* from the other keys to their places in `totals` */
    TWI_ARRAY(twi_total) totals;
    TWI_ARRAY(double) samples;   /* of a statistic, prepared group by group */
    TWI_ARRAY(uint32_t) sampled; /* the group of each, while they are being taken */
    tw_space *space;
    TWI_ARRAY(twi_expr_cell) members; /* the outputs of each point in the space */
    TWI_ARRAY(uint64_t) marks;        /* perhaps a bit for each id, set for those in the space */
    struct twi_stencil *stencil;
    _Atomic uint64_t found; /* neighbours so far, by all entities on all threads */
} twi_tally;

/* The aggregates of a unit, as the world stands. */
typedef struct twi_survey {
    const tw_allocator *allocator;
    size_t count;
    twi_tally tallies[];
} twi_survey;

/* Sets context->tallies. A unit without aggregates has a NULL survey. */
tw_status twi_take_survey(const tw_expr *unit, twi_expr_context *context, twi_survey **survey);
void twi_free_survey(twi_survey *survey);

/* The same in the caller's memory, with room for each aggregate. A failure leaves nothing to free.
 */
tw_status twi_take_tallies(const tw_expr *unit, twi_expr_context *context, twi_tally *tallies);
void twi_free_tallies(twi_tally *tallies, size_t count);

tw_status twi_index_neighbours(const twi_aggregate *aggregate, const twi_expr_context *context,
                               twi_tally *tally);

/* Minima and maxima pass over NaN, and of equal values argmin and argmax take the lowest handle. */
TW_INLINE void twi_fold_in(twi_fold fold, twi_total *total, twi_expr_cell value, tw_entity entity) {
    bool is_better = false;
    switch (fold) {
    case TWI_FOLD_COUNT:
        break;
    case TWI_FOLD_SUM_I:
        total->value.u += value.u;
        break;
    case TWI_FOLD_SUM_F:
    case TWI_FOLD_MEAN:
        total->value.f += value.f;
        break;
    case TWI_FOLD_MIN_I:
    case TWI_FOLD_MAX_I:
        is_better = total->count == 0 ||
                    (fold == TWI_FOLD_MIN_I ? value.i < total->value.i : value.i > total->value.i);
        break;
    default:
        if (value.f != value.f) {
            return;
        }
        is_better = total->count == 0 || (value.f == total->value.f && entity < total->entity) ||
                    (fold == TWI_FOLD_MIN_F || fold == TWI_FOLD_ARGMIN ? value.f < total->value.f
                                                                       : value.f > total->value.f);
    }
    if (is_better) {
        total->value = value;
        total->entity = entity;
    }
    total->count++;
}

static inline twi_expr_cell twi_total_result(twi_fold fold, const twi_total *total,
                                             twi_expr_cell if_empty) {
    if (total->count == 0) {
        return if_empty;
    }
    switch (fold) {
    case TWI_FOLD_COUNT:
        return (twi_expr_cell){.i = total->count};
    case TWI_FOLD_MEAN:
        return (twi_expr_cell){.f = total->value.f / (double)total->count};
    case TWI_FOLD_ARGMIN:
    case TWI_FOLD_ARGMAX:
        return (twi_expr_cell){.u = total->entity};
    default:
        return total->value;
    }
}

/* The total of the group with that key, which is 0 for the whole world. `argument` is for a
 * statistic. */
twi_expr_cell twi_group_result(const twi_aggregate *aggregate, const twi_expr_context *context,
                               uint64_t key, twi_expr_cell if_empty, twi_expr_cell argument);

#endif
