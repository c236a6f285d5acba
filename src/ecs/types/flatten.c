#include "ecs/types/flatten.h"

#include <stdio.h>

#include "base/error.h"
#include "ecs/types/member.h"

static tw_status too_large(const tw_type *type) {
    return tw_fail(TW_LIMIT, "%s is larger than 16 MiB", type->name);
}

static tw_status too_many_fields(const tw_type *type) {
    return tw_fail(TW_LIMIT, "%s has more than %d fields, with those of its nested structs",
                   type->name, TW_MAX_FIELDS);
}

static const char *fault_of_shape(const tw_field *field) {
    bool is_known = tw_kind_name(field->kind) || field->kind == TW_STRUCT;
    if (!is_known || (unsigned)field->form > TW_LIST) {
        return "has an unknown kind or form";
    }
    if (field->kind == TW_TEXT && field->form != TW_SCALAR) {
        return "is an array or a list of text, which cannot be";
    }
    if (field->kind == TW_CHAR && field->form != TW_ARRAY) {
        return "has characters, so it must be an array";
    }
    if (field->form == TW_SCALAR && field->length == TW_LABELLED) {
        const tw_enum *labels = field->initial;
        bool has_labels = labels && labels->labels && labels->label_count > 0;
        return twi_is_integer_kind(field->kind) && has_labels
                   ? NULL
                   : "is an enum, so it must be an integer and have labels";
    }
    if ((field->form == TW_ARRAY) != (field->length > 0)) {
        return "must have a length if it is an array, and none otherwise";
    }
    const tw_type *inner = field->initial;
    if (field->kind == TW_STRUCT &&
        (field->form == TW_LIST || !inner || inner->field_count == 0 || !inner->fields)) {
        return "is a struct, so it needs a type with fields, and cannot be a list";
    }
    return NULL;
}

static tw_status add_fields(twi_flat *flat, const tw_type *type, const char *path, uint64_t start);

static tw_status add_leaf(twi_flat *flat, const tw_field *field, const char *name, uint64_t start) {
    if (flat->type.field_count == TW_MAX_FIELDS) {
        return too_many_fields(&flat->type);
    }
    if ((field->form == TW_ARRAY && field->length > TW_MAX_TYPE_SIZE) ||
        (flat->type.size > 0 && start > TW_MAX_TYPE_SIZE)) {
        return too_large(&flat->type);
    }
    size_t at = flat->type.field_count++;
    flat->fields[at] = *field;
    flat->fields[at].name = memcpy(flat->names[at], name, strlen(name) + 1);
    flat->fields[at].offset = (uint32_t)start;
    return TW_OK;
}

static tw_status join_names(const tw_type *type, const char *path, const char *name,
                            char joined[TW_MAX_NAME + 1]) {
    const char *dot = *path && *name ? "." : "";
    if (strlen(path) + strlen(dot) + strlen(name) > TW_MAX_NAME) {
        return tw_fail(TW_LIMIT, "in %s, the field name \"%s%s%.48s...\" is longer than %d bytes",
                       type->name, path, dot, name, TW_MAX_NAME);
    }
    const char *parts[] = {path, dot, name};
    for (size_t i = 0; i < TWI_LENGTH(parts); i++) {
        memcpy(joined, parts[i], strlen(parts[i]) + 1);
        joined += strlen(parts[i]);
    }
    return TW_OK;
}

static tw_status add_struct(twi_flat *flat, const tw_field *field, const char *name,
                            uint64_t start) {
    const tw_type *inner = field->initial;
    if (flat->type.size > 0 && inner->size == 0) {
        return tw_fail(TW_INVALID, "%s has a size, so the struct %s needs one too", flat->type.name,
                       name);
    }
    flat->type.align = (uint32_t)twi_max(flat->type.align, inner->align);
    if (field->form == TW_SCALAR) {
        return add_fields(flat, inner, name, start);
    }
    for (uint32_t i = 0; i < field->length; i++) {
        char number[16];
        char item[TW_MAX_NAME + 1];
        snprintf(number, sizeof number, "%u", (unsigned)i);
        TW_TRY(join_names(&flat->type, name, number, item));
        TW_TRY(add_fields(flat, inner, item, start + (uint64_t)i * inner->size));
    }
    return TW_OK;
}

/* Each level makes the name longer, so a struct that holds itself is refused as well. */
static tw_status add_field(twi_flat *flat, const tw_type *type, const tw_field *field,
                           const char *path, uint64_t start) {
    bool may_be_unnamed =
        *path && type->field_count == 1 && !(field->kind == TW_STRUCT && field->form == TW_SCALAR);
    if (!field->name || (!*field->name && !may_be_unnamed)) {
        return tw_fail(TW_INVALID, "in %s, a field needs a name", flat->type.name);
    }
    char name[TW_MAX_NAME + 1];
    TW_TRY(join_names(&flat->type, path, field->name, name));
    const char *fault = fault_of_shape(field);
    if (fault) {
        return tw_fail(TW_INVALID, "%s.%s %s", flat->type.name, name, fault);
    }
    return field->kind == TW_STRUCT ? add_struct(flat, field, name, start + field->offset)
                                    : add_leaf(flat, field, name, start + field->offset);
}

static tw_status add_fields(twi_flat *flat, const tw_type *type, const char *path, uint64_t start) {
    if (type->field_count > TW_MAX_FIELDS) {
        return too_many_fields(&flat->type);
    }
    for (const tw_field *field = type->fields; field != twi_fields_end(type); field++) {
        tw_status status = add_field(flat, type, field, path, start);
        if (status != TW_OK) {
            return *path || !field->name ? status : twi_in_member(status, field->name);
        }
    }
    return TW_OK;
}

static size_t align_of(const twi_type_member *member) {
    size_t align = 1;
    for (const tw_field *field = member->first; field != member->end; field++) {
        align = twi_max(align, twi_field_align(field));
    }
    return align;
}

/* Places the leaves as a C compiler would, from `end` on, and returns the new end. One that is past
 * the largest size stays there. */
static size_t place(const twi_type_member *member, size_t end, uint32_t **offsets) {
    size_t align = align_of(member);
    end = twi_round_up(end, align);
    if (twi_member_is_leaf(member)) {
        *(*offsets)++ = (uint32_t)end;
        return twi_min(end + tw_field_size(member->first), 2 * TW_MAX_TYPE_SIZE);
    }
    for (twi_type_member inner = {0}; twi_next_member(member, &inner);) {
        end = place(&inner, end, offsets);
    }
    return twi_round_up(end, align);
}

/* Returns the size. */
static size_t natural_offsets(const tw_type *type, uint32_t offsets[TW_MAX_FIELDS]) {
    twi_type_member whole = twi_whole_type(type);
    return twi_round_up(place(&whole, 0, &offsets), type->align > 8 ? type->align : 1);
}

bool twi_has_own_offsets(const tw_type *flat) {
    uint32_t offsets[TW_MAX_FIELDS] = {0};
    bool differs = natural_offsets(flat, offsets) != flat->size;
    for (size_t i = 0; i < flat->field_count; i++) {
        differs |= offsets[i] != flat->fields[i].offset;
    }
    return differs;
}

static tw_status lay_out(twi_flat *flat) {
    tw_type *type = &flat->type;
    if (type->align <= 8 && (type->size == 0 || (type->size & (type->align - 1)) != 0)) {
        type->align = 0;
    }
    if (type->size == 0) {
        uint32_t offsets[TW_MAX_FIELDS] = {0};
        type->size = (uint32_t)natural_offsets(type, offsets);
        for (size_t i = 0; i < type->field_count; i++) {
            flat->fields[i].offset = offsets[i];
        }
    }
    twi_type_member whole = twi_whole_type(type);
    type->align = (uint32_t)twi_max(type->align, align_of(&whole));
    return type->size > TW_MAX_TYPE_SIZE ? too_large(type) : TW_OK;
}

tw_status twi_flatten(const tw_type *declared, twi_flat *flat) {
    if (!declared) {
        return tw_fail(TW_INVALID, "a type is NULL");
    }
    TW_TRY(twi_check_name("type", declared->name));
    if ((unsigned)declared->storage > TW_SPARSE ||
        (declared->field_count > 0 && !declared->fields)) {
        return tw_fail(TW_INVALID, "%s has an unknown storage, or no field list", declared->name);
    }
    flat->type = *declared;
    flat->type.fields = flat->fields;
    flat->type.field_count = 0;
    flat->type.key = 0;
    TW_TRY(add_fields(flat, declared, "", 0));
    if (flat->type.align > TW_MAX_ALIGN) {
        return tw_fail(TW_LIMIT, "%s is aligned to more than %d bytes", declared->name,
                       TW_MAX_ALIGN);
    }
    if ((flat->type.align & (flat->type.align - 1)) != 0) {
        return tw_fail(TW_INVALID, "the alignment of %s is not a power of two", declared->name);
    }
    return lay_out(flat);
}
