#include "expr/grid/move.h"

#include <inttypes.h>

#include "expr/expression.h"
#include "expr/field.h"
#include "expr/grid/occupancy.h"
#include "expr/grid/site.h"
#include "expr/machine/address.h"
#include "expr/machine/route.h"
#include "expr/machine/subject.h"

void twi_note_placing(twi_scope *scope, const tw_type *type, const tw_field *field,
                      const twi_spot *spot) {
    const twi_declared *declared = &scope->compiler->declared;
    bool is_coordinate = field == declared->coordinates[0] || field == declared->coordinates[1];
    twi_grid_plan *grid = type == declared->position && (!field || is_coordinate)
                              ? twi_plan_agents(scope, spot)
                              : NULL;
    if (grid) {
        grid->is_checked = true;
    }
    if (grid && field) {
        twi_watch_field(scope, grid->attachment, type, field);
    }
}

/* ---- On a grid ---- */

static int64_t limit_to(int64_t value, int64_t low, int64_t high) {
    return value < low ? low : value > high ? high : value;
}

/* Its inputs are x and y, and what to add to each. */
static twi_expr_cell run_landing(twi_machine *machine, const twi_machine_step *step) {
    const twi_lattice *lattice = &twi_grid_of(machine, step->data)->lattice;
    int64_t at[2], far = INT64_MAX / 2;
    for (size_t axis = 0; axis < 2; axis++) {
        int64_t from = twi_input(machine, step, axis).i, way = twi_input(machine, step, 2 + axis).i;
        int64_t size = lattice->size[axis];
        at[axis] =
            lattice->wraps[axis]
                ? twi_wrap_step(twi_wrap_step(from, size) + twi_wrap_step(way, size), size)
                : limit_to(limit_to(from, -far, far) + limit_to(way, -far, far), 0, size - 1);
    }
    return (twi_expr_cell){twi_site_of(at[0], at[1])};
}

static TWI_NOINLINE void write_site_slowly(const twi_grid_plan *plan, char *position,
                                           twi_site site) {
    const twi_expr_cell at[] = {{.i = twi_site_x(site)}, {.i = twi_site_y(site)}};
    for (size_t axis = 0; axis < 2; axis++) {
        (void)twi_write_cell(NULL, plan->coordinates[axis]->kind, position + plan->offsets[axis],
                             at[axis]);
    }
}

static TWI_NOINLINE tw_status refuse_full_cell(tw_entity agent, twi_site site) {
    return tw_fail(TW_INVALID,
                   "entity %" PRIu64 " cannot move to cell (%" PRId64 ", %" PRId64
                   "), which is full",
                   agent, twi_site_x(site), twi_site_y(site));
}

static inline tw_status move_on_board(const twi_machine *machine, twi_occupancy *grid,
                                      twi_site site) {
    uint32_t number = twi_number_of(&grid->roster, machine->agent);
    if (!twi_board_has_room(&grid->board, site) && twi_board_site(&grid->board, number) != site) {
        return refuse_full_cell(machine->agent, site);
    }
    return machine->is_spawning ? TW_OK : twi_reseat(grid, number, site);
}

/* Its inputs are a cell and the address of the agent's position. Agents that move at once have only
 * the check at the end, since a cell may be about to empty. In turns the board follows, unless
 * nothing has needed it yet. */
static twi_expr_cell run_move(twi_machine *machine, const twi_machine_step *step) {
    const twi_grid_plan *plan = step->data;
    twi_occupancy *grid = twi_grid_of(machine, plan);
    twi_site site = twi_input(machine, step, 0).u;
    char *position = (char *)twi_input(machine, step, 1).p;
    if (!site || !position) {
        return (twi_expr_cell){0};
    }
    if (machine->is_live && (grid->is_filled || plan->has_capacity) &&
        !twi_is_dormant(machine, machine->agent) && twi_update_board(machine, grid)) {
        twi_machine_check(machine, move_on_board(machine, grid, site));
    }
    if (TWI_LIKELY(plan->has_i32s)) {
        *(int32_t *)(position + plan->offsets[0]) = (int32_t)twi_site_x(site);
        *(int32_t *)(position + plan->offsets[1]) = (int32_t)twi_site_y(site);
    } else {
        write_site_slowly(plan, position, site);
    }
    return (twi_expr_cell){0};
}

static twi_value compile_landing(twi_scope *scope, const twi_grid_plan *grid,
                                 const twi_node *move) {
    static const twi_operation landing = {run_landing, TWI_READS_NOTED};
    twi_invocation sum = {.operation = &landing, .data = grid};
    for (size_t axis = 0; axis < 2; axis++) {
        sum.in[2 + axis] = twi_compile_as(scope, axis ? move->last : move->first, TW_I64).id;
        sum.in[axis] = twi_is_named(move, "by")
                           ? twi_compile_of_space(scope, scope->compiler->axes[axis], TW_I64).id
                           : twi_integer(scope, TW_I64, 0).id;
    }
    return twi_invoke(scope, TWI_SITE, sum);
}

static void move_on_grid(twi_scope *scope, const twi_node *move) {
    static const twi_operation moving = {run_move, TWI_ACTS};
    twi_grid_plan *grid = twi_plan_agents(scope, &move->spot);
    if (!grid) {
        return;
    }
    twi_value site = move->first->next ? compile_landing(scope, grid, move)
                                       : twi_compile_site(scope, move->first);
    twi_reference x = twi_own_coordinate(scope, 0);
    twi_value position = twi_address_to_write(&x, &move->spot);
    grid->is_checked |= grid->has_capacity;
    TWI_INVOKE(scope, TW_BOOL, &moving, grid, {site.id, position.id}, &move->spot);
    for (size_t axis = 0; axis < 2; axis++) {
        twi_emit_notice(scope, twi_own_entity(scope, &move->spot).id, grid->position,
                        grid->coordinates[axis]);
    }
}

/* ---- In a space ---- */

/* A value just short of the period can round up to it in an f32. */
static double wrap_single(double value, double period) {
    double wrapped = (float)tw_wrap(value, period);
    return period > 0 && wrapped >= period ? 0 : wrapped;
}

static bool find_axis(twi_scope *scope, size_t axis, const twi_spot *spot, twi_reference *field) {
    scope->compiler->in_space = true;
    *field = twi_refer(scope, scope->compiler->axes[axis]);
    scope->compiler->in_space = false;
    if (field->referent != TWI_REFERS_TO_FIELD || field->owner != TWI_OF_ROW) {
        twi_complain(scope->draft, spot,
                     "\"move\" needs a space whose x and y are fields, such as position.x");
    }
    return scope->draft->status == TW_OK;
}

static twi_value keep_in_space(twi_value value, size_t axis, tw_kind kind, const twi_spot *spot) {
    twi_scope *scope = value.scope;
    const twi_node *period = scope->compiler->periods[axis];
    value = twi_convert(value, twi_type_of_kind(kind), spot);
    if (!period) {
        return value;
    }
    twi_value wrapped =
        TWI_EMIT(scope, TW_F64, MATHS_2,
                 .in = {twi_convert(value, TW_F64, spot).id, twi_compile_size(scope, period).id},
                 .detail.maths_2 = kind == TW_F32 ? wrap_single : tw_wrap);
    return value.type == TW_F64 ? wrapped : TWI_EMIT(scope, TW_I64, TO_INTEGER, .in = {wrapped.id});
}

static void move_in_space(twi_scope *scope, const twi_node *move) {
    twi_reference fields[2];
    if (!find_axis(scope, 0, &move->spot, &fields[0]) ||
        !find_axis(scope, 1, &move->spot, &fields[1])) {
        return;
    }
    twi_id guard = scope->guard;
    twi_value to[2];
    if (move->first->next) {
        to[0] = twi_as_number(twi_compile(scope, move->first), &move->first->spot);
        to[1] = twi_as_number(twi_compile(scope, move->last), &move->last->spot);
    } else {
        twi_value other = twi_compile_as(scope, move->first, TW_ENTITY);
        for (size_t axis = 0; axis < 2; axis++) {
            twi_reference theirs = {
                TWI_REFERS_TO_COMPONENT, TWI_OF_ENTITY, other, fields[axis].type,
                fields[axis].field,      NULL,          NULL};
            twi_narrow_guard(scope, twi_read_reference(&theirs, &move->spot));
            theirs.referent = TWI_REFERS_TO_FIELD;
            to[axis] = twi_read_reference(&theirs, &move->spot);
        }
    }
    const twi_spot *spots[] = {&move->first->spot, &move->last->spot};
    for (size_t axis = 0; axis < 2; axis++) {
        if (twi_is_named(move, "by")) {
            to[axis] =
                twi_operate("+", twi_read_field(&fields[axis], &move->spot), to[axis], spots[axis]);
        }
        to[axis] = keep_in_space(to[axis], axis, fields[axis].field->kind, spots[axis]);
    }
    scope->compiler->in_space = true;
    for (size_t axis = 0; axis < 2; axis++) {
        twi_write_field(scope, scope->compiler->axes[axis], to[axis], spots[axis]);
    }
    scope->compiler->in_space = false;
    twi_widen_guard(scope, guard);
}

void twi_compile_move(twi_scope *scope, const twi_node *move) {
    const twi_compiler *compiler = scope->compiler;
    if (twi_is_named(move, "by") && !move->first->next) {
        twi_complain(scope->draft, &move->first->spot, "write move by (dx, dy)");
    } else if (compiler->declared.has_grid) {
        move_on_grid(scope, move);
    } else if (compiler->axes[0]) {
        move_in_space(scope, move);
    } else {
        twi_complain(scope->draft, &move->spot,
                     "\"move\" needs the model to declare its grid or its space");
    }
}
