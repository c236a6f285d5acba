/* A type's fields and the parameters, as a model file declares them. A nested struct is written as
 * its leaves, with dots in their names. */
#include <math.h>

#include "ecs/types/as_text.h"
#include "ecs/types/label.h"
#include "ecs/types/type.h"
#include "model/schema.h"
#include "tickwood/text.h"

static void put_shape(twi_writer *writer, const tw_field *field) {
    if (field->form == TW_ARRAY) {
        twi_print(writer, "\"%s[%u]\"", tw_kind_name(field->kind), field->length);
    } else {
        twi_print(writer, "\"%s%s\"", tw_kind_name(field->kind),
                  field->form == TW_LIST ? "[]" : "");
    }
}

static void put_labels(twi_writer *writer, tw_kind kind, const tw_enum *labels) {
    twi_put_open(writer, "labels", '{');
    for (const tw_label *label = labels->labels; label != twi_labels_end(labels); label++) {
        twi_put_item_member(writer, label->name, kind, &label->value);
    }
    twi_put_close(writer, '}');
}

/* Up to where the default goes. */
static void open_long_form(twi_writer *writer, const tw_field *field) {
    twi_put_literal(writer, "{\"type\":");
    put_shape(writer, field);
    if (tw_field_enum(field)) {
        put_labels(writer, field->kind, tw_field_enum(field));
    }
    twi_put_json_key(writer, "default");
}

static void put_default(twi_writer *writer, const tw_field *field, unsigned flags) {
    static const uint64_t zero = 0;
    const void *initial = field->initial ? field->initial : &zero;
    if (field->kind == TW_TEXT || field->kind == TW_CHAR) {
        twi_put_json_string(writer, initial);
    } else if (twi_label_at(field, initial)) {
        twi_put_json_string(writer, twi_label_at(field, initial));
    } else {
        twi_put_item(writer, field->kind, initial, flags | TWI_QUOTE_NON_FINITE);
    }
}

void twi_put_fields(twi_writer *writer, const tw_type *type) {
    twi_put_open(writer, type->name, '{');
    for (uint32_t i = 0; i < type->field_count; i++) {
        const tw_field *field = &type->fields[i];
        twi_put_json_key(writer, field->name);
        if (twi_has_default(field) || tw_field_enum(field)) {
            open_long_form(writer, field);
            put_default(writer, field, 0);
            twi_put_u8(writer, '}');
        } else {
            put_shape(writer, field);
        }
    }
    twi_put_u8(writer, '}');
}

/* A whole float gets a point, so that it reads back as a float. */
static void put_param(twi_writer *writer, const tw_field *field, const void *value) {
    if (twi_shows_as_text(field)) {
        if (value) {
            twi_put_json_field(writer, field, value);
        } else {
            put_default(writer, field, 0);
        }
        return;
    }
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
    if (twi_shows_as_text(field)) {
        return false;
    }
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
