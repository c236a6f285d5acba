/* A world's entities and resources as JSON: nested by component, or flat, as a table's rows. */
#include "format/json_write.h"
#include "format/model_resource.h"
#include "format/names.h"
#include "tickwood/json.h"

enum { USUAL_COMPONENTS = 32 };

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
    size_t prefix = 2 + twi_column_name(value->type->name, "", member + 2);
    for (uint32_t i = 0; i < value->type->field_count; i++) {
        const tw_field *field = &value->type->fields[i];
        size_t size = prefix;
        for (const char *name = field->name; *name; name++) {
            member[size++] = *name;
        }
        member[size++] = '"';
        member[size++] = ':';
        if (field->form == TW_SCALAR && field->kind != TW_TEXT) {
            size += twi_item_text(field->kind, (const char *)value->data + field->offset,
                                  TWI_QUOTE_NON_FINITE, member + size);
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
    twi_put_char(writer, '{');
    put_each(writer, world, entity, put_nested);
    twi_put_char(writer, '}');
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
    twi_put_char(&writer, '[');
    for (size_t i = 0; i < count; i++) {
        twi_put_literal(&writer, i > 0 ? ",{" : "{");
        twi_put_json_row_members(&writer, world, entities[i]);
        twi_put_char(&writer, '}');
    }
    twi_put_char(&writer, ']');
    return twi_end_json(&writer, start);
}
