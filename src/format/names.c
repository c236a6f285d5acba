#include "format/names.h"

#include "base/error.h"
#include "tickwood/resource.h"

size_t twi_column_name(const char *type, const char *field, char name[TWI_COLUMN_NAME]) {
    size_t size = 0;
    while (*type) {
        name[size++] = twi_lower(*type++);
    }
    if (field) {
        memcpy(name + size, TWI_COLUMN_MARK, sizeof TWI_COLUMN_MARK);
        size += strlen(TWI_COLUMN_MARK);
        size += twi_put_field_name(field, name + size);
    }
    name[size] = '\0';
    return size;
}

bool twi_is_component(const tw_world *world, const tw_type *type) {
    return !tw_resource_key(world, type->key);
}

static twi_nearest nearest_type(const tw_world *world, const char *name, bool with_resources) {
    twi_nearest nearest = {.wanted = name};
    for (size_t i = 0; i < tw_type_count(world); i++) {
        if (with_resources || twi_is_component(world, tw_type_at(world, i))) {
            twi_nearest_offer(&nearest, tw_type_at(world, i)->name);
        }
    }
    return nearest;
}

tw_status twi_component_named(const tw_world *world, const char *name, const tw_type **type) {
    *type = tw_find_type(world, name);
    if (*type) {
        return TW_OK;
    }
    twi_nearest nearest = nearest_type(world, name, true);
    twi_fail_unknown(TW_NOT_FOUND, "component", &nearest);
    return TW_NOT_FOUND;
}

tw_status twi_find_component(const tw_world *world, const char *name, const tw_type **type) {
    *type = tw_find_type(world, name);
    if (*type && twi_is_component(world, *type)) {
        return TW_OK;
    }
    twi_nearest nearest = nearest_type(world, name, false);
    twi_fail_unknown(TW_INVALID, "component", &nearest);
    return TW_INVALID;
}

tw_status twi_find_field(const tw_type *type, const char *name, const char *what,
                         const tw_field **field) {
    *field = type ? tw_find_field(type, name) : NULL;
    if (*field) {
        return TW_OK;
    }
    twi_nearest nearest = {.wanted = name};
    for (uint32_t i = 0; type && i < type->field_count; i++) {
        twi_nearest_offer(&nearest, type->fields[i].name);
    }
    twi_fail_unknown(TW_INVALID, what, &nearest);
    return TW_INVALID;
}
