#include "expr/machine/change.h"

#include "expr/machine/flow.h"
#include "tickwood/link.h"

static twi_output_row outputs_of(const twi_machine *machine) {
    return (twi_output_row){machine->world, machine->unit_program, machine->frame, 0,
                            machine->agent};
}

static size_t count_apart_from_links(const tw_world *world) {
    return world->state.entity_count - world->state.link_count;
}

static tw_status despawn(tw_world *world, tw_entity *entity) {
    bool is_link = world->state.link_count > 0 && tw_has_key(world, *entity, TW_KEY(TwLink));
    size_t left = count_apart_from_links(world) - !is_link;
    TW_TRY(tw_despawn(world, *entity));
    if (count_apart_from_links(world) != left) {
        *entity = 0;
    }
    return TW_OK;
}

/* `entity` becomes the one that changed, or 0 if a despawn took more than links with it. */
static tw_status apply(tw_world *world, twi_effect_kind kind, tw_entity *entity,
                       const tw_value *values, size_t count) {
    tw_entity target = *entity;
    switch (kind) {
    case TWI_EFFECT_SPAWN:
        return tw_spawn_values(world, entity, values, count);
    case TWI_EFFECT_ADD:
        return tw_add_values(world, target, values, count);
    case TWI_EFFECT_REMOVE:
        for (size_t i = 0; i < count && tw_alive(world, target); i++) {
            TW_TRY(tw_remove_key(world, target, values[i].key));
        }
        return TW_OK;
    default:
        return despawn(world, entity);
    }
}

static twi_expr_cell change_now(twi_machine *machine, const twi_machine_step *step) {
    const twi_effect *effect = step->data;
    twi_output_row outputs = outputs_of(machine);
    tw_entity entity = twi_output_in(&outputs, effect->target).u;
    tw_value values[TW_MAX_TERMS];
    if ((effect->kind == TWI_EFFECT_SPAWN || tw_alive(machine->world, entity)) &&
        twi_machine_check(machine, twi_effect_values(&outputs, effect, values))) {
        twi_begin_restructuring(machine);
        tw_status status =
            apply(machine->world, effect->kind, &entity, values, effect->components.count);
        twi_end_restructuring(machine, status, entity);
    }
    return (twi_expr_cell){0};
}

static twi_expr_cell change_later(twi_machine *machine, const twi_machine_step *step) {
    twi_output_row outputs = outputs_of(machine);
    twi_machine_check(machine, twi_record_effect(&outputs, step->data, machine->later));
    return (twi_expr_cell){0};
}

static twi_expr_cell send_message(twi_machine *machine, const twi_machine_step *step) {
    twi_output_row outputs = outputs_of(machine);
    tw_message message = twi_effect_message(&outputs, step->data);
    twi_machine_check(machine, tw_send(machine->world, &message));
    return (twi_expr_cell){0};
}

void twi_emit_effect(twi_scope *scope, const twi_effect *effect, const twi_spot *spot) {
    static const twi_operation now = {change_now, TWI_RESTRUCTURES},
                               later = {change_later, TWI_ACTS}, sending = {send_message, TWI_ACTS};
    twi_effect *kept = twi_draft_alloc(scope->draft, &scope->compiler->unit->arena, sizeof *kept);
    if (kept) {
        *kept = *effect;
        const twi_operation *operation = effect->kind == TWI_EFFECT_SEND ? &sending
                                         : scope->compiler->is_live      ? &now
                                                                         : &later;
        TWI_INVOKE(scope, TW_BOOL, .operation = operation, .data = kept, .spot = spot);
    }
}
