#include <math.h>

#include "base/error.h"
#include "base/number.h"
#include "format/json.h"
#include "format/model_resource.h"
#include "format/names.h"
#include "tickwood/json.h"
#include "tickwood/tickwood.h"

enum { USUAL_COMPONENTS = 32 };

void twi_put_json_sized(twi_writer *writer, const char *text, size_t size) {
    size_t plain = 0;
    twi_put_u8(writer, '"');
    for (size_t i = 0; i < size; i++) {
        unsigned char c = (unsigned char)text[i];
        if (c >= ' ' && c != '"' && c != '\\') {
            continue;
        }
        twi_put(writer, text + plain, i - plain);
        plain = i + 1;
        if (c >= ' ' || c == '\n' || c == '\t') {
            char escape[] = {'\\', (char)(c == '\n' ? 'n' : c == '\t' ? 't' : c)};
            twi_put(writer, escape, sizeof escape);
        } else {
            twi_print(writer, "\\u%04x", c);
        }
    }
    twi_put(writer, text + plain, size - plain);
    twi_put_u8(writer, '"');
}

void twi_put_json_string(twi_writer *writer, const char *text) {
    twi_put_json_sized(writer, text, strlen(text));
}

void twi_put_json_comma(twi_writer *writer) {
    const tw_bytes *bytes = writer->bytes;
    uint8_t last = bytes->size > 0 ? bytes->data[bytes->size - 1] : '[';
    if (last != '[' && last != '{') {
        twi_put_u8(writer, ',');
    }
}

void twi_put_json_key(twi_writer *writer, const char *key) {
    twi_put_json_comma(writer);
    twi_put_json_string(writer, key);
    twi_put_u8(writer, ':');
}

tw_status twi_end_json(twi_writer *writer, size_t start) {
    twi_put_u8(writer, 0);
    writer->bytes->size = writer->status == TW_OK ? writer->bytes->size - 1 : start;
    return writer->status;
}

static size_t format_whole(bool negative, uint64_t magnitude, char text[TWI_NUMBER_TEXT]) {
    size_t size = 1 + negative;
    for (uint64_t rest = magnitude; rest >= 10; rest /= 10) {
        size++;
    }
    text[0] = '-';
    for (size_t at = size; at > negative; magnitude /= 10) {
        text[--at] = (char)('0' + magnitude % 10);
    }
    return size;
}

static size_t format_signed(int64_t value, char text[TWI_NUMBER_TEXT]) {
    return format_whole(value < 0, value < 0 ? 0 - (uint64_t)value : (uint64_t)value, text);
}

static size_t format_word(const char *word, char text[TWI_NUMBER_TEXT]) {
    size_t size = strlen(word);
    memcpy(text, word, size + 1);
    return size;
}

static size_t format_float(double value, bool is_single, char text[TWI_NUMBER_TEXT]) {
    if (!isfinite(value)) {
        return format_word(isnan(value) ? "\"NaN\""
                           : value < 0  ? "\"-Infinity\""
                                        : "\"Infinity\"",
                           text);
    }
    if (value == 0 && signbit(value)) {
        return format_word("-0.0", text); /* readers take "-0" for an integer, and lose its sign */
    }
    return is_single ? twi_format_f32((float)value, text) : twi_format_f64(value, text);
}

/* Any kind but text. */
static size_t format_item(tw_kind kind, const void *item, char text[TWI_NUMBER_TEXT]) {
    switch (kind) {
    case TW_BOOL:
        return format_word(*(const bool *)item ? "true" : "false", text);
    case TW_I8:
        return format_signed(*(const int8_t *)item, text);
    case TW_I16:
        return format_signed(*(const int16_t *)item, text);
    case TW_I32:
        return format_signed(*(const int32_t *)item, text);
    case TW_I64:
        return format_signed(*(const int64_t *)item, text);
    case TW_U8:
        return format_whole(false, *(const uint8_t *)item, text);
    case TW_U16:
        return format_whole(false, *(const uint16_t *)item, text);
    case TW_U32:
        return format_whole(false, *(const uint32_t *)item, text);
    case TW_F32:
        return format_float((double)*(const float *)item, true, text);
    case TW_F64:
        return format_float(*(const double *)item, false, text);
    default:
        return format_whole(false, *(const uint64_t *)item, text);
    }
}

void twi_put_json_item(twi_writer *writer, tw_kind kind, const void *item) {
    char text[TWI_NUMBER_TEXT];
    if (kind == TW_TEXT) {
        twi_put_json_sized(writer, tw_text_string(item), tw_text_size(item));
    } else {
        twi_put(writer, text, format_item(kind, item, text));
    }
}

void twi_put_json_field(twi_writer *writer, const tw_field *field, const void *value) {
    const void *place = (const char *)value + field->offset;
    if (field->form == TW_SCALAR) {
        twi_put_json_item(writer, field->kind, place);
        return;
    }
    size_t count = field->length;
    const char *items = field->form == TW_LIST ? tw_list_items(place, field->kind, &count) : place;
    twi_put_u8(writer, '[');
    for (size_t i = 0; i < count; i++) {
        twi_put(writer, ",", i > 0);
        twi_put_json_item(writer, field->kind, items + i * tw_kind_size(field->kind));
    }
    twi_put_u8(writer, ']');
}

void twi_put_json_value(twi_writer *writer, const tw_type *type, const void *value) {
    twi_put_u8(writer, '{');
    for (uint32_t i = 0; i < type->field_count; i++) {
        twi_put_json_key(writer, type->fields[i].name);
        twi_put_json_field(writer, &type->fields[i], value);
    }
    twi_put_u8(writer, '}');
}

void twi_put_json(twi_writer *writer, const json_t *value) {
    char text[TWI_NUMBER_TEXT];
    if (json_is_object(value)) {
        twi_put_u8(writer, '{');
        TWI_JSON_EACH(value, member) {
            twi_put_json_key(writer, json_object_iter_key(member));
            twi_put_json(writer, json_object_iter_value(member));
        }
        twi_put_u8(writer, '}');
    } else if (json_is_array(value)) {
        twi_put_u8(writer, '[');
        for (size_t i = 0; i < json_array_size(value); i++) {
            twi_put(writer, ",", i > 0);
            twi_put_json(writer, json_array_get(value, i));
        }
        twi_put_u8(writer, ']');
    } else if (json_is_string(value)) {
        twi_put_json_sized(writer, json_string_value(value), json_string_length(value));
    } else if (json_is_integer(value)) {
        twi_put(writer, text, format_signed(json_integer_value(value), text));
    } else if (json_is_real(value)) {
        twi_put(writer, text, format_float(json_real_value(value), false, text));
        twi_put_literal(writer, strpbrk(text, ".e") ? "" : ".0"); /* it stays a float */
    } else {
        twi_put_literal(writer, value ? twi_json_kind(value) : "null");
    }
}

/* ---- Entities and resources ---- */

static size_t list_values(const tw_world *world, tw_entity entity, tw_value *values,
                          size_t capacity) {
    return entity ? tw_list_values(world, entity, values, capacity)
                  : tw_list_resources(world, values, capacity);
}

/* Writes each component of an entity, or for entity 0, each resource. */
static void put_each(twi_writer *writer, const tw_world *world, tw_entity entity,
                     void (*put)(twi_writer *writer, const tw_value *value)) {
    tw_value usual[USUAL_COMPONENTS];
    tw_value *values = usual;
    size_t count = list_values(world, entity, usual, USUAL_COMPONENTS);
    if (count > USUAL_COMPONENTS) {
        values = twi_alloc(NULL, count * sizeof *values);
        if (!values) {
            writer->status = TW_NO_MEMORY;
            return;
        }
        list_values(world, entity, values, count);
    }
    for (size_t i = 0; i < count; i++) {
        put(writer, &values[i]);
    }
    if (values != usual) {
        twi_free(NULL, values, count * sizeof *values);
    }
}

static void put_nested(twi_writer *writer, const tw_value *value) {
    if (value->type->key != TW_KEY(TickwoodModel)) {
        twi_put_json_key(writer, value->type->name);
        twi_put_json_value(writer, value->type, value->data);
    }
}

/* The hot path of every query: the type's name is lowered once, and a number joins its key. */
static void put_flat(twi_writer *writer, const tw_value *value) {
    char member[TWI_COLUMN_NAME + 4 + TWI_NUMBER_TEXT];
    member[0] = ',';
    member[1] = '"';
    size_t prefix = 2 + twi_field_column_name(value->type, NULL, member + 2);
    member[prefix++] = '_';
    member[prefix++] = '_';
    for (uint32_t i = 0; i < value->type->field_count; i++) {
        const tw_field *field = &value->type->fields[i];
        size_t size = prefix;
        for (const char *name = field->name; *name; name++) {
            member[size++] = *name;
        }
        member[size++] = '"';
        member[size++] = ':';
        if (field->form == TW_SCALAR && field->kind != TW_TEXT) {
            size +=
                format_item(field->kind, (const char *)value->data + field->offset, member + size);
            twi_put(writer, member, size);
        } else {
            twi_put(writer, member, size);
            twi_put_json_field(writer, field, value->data);
        }
    }
}

static bool require_alive(twi_writer *writer, const tw_world *world, tw_entity entity) {
    if (writer->status == TW_OK && !tw_alive(world, entity)) {
        writer->status =
            tw_fail(TW_NOT_FOUND, "there is no entity %llu", (unsigned long long)entity);
    }
    return writer->status == TW_OK;
}

void twi_put_json_row_members(twi_writer *writer, const tw_world *world, tw_entity entity) {
    if (require_alive(writer, world, entity)) {
        twi_put_literal(writer, "\"entity_id\":");
        twi_put_json_item(writer, TW_ENTITY, &entity);
        put_each(writer, world, entity, put_flat);
    }
}

static tw_status end_nested(twi_writer *writer, const tw_world *world, tw_entity entity) {
    size_t start = writer->bytes->size;
    twi_put_u8(writer, '{');
    put_each(writer, world, entity, put_nested);
    twi_put_u8(writer, '}');
    return twi_end_json(writer, start);
}

tw_status tw_entity_json(const tw_world *world, tw_entity entity, tw_bytes *json) {
    twi_writer writer = {.bytes = json};
    return require_alive(&writer, world, entity) ? end_nested(&writer, world, entity)
                                                 : writer.status;
}

tw_status tw_resources_json(const tw_world *world, tw_bytes *json) {
    twi_writer writer = {.bytes = json};
    return end_nested(&writer, world, 0);
}

tw_status tw_rows_json(const tw_world *world, const tw_entity *entities, size_t count,
                       tw_bytes *json) {
    twi_writer writer = {.bytes = json};
    size_t start = json->size;
    twi_put_u8(&writer, '[');
    for (size_t i = 0; i < count; i++) {
        twi_put_literal(&writer, i > 0 ? ",{" : "{");
        twi_put_json_row_members(&writer, world, entities[i]);
        twi_put_u8(&writer, '}');
    }
    twi_put_u8(&writer, ']');
    return twi_end_json(&writer, start);
}
