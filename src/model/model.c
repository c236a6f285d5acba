#include "model/model.h"

#include "base/error.h"
#include "model/library.h"
#include "model/model_text.h"
#include "model/params.h"
#include "model/schema.h"

tw_status twi_json_to_text(const tw_world *world, const json_t *json, tw_text *text) {
    tw_bytes bytes = {0};
    twi_writer writer = {.bytes = &bytes};
    twi_put_json(&writer, json);
    tw_status status = writer.status;
    if (status == TW_OK) {
        status = tw_make_text_sized(world, (const char *)bytes.data, bytes.size, text);
    }
    tw_bytes_free(&bytes);
    return status;
}

tw_status twi_store_model(tw_world *world, const char *name, bool native, const json_t *outline) {
    TickwoodModel model = {.native = native};
    TW_TRY(tw_make_text(world, name, &model.name));
    TW_TRY(twi_json_to_text(world, outline, &model.outline));
    return tw_set_resource(world, TW_VALUE(TickwoodModel, &model));
}

twi_model twi_model_of(json_t *outline) {
    const json_t *grid = json_object_get(outline, "grid");
    const json_t *space = grid ? grid : json_object_get(outline, "space");
    const json_t *declarations = json_object_get(outline, "declarations");
    return (twi_model){.outline = outline,
                       .metrics = json_object_get(outline, "metrics"),
                       .space = {.x = json_string_value(json_object_get(space, "x")),
                                 .y = json_string_value(json_object_get(space, "y")),
                                 .width = json_string_value(json_object_get(space, "width")),
                                 .height = json_string_value(json_object_get(space, "height")),
                                 .declarations = json_string_value(declarations)}};
}

tw_status twi_read_model(const tw_world *world, twi_model *model) {
    const TickwoodModel *stored = tw_resource(world, TickwoodModel);
    json_t *outline;
    tw_status status = twi_json_parse_object(stored ? tw_text_string(&stored->outline) : NULL,
                                             "the stored model", &outline);
    *model = twi_model_of(outline);
    return status;
}

const char *tw_model_name(const tw_world *world) {
    const TickwoodModel *model = tw_resource(world, TickwoodModel);
    return model ? tw_text_string(&model->name) : "";
}

/* ---- Starting from a native model ---- */

/* A column is `position.x` or `position__x`. The viewer gets the second. */
static json_t *column_or_null(const char *name) {
    const char *dot = name ? strchr(name, '.') : NULL;
    return dot ? json_sprintf("%.*s" TWI_COLUMN_MARK "%s", (int)(dot - name), name, dot + 1)
               : json_string(name);
}

/* The metrics and the view are kept too, so that they serve when the plug-in is missing. */
static tw_status store_native(tw_world *world, const tw_native_model *model) {
    const tw_native_view *view = &model->view;
    json_t *outline =
        json_pack("{s:s*, s:{}, s:{s:o*, s:o*, s:o*}}", "description", model->description,
                  "metrics", "view", "x", column_or_null(view->x), "y", column_or_null(view->y),
                  "colour", column_or_null(view->colour));
    bool is_whole = outline != NULL;
    for (const tw_native_metric *each = model->metrics; is_whole && each && each->name; each++) {
        is_whole = json_object_set_new(json_object_get(outline, "metrics"), each->name,
                                       json_string(each->expression)) == 0;
    }
    tw_status status = is_whole ? twi_store_model(world, model->name, true, outline)
                                : tw_fail(TW_INVALID, "the model's texts must be UTF-8");
    json_decref(outline);
    return status;
}

tw_status twi_start_from_native(tw_world *world, const tw_native_model *model,
                                const json_t *params) {
    TW_TRY(store_native(world, model));
    if (!model->params) {
        TW_TRY(twi_read_params(world, NULL, params, NULL));
        return tw_start_native(world, model, NULL);
    }
    const tw_type *type;
    TW_TRY(tw_define(world, model->params, &type));
    void *value = twi_new_value(NULL, type);
    tw_status status = value ? twi_read_params(world, type, params, value) : TW_NO_MEMORY;
    if (status == TW_OK) {
        status = tw_start_native(world, model, value);
    }
    twi_free(NULL, value, type->size);
    return status;
}

tw_status twi_start_named(tw_world *world, const tw_library *library, const char *name,
                          const json_t *params) {
    TW_TRY(tw_set_host(world, tw_library_host(library)));
    if (!name) {
        return twi_change_params(world, params);
    }
    const tw_native_model *model;
    const twi_embedded *model_file;
    TW_TRY(twi_library_find(library, name, &model, &model_file));
    if (model) {
        return twi_start_from_native(world, model, params);
    }
    json_t *file;
    TW_TRY(twi_parse_model_text(model_file->bytes, model_file->size, &file));
    tw_status status = twi_start_declared(world, library, file, params);
    json_decref(file);
    return status;
}

tw_status tw_start_model(tw_world *world, const tw_library *library, const char *name,
                         const char *params) {
    json_t *object;
    TW_TRY(twi_json_parse_object(params, "params", &object));
    tw_status status = twi_start_named(world, library, name, object);
    json_decref(object);
    return status;
}
