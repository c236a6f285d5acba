/* The rules for a type's names, labels, defaults and offsets. */
#include <stdio.h>

#include "base/error.h"
#include "ecs/types/flatten.h"
#include "ecs/types/label.h"
#include "ecs/types/member.h"

static bool is_letter(char c) {
    return twi_lower(c) >= 'a' && twi_lower(c) <= 'z';
}

/* A double underscore is kept free to join a type and a field in a column's name. */
tw_status twi_check_name(const char *what, const char *name) {
    if (!name || !*name) {
        return tw_fail(TW_INVALID, "a %s needs a name", what);
    }
    if (strlen(name) > TW_MAX_NAME) {
        return tw_fail(TW_LIMIT, "the %s name \"%.48s...\" is longer than %d bytes", what, name,
                       TW_MAX_NAME);
    }
    bool good = is_letter(*name);
    for (const char *c = name; good && *c; c++) {
        good = is_letter(*c) || (*c >= '0' && *c <= '9') || (*c == '_' && c[1] && c[1] != '_');
    }
    if (!good) {
        return tw_fail(TW_INVALID,
                       "the %s name \"%s\" must be a letter, then letters, digits and single "
                       "underscores, with none last",
                       what, name);
    }
    return TW_OK;
}

static tw_status check_labels(const tw_field *field, const tw_enum *labels) {
    if (labels->label_count > TW_MAX_LABELS) {
        return tw_fail(TW_LIMIT, "an enum has at most %d labels", TW_MAX_LABELS);
    }
    if (!twi_kind_holds(field->kind, labels->initial)) {
        return tw_fail(TW_INVALID, "the default does not fit %s", tw_kind_name(field->kind));
    }
    for (const tw_label *label = labels->labels; label != twi_labels_end(labels); label++) {
        TW_TRY(twi_check_name("label", label->name));
        if (twi_find_label(labels, label->name) != label) {
            return tw_fail(TW_INVALID, "there are two labels called %s", label->name);
        }
        if (!twi_kind_holds(field->kind, label->value)) {
            return tw_fail(TW_INVALID, "the label %s does not fit %s", label->name,
                           tw_kind_name(field->kind));
        }
    }
    return TW_OK;
}

static tw_status check_leaf(const tw_type *type, const tw_field *field) {
    if (field->kind == TW_BOOL && field->initial && *(const uint8_t *)field->initial > 1) {
        return tw_fail(TW_INVALID, "%s.%s has a default that is neither true nor false", type->name,
                       field->name);
    }
    size_t size = field->kind == TW_CHAR && field->initial ? strlen(field->initial) : 0;
    if (size > 0 && size >= field->length) {
        return tw_fail(TW_INVALID, "%s.%s has no room for its default and a terminator", type->name,
                       field->name);
    }
    if (twi_utf8_prefix(field->initial, size) < size) {
        return tw_fail(TW_INVALID, "%s.%s has a default that is not UTF-8", type->name,
                       field->name);
    }
    tw_status status = tw_field_enum(field) ? check_labels(field, tw_field_enum(field)) : TW_OK;
    return status == TW_OK ? TW_OK
                           : tw_fail(status, "in %s.%s, %s", type->name, field->name, tw_error());
}

static tw_status check_member_name(const tw_type *type, const twi_type_member *parent,
                                   const twi_type_member *member, size_t place) {
    char name[TW_MAX_NAME + 1];
    twi_member_name(member, name);
    if (twi_member_is_array(parent)) {
        char number[24];
        snprintf(number, sizeof number, "%zu", place);
        return strcmp(name, number) == 0
                   ? TW_OK
                   : tw_fail(TW_INVALID, "%s.%s stands where item %s of its array should",
                             type->name, member->first->name, number);
    }
    tw_status status = twi_check_name("field", name);
    if (status != TW_OK) {
        return tw_fail(status, "in %s, %s", type->name, tw_error());
    }
    twi_type_member first;
    if (twi_find_member_named(parent, name, &first) && first.first != member->first) {
        return tw_fail(TW_INVALID, "%s.%s has the name of an earlier field", type->name,
                       twi_member_path(member, name));
    }
    return TW_OK;
}

static tw_status check_members(const tw_type *type, const twi_type_member *parent) {
    size_t place = 0;
    for (twi_type_member member = {0}; twi_next_member(parent, &member); place++) {
        tw_status status = check_member_name(type, parent, &member, place);
        if (status == TW_OK) {
            status = twi_member_is_leaf(&member) ? check_leaf(type, member.first)
                                                 : check_members(type, &member);
        }
        if (status != TW_OK) {
            char name[TW_MAX_NAME + 1];
            return twi_in_member(status, twi_member_name(&member, name));
        }
    }
    return TW_OK;
}

/* Whether some alignment, from `least` to the type's own, leads from `end` to `offset`. */
static bool is_padding(const tw_type *type, size_t end, size_t offset, size_t least) {
    for (size_t align = least; align <= type->align; align *= 2) {
        if (twi_round_up(end, align) == offset) {
            return true;
        }
    }
    return false;
}

/* The end of the other fields that start no later than `offset`. */
static size_t end_before(const tw_type *type, const tw_field *own, size_t offset) {
    size_t end = 0;
    for (const tw_field *field = type->fields; field != twi_fields_end(type); field++) {
        if (field->offset < offset || (field->offset == offset && field < own)) {
            end = twi_max(end, field->offset + tw_field_size(field));
        }
    }
    return end;
}

/* Bytes that are neither a field nor padding are a member that the description left out. */
static tw_status check_offsets(const tw_type *type) {
    for (const tw_field *field = type->fields; field != twi_fields_end(type); field++) {
        size_t end = end_before(type, field, field->offset);
        if (!is_padding(type, end, field->offset, twi_field_align(field))) {
            return tw_fail(TW_INVALID, "%s.%s is declared at offset %u, but a struct has it at %zu",
                           type->name, field->name, (unsigned)field->offset,
                           twi_round_up(end, twi_field_align(field)));
        }
    }
    size_t size = twi_round_up(end_before(type, twi_fields_end(type), SIZE_MAX), type->align);
    if (size != type->size) {
        return tw_fail(TW_INVALID, "%s is declared with %u bytes, but its fields make %zu",
                       type->name, (unsigned)type->size, size);
    }
    return TW_OK;
}

tw_status twi_check_flat(const tw_type *flat) {
    twi_type_member whole = twi_whole_type(flat);
    TW_TRY(check_members(flat, &whole));
    return check_offsets(flat);
}
