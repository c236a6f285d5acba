/* Who is where on the grid, for one run of the machine. The board is filled from the world when it
 * is first needed, so it is right after any fork or load, and then follows the run's changes.
 *
 * An agent that is off the grid, or a cell that holds too many, fails the run that finds it. */
#ifndef TWI_EXPR_GRID_OCCUPANCY_H
#define TWI_EXPR_GRID_OCCUPANCY_H

#include "expr/grid/roster.h"
#include "expr/machine/flow.h"
#include "space/board_search.h"

/* What a unit knows of the grid before it runs. */
typedef struct twi_grid_plan {
    uint32_t attachment;
    twi_lattice lattice; /* but for its size */
    uint32_t sizes[3];   /* the registers of the width, the height and any capacity */
    bool has_capacity;
    bool is_checked; /* when the run ends, as it may have put an agent where none can be */
    const tw_type *position;
    const tw_field *coordinates[2];
    uint32_t offsets[2];
    bool has_i32s; /* the usual kind of coordinate, which is read and written inline */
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
    struct twi_census *censuses; /* that are in use */
    bool has_marks;              /* so they must be told of moves */
} twi_occupancy;

/* The grid's shape is ready, but not its board. */
static inline twi_occupancy *twi_grid_of(const twi_machine *machine, const twi_grid_plan *plan) {
    return machine->attached[plan->attachment];
}

/* The cell that a position names, or none if that is off the grid. */
twi_site twi_site_of_position(const twi_occupancy *grid, const char *position);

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

static inline bool twi_is_up_to_date(const twi_occupancy *grid) {
    return grid->is_filled && grid->backlog.count == 0;
}

/* Brings the board up to date; false after a failure. */
static inline bool twi_update_board(twi_machine *machine, twi_occupancy *grid) {
    return twi_is_up_to_date(grid) || twi_refresh_board(machine, grid);
}

twi_site twi_read_site_slowly(twi_machine *machine, const twi_occupancy *grid, tw_entity entity,
                              const char *position);

/* The cell that an entity's position names. If there is none, the run fails. */
static inline twi_site twi_read_site(twi_machine *machine, const twi_occupancy *grid,
                                     tw_entity entity, const char *position) {
    const twi_grid_plan *plan = grid->plan;
    if (TWI_LIKELY(plan->has_i32s)) {
        uint32_t x = *(const uint32_t *)(position + plan->offsets[0]);
        uint32_t y = *(const uint32_t *)(position + plan->offsets[1]);
        if (TWI_LIKELY(x < grid->lattice.size[0] && y < grid->lattice.size[1])) {
            return twi_site_of(x, y);
        }
    }
    return twi_read_site_slowly(machine, grid, entity, position);
}

/* The cell that an entity's fields name, or none if it has no position. */
twi_site twi_find_agent(twi_machine *machine, const twi_occupancy *grid, tw_entity entity);

/* Where the settled board has an entity, or none. */
static inline twi_site twi_seat_of(const twi_occupancy *grid, tw_entity entity) {
    return twi_board_site(&grid->board, twi_number_of(&grid->roster, entity));
}

/* Whether a square has nobody but perhaps that entity. */
static inline bool twi_has_only(const twi_occupancy *grid, twi_square square, tw_entity entity) {
    return square.count <= (grid->roster.entities.items[square.first] == entity);
}

/* Moves an agent on a board that is up to date. */
tw_status twi_reseat(twi_occupancy *grid, uint32_t number, twi_site site);

#endif
