#include "expr/grid/nearby.h"

#include "expr/expression.h"
#include "expr/grid/in_space.h"
#include "expr/grid/site.h"
#include "expr/machine/reach.h"
#include "expr/machine/steps.h"

enum { USUAL_AGENTS = 256 };

/* The inputs of each step here are a cell, a radius and the asker. */

/* ---- Listing ---- */

/* Pushes an agent with its offsets, unless it is the asker. */
TW_INLINE void push_agent(twi_machine *machine, const twi_occupancy *grid, uint32_t number,
                          tw_entity asker, int64_t dx, int64_t dy) {
    tw_entity entity = grid->roster.entities.items[number];
    machine->found.items[machine->found.count] = (twi_found){{entity}, {.i = dx}, {.i = dy}};
    machine->found.count += entity != asker;
}

static bool make_room(twi_machine *machine, size_t count, double radius) {
    return twi_machine_check(machine, twi_check_crowd(count, radius)) &&
           twi_room_for_found(machine, count);
}

static void push_sharers(twi_machine *machine, const twi_occupancy *grid, const twi_board *board,
                         twi_site site, tw_entity asker) {
    twi_square square = twi_board_square(board, site);
    if (square.count > 0 && make_room(machine, square.count, 0)) {
        for (uint32_t at = square.first; at != TW_NOBODY; at = board->seats.items[at].next) {
            push_agent(machine, grid, at, asker, 0, 0);
        }
    }
}

static void push_neighbours(twi_machine *machine, const twi_occupancy *grid, const twi_board *board,
                            const twi_vicinity *vicinity, tw_entity asker) {
    uint32_t usual[USUAL_AGENTS], *numbers = usual;
    size_t count = twi_board_list(board, vicinity, usual, USUAL_AGENTS);
    if (!twi_spend(machine, twi_search_cost(board, vicinity)) ||
        !make_room(machine, count, (double)vicinity->radius)) {
        return;
    }
    if (count > USUAL_AGENTS) {
        numbers = twi_alloc(machine->allocator, count * sizeof *numbers);
        if (!twi_machine_check(machine, numbers ? TW_OK : TW_NO_MEMORY)) {
            return;
        }
        twi_board_list(board, vicinity, numbers, count);
    }
    for (size_t i = 0; i < count; i++) {
        twi_site site = board->seats.items[numbers[i]].site;
        push_agent(machine, grid, numbers[i], asker,
                   twi_way_along(&grid->lattice, 0, vicinity->centre[0], twi_site_x(site)),
                   twi_way_along(&grid->lattice, 1, vicinity->centre[1], twi_site_y(site)));
    }
    if (numbers != usual) {
        twi_free(machine->allocator, numbers, count * sizeof *numbers);
    }
}

static void push_agents(twi_machine *machine, const twi_machine_step *step,
                        const twi_occupancy *grid, const twi_board *board) {
    twi_site centre = twi_input(machine, step, 0).u;
    tw_entity asker = twi_input(machine, step, 2).u;
    twi_vicinity vicinity;
    if (centre && twi_input(machine, step, 1).f == 0) {
        push_sharers(machine, grid, board, centre, asker);
    } else if (twi_find_vicinity(machine, step, grid, &vicinity)) {
        push_neighbours(machine, grid, board, &vicinity, asker);
    }
}

static twi_expr_cell supply_agents(twi_machine *machine, const twi_machine_step *step) {
    twi_occupancy *grid = twi_grid_of(machine, step->data);
    if (twi_update_board(machine, grid)) {
        push_agents(machine, step, grid, &grid->board);
    }
    return (twi_expr_cell){0};
}

/* ---- Counting and picking in a subset ---- */

typedef struct subset_search {
    const twi_subset_plan *subset;
    uint64_t draw;
} subset_search;

static twi_expr_cell count_subset(twi_machine *machine, const twi_machine_step *step) {
    const twi_subset_plan *subset = ((const subset_search *)step->data)->subset;
    const twi_occupancy *grid = twi_grid_of(machine, subset->grid);
    const twi_board *board = twi_subset_board(machine, subset);
    twi_vicinity vicinity;
    if (!board || !twi_find_vicinity(machine, step, grid, &vicinity)) {
        return (twi_expr_cell){0};
    }
    size_t count = vicinity.radius == 0
                       ? twi_board_square(board, twi_input(machine, step, 0).u).count
                       : twi_board_count(board, &vicinity);
    twi_spend(machine, twi_search_cost(board, &vicinity));
    uint32_t asker = twi_number_of(&grid->roster, twi_input(machine, step, 2).u);
    twi_site own = twi_board_site(board, asker);
    return (twi_expr_cell){count - (own && twi_is_in_vicinity(&vicinity, own))};
}

static twi_expr_cell pick_from_subset(twi_machine *machine, const twi_machine_step *step) {
    const subset_search *search = step->data;
    const twi_board *board = twi_subset_board(machine, search->subset);
    size_t first = machine->found.count;
    if (board) {
        push_agents(machine, step, twi_grid_of(machine, search->subset->grid), board);
    }
    size_t count = machine->found.count - first;
    machine->found.count = first;
    if (count == 0 || !twi_spend(machine, count)) {
        return (twi_expr_cell){0};
    }
    tw_rng rng = {twi_input(machine, step, 3).u, search->draw};
    return machine->found.items[first + tw_random_below(&rng, (uint32_t)count)].who;
}

/* ---- Compiling ---- */

static twi_expr_cell run_steps(twi_machine *machine, const twi_machine_step *step) {
    const twi_grid_plan *grid = step->data;
    return (twi_expr_cell){.i = twi_steps(&grid->lattice, twi_input(machine, step, 0).i,
                                          twi_input(machine, step, 1).i)};
}

void twi_name_offsets(twi_walk *walk, const twi_grid_plan *grid) {
    static const twi_operation steps = {run_steps, TWI_IS_PURE};
    walk->a.type = walk->b.type = TW_I64;
    walk->subject.dx = walk->a;
    walk->subject.dy = walk->b;
    walk->subject.distance =
        TWI_INVOKE(walk->a.scope, TW_I64, &steps, grid, {walk->a.id, walk->b.id}, NULL);
}

/* A search of the grid, but for its operation. Its data is NULL after a complaint. */
static twi_invocation compile_search(twi_scope *scope, const twi_node *radius,
                                     const twi_node *cell) {
    const twi_spot *spot = radius ? &radius->spot : &cell->spot;
    const twi_grid_plan *grid = twi_plan_agents(scope, spot);
    twi_invocation search = {.spot = spot};
    if (grid) {
        search.in[0] = (radius ? twi_centre(scope, spot) : twi_compile_site(scope, cell)).id;
        search.in[1] = (radius ? twi_compile_as(scope, radius, TW_F64) : twi_float(scope, 0)).id;
        search.in[2] = twi_asking_entity(scope).id;
        search.data = scope->draft->status == TW_OK ? grid : NULL;
    }
    return search;
}

static void open_on_grid(twi_scope *scope, twi_walk *walk, const twi_node *radius,
                         const twi_node *cell) {
    static const twi_operation supplier = {supply_agents, TWI_READS};
    twi_invocation search = compile_search(scope, radius, cell);
    if (search.data) {
        search.operation = &supplier;
        twi_open_walk(scope, walk, TWI_SUBJECT_ENTITY, search);
    }
    if (search.data && radius) {
        twi_name_offsets(walk, search.data);
    }
}

void twi_open_within(twi_scope *scope, twi_walk *walk, const twi_node *radius) {
    if (scope->compiler->declared.has_grid) {
        open_on_grid(scope, walk, radius, NULL);
    } else {
        twi_open_in_space(scope, walk, radius);
    }
}

void twi_open_at(twi_scope *scope, twi_walk *walk, const twi_node *cell) {
    open_on_grid(scope, walk, NULL, cell);
}

static bool has_aggregate(const twi_node *node) {
    bool found = twi_is_aggregate_call(node);
    for (const twi_node *child = node->first; child && !found; child = child->next) {
        found = has_aggregate(child);
    }
    return found;
}

/* NULL unless the conditions are the member's own matter, and so can be kept up to date cheaply. */
static const twi_routine *compile_conditions(twi_scope *scope, const twi_node *call) {
    for (const twi_node *child = call->first; child; child = child->next) {
        if (has_aggregate(child)) {
            return NULL;
        }
    }
    if (twi_conditions_depend_on_asker(scope, call)) {
        return NULL;
    }
    twi_routine_draft draft;
    twi_open_routine(scope, &draft, TWI_SUBJECT_ENTITY);
    twi_filter_by_conditions(scope, call);
    const twi_routine *routine = twi_close_routine(scope, &draft);
    return routine && !(routine->reads_far && scope->compiler->is_live) ? routine : NULL;
}

/* Fills in the search but for its operation and its key. NULL if the call needs a walk. The few in
 * one cell are not worth a board of their own. */
static subset_search *plan_subset_search(twi_scope *scope, const twi_node *call,
                                         twi_invocation *search) {
    const twi_node *radius = twi_find_part(call, "within");
    if (!scope->compiler->declared.has_grid || !radius ||
        (radius->kind == TWI_NODE_INTEGER && radius->integer == 0)) {
        return NULL;
    }
    const twi_routine *conditions = compile_conditions(scope, call);
    if (!conditions) {
        return NULL;
    }
    *search = compile_search(scope, radius, NULL);
    subset_search *plan =
        twi_draft_alloc(scope->draft, &scope->compiler->unit->arena, sizeof *plan);
    if (plan) {
        plan->subset = twi_plan_subset(scope, search->data, conditions);
        search->data = plan;
    }
    return plan;
}

bool twi_count_on_grid(twi_scope *scope, const twi_node *call, twi_value *count) {
    static const twi_operation counting = {count_subset, TWI_READS};
    twi_invocation search;
    if (!plan_subset_search(scope, call, &search)) {
        return false;
    }
    search.operation = &counting;
    *count = twi_invoke(scope, TW_I64, search);
    return true;
}

bool twi_pick_on_grid(twi_scope *scope, const twi_node *call, twi_value *picked) {
    static const twi_operation picking = {pick_from_subset, TWI_READS};
    twi_invocation search;
    subset_search *plan = plan_subset_search(scope, call, &search);
    if (!plan) {
        return false;
    }
    plan->draw = scope->compiler->draws++;
    search.operation = &picking;
    search.in[3] = twi_random_key(scope, search.spot).id;
    *picked = twi_invoke(scope, TW_ENTITY, search);
    return true;
}
