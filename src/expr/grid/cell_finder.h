/* The operations that find and draw cells, for the searches of cell_search.h. */
#ifndef TWI_EXPR_GRID_CELL_FINDER_H
#define TWI_EXPR_GRID_CELL_FINDER_H

#include "expr/grid/occupancy.h"
#include "expr/machine/walk.h"

/* Which cells a walk passes over. */
enum { TWI_SKIP_CENTRE = 1, TWI_SKIP_FULL = 2 };

typedef struct twi_search_plan {
    const twi_grid_plan *grid;
    unsigned skips;
    bool is_everywhere;
    uint64_t draw;
    uint32_t round; /* the register that counts a random search's rounds; -1 after the last */
} twi_search_plan;

/* The data of these is a plan. Their inputs are the centre, the radius, the asker, and the key of
 * any draws. The first two supply a walk, with each cell's offsets. */
twi_operation_code twi_supply_cells, twi_supply_shuffled_cells;
twi_operation_code twi_draw_cell, twi_draw_cell_nearby;

/* Reduces the cells that best_cell() kept. Its other inputs are a key and the number of a draw. */
twi_operation_code twi_draw_among_best;

#endif
