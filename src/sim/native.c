/* Starts a model that is written in C. */
#include "tickwood/native.h"

#include "ecs/query/loop_status.h"
#include "tickwood/resource.h"

typedef struct start {
    const tw_native_model *model;
    const void *params;
} start;

static tw_status start_model(tw_world *world, void *user) {
    const start *self = user;
    const tw_native_model *model = self->model;
    for (const tw_type *const *type = model->components; type && *type; type++) {
        TW_TRY(tw_define(world, *type, NULL));
    }
    if (model->params) {
        TW_TRY(tw_set_resource_values(world, &(tw_value){0, model->params, self->params}, 1));
    }
    if (model->check) {
        TW_TRY(twi_after_callback(model->check(world)));
    }
    for (const tw_native_processor *each = model->processors; each && each->processor; each++) {
        if (!each->optional) {
            TW_TRY(tw_add_processor_from(world, each->processor, each->priority));
        }
    }
    return model->populate ? twi_after_callback(model->populate(world)) : TW_OK;
}

tw_status tw_start_native(tw_world *world, const tw_native_model *model, const void *params) {
    return tw_atomically(world, start_model, &(start){model, params});
}
