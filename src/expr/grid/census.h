/* A census remembers, for each agent on the grid, whether it meets a condition on its own fields,
 * and perhaps a key that it has, such as its kind. The condition is then run once for each agent
 * and each change to it, and not for each pair of neighbours. Where no agents share a cell, a
 * census also keeps marks on the board, and a count looks at no agent at all. */
#ifndef TWI_EXPR_GRID_CENSUS_H
#define TWI_EXPR_GRID_CENSUS_H

#include "expr/grid/occupancy.h"

typedef struct twi_census_plan {
    const twi_grid_plan *grid;
    const twi_routine *condition;
    uint32_t key; /* the register in which that leaves it; 0 for none */
    uint32_t attachment;

    /* A plain condition only asks for components, and its key, if any, is a field of one. */
    bool is_plain;
    uint32_t key_address; /* a register */
    twi_expr_column key_field;

    uint64_t draw; /* the first of a pick's two */
} twi_census_plan;

/* Its data is the plan. */
extern const twi_attachment_kind twi_census_kind;

/* Operations whose data is a plan. Their inputs are those of twi_compile_search, and then the key
 * that the asker wants, or for a pick that of its draws. The share is of the members that have the
 * key, and is not a number if there are no members. */
twi_expr_cell twi_count_in_census(twi_machine *machine, const twi_machine_step *step);
twi_expr_cell twi_share_in_census(twi_machine *machine, const twi_machine_step *step);
twi_expr_cell twi_pick_in_census(twi_machine *machine, const twi_machine_step *step);

/* The grid calls these just before it moves an agent, and before it clears its board. */
void twi_move_marks(const twi_occupancy *grid, uint32_t number, twi_site to);
void twi_clear_censuses(twi_occupancy *grid);

#endif
