#include "expr/grid/site.h"

#include "expr/cells/layers.h"
#include "expr/expression.h"
#include "expr/field.h"
#include "expr/grid/occupancy.h"
#include "expr/machine/address.h"
#include "expr/machine/reach.h"
#include "expr/machine/route.h"

/* ---- Operations ---- */

/* Its inputs are an entity and the address of its position, which it may have lost this turn. */
static twi_expr_cell run_here(twi_machine *machine, const twi_machine_step *step) {
    const char *position = twi_input(machine, step, 1).p;
    const twi_occupancy *grid = twi_grid_of(machine, step->data);
    return (twi_expr_cell){
        position ? twi_read_site(machine, grid, twi_input(machine, step, 0).u, position) : 0};
}

static twi_expr_cell run_site_at(twi_machine *machine, const twi_machine_step *step) {
    return (twi_expr_cell){twi_site_at(&twi_grid_of(machine, step->data)->lattice,
                                       twi_input(machine, step, 0).i,
                                       twi_input(machine, step, 1).i)};
}

static twi_expr_cell run_site_of_entity(twi_machine *machine, const twi_machine_step *step) {
    const twi_occupancy *grid = twi_grid_of(machine, step->data);
    return (twi_expr_cell){twi_find_agent(machine, grid, twi_input(machine, step, 0).u)};
}

static twi_expr_cell run_settled_site(twi_machine *machine, const twi_machine_step *step) {
    const twi_occupancy *grid = twi_grid_of(machine, step->data);
    tw_entity entity = twi_input(machine, step, 0).u;
    const char *position = twi_look_up(machine, entity, grid->plan->slot);
    if (!position || twi_is_unborn(machine, entity)) {
        return (twi_expr_cell){0};
    }
    return (twi_expr_cell){twi_site_of_position(grid, position)};
}

/* None reads as zero, as a missing entity does. */
static twi_expr_cell run_site_y(twi_machine *machine, const twi_machine_step *step) {
    twi_site site = twi_input(machine, step, 0).u;
    return (twi_expr_cell){.i = site ? twi_site_y(site) : 0};
}

static twi_expr_cell run_is_empty(twi_machine *machine, const twi_machine_step *step) {
    twi_occupancy *grid = twi_grid_of(machine, step->data);
    twi_site site = twi_input(machine, step, 0).u;
    if (!site || !twi_update_board(machine, grid)) {
        return (twi_expr_cell){0};
    }
    twi_square square = twi_board_square(&grid->board, site);
    return (twi_expr_cell){.i = -twi_has_only(grid, square, twi_input(machine, step, 1).u)};
}

static void run_are_empty(twi_machine *machine, const twi_machine_step *step,
                          const twi_expr_cell *const *in, twi_expr_cell *restrict out,
                          size_t count) {
    twi_occupancy *grid = twi_grid_of(machine, step->data);
    const twi_expr_cell *sites = in[0], *askers = in[1];
    size_t i = 0;
    for (; i < count && !sites[i].u; i++) {
        out[i].i = 0;
    }
    if (i == count || !twi_update_board(machine, grid)) {
        return;
    }
    for (; i < count; i++) {
        out[i].i = -(sites[i].u &&
                     twi_has_only(grid, twi_board_square(&grid->board, sites[i].u), askers[i].u));
    }
}

/* ---- Compiling ---- */

twi_reference twi_own_coordinate(twi_scope *scope, size_t axis) {
    const twi_declared *declared = &scope->compiler->declared;
    return (twi_reference){TWI_REFERS_TO_FIELD,
                           TWI_OF_ROW,
                           twi_no_value(scope),
                           declared->position,
                           declared->coordinates[axis],
                           NULL,
                           NULL};
}

static twi_value site_of_cell_entity(twi_scope *scope, const twi_spot *spot) {
    const tw_type *cell = twi_cell_type(scope->compiler->world);
    twi_reference axis = {
        TWI_REFERS_TO_FIELD, TWI_OF_ROW, twi_no_value(scope), cell, &cell->fields[0], NULL, NULL};
    twi_value x = twi_read_field(&axis, spot);
    axis.field = &cell->fields[1];
    return twi_site_from(x, twi_read_field(&axis, spot), spot);
}

twi_value twi_here(twi_scope *scope, const twi_spot *spot) {
    static const twi_operation here = {run_here, TWI_READS_NOTED};
    if (!twi_need_machine(scope)) {
        return twi_no_value(scope);
    }
    const twi_subject *subject = twi_find_subject(scope, TWI_SUBJECT_ENTITY);
    if (subject && subject->is_over_cells) {
        return site_of_cell_entity(scope, spot);
    }
    const twi_grid_plan *grid = twi_plan_agents(scope, spot);
    if (!grid) {
        return twi_no_value(scope);
    }
    twi_value self = twi_own_entity(scope, spot);
    twi_value position = twi_no_value(scope);
    for (size_t axis = 0; axis < 2; axis++) {
        twi_reference field = twi_own_coordinate(scope, axis);
        position = twi_address_to_read(&field, spot);
    }
    return TWI_INVOKE(scope, TWI_SITE, &here, grid, {self.id, position.id}, spot);
}

twi_value twi_candidate(twi_scope *scope) {
    const twi_subject *subject = scope->subject;
    return subject && subject->kind == TWI_SUBJECT_CELL ? subject->who : twi_no_value(scope);
}

twi_value twi_centre(twi_scope *scope, const twi_spot *spot) {
    twi_value candidate = twi_candidate(scope);
    return candidate.id ? candidate : twi_here(scope, spot);
}

twi_value twi_site_of_entity(twi_value entity, const twi_spot *spot) {
    static const twi_operation site_of_entity = {run_site_of_entity, TWI_READS};
    const twi_grid_plan *grid = twi_plan_agents(entity.scope, spot);
    return grid ? TWI_INVOKE(entity.scope, TWI_SITE, &site_of_entity, grid, {entity.id}, spot)
                : twi_no_value(entity.scope);
}

twi_value twi_site_of_self(twi_scope *scope, struct twi_subject *self, const twi_spot *spot) {
    twi_subject *innermost = scope->subject;
    scope->subject = self ? self : innermost;
    twi_value site = twi_here(scope, spot);
    scope->subject = innermost;
    return site;
}

twi_value twi_compile_site(twi_scope *scope, const twi_node *node) {
    twi_value value = twi_compile(scope, node);
    if (value.type != TW_ENTITY || twi_is_none(value)) {
        return twi_convert(value, TWI_SITE, &node->spot);
    }
    return twi_site_of_entity(value, &node->spot);
}

static twi_value test_empty(twi_value site, const twi_spot *spot) {
    static const twi_operation is_empty = {run_is_empty, TWI_READS};
    twi_scope *scope = site.scope;
    const twi_grid_plan *grid = twi_plan_agents(scope, spot);
    return grid ? twi_with_batch_code(TWI_INVOKE(scope, TW_BOOL, &is_empty, grid,
                                                 {site.id, twi_asking_entity(scope).id}, spot),
                                      run_are_empty)
                : twi_no_value(scope);
}

bool twi_name_site(twi_scope *scope, const twi_node *name, twi_value *value) {
    if (!scope->compiler->declared.has_grid || scope->compiler->in_space) {
        return false;
    }
    twi_value candidate = twi_candidate(scope);
    if (twi_is_named(name, "here")) {
        *value = twi_here(scope, &name->spot);
    } else if (candidate.id && twi_is_named(name, "cell")) {
        *value = candidate;
    } else if (candidate.id && twi_is_named(name, "empty")) {
        *value = test_empty(candidate, &name->spot);
    } else if ((twi_is_named(name, "empty") || twi_is_named(name, "cell")) &&
               !tw_find_type(scope->compiler->world, name->name)) {
        twi_complain(
            scope->draft, &name->spot,
            "\"%s\" belongs in a search such as random_cell(); an agent's cell is \"here\"",
            name->name);
        *value = twi_no_value(scope);
    } else {
        return false;
    }
    return true;
}

static twi_value site_coordinate(twi_value site, size_t axis) {
    static const twi_operation site_y = {run_site_y, TWI_IS_PURE};
    twi_scope *scope = site.scope;
    if (axis == 1) {
        return TWI_INVOKE(scope, TW_I64, &site_y, NULL, {site.id}, NULL);
    }
    return TWI_EMIT(scope, TW_I64, AND, .in = {site.id, twi_integer(scope, TW_I64, UINT32_MAX).id});
}

twi_value twi_settled_site(twi_value entity, const twi_spot *spot) {
    static const twi_operation settled_site = {run_settled_site, TWI_READS};
    const twi_grid_plan *grid = twi_plan_agents(entity.scope, spot);
    return grid ? TWI_INVOKE(entity.scope, TWI_SITE, &settled_site, grid, {entity.id}, NULL)
                : twi_no_value(entity.scope);
}

twi_value twi_site_member(twi_value site, const twi_node *member) {
    if (twi_is_named(member, "x") || twi_is_named(member, "y")) {
        return site_coordinate(site, twi_is_named(member, "y"));
    }
    if (twi_is_named(member, "empty")) {
        return test_empty(site, &member->spot);
    }
    twi_complain(site.scope->draft, &member->spot,
                 "a cell has no \"%.60s\", only x, y, empty and the model's layers", member->name);
    return twi_no_value(site.scope);
}

twi_value twi_site_from(twi_value x, twi_value y, const twi_spot *spot) {
    static const twi_operation site_at = {run_site_at, TWI_READS_NOTED};
    const twi_grid_plan *grid = twi_plan_grid(x.scope, spot);
    return grid ? TWI_INVOKE(x.scope, TWI_SITE, &site_at, grid, {x.id, y.id}, NULL)
                : twi_no_value(x.scope);
}
