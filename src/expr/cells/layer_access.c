#include "expr/cells/layer_access.h"

#include "expr/cells/layers.h"
#include "expr/field.h"
#include "expr/grid/cell_search.h"
#include "expr/grid/occupancy.h"
#include "expr/grid/site.h"
#include "expr/machine/route.h"
#include "expr/machine/subject.h"

/* ---- The cells of a run ---- */

static tw_status open_cells(twi_machine *machine, const void *grid, void *state) {
    TW_TRY(twi_find_cells(machine->seen, state));
    return twi_check_layer_size(machine->seen, twi_grid_of(machine, grid)->lattice.size);
}

/* A rule cannot add a cell, so any change that it makes to them leaves fewer. */
static tw_status check_cells(twi_machine *machine, const void *grid TW_I_UNUSED, void *state,
                             tw_entity changed TW_I_UNUSED) {
    twi_layers *layers = state;
    const tw_archetype *cells = twi_archetype_at(&machine->seen->state, layers->archetype);
    return cells->rows == layers->size[0] * layers->size[1] ? TW_OK
                                                            : twi_find_cells(machine->seen, layers);
}

typedef struct layer_plan {
    uint32_t attachment, slot;
} layer_plan;

/* NULL after a failure. */
static layer_plan *plan_layers(twi_scope *scope) {
    static const twi_attachment_kind kind = {
        .size = sizeof(twi_layers), .open = open_cells, .changed = check_cells};
    const twi_grid_plan *grid = twi_plan_grid(scope, &(twi_spot){"", "", "", 0});
    layer_plan *plan = twi_draft_alloc(scope->draft, &scope->compiler->unit->arena, sizeof *plan);
    if (plan) {
        plan->attachment = twi_attach(scope, &kind, grid);
    }
    return plan;
}

/* ---- Values ---- */

static twi_expr_cell find_value(twi_machine *machine, const twi_machine_step *step) {
    const layer_plan *plan = step->data;
    const twi_layers *layers = machine->attached[plan->attachment];
    size_t row;
    if (!twi_row_of_site(layers, twi_input(machine, step, 0).u, &row)) {
        return (twi_expr_cell){0};
    }
    twi_record record = twi_make_record(0, layers->archetype, row);
    return (twi_expr_cell){
        .u = (uintptr_t)twi_follow(machine, twi_routes_of(machine, record), 0, record, plan->slot)};
}

static void find_values(twi_machine *machine, const twi_machine_step *step,
                        const twi_expr_cell *const *in, twi_expr_cell *out, size_t count) {
    const layer_plan *plan = step->data;
    const twi_layers layers = *(const twi_layers *)machine->attached[plan->attachment];
    twi_record first = twi_make_record(0, layers.archetype, 0);
    const twi_column_route *routes = twi_routes_of(machine, first);
    if (!twi_follow(machine, routes, 0, first, plan->slot) && machine->status != TW_OK) {
        return;
    }
    const twi_column_route route = routes[plan->slot];
    const twi_expr_cell *sites = in[0];
    for (size_t i = 0, row; i < count; i++) {
        out[i].p =
            twi_row_of_site(&layers, sites[i].u, &row) ? twi_end_of_route(&route, row) : NULL;
    }
}

twi_value twi_layer_address(const twi_reference *layer, tw_access access, const twi_spot *spot) {
    static const twi_operation finding = {find_value, TWI_READS_NOTED};
    twi_scope *scope = layer->value.scope;
    layer_plan *plan = plan_layers(scope);
    if (!plan) {
        return twi_no_value(scope);
    }
    plan->slot = twi_type_slot(scope, layer->type, access);
    if (access == TW_READ) {
        twi_note_read(scope, NULL, layer->type, layer->field);
    }
    twi_value address = TWI_INVOKE(scope, TW_I64, &finding, plan, {layer->value.id}, spot);
    return layer->type->storage == TW_CHUNKED ? twi_with_batch_code(address, find_values) : address;
}

static twi_expr_cell find_entity(twi_machine *machine, const twi_machine_step *step) {
    const layer_plan *plan = step->data;
    const twi_layers *layers = machine->attached[plan->attachment];
    size_t row;
    if (!twi_row_of_site(layers, twi_input(machine, step, 0).u, &row)) {
        return (twi_expr_cell){0};
    }
    const tw_archetype *cells = twi_archetype_at(&machine->seen->state, layers->archetype);
    return (twi_expr_cell){.u = twi_entity_in_row(cells, row)};
}

twi_value twi_entity_of_site(twi_value site) {
    static const twi_operation finding = {find_entity, TWI_READS_NOTED};
    const layer_plan *plan = plan_layers(site.scope);
    return plan ? TWI_INVOKE(site.scope, TW_ENTITY, .operation = &finding, .data = plan,
                             .in = {site.id})
                : twi_no_value(site.scope);
}

twi_reference twi_prefer_candidate(twi_reference own) {
    twi_scope *scope = own.value.scope;
    twi_value candidate = twi_candidate(scope);
    if (candidate.id && own.type && twi_is_of_cells(scope->compiler->world, own.type)) {
        bool is_layer = own.type != twi_cell_type(scope->compiler->world);
        own.owner = is_layer ? TWI_OF_SITE : TWI_OF_ENTITY;
        own.value = is_layer ? candidate : twi_entity_of_site(candidate);
    }
    return own;
}

/* ---- Cells that ask ---- */

bool twi_is_cell_asking(const twi_scope *scope) {
    const twi_subject *asker =
        scope->is_machine ? twi_find_subject(scope, TWI_SUBJECT_ENTITY) : NULL;
    return asker ? asker->is_over_cells : scope->is_over_cells;
}

void twi_open_cells_around(twi_scope *scope, twi_walk *walk, const twi_node *within) {
    if (!twi_candidate(scope).id) {
        twi_need_rows(scope, &within->spot);
    }
    twi_walk_cells(scope, walk, within, twi_is_cell_asking(scope) ? TWI_SKIP_CENTRE : 0,
                   &within->spot);
}
