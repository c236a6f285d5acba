#include "models/scene.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static tw_status set_params(const tw_type *type, const char *settings, char *params) {
    char name[TW_MAX_NAME + 1];
    double number;
    for (int used; sscanf(settings, " %48[^=]=%lf%n", name, &number, &used) == 2;
         settings += used) {
        const tw_field *field = tw_find_field(type, name);
        if (!field) {
            return tw_fail(TW_NOT_FOUND, "no parameter %s", name);
        }
        if (field->kind == TW_I32) {
            memcpy(params + field->offset, &(int32_t){(int32_t)number}, sizeof(int32_t));
        } else {
            memcpy(params + field->offset, &number, sizeof number);
        }
    }
    return *settings ? tw_fail(TW_INVALID, "cannot read the setting \"%s\"", settings) : TW_OK;
}

static tw_status start(tw_world *world, const tw_native_model *model, const char *settings) {
    if (!model->params) {
        return tw_start_native(world, model, NULL);
    }
    const tw_type *type;
    TW_TRY(tw_define(world, model->params, &type));
    char *params = malloc(type->size);
    if (!params) {
        return tw_set_error(TW_NO_MEMORY, NULL);
    }
    tw_read_defaults(type, params);
    tw_status status = set_params(type, settings, params);
    if (status == TW_OK) {
        status = tw_start_native(world, model, params);
    }
    free(params);
    return status;
}

tw_status start_scene(const char *name, const char *settings, const tw_world_options *options,
                      tw_world **world) {
    const tw_native_model *model = tw_find_bundled_model(name);
    if (!model) {
        return tw_fail(TW_NOT_FOUND, "no model %s", name);
    }
    TW_TRY(tw_create(options, world));
    tw_status status = start(*world, model, settings);
    if (status != TW_OK) {
        tw_destroy(world);
    }
    return status;
}
