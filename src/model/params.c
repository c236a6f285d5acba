#include "model/params.h"

#include "base/error.h"
#include "ecs/query/loop_status.h"
#include "format/names.h"
#include "format/values.h"
#include "model/layers.h"
#include "model/library.h"
#include "model/model.h"

tw_status twi_list_param_from_json(const tw_world *world, const tw_field *field, const json_t *json,
                                   void *value) {
    bool may_be_alone = field->form == TW_LIST || field->length == 1;
    if (!may_be_alone || json_is_array(json) || json_is_null(json)) {
        return twi_field_from_json(world, field, json, value);
    }
    json_t *list = json_pack("[O]", json);
    tw_status status = list ? twi_field_from_json(world, field, list, value) : twi_no_memory();
    json_decref(list);
    return status;
}

/* `--set KEY=VALUE` does not know the types: it may send a list as text, or text as a number. */
static tw_status read_param(const tw_world *world, const tw_field *field, const json_t *json,
                            void *value) {
    if (field->kind == TW_TEXT &&
        (json_is_number(json) || twi_json_is_huge(json) || json_is_boolean(json))) {
        return twi_json_to_text(world, json, (tw_text *)((char *)value + field->offset));
    }
    if (field->form == TW_SCALAR || field->kind == TW_CHAR) {
        return twi_field_from_json(world, field, json, value);
    }
    if (!twi_json_is_text(json)) {
        return twi_list_param_from_json(world, field, json, value);
    }
    json_t *list;
    TW_TRY(twi_json_parse(json_string_value(json), json_string_length(json), &list));
    tw_status status = twi_list_param_from_json(world, field, list, value);
    json_decref(list);
    return status;
}

tw_status twi_read_params(const tw_world *world, const tw_type *type, const json_t *params,
                          void *value) {
    TWI_JSON_EACH(params, member) {
        const tw_field *field;
        TW_TRY(twi_find_field(type, json_object_iter_key(member), "parameter", &field));
        tw_status status = read_param(world, field, json_object_iter_value(member), value);
        const TickwoodModel *model = tw_resource(world, TickwoodModel);
        if (status != TW_OK && model && !model->native &&
            twi_last_error()->cause == TWI_CAUSE_NOT_WHOLE) {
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
        return twi_read_params(world, NULL, params, NULL);
    }
    void *value = tw_resource_mut_key(world, type->key);
    return value ? twi_read_params(world, type, params, value)
                 : tw_fail(tw_is_snapshot(world) ? TW_READ_ONLY : TW_NO_MEMORY, "%s", tw_error());
}

tw_status twi_check_params(const tw_world *world) {
    const tw_native_model *model;
    TW_TRY(twi_native_model(world, &model));
    TW_TRY(twi_check_layers_fit(world));
    return model && model->check ? twi_after_callback(model->check(world)) : TW_OK;
}

tw_status twi_change_params(tw_world *world, const json_t *params) {
    if (json_object_size(params) == 0) {
        return TW_OK;
    }
    TW_TRY(write_params(world, params));
    return twi_check_params(world);
}

static tw_status change_params(tw_world *world, void *params) {
    return twi_change_params(world, params);
}

tw_status tw_set_params(tw_world *world, const char *params) {
    json_t *object;
    TW_TRY(twi_json_parse_object(params, "params", &object));
    tw_status status =
        json_object_size(object) > 0 ? tw_atomically(world, change_params, object) : TW_OK;
    json_decref(object);
    return status;
}
