/* A world's entities and resources as JSON: nested by component, or flat, as a table's rows. */
#include "ecs/types/as_text.h"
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
static void put_each(twi_writer *out, const tw_world *world, tw_entity entity,
                     void (*put)(twi_writer *out, const tw_value *value)) {
    tw_value usual[USUAL_COMPONENTS];
    tw_value *values = usual;
    size_t count = list_values(world, entity, usual, USUAL_COMPONENTS);
    if (count > USUAL_COMPONENTS) {
        values = twi_alloc(NULL, count * sizeof *values);
        if (!values) {
            out->status = TW_NO_MEMORY;
            return;
        }
        list_values(world, entity, values, count);
    }
    for (size_t i = 0; i < count; i++) {
        put(out, &values[i]);
    }
    if (values != usual) {
        twi_free(NULL, values, count * sizeof *values);
    }
}

static void put_nested(twi_writer *out, const tw_value *value) {
    if (!twi_is_model_resource(value->type->name)) {
        twi_put_json_key(out, value->type->name);
        twi_put_json_value(out, value->type, value->data);
    }
}

/* The hot path of every query: the type's name is lowered once, and a number joins its key. */
static void put_flat(twi_writer *out, const tw_value *value) {
    char member[TWI_COLUMN_NAME + 4 + TWI_NUMBER_TEXT];
    member[0] = ',';
    member[1] = '"';
    size_t prefix = 2 + twi_column_name(value->type->name, "", member + 2);
    for (uint32_t i = 0; i < value->type->field_count; i++) {
        const tw_field *field = &value->type->fields[i];
        size_t size = prefix + twi_put_field_name(field->name, member + prefix);
        member[size++] = '"';
        member[size++] = ':';
        if (field->form == TW_SCALAR && field->kind != TW_TEXT && !twi_shows_as_text(field)) {
            size += twi_item_text(field->kind, (const char *)value->data + field->offset,
                                  TWI_QUOTE_NON_FINITE, member + size);
            twi_put(out, member, size);
        } else {
            twi_put(out, member, size);
            twi_put_json_field(out, field, value->data);
        }
    }
}

static tw_status require_alive(const tw_world *world, tw_entity entity) {
    if (!tw_alive(world, entity)) {
        return tw_fail(TW_NOT_FOUND, "there is no entity %llu", (unsigned long long)entity);
    }
    return TW_OK;
}

void twi_put_json_row_members(twi_writer *out, const tw_world *world, tw_entity entity) {
    if (out->status == TW_OK && (out->status = require_alive(world, entity)) == TW_OK) {
        twi_put_literal(out, "\"entity_id\":");
        twi_put_item(out, TW_ENTITY, &entity, 0);
        put_each(out, world, entity, put_flat);
    }
}

static tw_status write_nested(const tw_world *world, tw_entity entity, tw_bytes *json) {
    twi_writer out = {.bytes = json};
    size_t start = json->size;
    twi_put_u8(&out, '{');
    put_each(&out, world, entity, put_nested);
    twi_put_u8(&out, '}');
    return twi_end_json(&out, start);
}

tw_status tw_entity_json(const tw_world *world, tw_entity entity, tw_bytes *json) {
    TW_TRY(require_alive(world, entity));
    return write_nested(world, entity, json);
}

tw_status tw_resources_json(const tw_world *world, tw_bytes *json) {
    return write_nested(world, 0, json);
}

tw_status tw_rows_json(const tw_world *world, const tw_entity *entities, size_t count,
                       tw_bytes *json) {
    twi_writer out = {.bytes = json};
    size_t start = json->size;
    twi_put_u8(&out, '[');
    for (size_t i = 0; i < count; i++) {
        twi_put_literal(&out, i > 0 ? ",{" : "{");
        twi_put_json_row_members(&out, world, entities[i]);
        twi_put_u8(&out, '}');
    }
    twi_put_u8(&out, ']');
    return twi_end_json(&out, start);
}
