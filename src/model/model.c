/* A world's record of its model, its parameters, and starting one from a native model. */
#include "model/internal.h"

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

tw_status twi_read_outline(const tw_world *world, json_t **outline) {
    const TickwoodModel *model = tw_resource(world, TickwoodModel);
    return twi_json_parse_object(model ? tw_text_string(&model->outline) : "{}", "the stored model",
                                 outline);
}

const char *tw_model_name(const tw_world *world) {
    const TickwoodModel *model = tw_resource(world, TickwoodModel);
    return model ? tw_text_string(&model->name) : "";
}

/* ---- Parameters ---- */

/* `--set KEY=VALUE` does not know the types: it may send a list as text, or text as a number. */
static tw_status read_param(const tw_world *world, const tw_field *field, const json_t *json,
                            void *value) {
    if (field->kind == TW_TEXT && (json_is_number(json) || json_is_boolean(json))) {
        return twi_json_to_text(world, json, (tw_text *)((char *)value + field->offset));
    }
    if (field->form == TW_SCALAR || !json_is_string(json)) {
        return twi_field_from_json(world, field, json, value);
    }
    json_t *list;
    TW_TRY(twi_json_parse(json_string_value(json), json_string_length(json), &list));
    tw_status status = twi_field_from_json(world, field, list, value);
    json_decref(list);
    return status;
}

/* `type` is NULL for a model without parameters. */
static tw_status read_params(const tw_world *world, const tw_type *type, const json_t *params,
                             void *value) {
    TWI_JSON_EACH(params, member) {
        const tw_field *field;
        TW_TRY(twi_find_field(type, json_object_iter_key(member), "parameter", &field));
        tw_status status = read_param(world, field, json_object_iter_value(member), value);
        const TickwoodModel *model = tw_resource(world, TickwoodModel);
        if (status != TW_OK && model && !model->native && strstr(tw_error(), "not a whole")) {
            tw_fail(status, "%s; to allow fractions, write its default with a point, as 1.0",
                    tw_error());
        }
        TW_TRY(twi_at(status, "parameter %s", field->name));
    }
    return TW_OK;
}

static tw_status write_params(tw_world *world, const json_t *params) {
    const tw_type *type = tw_find_type(world, TWI_PARAMS);
    if (!type || twi_is_component(world, type)) {
        return read_params(world, NULL, params, NULL);
    }
    void *value = tw_resource_mut_key(world, type->key);
    return value ? read_params(world, type, params, value)
                 : tw_fail(tw_is_snapshot(world) ? TW_READ_ONLY : TW_NO_MEMORY, "%s", tw_error());
}

tw_status twi_change_params(tw_world *world, const json_t *params) {
    const tw_native_model *model;
    TW_TRY(twi_native_model(world, &model));
    TW_TRY(write_params(world, params));
    return model && model->check ? model->check(world) : TW_OK;
}

static tw_status change_params(tw_world *world, void *params) {
    return twi_change_params(world, params);
}

tw_status tw_set_params(tw_world *world, const char *params) {
    json_t *object;
    TW_TRY(twi_json_parse_object(params ? params : "{}", "params", &object));
    tw_status status =
        json_object_size(object) > 0 ? tw_atomically(world, change_params, object) : TW_OK;
    json_decref(object);
    return status;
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

static tw_status start_native(tw_world *world, const tw_native_model *model, const json_t *params) {
    TW_TRY(store_native(world, model));
    if (!model->params) {
        TW_TRY(read_params(world, NULL, params, NULL));
        return tw_start_native(world, model, NULL);
    }
    const tw_type *type;
    TW_TRY(tw_define(world, model->params, &type));
    void *value = twi_alloc_aligned(NULL, type->size, twi_max(type->align, TWI_ALIGN));
    if (!value) {
        return TW_NO_MEMORY;
    }
    tw_read_defaults(type, value);
    tw_status status = read_params(world, type, params, value);
    if (status == TW_OK) {
        status = tw_start_native(world, model, value);
    }
    twi_free(NULL, value, type->size);
    return status;
}

tw_status tw_start_model(tw_world *world, const tw_library *library, const char *name,
                         const char *params) {
    TW_TRY(tw_set_host(world, tw_library_host(library)));
    if (!name) {
        return tw_set_params(world, params);
    }
    const tw_native_model *model;
    json_t *object;
    TW_TRY(twi_library_find(library, name, &model));
    TW_TRY(twi_json_parse_object(params ? params : "{}", "params", &object));
    tw_status status = start_native(world, model, object);
    json_decref(object);
    return status;
}
