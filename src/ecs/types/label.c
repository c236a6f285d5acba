#include "ecs/types/label.h"

#include "base/error.h"
#include "base/hash.h"
#include "base/utf8.h"
#include "ecs/types/value.h"

const tw_enum *tw_field_enum(const tw_field *field) {
    return field->form == TW_SCALAR && field->length == TW_LABELLED ? field->initial : NULL;
}

const tw_label *twi_find_label(const tw_enum *labels, const char *name) {
    for (const tw_label *label = labels->labels; label != twi_labels_end(labels); label++) {
        if (twi_compare_names(label->name, name) == 0) {
            return label;
        }
    }
    return NULL;
}

twi_nearest twi_nearest_label(const tw_enum *labels, const char *name) {
    twi_nearest nearest = {.wanted = name};
    for (const tw_label *label = labels->labels; label != twi_labels_end(labels); label++) {
        twi_nearest_offer(&nearest, label->name);
    }
    return nearest;
}

tw_status twi_label_named(const tw_field *field, const char *name, int64_t *value) {
    const tw_enum *labels = tw_field_enum(field);
    const tw_label *label = twi_find_label(labels, name);
    if (label) {
        *value = label->value;
        return TW_OK;
    }
    twi_nearest nearest = twi_nearest_label(labels, name);
    twi_fail_unknown(TW_INVALID, "label", &nearest);
    return TW_INVALID;
}

const char *twi_label_of(const tw_enum *labels, int64_t value) {
    for (size_t i = 0; labels && i < labels->label_count; i++) {
        if (labels->labels[i].value == value) {
            return labels->labels[i].name;
        }
    }
    return NULL;
}

const char *twi_label_at(const tw_field *field, const void *place) {
    const tw_enum *labels = tw_field_enum(field);
    return labels ? twi_label_of(labels, (int64_t)twi_read_item(field->kind, place).whole) : NULL;
}

bool twi_same_labels(const tw_enum *a, const tw_enum *b) {
    if (!a || !b) {
        return a == b;
    }
    bool same = a->label_count == b->label_count;
    for (size_t i = 0; same && i < a->label_count; i++) {
        const char *name = b->labels[i].name;
        same = a->labels[i].value == b->labels[i].value && name && !strcmp(a->labels[i].name, name);
    }
    return same;
}

uint64_t twi_mix_labels(uint64_t hash, const tw_field *field) {
    const tw_enum *labels = tw_field_enum(field);
    for (size_t i = 0; labels && i < labels->label_count; i++) {
        hash = twi_mix(twi_mix(hash, twi_hash_string(labels->labels[i].name)),
                       (uint64_t)labels->labels[i].value);
    }
    return hash;
}

bool twi_kind_holds(tw_kind kind, int64_t value) {
    return twi_read_item(kind, &value).whole == (uint64_t)value;
}
