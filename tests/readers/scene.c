#include "scene.h"

#include <float.h>
#include <math.h>

#include "base/hash.h"

enum { ARRAY_LENGTH = 3, LONGEST_LIST = 4, CHANGED_ROWS = 5, LARGEST_VALUE = 256 };

static const char *const type_names[] = {
    [TW_SCALAR] = "Scalars", [TW_ARRAY] = "Arrays", [TW_LIST] = "Lists"};

static const char *const texts[] = {"",      "plain",       "=1+1",  "+1",          "-1",
                                    "@name", "'one",        "\ttab", "\rreturn",    " spaces ",
                                    "a,b;c", "say \"hi\"",  "a\nb",  "back\\slash", "\001\037",
                                    "null",  "żółć 日本 🌲", "a;=1+1"};

void scene_item(tw_kind kind, uint64_t choice, void *item) {
    uint64_t noise = twi_mix(choice, kind);
    uint64_t top_bit = UINT64_C(1) << (8 * tw_kind_size(kind) - 1);
    const uint64_t integers[] = {0, 1, UINT64_MAX, top_bit, top_bit - 1, noise, noise >> 3};
    const double doubles[] = {0,         -0.0,    0.1,     1,      NAN,  INFINITY,
                              -INFINITY, DBL_MAX, DBL_MIN, 5e-324, 1e21, (double)noise / 3e17};
    const float floats[] = {0,         -0.0F,   0.1F,    1,      NAN,   INFINITY,
                            -INFINITY, FLT_MAX, FLT_MIN, 1e-45F, 1e21F, (float)noise / 3e17F};
    if (kind == TW_F64) {
        memcpy(item, &doubles[choice % TWI_LENGTH(doubles)], sizeof(double));
    } else if (kind == TW_F32) {
        memcpy(item, &floats[choice % TWI_LENGTH(floats)], sizeof(float));
    } else {
        uint64_t value = kind == TW_BOOL     ? noise % 2
                         : kind == TW_ENTITY ? noise % 4 << 31 | noise >> 60
                                             : integers[choice % TWI_LENGTH(integers)];
        memcpy(item, &value, tw_kind_size(kind));
    }
}

static tw_status fill_field(const tw_world *world, const tw_field *field, uint64_t choice,
                            void *value) {
    if (field->kind == TW_TEXT) {
        return tw_make_text(world, texts[choice % TWI_LENGTH(texts)], value);
    }
    uint64_t list[LONGEST_LIST];
    bool is_list = field->form == TW_LIST;
    char *items = is_list ? (char *)list : value;
    size_t count = is_list ? choice % (LONGEST_LIST + 1) : twi_max(field->length, 1);
    for (size_t i = 0; i < count; i++) {
        scene_item(field->kind, twi_mix(choice, i), items + i * tw_kind_size(field->kind));
    }
    return is_list ? tw_make_list(world, field->kind, list, count, value) : TW_OK;
}

/* Gives the entity the first `forms` of the three types, or new values of them. */
static tw_status dress(tw_world *world, tw_entity *entity, size_t forms, uint64_t salt) {
    uint64_t data[TWI_LENGTH(type_names)][LARGEST_VALUE / sizeof(uint64_t)] = {0};
    tw_value values[TWI_LENGTH(type_names)];
    for (size_t form = 0; form < forms; form++) {
        const tw_type *type = tw_find_type(world, type_names[form]);
        values[form] = (tw_value){.type = type, .data = data[form]};
        for (size_t i = 0; i < type->field_count; i++) {
            const tw_field *field = &type->fields[i];
            salt = twi_mix(salt, i);
            TW_TRY(fill_field(world, field, salt, (char *)data[form] + field->offset));
        }
    }
    return *entity ? tw_add_values(world, *entity, values, forms)
                   : tw_spawn_values(world, entity, values, forms);
}

static tw_status define(tw_world *world, tw_form form) {
    tw_field fields[TW_TEXT];
    uint32_t count = form == TW_SCALAR ? TW_TEXT : TW_ENTITY;
    for (uint32_t i = 0; i < count; i++) {
        tw_kind kind = (tw_kind)(TW_BOOL + i);
        fields[i] = (tw_field){.name = tw_kind_name(kind),
                               .kind = kind,
                               .form = form,
                               .length = form == TW_ARRAY ? ARRAY_LENGTH : 0};
    }
    tw_type type = {.name = type_names[form], .fields = fields, .field_count = count};
    return tw_define(world, &type, NULL);
}

tw_status scene_start(tw_world *world, size_t count) {
    TW_TRY(define(world, TW_SCALAR));
    TW_TRY(define(world, TW_ARRAY));
    TW_TRY(define(world, TW_LIST));
    for (size_t i = 0; i < count; i++) {
        TW_TRY(dress(world, &(tw_entity){0}, TWI_LENGTH(type_names), i));
    }
    TW_TRY(dress(world, &(tw_entity){0}, 1, count));
    TW_TRY(tw_spawn(world, NULL, TW_NEW(Mass, .value = 2.5, .grade = -3)));
    return tw_spawn_values(world, NULL, NULL, 0);
}

tw_status scene_change(tw_world *world, uint64_t variant) {
    uint64_t salt = twi_mix(variant, (uint64_t)tw_tick(world));
    tw_query dressed = TW_QUERY((without, Mass));
    TW_TRY(tw_query_add(&dressed, tw_find_type(world, "Lists"), TW_ALL, TW_FILTER));
    tw_entity some[CHANGED_ROWS];
    size_t count = 0;
    TW_TRY(tw_list_entities(world, &dressed, some, CHANGED_ROWS, &count));
    for (size_t i = 0; i < twi_min(count, CHANGED_ROWS); i++) {
        TW_TRY(dress(world, &some[i], TWI_LENGTH(type_names), salt + i));
    }
    if (tw_tick(world) % 2 == 1) {
        TW_TRY(tw_despawn(world, some[salt % CHANGED_ROWS]));
        TW_TRY(dress(world, &(tw_entity){0}, TWI_LENGTH(type_names), salt));
        TW_TRY(tw_remove_all(world, NULL, Frozen));
    } else {
        TW_TRY(tw_add(world, some[0], TW_DEFAULT(Frozen)));
        TW_TRY(tw_add(world, some[1], TW_NEW(Mass, .value = (double)(salt % 100), .grade = 7)));
    }
    return TW_OK;
}
