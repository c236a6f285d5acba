#include "model/layers.h"

#include <stdio.h>

#include "base/error.h"
#include "expr/cells/layers.h"
#include "format/matrix_read.h"
#include "model/fields_read.h"
#include "model/files.h"
#include "model/grid.h"
#include "model/rules.h"
#include "model/schema.h"

enum { LONGEST_NAME = 40 }; /* so that "fill NAME" can name a processor */

tw_status twi_at_layer(tw_status status, const char *name) {
    return twi_in_member(twi_in_member(twi_at(status, "layers.%.100s", name), name), "layers");
}

/* ---- Types and files ---- */

static tw_status check_name(const tw_world *world, const char *name) {
    const tw_type *params = tw_find_type(world, "Params");
    const tw_field *param = params ? tw_find_field(params, name) : NULL;
    const tw_type *known = tw_find_type(world, name);
    if (strlen(name) > LONGEST_NAME) {
        return tw_fail(TW_LIMIT, "a layer's name has at most %d bytes", LONGEST_NAME);
    }
    if (param) {
        return tw_fail(TW_INVALID, "a parameter has that name; give the layer another");
    }
    if (known) {
        return tw_fail(TW_INVALID, "%s has that name, and case does not tell them apart",
                       known->name);
    }
    if (twi_is_word_of_cells(name)) {
        return tw_fail(TW_INVALID, "the language has a use for that name; give the layer another");
    }
    return TW_OK;
}

static tw_status check_long_form(const json_t *json, const char **kind) {
    static const char *const keys[] = {"type", "fill", "file", "header", "missing", NULL};
    if (!json_is_object(json)) {
        return tw_fail(
            TW_INVALID,
            "expected a type such as \"f64\", or {\"type\": \"f64\", \"fill\": 1}, not %s",
            twi_json_kind(json));
    }
    TW_TRY(twi_json_check_keys(json, keys));
    bool has_file = json_object_get(json, "file") != NULL;
    if (has_file && json_object_get(json, "fill")) {
        return twi_in_member(tw_fail(TW_INVALID, "give \"fill\" or \"file\", not both"), "fill");
    }
    if (!has_file && (json_object_get(json, "header") || json_object_get(json, "missing"))) {
        return tw_fail(TW_INVALID, "\"header\" and \"missing\" are for a layer with a \"file\"");
    }
    return twi_json_text(json, "type", true, kind);
}

static tw_status define_layer(tw_world *world, const char *name, const json_t *json,
                              const tw_type **type) {
    const char *kind = json_string_value(json);
    TW_TRY(check_name(world, name));
    if (!kind) {
        TW_TRY(check_long_form(json, &kind));
    }
    tw_field field = {.name = TWI_LAYER_FIELD};
    TW_TRY(twi_in_member(twi_read_shape(kind, &field), "type"));
    if (field.form != TW_SCALAR || field.kind == TW_TEXT) {
        tw_fail(TW_INVALID, "a layer holds one number, truth or entity in each cell, not %s", kind);
        return twi_in_member(TW_INVALID, "type");
    }
    return tw_define(world, &(tw_type){.name = name, .fields = &field, .field_count = 1}, type);
}

static tw_status read_file(const json_t *json, const json_t *files, twi_matrix *matrix) {
    const char *path, *text;
    size_t size;
    uint64_t missing;
    TW_TRY(twi_model_file_text(files, json, &path, &text, &size));
    TW_TRY(twi_json_item(json, "header", false, TW_BOOL, &matrix->has_header));
    TW_TRY(twi_json_item(json, "missing", false, matrix->kind, &missing));
    const json_t *given = json_object_get(json, "missing");
    twi_matrix whole = *matrix;
    whole.missing = given && !json_is_null(given) ? &missing : NULL;
    return twi_in_member(twi_at(twi_read_matrix(text, size, &whole), "%.200s", path), "file");
}

/* The layers of a model, while their cells are made. */
typedef struct layer_list {
    int64_t size[2];
    size_t count;
    tw_value values[TWI_MAX_LAYERS]; /* each owns its data */
} layer_list;

static size_t bytes_of(const layer_list *list, const tw_type *layer) {
    return (size_t)(list->size[0] * list->size[1]) * layer->size;
}

static tw_status add_layer(tw_world *world, layer_list *list, const char *name, const json_t *json,
                           const json_t *files) {
    const tw_type *type;
    TW_TRY(define_layer(world, name, json, &type));
    tw_value *value = &list->values[list->count++];
    *value = (tw_value){type->key, type, NULL};
    if (!json_object_get(json, "file")) {
        return TW_OK;
    }
    twi_matrix matrix = {.width = (size_t)list->size[0],
                         .height = (size_t)list->size[1],
                         .kind = type->fields->kind,
                         .items = twi_alloc(tw_world_allocator(world), bytes_of(list, type))};
    value->data = matrix.items;
    return matrix.items ? read_file(json, files, &matrix) : twi_no_memory();
}

static tw_status check_layers(const tw_world *world, const twi_model *model, const json_t *layers,
                              int64_t size[2]) {
    tw_status status = TW_OK;
    if (!json_object_get(model->outline, "grid")) {
        status = tw_fail(TW_INVALID, "they need the model to declare its \"grid\"");
    } else if (json_object_size(layers) > TWI_MAX_LAYERS) {
        status = tw_fail(TW_LIMIT, "there may be at most %d", TWI_MAX_LAYERS);
    } else if (tw_find_type(world, TWI_CELL)) {
        status = tw_fail(TW_INVALID, "their cells have a component " TWI_CELL
                                     ", so give the model's own another name");
    }
    TW_TRY(twi_at_member(status, "layers"));
    TW_TRY(twi_measure_grid(world, model, size));
    if (size[0] * size[1] > TW_MAX_ROWS) {
        tw_fail(TW_LIMIT, "%lld by %lld is past the limit of %d cells for a grid with layers",
                (long long)size[0], (long long)size[1], TW_MAX_ROWS);
        return twi_at_member(TW_LIMIT, "grid");
    }
    return TW_OK;
}

static tw_status add_layers(tw_world *world, layer_list *list, const json_t *layers,
                            const json_t *files) {
    TWI_JSON_EACH(layers, member) {
        const char *name = json_object_iter_key(member);
        TW_TRY(twi_at_layer(add_layer(world, list, name, json_object_iter_value(member), files),
                            name));
    }
    return twi_at_member(twi_create_cells(world, list->size, list->values, list->count), "layers");
}

tw_status twi_make_layers(tw_world *world, const twi_model *model, const json_t *files) {
    const json_t *layers = NULL;
    TW_TRY(twi_at(twi_json_object(model->outline, "layers", false, &layers), "the model"));
    if (json_object_size(layers) == 0) {
        return TW_OK;
    }
    layer_list list = {0};
    TW_TRY(check_layers(world, model, layers, list.size));
    tw_status status = add_layers(world, &list, layers, files);
    for (size_t i = 0; i < list.count; i++) {
        const tw_value *value = &list.values[i];
        twi_free(tw_world_allocator(world), (void *)value->data, bytes_of(&list, value->type));
    }
    return status;
}

/* ---- Fills ---- */

/* Gives a processor without a `user` if the layer has no fill. */
static tw_status compile_fill(const tw_world *world, const twi_model *model, const char *name,
                              const json_t *layer, tw_processor *processor) {
    const json_t *fill = json_object_get(layer, "fill");
    char number[TWI_NUMBER_TEXT];
    const char *text = json_is_true(fill) ? "true" : "false";
    *processor = (tw_processor){0};
    if (!fill || json_is_null(fill)) {
        return TW_OK;
    }
    if (json_is_integer(fill)) {
        snprintf(number, sizeof number, "%lld", json_integer_value(fill));
        text = number;
    } else if (!json_is_boolean(fill)) {
        TW_TRY(twi_expression_text(fill, "fill", number, &text));
    }
    char rule_name[TW_MAX_NAME];
    snprintf(rule_name, sizeof rule_name, "fill %s", name);
    tw_bytes statement = {0};
    twi_writer writer = {.bytes = &statement};
    twi_print(&writer, "%s = %s", name, text);
    const char *statements[] = {(const char *)statement.data};
    tw_expr_rule rule = {
        .name = rule_name, .statements = statements, .statement_count = 1, .space = model->space};
    tw_status status = writer.status;
    if (status == TW_OK) {
        status = tw_expr_compile_processor(world, &rule, processor);
    }
    tw_bytes_free(&statement);
    if (status != TW_OK) {
        /* The place was in a "do" that the model lacks, which starts with "NAME = ". */
        twi_error *error = twi_last_error();
        size_t lead = error->line == 1 ? strlen(name) + strlen(" = ") : 0;
        error->path[0] = '\0';
        error->column -= error->column > lead ? lead : 0;
    }
    return twi_in_member(status, "fill");
}

tw_status twi_fill_layers(tw_world *world, const twi_model *model) {
    const json_t *layers = json_object_get(model->outline, "layers");
    TWI_JSON_EACH(layers, member) {
        const char *name = json_object_iter_key(member);
        tw_processor fill;
        tw_status status = compile_fill(world, model, name, json_object_iter_value(member), &fill);
        if (status == TW_OK && fill.user) {
            status = twi_in_member(tw_apply_processor(world, &fill), "fill");
            fill.release(fill.user);
        }
        TW_TRY(twi_at_layer(status, name));
    }
    return TW_OK;
}

tw_status twi_fill_reads(const tw_world *world, const twi_model *model, twi_field_set *params) {
    const json_t *layers = json_object_get(model->outline, "layers");
    TWI_JSON_EACH(layers, member) {
        tw_processor fill;
        TW_TRY(compile_fill(world, model, json_object_iter_key(member),
                            json_object_iter_value(member), &fill));
        if (fill.user) {
            tw_status status =
                twi_processor_reads(world, &(tw_processor_info){.code = &fill}, params);
            fill.release(fill.user);
            TW_TRY(status);
        }
    }
    return TW_OK;
}

/* ---- Parameters that change ---- */

tw_status twi_check_layers_fit(const tw_world *world) {
    if (!twi_cell_type(world)) {
        return TW_OK;
    }
    twi_model model;
    int64_t size[2];
    TW_TRY(twi_read_model(world, &model));
    tw_status status = twi_measure_grid(world, &model, size);
    json_decref(model.outline);
    return status == TW_OK ? twi_check_layer_size(world, size) : status;
}
