#include "model/schema.h"

#include <math.h>
#include <stdio.h>

#include "base/error.h"
#include "ecs/types/type.h"
#include "format/model_resource.h"
#include "format/names.h"
#include "format/values.h"
#include "model/params.h"
#include "tickwood/interrupt.h"

/* ---- Reading ---- */

typedef struct declaration {
    tw_field fields[TW_MAX_FIELDS];
    uint64_t initials[TW_MAX_FIELDS];
} declaration;

static tw_status read_kind(const char *name, tw_kind *kind) {
    twi_nearest nearest = {.wanted = name};
    for (*kind = TW_BOOL; *kind <= TW_TEXT; (*kind)++) {
        if (twi_compare_names(name, tw_kind_name(*kind)) == 0) {
            return TW_OK;
        }
        twi_nearest_offer(&nearest, tw_kind_name(*kind));
    }
    size_t size = strlen(name);
    nearest.best = twi_is_among(name, size, " float double number real float64 ") ? "f64"
                   : twi_is_among(name, size, " int integer long int64 ")         ? "i64"
                   : twi_is_among(name, size, " str string ")                     ? "text"
                   : twi_is_among(name, size, " boolean ")                        ? "bool"
                                                                                  : nearest.best;
    if (nearest.best) {
        return twi_fail_unknown(TW_INVALID, "type", &nearest);
    }
    return tw_fail(TW_INVALID,
                   "there is no type \"%s\"; there are bool, i8 to i64, u8 to u64, f32, f64, "
                   "entity and text",
                   name);
}

tw_status twi_read_shape(const char *text, tw_field *field) {
    char name[TW_MAX_NAME];
    size_t size = strcspn(text, "[");
    snprintf(name, sizeof name, "%.*s", (int)twi_min(size, sizeof name), text);
    TW_TRY(read_kind(name, &field->kind));
    if (!text[size]) {
        return TW_OK;
    }
    if (field->kind == TW_TEXT) {
        return tw_fail(TW_INVALID, "there are no arrays or lists of text");
    }
    const char *length = text + size + 1;
    size_t digits = strspn(length, "0123456789");
    field->form = digits > 0 ? TW_ARRAY : TW_LIST;
    if (strcmp(length + digits, "]") != 0) {
        return tw_fail(TW_INVALID, "write an array as %s[3] and a list as %s[]", name, name);
    }
    if (digits > 0 && (twi_parse_item(length, digits, '.', TW_U32, &field->length) != TWI_PARSED ||
                       field->length == 0 || field->length > TW_MAX_TYPE_SIZE)) {
        return tw_fail(TW_INVALID, "an array holds 1 to %d items", TW_MAX_TYPE_SIZE);
    }
    return TW_OK;
}

static tw_status read_default(const json_t *json, tw_field *field, uint64_t *initial) {
    if (field->form == TW_LIST) {
        return tw_fail(TW_INVALID, "a list starts empty");
    }
    if (field->kind != TW_TEXT) {
        field->initial = initial;
        return twi_item_from_json(json, field->kind, initial);
    }
    field->initial = twi_json_is_text(json) ? json_string_value(json) : NULL;
    return field->initial ? TW_OK
                          : tw_fail(TW_INVALID, "expected text, not %s", twi_json_kind(json));
}

static tw_status read_typed(const json_t *object, tw_field *field) {
    static const char *const keys[] = {"type", "default", NULL};
    const char *shape = NULL;
    TW_TRY(twi_json_check_keys(object, keys));
    TW_TRY(twi_json_text(object, "type", true, &shape));
    return twi_in_member(twi_read_shape(shape, field), "type");
}

static tw_status read_field(const json_t *json, tw_field *field, uint64_t *initial) {
    if (twi_json_is_text(json)) {
        return twi_read_shape(json_string_value(json), field);
    }
    if (!json_is_object(json)) {
        return tw_fail(TW_INVALID,
                       "expected a type such as \"f64\", or {\"type\": \"f64\", \"default\": 1}, "
                       "not %s",
                       twi_json_kind(json));
    }
    TW_TRY(read_typed(json, field));
    const json_t *value = json_object_get(json, "default");
    return value ? twi_at_member(read_default(value, field, initial), "default") : TW_OK;
}

/* A parameter may be just its value, which then shows its type. A list of numbers is an array. */
static tw_status read_param(const json_t *json, tw_field *field, uint64_t *initial) {
    if (json_is_object(json)) {
        TW_TRY(read_typed(json, field));
        const json_t *value = json_object_get(json, "default");
        bool is_set_later = json_is_array(value) || field->form == TW_LIST;
        return value && !is_set_later
                   ? twi_at_member(read_default(value, field, initial), "default")
                   : TW_OK;
    }
    if (json_is_null(json) || (json_is_array(json) && json_array_size(json) == 0)) {
        return tw_fail(TW_INVALID, "expected a number, text, true, false or a list of numbers");
    }
    if (json_is_array(json)) {
        *field = (tw_field){.name = field->name,
                            .kind = TW_I64,
                            .form = TW_ARRAY,
                            .length = (uint32_t)json_array_size(json)};
        for (size_t i = 0; i < field->length; i++) {
            field->kind = json_is_integer(json_array_get(json, i)) ? field->kind : TW_F64;
        }
        return TW_OK;
    }
    field->kind = json_is_integer(json) || twi_json_is_huge(json) ? TW_I64
                  : json_is_real(json)                            ? TW_F64
                  : json_is_string(json)                          ? TW_TEXT
                                                                  : TW_BOOL;
    return read_default(json, field, initial);
}

/* `type` has only its name and its storage so far. */
static tw_status define(tw_world *world, tw_type type, const char *place, const json_t *fields,
                        tw_status (*read)(const json_t *, tw_field *, uint64_t *)) {
    if (!json_is_object(fields) && !json_is_null(fields)) {
        return tw_fail(TW_INVALID, "%.100s: its fields must be an object, not %s", place,
                       twi_json_kind(fields));
    }
    if (json_object_size(fields) > TW_MAX_FIELDS) {
        return tw_fail(TW_LIMIT, "%.100s: it may have at most %d fields", place, TW_MAX_FIELDS);
    }
    declaration declared;
    type.fields = declared.fields;
    TWI_JSON_EACH(fields, member) {
        tw_field *field = &declared.fields[type.field_count];
        uint64_t *initial = &declared.initials[type.field_count++];
        *field = (tw_field){.name = json_object_iter_key(member)};
        tw_status status = read(json_object_iter_value(member), field, initial);
        TW_TRY(twi_in_member(twi_at(status, "%.100s.%.100s", place, field->name), field->name));
    }
    return twi_at(tw_define(world, &type, NULL), "%.100s", place);
}

tw_status twi_define_component(tw_world *world, const char *prefix, const char *name,
                               const json_t *fields, bool is_sparse) {
    char place[128];
    snprintf(place, sizeof place, "%s%.80s", prefix, name);
    const tw_type *known = tw_find_type(world, name);
    if (twi_compare_names(name, TWI_PARAMS) == 0 || twi_is_model_resource(name) ||
        (known && !twi_is_component(world, known))) {
        return tw_fail(TW_INVALID, "%s: the name is reserved; give the component another", place);
    }
    tw_type type = {.name = name, .storage = is_sparse ? TW_SPARSE : TW_CHUNKED};
    return define(world, type, place, fields, read_field);
}

/* Notes the component that one item of `sparse` names, by its key in `components`. */
static tw_status mark_sparse(const json_t *components, const json_t *item, json_t *marked) {
    if (!twi_json_is_text(item)) {
        return tw_fail(TW_INVALID, "expected a component's name, not %s", twi_json_kind(item));
    }
    twi_nearest nearest = {.wanted = json_string_value(item)};
    TWI_JSON_EACH(components, member) {
        const char *name = json_object_iter_key(member);
        if (twi_compare_names(name, nearest.wanted) == 0) {
            return json_object_set_new(marked, name, json_true()) == 0 ? TW_OK : twi_no_memory();
        }
        twi_nearest_offer(&nearest, name);
    }
    return twi_fail_unknown(TW_INVALID, "component", &nearest);
}

static tw_status define_each(tw_world *world, const json_t *file, json_t *marked) {
    const json_t *components = json_object_get(file, "components");
    const json_t *sparse = json_object_get(file, "sparse");
    if (sparse && !json_is_null(sparse) && !json_is_array(sparse)) {
        TW_TRY(twi_at_member(mark_sparse(components, sparse, marked), "sparse"));
    }
    for (size_t i = 0; i < json_array_size(sparse); i++) {
        TW_TRY(tw_check_interrupt());
        tw_status status = mark_sparse(components, json_array_get(sparse, i), marked);
        TW_TRY(twi_in_member(twi_in_item(twi_at(status, "sparse[%zu]", i), i), "sparse"));
    }
    TWI_JSON_EACH(components, member) {
        const char *name = json_object_iter_key(member);
        tw_status status =
            twi_define_component(world, "components.", name, json_object_iter_value(member),
                                 json_object_get(marked, name) != NULL);
        TW_TRY(twi_in_member(twi_in_member(status, name), "components"));
    }
    return TW_OK;
}

tw_status twi_define_components(tw_world *world, const json_t *file) {
    json_t *marked = json_object();
    tw_status status = marked ? define_each(world, file, marked) : twi_no_memory();
    json_decref(marked);
    return status;
}

static tw_status define_resource(tw_world *world, const char *name, const json_t *fields) {
    if (tw_find_type(world, name)) {
        return tw_fail(TW_INVALID, "resources.%.80s: the name is in use; give the resource another",
                       name);
    }
    TW_TRY(twi_define_component(world, "resources.", name, fields, false));
    tw_value defaults = {.type = tw_find_type(world, name)};
    if (defaults.type->field_count == 0) {
        return tw_fail(TW_INVALID, "resources.%.80s: a resource needs at least one field", name);
    }
    return tw_set_resource_values(world, &defaults, 1);
}

tw_status twi_define_resources(tw_world *world, const json_t *resources) {
    TWI_JSON_EACH(resources, member) {
        const char *name = json_object_iter_key(member);
        TW_TRY(twi_in_member(define_resource(world, name, json_object_iter_value(member)), name));
    }
    return TW_OK;
}

tw_status twi_define_params(tw_world *world, const json_t *params) {
    if (json_object_size(params) == 0) {
        return TW_OK;
    }
    TW_TRY(define(world, (tw_type){.name = TWI_PARAMS}, "params", params, read_param));
    tw_value defaults = {.type = tw_find_type(world, TWI_PARAMS)};
    TW_TRY(tw_set_resource_values(world, &defaults, 1));
    void *value = tw_resource_mut_key(world, defaults.type->key);
    if (!value) {
        return TW_NO_MEMORY;
    }
    /* A type holds one default for all of an array's items, so theirs are set here. */
    for (uint32_t i = 0; i < defaults.type->field_count; i++) {
        const tw_field *field = &defaults.type->fields[i];
        const json_t *given = json_object_get(params, field->name);
        given = json_is_object(given) ? json_object_get(given, "default") : given;
        if (json_is_array(given) || (given && field->form == TW_LIST)) {
            tw_status status = twi_list_param_from_json(world, field, given, value);
            TW_TRY(twi_in_member(twi_at(status, "params.%s", field->name), field->name));
        }
    }
    return TW_OK;
}

void *twi_new_value(const tw_allocator *allocator, const tw_type *type) {
    void *value = twi_alloc_aligned(allocator, type->size, twi_max(type->align, TWI_ALIGN));
    if (value) {
        tw_read_defaults(type, value);
    }
    return value;
}

/* ---- Writing ---- */

static void put_shape(twi_writer *writer, const tw_field *field) {
    if (field->form == TW_ARRAY) {
        twi_print(writer, "\"%s[%u]\"", tw_kind_name(field->kind), field->length);
    } else {
        twi_print(writer, "\"%s%s\"", tw_kind_name(field->kind),
                  field->form == TW_LIST ? "[]" : "");
    }
}

/* Up to where the default goes. */
static void open_long_form(twi_writer *writer, const tw_field *field) {
    twi_put_literal(writer, "{\"type\":");
    put_shape(writer, field);
    twi_put_json_key(writer, "default");
}

static void put_default(twi_writer *writer, const tw_field *field, unsigned flags) {
    static const uint64_t zero = 0;
    const void *initial = field->initial ? field->initial : &zero;
    if (field->kind == TW_TEXT) {
        twi_put_json_string(writer, initial);
    } else {
        twi_put_item(writer, field->kind, initial, flags | TWI_QUOTE_NON_FINITE);
    }
}

void twi_put_fields(twi_writer *writer, const tw_type *type) {
    twi_put_open(writer, type->name, '{');
    for (uint32_t i = 0; i < type->field_count; i++) {
        const tw_field *field = &type->fields[i];
        twi_put_json_key(writer, field->name);
        if (twi_has_default(field)) {
            open_long_form(writer, field);
            put_default(writer, field, 0);
            twi_put_u8(writer, '}');
        } else {
            put_shape(writer, field);
        }
    }
    twi_put_u8(writer, '}');
}

void twi_add_if_sparse(twi_writer *writer, const tw_type *type, size_t *listed) {
    if (type->storage != TW_SPARSE) {
        return;
    }
    if ((*listed)++ == 0) {
        twi_put_open(writer, "sparse", '[');
    }
    twi_put_json_comma(writer);
    twi_put_json_string(writer, type->name);
}

void twi_end_sparse(twi_writer *writer, size_t listed) {
    if (listed > 0) {
        twi_put_u8(writer, ']');
    }
}

/* A whole float gets a point, so that it reads back as a float. */
static void put_param(twi_writer *writer, const tw_field *field, const void *value) {
    const char *items = value ? (const char *)value + field->offset : NULL;
    bool is_scalar = field->form == TW_SCALAR;
    size_t count = is_scalar ? 1 : field->length;
    if (field->form == TW_LIST && items) {
        items = tw_list_items((const void *)items, field->kind, &count);
    }
    twi_put(writer, "[", !is_scalar);
    for (size_t i = 0; i < count; i++) {
        twi_put(writer, ",", i > 0);
        if (!items) {
            put_default(writer, field, TWI_KEEP_POINT);
        } else if (field->kind == TW_TEXT) {
            twi_put_json_item(writer, TW_TEXT, items);
        } else {
            twi_put_item(writer, field->kind, items + i * tw_kind_size(field->kind),
                         TWI_KEEP_POINT | TWI_QUOTE_NON_FINITE);
        }
    }
    twi_put(writer, "]", !is_scalar);
}

/* Whether read_param would find the parameter's type from its value alone. */
static bool shows_type(const tw_field *field, const void *value) {
    if (field->form != TW_SCALAR) {
        return field->form == TW_ARRAY && (field->kind == TW_I64 || field->kind == TW_F64);
    }
    if (field->kind == TW_F64) {
        return isfinite(*(const double *)((const char *)value + field->offset));
    }
    return field->kind == TW_I64 || field->kind == TW_TEXT || field->kind == TW_BOOL;
}

void twi_put_params(twi_writer *writer, const tw_type *type, const void *value, bool typed) {
    twi_put_open(writer, "params", '{');
    for (uint32_t i = 0; type && i < type->field_count; i++) {
        const tw_field *field = &type->fields[i];
        bool is_long = typed && value && !shows_type(field, value);
        twi_put_json_key(writer, field->name);
        if (is_long) {
            open_long_form(writer, field);
        }
        put_param(writer, field, value);
        twi_put_literal(writer, is_long ? "}" : "");
    }
    twi_put_u8(writer, '}');
}
