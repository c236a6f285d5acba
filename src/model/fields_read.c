#include "model/fields_read.h"

#include <stdio.h>

#include "base/error.h"
#include "ecs/types/label.h"
#include "ecs/types/type.h"
#include "ecs/types/value.h"
#include "format/model_resource.h"
#include "format/names.h"
#include "format/values.h"
#include "model/params.h"

/* What one field points at. */
typedef struct leaf {
    char name[2 * TW_MAX_NAME]; /* with room to show that it is too long */
    uint64_t initial;
    tw_enum labels; /* whose list is its own */
} leaf;

typedef tw_status leaf_reader(const json_t *json, tw_field *field, leaf *kept);

typedef struct declaration {
    leaf_reader *read;
    const char *place; /* of the type, for errors */
    size_t count;
    tw_field fields[TW_MAX_FIELDS];
    leaf leaves[TW_MAX_FIELDS];
} declaration;

/* ---- One field ---- */

static tw_status read_kind(const char *name, tw_kind *kind) {
    twi_nearest nearest = {.wanted = name};
    for (*kind = TW_BOOL; *kind <= TW_CHAR; (*kind)++) {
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
    if (field->kind == TW_CHAR && (!text[size] || !twi_is_digit(text[size + 1]))) {
        return tw_fail(TW_INVALID, "write a character array with its length, as char[16]");
    }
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

static tw_status read_default(const json_t *json, tw_field *field, leaf *kept) {
    if (field->form == TW_LIST) {
        return tw_fail(TW_INVALID, "a list starts empty");
    }
    if (tw_field_enum(field)) {
        TW_TRY(twi_field_from_json(NULL, field, json, &kept->initial));
        kept->labels.initial = (int64_t)twi_read_item(field->kind, &kept->initial).whole;
        return TW_OK;
    }
    if (field->kind != TW_TEXT && field->kind != TW_CHAR) {
        field->initial = &kept->initial;
        return twi_item_from_json(json, field->kind, &kept->initial);
    }
    field->initial = twi_json_is_text(json) ? json_string_value(json) : NULL;
    return field->initial ? TW_OK
                          : tw_fail(TW_INVALID, "expected text, not %s", twi_json_kind(json));
}

static tw_status number_in_order(const json_t *names, tw_label *labels) {
    for (size_t i = 0; i < json_array_size(names); i++) {
        const json_t *name = json_array_get(names, i);
        if (!twi_json_is_text(name)) {
            tw_fail(TW_INVALID, "a label is a name, not %s; put it in quotes", twi_json_kind(name));
            return twi_in_item(TW_INVALID, i);
        }
        labels[i] = (tw_label){json_string_value(name), (int64_t)i};
    }
    return TW_OK;
}

/* A list of names, which are numbered from 0, or an object of names and their numbers. */
static tw_status read_labels(const json_t *json, tw_field *field, leaf *kept) {
    size_t count = json_array_size(json) + json_object_size(json);
    if (field->form != TW_SCALAR || !twi_is_integer_kind(field->kind)) {
        return tw_fail(TW_INVALID, "only a single integer can have labels");
    }
    if (count == 0 || count > TW_MAX_LABELS) {
        return tw_fail(TW_INVALID,
                       "expected 1 to %d labels, such as [red, blue] or {red: 1, blue: 2}",
                       TW_MAX_LABELS);
    }
    tw_label *labels = twi_alloc_zeroed(NULL, count * sizeof *labels);
    if (!labels) {
        return TW_NO_MEMORY;
    }
    kept->labels = (tw_enum){0, labels, count};
    field->length = TW_LABELLED;
    field->initial = &kept->labels;
    if (json_is_array(json)) {
        return number_in_order(json, labels);
    }
    TWI_JSON_EACH(json, member) {
        const char *name = json_object_iter_key(member);
        uint64_t item = 0;
        TW_TRY(twi_at_member(twi_item_from_json(json_object_iter_value(member), field->kind, &item),
                             name));
        *labels++ = (tw_label){name, (int64_t)twi_read_item(field->kind, &item).whole};
    }
    return TW_OK;
}

static tw_status read_typed(const json_t *object, tw_field *field, leaf *kept) {
    static const char *const keys[] = {"type", "default", "labels", NULL};
    const json_t *labels = json_object_get(object, "labels");
    const char *shape = "i32";
    TW_TRY(twi_json_check_keys(object, keys));
    TW_TRY(twi_json_text(object, "type", !labels, &shape));
    TW_TRY(twi_in_member(twi_read_shape(shape, field), "type"));
    return labels ? twi_at_member(read_labels(labels, field, kept), "labels") : TW_OK;
}

static tw_status read_field(const json_t *json, tw_field *field, leaf *kept) {
    if (twi_json_is_text(json)) {
        return twi_read_shape(json_string_value(json), field);
    }
    if (!json_is_object(json)) {
        return tw_fail(TW_INVALID,
                       "expected a type such as \"f64\", or {\"type\": \"f64\", \"default\": 1}, "
                       "not %s",
                       twi_json_kind(json));
    }
    TW_TRY(read_typed(json, field, kept));
    const json_t *value = json_object_get(json, "default");
    return value ? twi_at_member(read_default(value, field, kept), "default") : TW_OK;
}

/* A parameter may be just its value, which then shows its type. A list of numbers is an array. */
static tw_status read_param(const json_t *json, tw_field *field, leaf *kept) {
    if (json_is_object(json)) {
        TW_TRY(read_typed(json, field, kept));
        const json_t *value = json_object_get(json, "default");
        bool is_set_later = json_is_array(value) || field->form == TW_LIST;
        return value && !is_set_later ? twi_at_member(read_default(value, field, kept), "default")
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
    return read_default(json, field, kept);
}

/* ---- Structs ---- */

static tw_status read_members(declaration *self, const char *path, const json_t *fields);

static tw_status at_path(const declaration *self, tw_status status, const char *path) {
    return twi_at(status, "%.100s.%s", self->place, path);
}

static tw_status too_many_fields(void) {
    return tw_fail(TW_LIMIT, "it may have at most %d fields", TW_MAX_FIELDS);
}

/* {"fields": {...}}, with a "length" if it is an array of them. */
static tw_status read_struct(declaration *self, const char *path, const json_t *json) {
    static const char *const keys[] = {"fields", "length", NULL};
    const json_t *fields = json_object_get(json, "fields");
    uint32_t length = 1;
    TW_TRY(at_path(self, twi_json_check_keys(json, keys), path));
    TW_TRY(at_path(self, twi_json_item(json, "length", false, TW_U32, &length), path));
    if (json_object_size(fields) == 0 || length == 0) {
        return at_path(self, tw_fail(TW_INVALID, "a struct needs a field, and an array an item"),
                       path);
    }
    if (!json_object_get(json, "length")) {
        return twi_in_member(read_members(self, path, fields), "fields");
    }
    for (uint32_t i = 0; i < length; i++) {
        char item[sizeof self->leaves->name + 16];
        snprintf(item, sizeof item, "%s.%u", path, (unsigned)i);
        TW_TRY(twi_in_member(read_members(self, item, fields), "fields"));
    }
    return TW_OK;
}

static tw_status read_member(declaration *self, const char *parent, const char *name,
                             const json_t *json) {
    char path[sizeof self->leaves->name];
    size_t size = (size_t)snprintf(path, sizeof path, "%s%s%s", parent, *parent ? "." : "", name);
    if (self->read == read_field && json_object_get(json, "fields")) {
        return size > TW_MAX_NAME
                   ? at_path(self, tw_fail(TW_LIMIT, "a name is at most %d bytes", TW_MAX_NAME),
                             path)
                   : read_struct(self, path, json);
    }
    if (self->count == TW_MAX_FIELDS) {
        return at_path(self, too_many_fields(), path);
    }
    tw_field *field = &self->fields[self->count];
    leaf *kept = &self->leaves[self->count++];
    *kept = (leaf){0};
    *field = (tw_field){.name = memcpy(kept->name, path, sizeof path)};
    return at_path(self, self->read(json, field, kept), path);
}

static tw_status read_members(declaration *self, const char *path, const json_t *fields) {
    TWI_JSON_EACH(fields, member) {
        const char *name = json_object_iter_key(member);
        TW_TRY(twi_in_member(read_member(self, path, name, json_object_iter_value(member)), name));
    }
    return TW_OK;
}

static tw_status define(tw_world *world, tw_type type, const char *place, const json_t *fields,
                        leaf_reader *read) {
    if (!json_is_object(fields) && !json_is_null(fields)) {
        return tw_fail(TW_INVALID, "%.100s: its fields must be an object, not %s", place,
                       twi_json_kind(fields));
    }
    if (json_object_size(fields) > TW_MAX_FIELDS) {
        return twi_at(too_many_fields(), "%.100s", place);
    }
    declaration declared;
    declared.read = read;
    declared.place = place;
    declared.count = 0;
    tw_status status = read_members(&declared, "", fields);
    if (status == TW_OK) {
        type.fields = declared.fields;
        type.field_count = (uint32_t)declared.count;
        status = twi_at(tw_define(world, &type, NULL), "%.100s", place);
    }
    for (size_t i = 0; i < declared.count; i++) {
        const tw_enum *labels = &declared.leaves[i].labels;
        twi_free(NULL, (void *)labels->labels, labels->label_count * sizeof(tw_label));
    }
    return status;
}

tw_status twi_define_fields(tw_world *world, tw_type type, const char *place,
                            const json_t *fields) {
    return define(world, type, place, fields, read_field);
}

tw_status twi_define_param_fields(tw_world *world, const json_t *params) {
    return define(world, (tw_type){.name = TWI_PARAMS}, "params", params, read_param);
}
