/* The reaches `within` and `at` on the machine: the agents around a cell, or in one. */
#ifndef TWI_EXPR_GRID_NEARBY_H
#define TWI_EXPR_GRID_NEARBY_H

#include "expr/grid/occupancy.h"
#include "expr/machine/walk.h"

/* Two of twi_reach_opener. `within` serves a space as well as a grid. */
void twi_open_within(twi_scope *scope, twi_walk *walk, const twi_node *radius);
void twi_open_at(twi_scope *scope, twi_walk *walk, const twi_node *cell);

/* A search within a radius or at a cell, with NULL for the other, but for its operation. Its inputs
 * are a cell, a radius and the asker. Its data is the grid's plan, or NULL after a complaint. */
twi_invocation twi_compile_search(twi_scope *scope, const twi_node *radius, const twi_node *cell);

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

enum { TWI_USUAL_AGENTS = 256 };

/* Agents by their numbers. */
typedef struct twi_listing {
    uint32_t *numbers; /* `usual`, unless there are more */
    size_t count;
    uint32_t usual[TWI_USUAL_AGENTS];
} twi_listing;

void twi_list_widely(twi_machine *machine, const twi_occupancy *grid, const twi_vicinity *vicinity,
                     twi_listing *listing);

/* Lists the agents that such a step reaches, the asker included; none after a failure. */
static inline void twi_list_agents(twi_machine *machine, const twi_machine_step *step,
                                   twi_occupancy *grid, twi_listing *listing) {
    twi_site centre = twi_input(machine, step, 0).u;
    listing->numbers = listing->usual;
    listing->count = 0;
    if (!centre || !twi_update_board(machine, grid)) {
        return;
    }
    twi_square square = twi_board_square(&grid->board, centre);
    twi_vicinity vicinity;
    if (twi_input(machine, step, 1).f == 0 && square.count <= TWI_USUAL_AGENTS) {
        for (uint32_t at = square.first; at; at = grid->board.seats.items[at].next) {
            listing->usual[listing->count++] = at;
        }
    } else if (twi_find_vicinity(machine, step, grid, &vicinity)) {
        twi_list_widely(machine, grid, &vicinity, listing);
    }
}

static inline void twi_close_listing(const twi_machine *machine, twi_listing *listing) {
    if (listing->numbers != listing->usual) {
        twi_free(machine->allocator, listing->numbers, listing->count * sizeof *listing->numbers);
    }
}

#endif
