#include "expr/grid/in_space.h"

#include <math.h>

#include "expr/expression.h"
#include "expr/field.h"
#include "expr/grid/roster.h"

enum { SEARCH_COST = 16, USUAL_NEIGHBOURS = 64 };

typedef struct twi_space_plan {
    uint32_t attachment;
    const twi_routine *place;     /* works out an entity's coordinates */
    uint32_t axes[2], periods[2]; /* registers */
} twi_space_plan;

/* An entity's point in the space has its number in the roster. */
typedef struct live_space {
    tw_space *space; /* NULL until it is filled */
    size_t point_count;
    twi_roster roster;
    twi_backlog backlog;
    TWI_ARRAY(tw_neighbour) near;
} live_space;

typedef struct coordinates {
    double x, y;
} coordinates;

/* ---- Keeping the index ---- */

/* Not a number, and so near nothing, for an entity that is not in the space. */
static coordinates locate(twi_machine *machine, const twi_space_plan *plan, tw_entity entity) {
    if (!entity || !twi_run_routine(machine, plan->place, entity)) {
        return (coordinates){NAN, NAN};
    }
    return (coordinates){machine->frame[plan->axes[0]].f, machine->frame[plan->axes[1]].f};
}

static tw_status enrol_all(twi_machine *machine, live_space *live, const twi_found *found,
                           size_t count) {
    uint32_t lowest = UINT32_MAX, highest = 0, number;
    for (size_t i = 0; i < count; i++) {
        uint32_t id = tw_entity_id(found[i].who.u);
        lowest = id < lowest ? id : lowest;
        highest = id > highest ? id : highest;
    }
    TW_TRY(twi_open_roster(&live->roster, machine->allocator, count, lowest, highest));
    for (size_t i = 0; i < count; i++) {
        TW_TRY(twi_enrol(&live->roster, found[i].who.u, &number));
    }
    return TW_OK;
}

static tw_status fill(twi_machine *machine, const twi_space_plan *plan, live_space *live,
                      double radius) {
    tw_space_options options = {.radius = radius > 0 && isfinite(radius) ? radius : 0,
                                .period_x = machine->frame[plan->periods[0]].f,
                                .period_y = machine->frame[plan->periods[1]].f};
    TW_TRY(tw_space_create(machine->allocator, &options, &live->space));
    size_t first = machine->found.count;
    if (!twi_find_candidates(machine, plan->place) ||
        !twi_spend(machine, machine->found.count - first)) {
        return machine->status;
    }
    size_t count = machine->found.count - first;
    machine->found.count = first;
    TW_TRY(enrol_all(machine, live, count ? machine->found.items + first : NULL, count));

    /* The places lie in `near` for the while. */
    live->point_count = live->roster.entities.count;
    TW_TRY(TWI_RESERVE(machine->allocator, &live->near, live->point_count + USUAL_NEIGHBOURS));
    tw_neighbour *places = live->near.items;
    for (size_t i = 0; i < live->point_count; i++) {
        coordinates at = locate(machine, plan, live->roster.entities.items[i]);
        places[i] = (tw_neighbour){at.x, at.y, 0};
    }
    TW_TRY(machine->status);
    return tw_space_fill(live->space, &places->dx, &places->dy, sizeof *places, live->point_count);
}

static tw_status follow(twi_machine *machine, const twi_space_plan *plan, live_space *live,
                        tw_entity entity) {
    coordinates at = locate(machine, plan, entity);
    uint32_t number = twi_number_of(&live->roster, entity);
    TW_TRY(machine->status);
    if (number == 0 && isnan(at.x)) {
        return TW_OK;
    }
    TW_TRY(twi_enrol(&live->roster, entity, &number));
    for (; live->point_count <= number; live->point_count++) {
        TW_TRY(tw_space_add(live->space, NAN, NAN, NULL));
    }
    return tw_space_move(live->space, number, at.x, at.y);
}

static tw_status update(twi_machine *machine, const twi_space_plan *plan, live_space *live,
                        double radius) {
    if (!live->space) {
        return fill(machine, plan, live, radius);
    }
    for (size_t i = 0; i < live->backlog.count; i++) {
        TW_TRY(follow(machine, plan, live, live->backlog.items[i]));
    }
    live->backlog.count = 0;
    return TW_OK;
}

static void clear(live_space *live) {
    tw_space_destroy(&live->space);
    twi_close_roster(&live->roster);
    live->backlog.count = 0;
}

static tw_status space_changed(twi_machine *machine, const void *data TW_I_UNUSED, void *state,
                               tw_entity entity) {
    live_space *live = state;
    if (!entity) {
        clear(live);
    }
    return live->space ? twi_add_to_backlog(machine->allocator, &live->backlog, entity) : TW_OK;
}

static void close_space(twi_machine *machine, const void *data TW_I_UNUSED, void *state) {
    live_space *live = state;
    clear(live);
    TWI_ARRAY_FREE(machine->allocator, &live->backlog);
    TWI_ARRAY_FREE(machine->allocator, &live->near);
}

/* ---- Searching ---- */

/* Its inputs are x, y, the radius and the asker. */
static twi_expr_cell supply_neighbours(twi_machine *machine, const twi_machine_step *step) {
    const twi_space_plan *plan = step->data;
    live_space *live = machine->attached[plan->attachment];
    double x = twi_input(machine, step, 0).f, y = twi_input(machine, step, 1).f;
    double radius = twi_input(machine, step, 2).f;
    tw_entity asker = twi_input(machine, step, 3).u;
    if (!twi_machine_check(machine, update(machine, plan, live, radius))) {
        return (twi_expr_cell){0};
    }
    /* `near` has room for every point, unless some are new. */
    size_t count = tw_space_near(live->space, x, y, radius, live->near.items, live->near.capacity);
    tw_status status = twi_check_crowd(count, radius);
    if (status == TW_OK && count > live->near.capacity) {
        status = TWI_RESERVE(machine->allocator, &live->near, count);
        tw_space_near(live->space, x, y, radius, live->near.items, live->near.capacity);
    }
    if (twi_machine_check(machine, status) && twi_spend(machine, SEARCH_COST) &&
        twi_room_for_found(machine, count)) {
        twi_found *next = machine->found.items + machine->found.count;
        for (const tw_neighbour *at = live->near.items; at < live->near.items + count; at++) {
            tw_entity entity = live->roster.entities.items[at->point];
            *next = (twi_found){{entity}, {.f = at->dx}, {.f = at->dy}};
            next += entity != asker;
        }
        machine->found.count = (size_t)(next - machine->found.items);
    }
    return (twi_expr_cell){0};
}

/* ---- Compiling ---- */

static const twi_space_plan *plan_space(twi_scope *scope) {
    static const twi_attachment_kind kind = {
        .size = sizeof(live_space), .changed = space_changed, .close = close_space};
    twi_compiler *compiler = scope->compiler;
    if (compiler->space) {
        return compiler->space;
    }
    twi_space_plan *plan = twi_draft_alloc(scope->draft, &compiler->unit->arena, sizeof *plan);
    if (!plan) {
        return NULL;
    }
    twi_routine_draft place;
    twi_open_routine(scope, &place, TWI_SUBJECT_ENTITY);
    for (size_t axis = 0; axis < 2; axis++) {
        plan->axes[axis] = twi_hold(twi_compile_of_space(scope, compiler->axes[axis], TW_F64));
    }
    plan->place = twi_close_routine(scope, &place);
    for (size_t axis = 0; axis < 2; axis++) {
        plan->periods[axis] = twi_hold(twi_compile_size(scope, compiler->periods[axis]));
    }
    plan->attachment = twi_attach(scope, &kind, plan);
    twi_watch_routine(scope, plan->attachment, plan->place);
    compiler->space = plan;
    return plan;
}

void twi_open_in_space(twi_scope *scope, twi_walk *walk, const twi_node *radius) {
    static const twi_operation supplier = {supply_neighbours, TWI_READS};
    const twi_compiler *compiler = scope->compiler;
    if (!compiler->axes[0]) {
        twi_complain(scope->draft, &radius->spot,
                     "\"within\" needs the model to declare its space");
        return;
    }
    twi_invocation search = {&supplier, plan_space(scope), .spot = &radius->spot};
    search.in[3] = twi_own_entity(scope, &radius->spot).id;
    search.in[0] = twi_compile_of_space(scope, compiler->axes[0], TW_F64).id;
    search.in[1] = twi_compile_of_space(scope, compiler->axes[1], TW_F64).id;
    search.in[2] = twi_compile_as(scope, radius, TW_F64).id;
    if (scope->draft->status != TW_OK) {
        return;
    }
    twi_open_walk(scope, walk, TWI_SUBJECT_ENTITY, search);
    twi_sift_members(walk, compiler->space->place);
    walk->a.type = walk->b.type = TW_F64;
    walk->subject.dx = walk->a;
    walk->subject.dy = walk->b;
    walk->subject.distance = twi_hypotenuse(walk->a, walk->b);
}
