#include "expr/grid/nearby.h"

#include "expr/expression.h"
#include "expr/grid/in_space.h"
#include "expr/grid/site.h"
#include "expr/machine/reach.h"

/* ---- Listing ---- */

void twi_list_widely(twi_machine *machine, const twi_occupancy *grid, const twi_vicinity *vicinity,
                     twi_listing *listing) {
    size_t count = twi_board_list(&grid->board, vicinity, listing->usual, TWI_USUAL_AGENTS);
    if (!twi_spend(machine, twi_search_cost(&grid->board, vicinity->radius)) ||
        !twi_machine_check(machine, twi_check_crowd(count, (double)vicinity->radius))) {
        return;
    }
    if (count > TWI_USUAL_AGENTS) {
        uint32_t *numbers = twi_alloc(machine->allocator, count * sizeof *numbers);
        if (!twi_machine_check(machine, numbers ? TW_OK : TW_NO_MEMORY)) {
            return;
        }
        twi_board_list(&grid->board, vicinity, numbers, count);
        listing->numbers = numbers;
    }
    listing->count = count;
}

static twi_expr_cell supply_agents(twi_machine *machine, const twi_machine_step *step) {
    twi_occupancy *grid = twi_grid_of(machine, step->data);
    twi_site centre = twi_input(machine, step, 0).u;
    twi_listing near;
    twi_list_agents(machine, step, grid, &near);
    twi_found *found = twi_room_for_found(machine, near.count);
    size_t count = 0;
    for (size_t i = 0; found && i < near.count; i++) {
        tw_entity entity = grid->roster.entities.items[near.numbers[i]];
        twi_site site = grid->board.seats.items[near.numbers[i]].site;
        found[count] = (twi_found){
            {entity},
            {.i = twi_way_along(&grid->lattice, 0, twi_site_x(centre), twi_site_x(site))},
            {.i = twi_way_along(&grid->lattice, 1, twi_site_y(centre), twi_site_y(site))}};
        count += entity != twi_input(machine, step, 2).u;
    }
    machine->found.count += count;
    twi_close_listing(machine, &near);
    return (twi_expr_cell){0};
}

/* ---- Compiling ---- */

static twi_expr_cell run_steps(twi_machine *machine, const twi_machine_step *step) {
    const twi_grid_plan *grid = step->data;
    return (twi_expr_cell){.i = twi_steps(&grid->lattice, twi_input(machine, step, 0).i,
                                          twi_input(machine, step, 1).i)};
}

static void run_all_steps(twi_machine *machine TW_I_UNUSED, const twi_machine_step *step,
                          const twi_expr_cell *const *in, twi_expr_cell *restrict out,
                          size_t count) {
    const twi_grid_plan *grid = step->data;
    for (size_t i = 0; i < count; i++) {
        out[i].i = twi_steps(&grid->lattice, in[0][i].i, in[1][i].i);
    }
}

void twi_name_offsets(twi_walk *walk, const twi_grid_plan *grid) {
    static const twi_operation steps = {run_steps, TWI_IS_PURE};
    walk->a.type = walk->b.type = TW_I64;
    walk->subject.dx = walk->a;
    walk->subject.dy = walk->b;
    walk->subject.distance = twi_with_batch_code(
        TWI_INVOKE(walk->a.scope, TW_I64, &steps, grid, {walk->a.id, walk->b.id}, NULL),
        run_all_steps);
}

twi_invocation twi_compile_search(twi_scope *scope, const twi_node *radius, const twi_node *cell) {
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
    twi_invocation search = twi_compile_search(scope, radius, cell);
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
