/* Who is where on the grid, for one run of the machine. The board is filled from the world when it
 * is first needed, so it is right after any fork or load, and then follows the run's changes.
 *
 * An agent that is off the grid, or a cell that holds too many, fails the run that finds it. */
#ifndef TWI_EXPR_GRID_OCCUPANCY_H
#define TWI_EXPR_GRID_OCCUPANCY_H

#include "expr/grid/roster.h"
#include "expr/machine/flow.h"
#include "space/board.h"

/* What a unit knows of the grid before it runs. */
typedef struct twi_grid_plan {
    uint32_t attachment;
    twi_lattice lattice; /* but for its size */
    uint32_t sizes[3];   /* the registers of the width, the height and any capacity */
    bool has_capacity;
    bool is_checked; /* when the run ends, as it may have put an agent where none can be */
    const tw_type *position;
    const tw_field *coordinates[2];
    uint32_t slot;
} twi_grid_plan;

/* The unit's one plan. NULL if the unit must be compiled again for the machine, or after a
 * complaint: `spot` is something that needs a grid. */
twi_grid_plan *twi_plan_grid(twi_scope *scope, const twi_spot *spot);

/* The same, for what needs agents on the grid. */
twi_grid_plan *twi_plan_agents(twi_scope *scope, const twi_spot *spot);

typedef struct twi_occupancy {
    const twi_grid_plan *plan;
    twi_lattice lattice;
    uint32_t capacity;
    bool has_changed, is_filled;
    twi_roster roster;
    twi_board board;
    twi_backlog backlog;
    struct twi_census *censuses; /* that are in use, to be told of moves */
} twi_occupancy;

/* The grid's shape is ready, but not its board. */
static inline twi_occupancy *twi_grid_of(const twi_machine *machine, const twi_grid_plan *plan) {
    return machine->attached[plan->attachment];
}

static inline int64_t twi_read_coordinate(const twi_occupancy *grid, const char *position,
                                          size_t axis) {
    const tw_field *field = grid->plan->coordinates[axis];
    if (TWI_LIKELY(field->kind == TW_I32)) {
        return *(const int32_t *)(position + field->offset);
    }
    return twi_read_cell(field->kind, position + field->offset).i;
}

/* Empties a backlog, but for an agent that is still being made. */
static inline void twi_clear_backlog(const twi_machine *machine, twi_backlog *backlog) {
    backlog->count = backlog->count > 0 && machine->is_spawning;
    if (backlog->count > 0) {
        backlog->items[0] = machine->agent;
    }
}

/* An agent whose spawn rule is still running takes up no cell. */
static inline bool twi_is_unborn(const twi_machine *machine, tw_entity entity) {
    return machine->is_spawning && entity == machine->agent;
}

bool twi_refresh_board(twi_machine *machine, twi_occupancy *grid);

/* Brings the board up to date; false after a failure. */
static inline bool twi_update_board(twi_machine *machine, twi_occupancy *grid) {
    return (grid->is_filled && grid->backlog.count == 0) || twi_refresh_board(machine, grid);
}

void twi_fail_off_grid(twi_machine *machine, const twi_occupancy *grid, tw_entity entity,
                       const char *position);

/* The cell that an entity's component names. If there is none, the run fails. */
static inline twi_site twi_read_site(twi_machine *machine, const twi_occupancy *grid,
                                     tw_entity entity, const char *position) {
    twi_site site = twi_site_at(&grid->lattice, twi_read_coordinate(grid, position, 0),
                                twi_read_coordinate(grid, position, 1));
    if (TWI_UNLIKELY(!site)) {
        twi_fail_off_grid(machine, grid, entity, position);
    }
    return site;
}

/* The cell that an entity's fields name, or none if it has no position. */
twi_site twi_find_agent(twi_machine *machine, const twi_occupancy *grid, tw_entity entity);

/* Where the settled board has an entity, or none. */
static inline twi_site twi_seat_of(const twi_occupancy *grid, tw_entity entity) {
    return twi_board_site(&grid->board, twi_number_of(&grid->roster, entity));
}

/* Moves the agent whose turn it is, on a board that is up to date. Fails if the cell is full. */
tw_status twi_move_on_board(twi_machine *machine, twi_occupancy *grid, twi_site site);

#endif
