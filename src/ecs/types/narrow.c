#include "ecs/types/narrow.h"

#include <float.h>
#include <math.h>

#include "ecs/types/label.h"
#include "ecs/types/value.h"

static bool is_float(tw_kind kind) {
    return kind == TW_F32 || kind == TW_F64;
}

static bool holds_numbers(const tw_field *field) {
    return field->form != TW_LIST &&
           (field->kind == TW_BOOL || twi_is_integer_kind(field->kind) || is_float(field->kind));
}

static bool holds_text(const tw_field *field) {
    return field->kind == TW_TEXT || field->kind == TW_CHAR;
}

tw_status twi_check_narrowable(const tw_type *old, const tw_field *from, const tw_field *to) {
    if ((holds_numbers(from) && holds_numbers(to)) || (holds_text(from) && holds_text(to))) {
        return TW_OK;
    }
    char was[32];
    char is[32];
    return tw_fail(TW_MISMATCH, "changing %s.%s from %s to %s takes a migration with a function",
                   old->name, from->name, twi_describe_field(from, was),
                   twi_describe_field(to, is));
}

static tw_status refuse(const tw_type *old, const tw_field *from, const char *value,
                        const tw_field *to) {
    char is[32];
    return tw_fail(TW_MISMATCH, "%s.%s holds %s, which does not fit %s (%s)", old->name, from->name,
                   value, to->name, twi_describe_field(to, is));
}

static tw_status narrow_text(const tw_world *world, const tw_type *old, const tw_field *from,
                             const void *source, const tw_field *to, void *place) {
    const char *text = from->kind == TW_TEXT ? tw_text_string(source) : source;
    size_t size = from->kind == TW_TEXT ? tw_text_size(source) : twi_chars_size(from, source);
    if (to->kind == TW_TEXT) {
        return tw_make_text_sized(world, text, size, place);
    }
    if (size >= to->length || memchr(text, '\0', size)) {
        return refuse(old, from, "a text", to);
    }
    memset(place, 0, to->length);
    memcpy(place, text, size);
    return TW_OK;
}

/* False unless the number is whole, and an integer of that kind can be it. */
static bool make_whole(tw_kind from, twi_item *item, tw_kind to) {
    if (is_float(from)) {
        if (!(item->real >= -0x1p63 && item->real < 0x1p64) || item->real != floor(item->real)) {
            return false;
        }
        item->whole = item->real < 0 ? (uint64_t)(int64_t)item->real : (uint64_t)item->real;
    }
    if (to == TW_BOOL) {
        return item->whole <= 1;
    }
    twi_item kept = twi_read_item(to, &item->whole);
    return kept.whole == item->whole && (kept.real < 0) == (item->real < 0);
}

static bool narrow_number(tw_kind from, const uint8_t *source, tw_kind to, uint8_t *place) {
    twi_item item = twi_read_item(from, source);
    if (is_float(to)) {
        bool overflows = to == TW_F32 && isfinite(item.real) && fabs(item.real) > (double)FLT_MAX;
        if (overflows) {
            return false;
        }
        twi_convert_item(from, source, to, place);
        twi_item kept = twi_read_item(to, place);
        return is_float(from) || (make_whole(to, &kept, from) && kept.whole == item.whole);
    }
    if (!make_whole(from, &item, to)) {
        return false;
    }
    memcpy(place, &item.whole, tw_kind_size(to));
    return true;
}

/* From one enum to another, a value goes by its label. */
static tw_status narrow_enum(const tw_type *old, const tw_field *from, const void *source,
                             const tw_field *to, void *place) {
    const char *name = twi_label_at(from, source);
    const tw_label *label = name ? twi_find_label(tw_field_enum(to), name) : NULL;
    if (!label) {
        return refuse(old, from, name ? name : "a number without a label", to);
    }
    memcpy(place, &label->value, tw_kind_size(to->kind));
    return TW_OK;
}

tw_status twi_narrow_field(const tw_world *world, const tw_type *old, const tw_field *from,
                           const void *old_value, const tw_field *to, void *value) {
    const uint8_t *source = (const uint8_t *)old_value + from->offset;
    uint8_t *place = (uint8_t *)value + to->offset;
    if (holds_text(from)) {
        return narrow_text(world, old, from, source, to, place);
    }
    if (tw_field_enum(from) && tw_field_enum(to)) {
        return narrow_enum(old, from, source, to, place);
    }
    for (size_t i = 0; i < twi_field_items(from); i++) {
        const uint8_t *item = source + i * tw_kind_size(from->kind);
        bool fits = twi_read_item(from->kind, item).real == 0; /* past the end of a shorter array */
        if (i < twi_field_items(to)) {
            fits = narrow_number(from->kind, item, to->kind, place + i * tw_kind_size(to->kind));
        }
        if (!fits) {
            char text[40];
            twi_format_item(from->kind, item, text, sizeof text);
            return refuse(old, from, text, to);
        }
    }
    return TW_OK;
}
