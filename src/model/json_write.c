#include <math.h>

#include "base/number.h"
#include "model/internal.h"
#include "tickwood/json.h"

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

static void put_unsigned(twi_writer *writer, uint64_t value) {
    char digits[20];
    size_t at = sizeof digits;
    do {
        digits[--at] = (char)('0' + value % 10);
        value /= 10;
    } while (value > 0);
    twi_put(writer, digits + at, sizeof digits - at);
}

static void put_signed(twi_writer *writer, int64_t value) {
    twi_put(writer, "-", value < 0);
    put_unsigned(writer, value < 0 ? 0 - (uint64_t)value : (uint64_t)value);
}

/* With `pointed`, a whole number still looks like a float. */
static void put_float(twi_writer *writer, double value, bool is_single, bool pointed) {
    if (!isfinite(value)) {
        twi_put_json_string(writer, isnan(value) ? "NaN" : value < 0 ? "-Infinity" : "Infinity");
        return;
    }
    char text[TWI_NUMBER_TEXT];
    size_t size = is_single ? twi_format_f32((float)value, text) : twi_format_f64(value, text);
    twi_put(writer, text, size);
    /* Readers take "-0" for an integer, and lose its sign. */
    if ((pointed || (value == 0 && signbit(value))) && !strpbrk(text, ".e")) {
        twi_put_literal(writer, ".0");
    }
}

void twi_put_json_item(twi_writer *writer, tw_kind kind, const void *item) {
    uint64_t bits = 0;
    size_t size = tw_kind_size(kind);
    switch (kind) {
    case TW_BOOL:
        twi_put_literal(writer, *(const bool *)item ? "true" : "false");
        break;
    case TW_I8:
    case TW_I16:
    case TW_I32:
    case TW_I64:
        memcpy((char *)&bits + sizeof bits - size, item, size);
        put_signed(writer, (int64_t)bits >> (64 - 8 * size));
        break;
    case TW_F32:
        put_float(writer, (double)*(const float *)item, true, false);
        break;
    case TW_F64:
        put_float(writer, *(const double *)item, false, false);
        break;
    case TW_TEXT:
        twi_put_json_sized(writer, tw_text_string(item), tw_text_size(item));
        break;
    default:
        memcpy(&bits, item, size);
        put_unsigned(writer, bits);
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
        put_signed(writer, json_integer_value(value));
    } else if (json_is_real(value)) {
        put_float(writer, json_real_value(value), false, true);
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

static void put_flat(twi_writer *writer, const tw_value *value) {
    for (uint32_t i = 0; i < value->type->field_count; i++) {
        const tw_field *field = &value->type->fields[i];
        char key[TWI_COLUMN_NAME + 4] = ",\"";
        size_t size = 2 + twi_column_name(value->type, field, key + 2);
        key[size++] = '"';
        key[size++] = ':';
        twi_put(writer, key, size);
        twi_put_json_field(writer, field, value->data);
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
        put_unsigned(writer, entity);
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
