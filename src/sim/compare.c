/* Naming the first difference between two worlds. */
#include <inttypes.h>
#include <stdio.h>

#include "base/utf8.h"
#include "ecs/resource.h"
#include "ecs/types/label.h"
#include "ecs/types/value.h"
#include "sim/hash.h"
#include "tickwood/state.h"

static void set_words(tw_difference *difference, tw_difference_kind kind, const char *a,
                      const char *b) {
    difference->kind = kind;
    snprintf(difference->a, sizeof difference->a, "%s", a);
    snprintf(difference->b, sizeof difference->b, "%s", b);
}

static const uint8_t *items_of(const tw_field *field, const uint8_t *value, size_t *count) {
    *count = twi_field_items(field);
    const uint8_t *place = value + field->offset;
    return field->form == TW_LIST ? tw_list_items((const tw_list *)place, field->kind, count)
                                  : place;
}

static void format_if_there(const tw_field *field, const uint8_t *items, size_t index, size_t count,
                            char text[96]) {
    if (field->kind == TW_CHAR) {
        snprintf(text, 96, "\"%.*s\"", (int)twi_chars_size(field, items), (const char *)items);
        twi_utf8_repair(text, strlen(text));
    } else if (twi_label_at(field, items)) {
        snprintf(text, 96, "%s", twi_label_at(field, items));
    } else if (index < count) {
        twi_format_item(field->kind, items + index * tw_kind_size(field->kind), text, 96);
    } else {
        snprintf(text, 96, "absent");
    }
}

static void describe_field(const tw_field *field, const void *a, const void *b,
                           tw_difference *difference) {
    size_t a_count;
    size_t b_count;
    const uint8_t *a_items = items_of(field, a, &a_count);
    const uint8_t *b_items = items_of(field, b, &b_count);
    size_t size = tw_kind_size(field->kind);
    size_t at = 0;
    bool has_items = field->form != TW_SCALAR && field->kind != TW_CHAR;
    while (has_items && at < twi_min(a_count, b_count) &&
           memcmp(a_items + at * size, b_items + at * size, size) == 0) {
        at++;
    }
    snprintf(difference->field, sizeof difference->field, has_items ? "%s[%u]" : "%s", field->name,
             (unsigned)at);
    format_if_there(field, a_items, at, a_count, difference->a);
    format_if_there(field, b_items, at, b_count, difference->b);
}

/* A value that may be absent from either world; false if they are the same. */
static bool describe_values(const tw_value *a, const tw_value *b, tw_difference *difference) {
    const tw_type *type = (a->type ? a : b)->type;
    snprintf(difference->component, sizeof difference->component, "%s", type->name);
    if (!a->type || !b->type || a->key != b->key) {
        set_words(difference, TW_DIFFERENT_COMPONENT, a->type ? "present" : "absent",
                  !b->type  ? "absent"
                  : a->type ? "of another layout"
                            : "present");
        return true;
    }
    for (const tw_field *field = type->fields; field != twi_fields_end(type); field++) {
        if (!twi_fields_equal(field, a->data, b->data)) {
            difference->kind = TW_DIFFERENT_FIELD;
            describe_field(field, a->data, b->data, difference);
            return true;
        }
    }
    return false;
}

/* An entity's value of the type with that name, or the resource if `entity` is 0. */
static tw_value find_value(const tw_world *world, tw_entity entity, const char *name) {
    const tw_type *type = tw_find_type(world, name);
    if (!type ||
        !(entity ? tw_has_key(world, entity, type->key) : !!tw_resource_key(world, type->key))) {
        return (tw_value){0};
    }
    return (tw_value){type->key, type,
                      entity ? tw_get_key(world, entity, type->key)
                             : tw_resource_key(world, type->key)};
}

static bool describe_types_of(const tw_world *owner, const tw_world *a, const tw_world *b,
                              tw_entity entity, tw_difference *difference) {
    for (size_t i = 0; i < tw_type_count(owner); i++) {
        tw_value in_a = find_value(a, entity, tw_type_at(owner, i)->name);
        tw_value in_b = find_value(b, entity, tw_type_at(owner, i)->name);
        if ((in_a.type || in_b.type) && describe_values(&in_a, &in_b, difference)) {
            return true;
        }
    }
    difference->component[0] = '\0';
    return false;
}

static bool describe_holder(const tw_world *a, const tw_world *b, tw_entity entity,
                            tw_difference *difference) {
    return describe_types_of(a, a, b, entity, difference) ||
           describe_types_of(b, a, b, entity, difference);
}

static tw_status keep_lowest(tw_entity entity, tw_change change, void *user) {
    (void)change;
    tw_entity *lowest = user;
    *lowest = *lowest == 0 || entity < *lowest ? entity : *lowest;
    return TW_OK;
}

static uint64_t read_tick(const tw_world *world) {
    return (uint64_t)world->state.tick;
}

static void describe_other(const tw_world *a, const tw_world *b, tw_difference *difference) {
    static const struct {
        const char *name;
        uint64_t (*read)(const tw_world *world);
        bool is_number;
    } parts[] = {{"tick", read_tick, true},
                 {"seed", tw_seed, true},
                 {"order", twi_hash_rows, false},
                 {"ids", twi_hash_ids, false},
                 {"pending", twi_hash_pending, false},
                 {"processors", twi_hash_schedule, false},
                 {"events", twi_hash_events, false}};
    for (size_t i = 0; i < TWI_LENGTH(parts); i++) {
        uint64_t in_a = parts[i].read(a);
        uint64_t in_b = parts[i].read(b);
        if (in_a != in_b) {
            const char *format = parts[i].is_number ? "%" PRIu64 : "hash %016" PRIx64;
            difference->kind = TW_DIFFERENT_OTHER;
            snprintf(difference->field, sizeof difference->field, "%s", parts[i].name);
            snprintf(difference->a, sizeof difference->a, format, in_a);
            snprintf(difference->b, sizeof difference->b, format, in_b);
            return;
        }
    }
}

tw_status tw_compare(const tw_world *a, const tw_world *b, tw_difference *difference) {
    *difference = (tw_difference){.kind = TW_SAME};
    unsigned any = TW_APPEARED | TW_DISAPPEARED | TW_RESHAPED | TW_MODIFIED;
    TW_TRY(tw_each_change(a, b, any, keep_lowest, &difference->entity));
    tw_entity entity = difference->entity;
    if (entity && tw_alive(a, entity) != tw_alive(b, entity)) {
        set_words(difference, TW_DIFFERENT_ENTITY, tw_alive(a, entity) ? "alive" : "absent",
                  tw_alive(b, entity) ? "alive" : "absent");
    } else if (!describe_holder(a, b, entity, difference)) {
        describe_other(a, b, difference);
    } else if (!entity) {
        difference->kind = TW_DIFFERENT_RESOURCE;
    }
    return TW_OK;
}

const char *tw_describe_difference(const tw_difference *difference, char *text, size_t size) {
    if (difference->kind == TW_SAME) {
        snprintf(text, size, "no difference");
        return text;
    }
    char holder[48] = "";
    if (difference->entity) {
        snprintf(holder, sizeof holder, "entity %" PRIu64 "%s", difference->entity,
                 difference->component[0] ? ", " : "");
    } else if (difference->kind == TW_DIFFERENT_RESOURCE) {
        snprintf(holder, sizeof holder, "resource ");
    }
    snprintf(text, size, "%s%s%s%s: %s against %s%s%s", holder, difference->component,
             difference->component[0] && difference->field[0] ? "." : "", difference->field,
             difference->a, difference->b,
             difference->processor[0] ? ", last written by processor " : "", difference->processor);
    return text;
}
