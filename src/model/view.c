#include "model/view.h"

#include <stdio.h>

#include "base/error.h"
#include "format/names.h"

/* Finds the column that `position.x` or `position__x` names, and writes it the second way. */
static tw_status find_column(const tw_world *world, const char *text,
                             char column[TWI_COLUMN_NAME]) {
    const char *field_name;
    size_t length = twi_split_column_name(text, &field_name);
    char name[TWI_COLUMN_NAME];
    snprintf(name, sizeof name, "%.*s", field_name ? (int)length : TW_MAX_NAME + 1, text);
    const tw_type *type;
    const tw_field *field = NULL;
    TW_TRY(twi_find_component(world, name, &type));
    if (field_name) {
        TW_TRY(twi_find_field(type, field_name, "field", &field));
    }
    twi_field_column_name(type, field, column);
    return TW_OK;
}

/* The column of the layer that `text` names in any case, bare or as that column. */
static bool find_layer(const json_t *layers, const char *text, char column[TWI_COLUMN_NAME]) {
    TWI_JSON_EACH(layers, member) {
        const char *name = json_object_iter_key(member);
        if (strlen(name) <= TW_MAX_NAME && twi_column_name(name, "value", column) > 0 &&
            (twi_compare_names(name, text) == 0 || twi_compare_names(column, text) == 0)) {
            return true;
        }
    }
    return false;
}

static tw_status tidy_column(const tw_world *world, const json_t *layers, json_t *view,
                             const char *key) {
    const char *text = NULL;
    char column[TWI_COLUMN_NAME];
    TW_TRY(twi_at(twi_json_text(view, key, false, &text), "view"));
    if (text && !find_layer(layers, text, column)) {
        tw_status status = strcmp(key, "ground") == 0
                               ? tw_fail(TW_INVALID, "there is no layer \"%.100s\"", text)
                               : find_column(world, text, column);
        TW_TRY(twi_in_member(twi_at(status, "view.%s", key), key));
    }
    json_object_del(view, key);
    if (text && json_object_set_new(view, strcmp(key, "color") == 0 ? "colour" : key,
                                    json_string(column)) != 0) {
        return twi_no_memory();
    }
    return TW_OK;
}

static bool is_colour(const json_t *value) {
    const char *text = json_string_value(value);
    return json_string_length(value) == 7 && text[0] == '#' &&
           strspn(text + 1, "0123456789abcdefABCDEF") == 6;
}

/* A list is the stops of a ramp, and an object names the values from 0 up. */
static tw_status check_palette(const json_t *view, const char *key, bool may_name) {
    const json_t *palette = json_object_get(view, key);
    bool is_right =
        !palette || json_array_size(palette) > 1 || (may_name && json_object_size(palette) > 0);
    for (size_t i = 0; i < json_array_size(palette); i++) {
        is_right &= is_colour(json_array_get(palette, i));
    }
    TWI_JSON_EACH(palette, member) {
        is_right &= is_colour(json_object_iter_value(member));
    }
    if (is_right) {
        return TW_OK;
    }
    tw_fail(TW_INVALID,
            "view.%s: expected a list of two or more colours%s, each as in \"#2f6fdd\", "
            "with its quotes",
            key, may_name ? ", or an object of them" : "");
    return twi_in_member(TW_INVALID, key);
}

tw_status twi_tidy_view(const tw_world *world, json_t *outline) {
    static const char *const keys[] = {"x",      "y",       "colour",         "color",
                                       "ground", "palette", "ground_palette", NULL};
    enum { COLUMN_KEYS = 5 };
    json_t *view = json_object_get(outline, "view");
    if (!view) {
        return TW_OK;
    }
    TW_TRY(twi_at(twi_json_check_keys(view, keys), "view"));
    for (size_t i = 0; i < COLUMN_KEYS; i++) {
        TW_TRY(tidy_column(world, json_object_get(outline, "layers"), view, keys[i]));
    }
    TW_TRY(check_palette(view, "palette", true));
    return check_palette(view, "ground_palette", false);
}
