/* The reaches `within` and `at` on the machine: the agents around a cell, or in one. */
#ifndef TWI_EXPR_GRID_NEARBY_H
#define TWI_EXPR_GRID_NEARBY_H

#include "expr/grid/occupancy.h"
#include "expr/machine/walk.h"

/* Two of twi_reach_opener. `within` serves a space as well as a grid. */
void twi_open_within(twi_scope *scope, twi_walk *walk, const twi_node *radius);
void twi_open_at(twi_scope *scope, twi_walk *walk, const twi_node *cell);

/* count() or pick() in one step, from the board of the agents that meet the call's conditions.
 * False if the call is not one that this serves, and needs a walk. */
bool twi_count_on_grid(twi_scope *scope, const twi_node *call, twi_value *count);
bool twi_pick_on_grid(twi_scope *scope, const twi_node *call, twi_value *picked);

/* Gives a walk's members dx, dy and distance, from its two values. */
void twi_name_offsets(twi_walk *walk, const twi_grid_plan *grid);

/* For a step whose first inputs are a cell and a radius. False if that reaches nothing. */
static inline bool twi_find_vicinity(const twi_machine *machine, const twi_machine_step *step,
                                     const twi_occupancy *grid, twi_vicinity *vicinity) {
    twi_site centre = twi_input(machine, step, 0).u;
    int64_t radius = twi_whole_steps(twi_input(machine, step, 1).f);
    if (!centre || radius < 0) {
        return false;
    }
    *vicinity = twi_vicinity_of(&grid->lattice, centre, radius);
    return true;
}

/* A search may draw many times, yet counts as one draw of its rule: it has a stream of its own. */
static inline tw_rng twi_rng_of_search(twi_expr_cell key, uint64_t draw) {
    return (tw_rng){tw_random_bits(&(tw_rng){key.u, draw}), 0};
}

#endif
