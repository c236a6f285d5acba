/* Records spawn, despawn, add, remove and send. It goes row by row, after a tile's steps, so that
 * the order does not depend on where tiles and chunks end. */
#include "ecs/types/as_text.h"
#include "expr/cells/layers.h"
#include "expr/run.h"

static tw_status set_field(const tw_world *world, const tw_field *field, void *place,
                           twi_expr_cell cell) {
    if (field->kind == TW_CHAR) {
        return twi_field_from_text(NULL, field, twi_text_of(cell), strlen(twi_text_of(cell)),
                                   place);
    }
    return twi_write_cell(world, field->kind, place, cell);
}

static tw_status make_value(const twi_output_row *row, const twi_recipe *recipe, tw_value *value) {
    *value = (tw_value){.key = recipe->type->key, .type = recipe->type};
    if (recipe->settings.count == 0) {
        return TW_OK;
    }
    char *data = (char *)(row->frame + row->program->frame_cells) + recipe->scratch_offset;
    tw_read_defaults(recipe->type, data);
    value->data = data;
    for (size_t i = 0; i < recipe->settings.count; i++) {
        const twi_setting *setting = &recipe->settings.items[i];
        TW_TRY(set_field(row->world, setting->field, data + setting->field->offset,
                         twi_output_in(row, setting->value)));
    }
    return TW_OK;
}

tw_status twi_effect_values(const twi_output_row *row, const twi_effect *effect, tw_value *values) {
    tw_entity target = effect->cell_key ? twi_output_in(row, effect->target).u : 0;
    if (target && tw_has_key(row->world, target, effect->cell_key)) {
        TW_TRY(twi_refuse_cell(row->world, target));
    }
    for (size_t i = 0; i < effect->components.count; i++) {
        TW_TRY(make_value(row, &effect->components.items[i], &values[i]));
    }
    return TW_OK;
}

tw_message twi_effect_message(const twi_output_row *row, const twi_effect *effect) {
    return (tw_message){.sender = row->entity,
                        .receiver = twi_output_in(row, effect->target).u,
                        .channel = twi_output_in(row, effect->channel).p,
                        .content = twi_output_in(row, effect->content).p};
}

tw_status twi_record_effect(const twi_output_row *row, const twi_effect *effect, tw_buffer *later) {
    if (effect->kind == TWI_EFFECT_SEND) {
        tw_message message = twi_effect_message(row, effect);
        return tw_buffer_send(later, &message);
    }
    tw_entity target = twi_output_in(row, effect->target).u;
    if (!target) {
        return TW_OK;
    }
    tw_value values[TW_MAX_TERMS];
    size_t count = effect->components.count;
    TW_TRY(twi_effect_values(row, effect, values));
    switch (effect->kind) {
    case TWI_EFFECT_SPAWN:
        return tw_buffer_spawn_values(later, &target, values, count);
    case TWI_EFFECT_ADD:
        return tw_buffer_add_values(later, target, values, count);
    case TWI_EFFECT_REMOVE:
        for (size_t i = 0; i < count; i++) {
            TW_TRY(tw_buffer_remove_type(later, target, values[i].type));
        }
        return TW_OK;
    default:
        return tw_buffer_despawn(later, target);
    }
}

tw_status twi_defer_effects(twi_run *run, void *user TW_I_UNUSED) {
    const twi_effect *effects = run->program->effects.items;
    size_t count = run->program->effects.count;
    while (count > 0 && !twi_any_true(twi_output_of(run, effects->guard), run->count)) {
        effects++;
        count--;
    }
    for (size_t row = 0; count > 0 && row < run->count; row++) {
        for (size_t i = 0; i < count; i++) {
            if (twi_cell_at(twi_output_of(run, effects[i].guard), row).u) {
                twi_output_row outputs = {run->context->world, run->program, run->frame, row,
                                          run->chunk->entities[run->first + row]};
                TW_TRY(twi_record_effect(&outputs, &effects[i],
                                         tw_later(run->chunk, run->first + row)));
            }
        }
    }
    return TW_OK;
}
