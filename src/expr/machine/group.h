/* One group of a ledger: its members side by side, and a tree of their totals. Changing a member
 * recomputes one path of the tree, so a float sum never drifts and a minimum can be taken out. */
#ifndef TWI_EXPR_MACHINE_GROUP_H
#define TWI_EXPR_MACHINE_GROUP_H

#include "expr/ranking.h"
#include "expr/survey.h"

typedef struct twi_group_member {
    tw_entity entity;
    twi_expr_cell value;
} twi_group_member;

/* All zero is empty. Each call takes the same fold and allocator. */
typedef struct twi_group {
    TWI_ARRAY(twi_group_member) members;
    TWI_ARRAY(twi_total) tree; /* node i has the children 2i and 2i + 1; empty until it is needed */

    /* A statistic has no such tree. It is read from the values as they first were, and from a
     * ranking once they have changed. */
    TWI_ARRAY(double) prepared;
    twi_ranking ranking;
    enum { TWI_GROUP_UNREAD, TWI_GROUP_PREPARED, TWI_GROUP_CHANGED, TWI_GROUP_RANKED } stage;
} twi_group;

tw_status twi_join_group(twi_group *group, twi_fold fold, const tw_allocator *allocator,
                         twi_group_member member);
void twi_set_in_group(twi_group *group, twi_fold fold, size_t position, twi_expr_cell value);

/* The last member takes its position. */
void twi_leave_group(twi_group *group, twi_fold fold, size_t position);

tw_status twi_group_total(twi_group *group, twi_fold fold, const tw_allocator *allocator,
                          twi_total *total);

/* Leaves `result` as it is if the group has no values. */
tw_status twi_group_statistic(twi_group *group, twi_fold fold, const tw_allocator *allocator,
                              double argument, twi_expr_cell *result);

/* For a float sum of values above zero whose total has been asked for: the position of the member
 * at which the running sum passes `point`. It passes over a value of zero. */
size_t twi_group_position_at(const twi_group *group, double point);

void twi_free_group(twi_group *group, const tw_allocator *allocator);

#endif
