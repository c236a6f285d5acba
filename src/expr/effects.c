/* Records spawn, despawn, add, remove and send. It goes row by row, after a tile's steps, so that
 * the order does not depend on where tiles and chunks end. */
#include "expr/run.h"
#include "tickwood/tick.h"

static twi_expr_cell output_at(const twi_run *run, twi_output output, size_t row) {
    return twi_cell_at(twi_output_of(run, output), row);
}

static tw_status make_value(twi_run *run, const twi_recipe *recipe, size_t row, tw_value *value) {
    *value = (tw_value){.key = recipe->type->key, .type = recipe->type};
    if (recipe->settings.count == 0) {
        return TW_OK;
    }
    char *data = (char *)(run->frame + run->program->frame_cells) + recipe->scratch_offset;
    tw_read_defaults(recipe->type, data);
    value->data = data;
    for (size_t i = 0; i < recipe->settings.count; i++) {
        const twi_setting *setting = &recipe->settings.items[i];
        TW_TRY(twi_write_cell(run->context->world, setting->field->kind,
                              data + setting->field->offset, output_at(run, setting->value, row)));
    }
    return TW_OK;
}

static tw_status record(twi_run *run, const twi_effect *effect, size_t row) {
    tw_buffer *later = tw_later(run->chunk, run->first + row);
    tw_entity target = output_at(run, effect->target, row).u;
    if (effect->kind == TWI_EFFECT_SEND) {
        return tw_buffer_send(later,
                              &(tw_message){.sender = run->chunk->entities[run->first + row],
                                            .receiver = target,
                                            .channel = output_at(run, effect->channel, row).p,
                                            .content = output_at(run, effect->content, row).p});
    }
    if (!target) {
        return TW_OK;
    }
    tw_value values[TW_MAX_TERMS];
    size_t count = effect->components.count;
    for (size_t i = 0; i < count; i++) {
        TW_TRY(make_value(run, &effect->components.items[i], row, &values[i]));
    }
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
            if (output_at(run, effects[i].guard, row).u) {
                TW_TRY(record(run, &effects[i], row));
            }
        }
    }
    return TW_OK;
}
