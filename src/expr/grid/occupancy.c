#include "expr/grid/occupancy.h"

#include <inttypes.h>

#include "base/error.h"
#include "expr/expression.h"
#include "expr/grid/census.h"
#include "expr/machine/route.h"

/* ---- Finding agents ---- */

static int64_t read_coordinate(const twi_occupancy *grid, const char *position, size_t axis) {
    const tw_field *field = grid->plan->coordinates[axis];
    return twi_read_cell(field->kind, position + field->offset).i;
}

twi_site twi_site_of_position(const twi_occupancy *grid, const char *position) {
    return twi_site_at(&grid->lattice, read_coordinate(grid, position, 0),
                       read_coordinate(grid, position, 1));
}

twi_site twi_read_site_slowly(twi_machine *machine, const twi_occupancy *grid, tw_entity entity,
                              const char *position) {
    twi_site site = twi_site_of_position(grid, position);
    if (!site && machine->status == TW_OK) {
        machine->status =
            tw_fail(TW_INVALID,
                    "entity %" PRIu64 " is at (%" PRId64 ", %" PRId64
                    "), off the grid, which is %" PRId64 " by %" PRId64,
                    entity, read_coordinate(grid, position, 0), read_coordinate(grid, position, 1),
                    grid->lattice.size[0], grid->lattice.size[1]);
    }
    return site;
}

twi_site twi_find_agent(twi_machine *machine, const twi_occupancy *grid, tw_entity entity) {
    const char *position = twi_look_up(machine, entity, grid->plan->slot);
    return position ? twi_read_site(machine, grid, entity, position) : 0;
}

static inline bool may_be_crowded(const twi_occupancy *grid) {
    return grid->board.full_cells > 0 && grid->board.sharers >= grid->capacity;
}

static tw_status check_crowding(const twi_occupancy *grid, twi_site site) {
    if (!site || twi_board_square(&grid->board, site).count <= grid->capacity) {
        return TW_OK;
    }
    uint32_t last = twi_board_square(&grid->board, site).first;
    return tw_fail(TW_INVALID,
                   "entity %" PRIu64 " is one too many for cell (%" PRId64 ", %" PRId64
                   "), as the grid's capacity is %" PRIu32,
                   grid->roster.entities.items[last], twi_site_x(site), twi_site_y(site),
                   grid->capacity);
}

/* ---- Filling the board ---- */

static void clear(twi_occupancy *grid) {
    twi_clear_censuses(grid);
    twi_close_board(&grid->board);
    twi_close_roster(&grid->roster);
    grid->backlog.count = 0;
    grid->is_filled = grid->has_marks = false;
}

static tw_status lay_out(twi_machine *machine, twi_occupancy *grid, const tw_world *world,
                         const tw_query *query) {
    size_t count = 0;
    uint32_t lowest = UINT32_MAX, highest = 0;
    tw_iter iter;
    for (tw_iter_read(&iter, world, query); tw_iter_next(&iter); count += iter.chunk.count) {
        for (size_t i = 0; i < iter.chunk.count; i++) {
            uint32_t id = tw_entity_id(iter.chunk.entities[i]);
            lowest = id < lowest ? id : lowest;
            highest = id > highest ? id : highest;
        }
    }
    TW_TRY(tw_iter_close(&iter));
    TW_TRY(twi_open_roster(&grid->roster, machine->allocator, count, lowest, highest));
    return twi_open_board(&grid->board, machine->allocator, &grid->lattice, grid->capacity,
                          twi_max(count, grid->roster.entities.count));
}

/* Seats the chunk's agents up to the first that is in any way unusual, and returns their number. */
static size_t seat_usual_agents(twi_occupancy *grid, const tw_chunk *chunk) {
    const twi_grid_plan *plan = grid->plan;
    const twi_roster roster = grid->roster;
    const tw_entity *entities = chunk->entities;
    const char *xs = (const char *)chunk->columns[0] + plan->offsets[0];
    const char *ys = (const char *)chunk->columns[0] + plan->offsets[1];
    const size_t count = chunk->count, stride = plan->position->size;
    twi_board board = grid->board;
    size_t i = 0;
    for (; i < count; i++) {
        uint32_t place = twi_place_in_window(&roster, entities[i]);
        uint32_t x = *(const uint32_t *)(xs + i * stride), y = *(const uint32_t *)(ys + i * stride);
        if (place >= roster.window || x >= board.lattice.size[0] || y >= board.lattice.size[1] ||
            !twi_board_try_seat(&board, place + 1, twi_site_of(x, y))) {
            break;
        }
        roster.entities.items[place + 1] = entities[i];
    }
    grid->board = board;
    return i;
}

static tw_status seat_chunk(twi_machine *machine, twi_occupancy *grid, const tw_chunk *chunk) {
    bool is_usual = grid->plan->has_i32s && grid->board.bits && !machine->is_spawning;
    size_t first = is_usual ? seat_usual_agents(grid, chunk) : 0;
    const char *position = (const char *)chunk->columns[0] + first * grid->plan->position->size;
    for (size_t i = first; i < chunk->count; i++, position += grid->plan->position->size) {
        tw_entity entity = chunk->entities[i];
        if (twi_is_unborn(machine, entity)) {
            TW_TRY(twi_add_to_backlog(machine->allocator, &grid->backlog, entity));
            continue;
        }
        uint32_t number;
        twi_site site = twi_read_site(machine, grid, entity, position);
        TW_TRY(machine->status);
        TW_TRY(twi_enrol(&grid->roster, entity, &number));
        TW_TRY(twi_board_put(&grid->board, number, site));
        if (may_be_crowded(grid)) {
            TW_TRY(check_crowding(grid, site));
        }
    }
    return twi_spend(machine, chunk->count) ? TW_OK : machine->status;
}

static tw_status fill(twi_machine *machine, twi_occupancy *grid, const tw_world *world) {
    const tw_type *position = grid->plan->position;
    tw_query query = {.term_count = 1, .terms = {{position->key, position, TW_ALL, TW_READ}}};
    TW_TRY(lay_out(machine, grid, world, &query));
    tw_iter iter;
    tw_status status = tw_iter_read(&iter, world, &query);
    while (status == TW_OK && tw_iter_next(&iter)) {
        status = seat_chunk(machine, grid, &iter.chunk);
    }
    tw_status closed = tw_iter_close(&iter);
    grid->is_filled = true;
    return status == TW_OK ? closed : status;
}

/* ---- Following changes ---- */

tw_status twi_reseat(twi_occupancy *grid, uint32_t number, twi_site site) {
    if (grid->has_marks) {
        twi_move_marks(grid, number, site);
    }
    return twi_board_put(&grid->board, number, site);
}

static tw_status follow(twi_machine *machine, twi_occupancy *grid, tw_entity entity) {
    twi_site site = twi_is_dormant(machine, entity) ? 0 : twi_find_agent(machine, grid, entity);
    uint32_t number = twi_number_of(&grid->roster, entity);
    TW_TRY(machine->status);
    if (site && !number) {
        TW_TRY(twi_enrol(&grid->roster, entity, &number));
    }
    return number ? twi_reseat(grid, number, site) : TW_OK;
}

/* All move before any cell is checked, so that two agents can swap. */
static tw_status catch_up(twi_machine *machine, twi_occupancy *grid) {
    const tw_entity *changed = grid->backlog.items;
    for (size_t i = 0; i < grid->backlog.count; i++) {
        if (!twi_is_unborn(machine, changed[i])) {
            TW_TRY(follow(machine, grid, changed[i]));
        }
    }
    for (size_t i = 0; may_be_crowded(grid) && i < grid->backlog.count; i++) {
        TW_TRY(check_crowding(grid, twi_seat_of(grid, changed[i])));
    }
    twi_clear_backlog(machine, &grid->backlog);
    return TW_OK;
}

bool twi_refresh_board(twi_machine *machine, twi_occupancy *grid) {
    if (grid->is_filled && twi_board_is_outgrown(&grid->board)) {
        clear(grid);
    }
    return twi_machine_check(machine, grid->is_filled ? catch_up(machine, grid)
                                                      : fill(machine, grid, machine->seen));
}

/* ---- The attachment ---- */

static tw_status read_size(const twi_machine *machine, uint32_t where, const char *name,
                           int64_t *size) {
    double value = machine->frame[where].f;
    if (!(value >= 1 && value <= TW_MAX_GRID_SIDE) || value != (double)(int64_t)value) {
        return tw_fail(TW_INVALID, "the grid's %s must be a whole number from 1 to %d, not %.15g",
                       name, TW_MAX_GRID_SIDE, value);
    }
    *size = (int64_t)value;
    return TW_OK;
}

static tw_status check_fit(const twi_grid_plan *plan, size_t axis, int64_t size) {
    const tw_field *field = plan->coordinates[axis];
    int64_t most = field->kind == TW_I8    ? INT8_MAX
                   : field->kind == TW_U8  ? UINT8_MAX
                   : field->kind == TW_I16 ? INT16_MAX
                   : field->kind == TW_U16 ? UINT16_MAX
                                           : INT32_MAX;
    if (size - 1 > most) {
        return tw_fail(TW_INVALID, "%s.%s stops at %" PRId64 ", but the grid goes up to %" PRId64,
                       plan->position->name, field->name, most, size - 1);
    }
    return TW_OK;
}

static tw_status open_grid(twi_machine *machine, const void *data, void *state) {
    const twi_grid_plan *plan = data;
    twi_occupancy *grid = state;
    grid->plan = plan;
    grid->lattice = plan->lattice;
    for (size_t axis = 0; axis < 2; axis++) {
        int64_t *size = &grid->lattice.size[axis];
        TW_TRY(read_size(machine, plan->sizes[axis], axis ? "height" : "width", size));
        if (plan->position) {
            TW_TRY(check_fit(plan, axis, *size));
        }
    }
    int64_t capacity = UINT32_MAX;
    if (plan->has_capacity) {
        TW_TRY(read_size(machine, plan->sizes[2], "capacity", &capacity));
    }
    grid->capacity = (uint32_t)capacity;
    return TW_OK;
}

static tw_status grid_changed(twi_machine *machine, const void *data TW_I_UNUSED, void *state,
                              tw_entity entity) {
    twi_occupancy *grid = state;
    grid->has_changed = true;
    if (!entity) {
        clear(grid);
    }
    return grid->is_filled ? twi_add_to_backlog(machine->allocator, &grid->backlog, entity) : TW_OK;
}

static tw_status finish_grid(twi_machine *machine, const void *data TW_I_UNUSED, void *state) {
    twi_occupancy *grid = state;
    if (!grid->plan->is_checked || (machine->is_live && !grid->has_changed)) {
        return TW_OK;
    }
    if (machine->is_live) {
        return twi_update_board(machine, grid) ? TW_OK : machine->status;
    }
    clear(grid);
    return twi_at(fill(machine, grid, machine->world), "with no \"order\", all move at once");
}

static void close_grid(twi_machine *machine, const void *data TW_I_UNUSED, void *state) {
    twi_occupancy *grid = state;
    clear(grid);
    TWI_ARRAY_FREE(machine->allocator, &grid->backlog);
}

static void foresee_seats(const twi_machine *machine TW_I_UNUSED, const void *data TW_I_UNUSED,
                          const void *state, const tw_entity *agents, size_t count) {
    const twi_occupancy *grid = state;
    const twi_board *board = &grid->board;
    for (size_t i = 0; board->bits && i < count; i++) {
        uint32_t place = twi_place_in_window(&grid->roster, agents[i]);
        twi_site site = place < grid->roster.window ? twi_board_site(board, place + 1) : 0;
        if (site) {
            TWI_PREFETCH(&grid->roster.entities.items[place + 1]);
            TWI_PREFETCH(&board->squares[twi_site_index(&board->lattice, site)]);
        }
    }
}

twi_grid_plan *twi_plan_grid(twi_scope *scope, const twi_spot *spot) {
    static const twi_attachment_kind kind = {.size = sizeof(twi_occupancy),
                                             .open = open_grid,
                                             .changed = grid_changed,
                                             .finish = finish_grid,
                                             .close = close_grid,
                                             .foresee = foresee_seats};
    twi_compiler *compiler = scope->compiler;
    const twi_declared *declared = &compiler->declared;
    if (!declared->has_grid) {
        twi_complain(scope->draft, spot, "this needs the model to declare a grid");
    } else if (compiler->in_space) {
        twi_complain(scope->draft, spot, "the size of a grid cannot depend on its cells");
    }
    if (scope->draft->status != TW_OK || !twi_need_machine(scope)) {
        return NULL;
    }
    if (compiler->grid) {
        return compiler->grid;
    }
    twi_grid_plan *plan = twi_draft_alloc(scope->draft, &compiler->unit->arena, sizeof *plan);
    if (!plan) {
        return NULL;
    }
    *plan = (twi_grid_plan){.lattice = {.wraps = {declared->wraps[0], declared->wraps[1]},
                                        .von_neumann = declared->von_neumann},
                            .has_capacity = declared->capacity != NULL,
                            .position = declared->position,
                            .coordinates = {declared->coordinates[0], declared->coordinates[1]}};
    const twi_node *sizes[] = {compiler->periods[0], compiler->periods[1], declared->capacity};
    for (size_t i = 0; i < TWI_LENGTH(sizes) && sizes[i]; i++) {
        plan->sizes[i] = twi_hold(twi_compile_size(scope, sizes[i]));
    }
    plan->attachment = twi_attach(scope, &kind, plan);
    if (plan->position) {
        for (size_t axis = 0; axis < 2; axis++) {
            plan->offsets[axis] = plan->coordinates[axis]->offset;
        }
        plan->has_i32s =
            plan->coordinates[0]->kind == TW_I32 && plan->coordinates[1]->kind == TW_I32;
        plan->slot = twi_type_slot(scope, plan->position, TW_READ);
    }
    compiler->grid = plan;
    return scope->draft->status == TW_OK ? plan : NULL;
}

twi_grid_plan *twi_plan_agents(twi_scope *scope, const twi_spot *spot) {
    const twi_declared *declared = &scope->compiler->declared;
    if (declared->has_grid && !declared->position) {
        twi_complain(scope->draft, spot,
                     "this needs agents on the grid, so the grid must name their \"x\" and \"y\"");
    }
    return twi_plan_grid(scope, spot);
}
