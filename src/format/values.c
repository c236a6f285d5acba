#include "format/values.h"

#include <math.h>
#include <stdio.h>

#include "base/error.h"
#include "base/number.h"
#include "ecs/types/as_text.h"
#include "ecs/types/member.h"
#include "format/names.h"
#include "tickwood/tickwood.h"

enum { LONGEST_WORD = 12, LONGEST_QUOTE = 60 };

/* ---- Items ---- */

/* The magnitudes of the lowest and the highest value of an integer kind. */
static const struct {
    uint64_t low, high;
} ranges[] = {
    [TW_I8] = {UINT64_C(1) << 7, INT8_MAX},
    [TW_I16] = {UINT64_C(1) << 15, INT16_MAX},
    [TW_I32] = {UINT64_C(1) << 31, INT32_MAX},
    [TW_I64] = {UINT64_C(1) << 63, INT64_MAX},
    [TW_U8] = {0, UINT8_MAX},
    [TW_U16] = {0, UINT16_MAX},
    [TW_U32] = {0, UINT32_MAX},
    [TW_U64] = {0, UINT64_MAX},
    [TW_ENTITY] = {0, (UINT64_C(1) << 53) - 1},
};

static inline twi_parsed store_whole(bool negative, uint64_t magnitude, tw_kind kind, void *item) {
    if (magnitude > (negative ? ranges[kind].low : ranges[kind].high)) {
        return TWI_OUT_OF_RANGE;
    }
    uint64_t bits = negative ? 0 - magnitude : magnitude;
    if (ranges[kind].high > UINT32_MAX) {
        memcpy(item, &bits, 8);
    } else if (ranges[kind].high > UINT16_MAX) {
        memcpy(item, &bits, 4);
    } else {
        memcpy(item, &bits, ranges[kind].high > UINT8_MAX ? 2 : 1);
    }
    return TWI_PARSED;
}

static twi_parsed store_float(double value, tw_kind kind, void *item) {
    if (kind == TW_F64) {
        *(double *)item = value;
        return TWI_PARSED;
    }
    *(float *)item = (float)value;
    return isinf((float)value) && !isinf(value) ? TWI_OUT_OF_RANGE : TWI_PARSED;
}

twi_parsed twi_item_from_whole(bool negative, uint64_t magnitude, tw_kind kind, void *item) {
    if (kind == TW_BOOL) {
        *(bool *)item = magnitude == 1;
        return magnitude == 0 || (magnitude == 1 && !negative) ? TWI_PARSED : TWI_MALFORMED;
    }
    if (!twi_is_float(kind)) {
        return store_whole(negative, magnitude, kind, item);
    }
    /* By way of a double, an f32 would be rounded twice. */
    double value = kind == TW_F32 ? (double)(float)magnitude : (double)magnitude;
    return store_float(negative ? -value : value, kind, item);
}

twi_parsed twi_item_from_float(double value, tw_kind kind, void *item) {
    if (twi_is_float(kind)) {
        return store_float(value, kind, item);
    }
    bool fits = fabs(value) < 0x1p64;
    if (fits && (double)(uint64_t)fabs(value) == fabs(value)) {
        return twi_item_from_whole(value < 0, (uint64_t)fabs(value), kind, item);
    }
    return kind == TW_BOOL ? TWI_MALFORMED : fits ? TWI_NOT_WHOLE : TWI_OUT_OF_RANGE;
}

bool twi_is_among(const char *text, size_t size, const char *words) {
    if (size > LONGEST_WORD) {
        return false;
    }
    char spaced[LONGEST_WORD + 3] = " ";
    for (size_t i = 0; i < size; i++) {
        if (text[i] == ' ' || text[i] == 0) {
            return false;
        }
        spaced[i + 1] = twi_lower(text[i]);
    }
    spaced[size + 1] = ' ';
    return strstr(words, spaced) != NULL;
}

static TWI_NOINLINE twi_parsed parse_bool(const char *text, size_t size, bool *value) {
    /* Spreadsheets write these in the user's language. */
    *value = twi_is_among(text, size, " true 1 yes t y 1.0 wahr vrai verdadero vero waar ");
    return *value || twi_is_among(text, size, " false 0 no f n 0.0 falsch faux falso onwaar ")
               ? TWI_PARSED
               : TWI_MALFORMED;
}

static TWI_NOINLINE twi_parsed parse_non_finite(const char *text, size_t size, tw_kind kind,
                                                void *item) {
    if (twi_is_among(text, size, " nan -nan ")) {
        return store_float((double)NAN, kind, item);
    }
    if (twi_is_among(text, size, " inf +inf -inf infinity +infinity -infinity ")) {
        return store_float(text[0] == '-' ? -HUGE_VAL : HUGE_VAL, kind, item);
    }
    return TWI_MALFORMED;
}

static TWI_NOINLINE twi_parsed parse_float(const char *text, size_t size, int point, tw_kind kind,
                                           void *item) {
    twi_parsed outcome = kind == TW_F64 ? twi_parse_f64(text, size, point, item)
                                        : twi_parse_f32(text, size, point, item);
    return outcome == TWI_MALFORMED ? parse_non_finite(text, size, kind, item) : outcome;
}

static TWI_NOINLINE twi_parsed parse_whole(const char *text, size_t size, int point, tw_kind kind,
                                           void *item) {
    bool negative;
    uint64_t magnitude;
    twi_parsed outcome = twi_parse_whole(text, size, point, &negative, &magnitude);
    return outcome == TWI_PARSED ? store_whole(negative, magnitude, kind, item) : outcome;
}

twi_parsed twi_parse_item(const char *text, size_t size, int point, tw_kind kind, void *item) {
    if (twi_is_float(kind)) {
        return parse_float(text, size, point, kind, item);
    }
    if (kind == TW_BOOL) {
        return parse_bool(text, size, item);
    }
    /* Most whole numbers are a few plain digits. */
    uint64_t digits = 0;
    size_t sign = size > 0 && text[0] == '-', at = sign;
    for (; at < size && twi_is_digit(text[at]); at++) {
        digits = digits * 10 + (uint8_t)text[at] - '0';
    }
    return at == size && size > sign && size < 20 ? store_whole(sign, digits, kind, item)
                                                  : parse_whole(text, size, point, kind, item);
}

tw_status twi_fail_item(twi_parsed outcome, const char *text, size_t size, tw_kind kind) {
    int shown = (int)twi_min(size, LONGEST_QUOTE);
    const char *cut = size > LONGEST_QUOTE ? "..." : "";
    if (outcome == TWI_MALFORMED) {
        return tw_fail(TW_INVALID, "\"%.*s%s\" is not %s", shown, text, cut,
                       kind == TW_BOOL ? "true or false" : "a number");
    }
    if (outcome == TWI_NOT_WHOLE) {
        tw_fail(TW_INVALID, "%.*s%s is not a whole number, as %s needs", shown, text, cut,
                tw_kind_name(kind));
        return twi_because(TW_INVALID, TWI_CAUSE_NOT_WHOLE);
    }
    if (twi_is_float(kind)) {
        return tw_fail(TW_INVALID, "%.*s%s is out of range for %s", shown, text, cut,
                       tw_kind_name(kind));
    }
    return tw_fail(TW_INVALID, "%.*s%s is out of range for %s (%s%llu to %llu)", shown, text, cut,
                   tw_kind_name(kind), ranges[kind].low ? "-" : "",
                   (unsigned long long)ranges[kind].low, (unsigned long long)ranges[kind].high);
}

static tw_status item_from_text(const char *text, size_t size, tw_kind kind, void *item) {
    twi_parsed outcome = twi_parse_item(text, size, '.', kind, item);
    return outcome == TWI_PARSED ? TW_OK : twi_fail_item(outcome, text, size, kind);
}

tw_status twi_item_from_json(const json_t *json, tw_kind kind, void *item) {
    if (json_is_string(json)) {
        size_t size = json_string_length(json) - twi_json_is_huge(json);
        return item_from_text(json_string_value(json), size, kind, item);
    }
    if (kind == TW_BOOL && json_is_boolean(json)) {
        *(bool *)item = json_is_true(json);
        return TW_OK;
    }
    if (kind == TW_ENTITY && json_is_null(json)) {
        *(tw_entity *)item = 0;
        return TW_OK;
    }
    if (!json_is_number(json)) {
        return tw_fail(TW_INVALID, "expected %s, not %s",
                       kind == TW_BOOL ? "true or false" : "a number", twi_json_kind(json));
    }
    if (kind == TW_F64) {
        *(double *)item = json_number_value(json);
        return TW_OK;
    }
    /* By way of text, an f32 is rounded once, and a message can quote the number. */
    char text[TWI_NUMBER_TEXT];
    size_t size = json_is_real(json)
                      ? twi_format_f64(json_real_value(json), text)
                      : (size_t)snprintf(text, sizeof text, "%lld", json_integer_value(json));
    return item_from_text(text, size, kind, item);
}

/* ---- Fields and structs ---- */

static tw_status items_from_json(const json_t *list, tw_kind kind, char *items) {
    for (size_t i = 0; i < json_array_size(list); i++) {
        void *item = items + i * tw_kind_size(kind);
        TW_TRY(twi_at(twi_item_from_json(json_array_get(list, i), kind, item), "item %zu", i));
    }
    return TW_OK;
}

static tw_status list_from_json(const tw_world *world, const json_t *json, tw_kind kind,
                                tw_list *list) {
    size_t count = json_array_size(json);
    size_t size = count * tw_kind_size(kind);
    char *items = twi_alloc(NULL, size);
    tw_status status = items ? items_from_json(json, kind, items) : TW_NO_MEMORY;
    if (status == TW_OK && world) {
        status = tw_make_list(world, kind, items, count, list);
    }
    twi_free(NULL, items, size);
    return status;
}

tw_status twi_field_from_json(const tw_world *world, const tw_field *field, const json_t *json,
                              void *value) {
    void *place = (char *)value + field->offset;
    bool needs_text = field->kind == TW_TEXT || field->kind == TW_CHAR;
    if (twi_json_is_text(json) && (needs_text || tw_field_enum(field))) {
        return twi_field_from_text(world, field, json_string_value(json), json_string_length(json),
                                   place);
    }
    if (needs_text) {
        return tw_fail(TW_INVALID, "expected text, not %s", twi_json_kind(json));
    }
    if (field->form == TW_SCALAR) {
        return twi_item_from_json(json, field->kind, place);
    }
    if (!json_is_array(json)) {
        return tw_fail(TW_INVALID, "expected a list, not %s", twi_json_kind(json));
    }
    if (field->form == TW_LIST) {
        return list_from_json(world, json, field->kind, place);
    }
    if (json_array_size(json) != field->length) {
        return tw_fail(TW_INVALID, "expected %u items, not %zu", field->length,
                       json_array_size(json));
    }
    return items_from_json(json, field->kind, place);
}

typedef struct reading {
    const tw_world *world;
    const tw_type *type;
    void *value;
} reading;

static tw_status read_member(const reading *self, const twi_type_member *member,
                             const json_t *json);

/* A key names a member, or by a path with dots, a leaf further in. */
static tw_status read_key(const reading *self, const twi_type_member *parent, const char *key,
                          const json_t *json) {
    twi_type_member member;
    if (twi_find_member_named(parent, key, &member)) {
        return read_member(self, &member, json);
    }
    char path[2 * TWI_COLUMN_NAME];
    snprintf(path, sizeof path, "%.*s%s", (int)parent->depth,
             parent->depth > 0 ? parent->first->name : "", key);
    const tw_field *field;
    TW_TRY(twi_at(twi_find_field(self->type, path, "field", &field), "%s", self->type->name));
    return twi_at(twi_field_from_json(self->world, field, json, self->value), "%s.%s",
                  self->type->name, field->name);
}

static tw_status read_member(const reading *self, const twi_type_member *member,
                             const json_t *json) {
    char path[TW_MAX_NAME + 1];
    if (twi_member_is_leaf(member)) {
        return twi_at(twi_field_from_json(self->world, member->first, json, self->value), "%s.%s",
                      self->type->name, member->first->name);
    }
    if (json_is_object(json)) {
        TWI_JSON_EACH(json, each) {
            TW_TRY(
                read_key(self, member, json_object_iter_key(each), json_object_iter_value(each)));
        }
        return TW_OK;
    }
    if (!twi_member_is_array(member)) {
        return tw_fail(TW_INVALID, "%s.%s must be an object, not %s", self->type->name,
                       twi_member_path(member, path), twi_json_kind(json));
    }
    if (json_array_size(json) != twi_member_count(member)) {
        return tw_fail(TW_INVALID, "%s.%s must be a list of %zu items", self->type->name,
                       twi_member_path(member, path), twi_member_count(member));
    }
    size_t i = 0;
    for (twi_type_member item = {0}; twi_next_member(member, &item); i++) {
        TW_TRY(read_member(self, &item, json_array_get(json, i)));
    }
    return TW_OK;
}

tw_status twi_value_from_json(const tw_world *world, const tw_type *type, const json_t *object,
                              const char *skipped, void *value) {
    if (!json_is_object(object)) {
        return tw_fail(TW_INVALID, "%s must be an object, not %s", type->name,
                       twi_json_kind(object));
    }
    const reading self = {world, type, value};
    twi_type_member whole = twi_whole_type(type);
    TWI_JSON_EACH(object, member) {
        const char *key = json_object_iter_key(member);
        if (!skipped || strcmp(key, skipped) != 0) {
            TW_TRY(read_key(&self, &whole, key, json_object_iter_value(member)));
        }
    }
    return TW_OK;
}
