#include "ecs/types/convert.h"

#include <inttypes.h>

#include "ecs/types/label.h"
#include "ecs/types/value.h"

bool twi_widens(tw_kind from, tw_kind to) {
    bool is_wider = tw_kind_size(to) > tw_kind_size(from);
    if (to == TW_F32 || to == TW_F64) {
        return is_wider && (twi_is_integer_kind(from) || from == TW_F32);
    }
    return is_wider && twi_is_integer_kind(from) && twi_is_integer_kind(to) &&
           (twi_is_signed(to) || !twi_is_signed(from));
}

void twi_convert_item(tw_kind from, const uint8_t *source, tw_kind to, uint8_t *place) {
    twi_item item = twi_read_item(from, source);
    float single = (float)item.real;
    const void *wide = to == TW_F32   ? (void *)&single
                       : to == TW_F64 ? (void *)&item.real
                                      : &item.whole;
    memcpy(place, wide, tw_kind_size(to));
}

static tw_status check_labels_kept(const tw_type *old, const tw_field *from, const tw_enum *now) {
    const tw_enum *labels = tw_field_enum(from);
    for (const tw_label *label = labels->labels; label != twi_labels_end(labels); label++) {
        if (!now || !twi_find_label(now, label->name)) {
            return tw_fail(TW_MISMATCH, "dropping the label %s of %s.%s would lose its values",
                           label->name, old->name, from->name);
        }
    }
    return TW_OK;
}

tw_status twi_check_field_fits(const tw_type *old, const tw_field *from, const tw_field *to) {
    if (tw_field_enum(from)) {
        return check_labels_kept(old, from, tw_field_enum(to));
    }
    bool kind_fits =
        from->kind == to->kind || (to->form != TW_LIST && twi_widens(from->kind, to->kind));
    if (kind_fits && from->form == to->form && twi_field_items(from) <= twi_field_items(to)) {
        return TW_OK;
    }
    char was[32];
    char is[32];
    return tw_fail(TW_MISMATCH, "changing %s.%s from %s to %s could lose its values", old->name,
                   from->name, twi_describe_field(from, was), twi_describe_field(to, is));
}

/* Such a number may be a set of flags, so it keeps its meaning only if all the labels do. */
static bool keeps_meaning(const tw_enum *was, const tw_field *to, int64_t number) {
    const tw_enum *now = tw_field_enum(to);
    for (const tw_label *label = was->labels; label != twi_labels_end(was); label++) {
        if (twi_find_label(now, label->name)->value != label->value) {
            return false;
        }
    }
    return !twi_label_of(now, number) && twi_kind_holds(to->kind, number);
}

static tw_status convert_enum(const tw_type *old, const tw_field *from, const void *source,
                              const tw_field *to, void *place) {
    int64_t number = (int64_t)twi_read_item(from->kind, source).whole;
    const char *label = twi_label_of(tw_field_enum(from), number);
    if (label) {
        number = twi_find_label(tw_field_enum(to), label)->value;
    } else if (!keeps_meaning(tw_field_enum(from), to, number)) {
        return tw_fail(TW_MISMATCH,
                       "%s.%s holds %" PRId64 ", which has no label and would change its meaning",
                       old->name, from->name, number);
    }
    memcpy(place, &number, tw_kind_size(to->kind));
    return TW_OK;
}

tw_status twi_convert_field(const tw_type *old, const tw_field *from, const void *old_value,
                            const tw_field *to, void *value) {
    const uint8_t *source = (const uint8_t *)old_value + from->offset;
    uint8_t *place = (uint8_t *)value + to->offset;
    if (tw_field_enum(from)) {
        return convert_enum(old, from, source, to, place);
    }
    if (from->kind == TW_CHAR) {
        memset(place, 0, to->length);
        memcpy(place, source, twi_chars_size(from, source));
    } else if (from->kind == to->kind) {
        memcpy(place, source, tw_field_size(from));
    } else {
        for (size_t i = 0; i < twi_field_items(from); i++) {
            twi_convert_item(from->kind, source + i * tw_kind_size(from->kind), to->kind,
                             place + i * tw_kind_size(to->kind));
        }
    }
    return TW_OK;
}
