/* The key of a type that is described at run time: the twin of what the macros fold to a constant.
 * They build it from nested declarations, so here the leaves are grouped again by their names. */
#include "ecs/types/flatten.h"
#include "ecs/types/member.h"

static tw_key labels_key(const tw_enum *labels) {
    tw_key key = 0;
    for (size_t i = 0; labels && i < labels->label_count; i++) {
        const char *name = labels->labels[i].name;
        key = tw_i_key_label(key, name, name ? strlen(name) : 0, labels->labels[i].value);
    }
    return key;
}

static size_t offset_of(const twi_type_member *member) {
    size_t offset = member->first->offset;
    for (const tw_field *field = member->first; field != member->end; field++) {
        offset = twi_min(offset, field->offset);
    }
    return offset;
}

static void add_member(tw_i_members *members, const twi_type_member *member, size_t start);

static tw_i_members members_of(const twi_type_member *parent, tw_key first_key, size_t start) {
    tw_i_members members = tw_i_no_members(first_key);
    for (twi_type_member member = {0}; twi_next_member(parent, &member);) {
        add_member(&members, &member, start);
    }
    return members;
}

/* An item that is not a struct counts as one with a single member, which has no name. */
static tw_i_members members_of_item(twi_type_member item) {
    if (!twi_member_is_leaf(&item) && !twi_member_is_array(&item)) {
        return members_of(&item, 1, offset_of(&item));
    }
    tw_i_members members = tw_i_no_members(1);
    item.name_size = 0;
    add_member(&members, &item, offset_of(&item));
    return members;
}

/* A C array's items are alike and evenly spaced. Any that is not adds to the key. */
static void add_array(tw_i_members *members, const twi_type_member *array, size_t start) {
    tw_i_members first = tw_i_no_members(1);
    size_t origin = 0;
    size_t stride = 0;
    uint32_t count = 0;
    for (twi_type_member item = {0}; twi_next_member(array, &item); count++) {
        tw_i_members own = members_of_item(item);
        if (count == 0) {
            first = own;
            origin = offset_of(&item);
        } else if (count == 1) {
            stride = offset_of(&item) - origin;
        }
        if (own.names != first.names) {
            members->names = tw_i_key_mix(members->names + count, own.names);
        }
        if (own.places != first.places || offset_of(&item) != origin + count * stride) {
            members->places = tw_i_key_mix(members->places + count, own.places + offset_of(&item));
        }
    }
    tw_i_add_struct(members, array->name, array->name_size, count, origin - start, stride, first);
}

static void add_member(tw_i_members *members, const twi_type_member *member, size_t start) {
    const tw_field *field = member->first;
    if (twi_member_is_leaf(member)) {
        tw_i_add_leaf(members, member->name, member->name_size, field->kind, field->form,
                      field->length, field->offset - start, twi_item_bytes(field),
                      labels_key(tw_field_enum(field)));
    } else if (twi_member_is_array(member)) {
        add_array(members, member, start);
    } else {
        size_t offset = offset_of(member);
        tw_i_add_struct(members, member->name, member->name_size, 0, offset - start, 0,
                        members_of(member, 1, offset));
    }
}

tw_key twi_flat_key(const tw_type *flat) {
    twi_type_member whole = twi_whole_type(flat);
    tw_key first_key = tw_i_key_start(flat->name, strlen(flat->name), flat->storage, flat->align);
    return tw_i_key_of(members_of(&whole, first_key, 0), flat->size, flat->align, flat->storage);
}

tw_key twi_plain_key(const tw_type *type) {
    if (!type->name || strlen(type->name) > TW_MAX_NAME ||
        (type->field_count > 0 && !type->fields)) {
        return 0;
    }
    tw_i_members members =
        tw_i_no_members(tw_i_key_start(type->name, strlen(type->name), type->storage, type->align));
    for (const tw_field *field = type->fields; field != twi_fields_end(type); field++) {
        size_t size = field->name ? strlen(field->name) : 0;
        size_t item = twi_item_bytes(field);
        if (size == 0 || size > TW_MAX_NAME || item == 0 || field->length == TW_LABELLED ||
            memchr(field->name, '.', size)) {
            return 0;
        }
        size_t offset =
            type->size > 0 ? field->offset : tw_i_round_up(members.end, tw_i_item_align(item));
        tw_i_add_leaf(&members, field->name, size, field->kind, field->form, field->length, offset,
                      item, 0);
    }
    size_t natural = tw_i_round_up(members.end, type->align > 8 ? type->align : members.align);
    return tw_i_key_of(members, type->size > 0 ? type->size : natural, type->align, type->storage);
}

/* No world has a type that cannot be flattened, and defining one says what is wrong with it. */
static TWI_NOINLINE tw_key nested_key(const tw_type *type) {
    twi_flat flat;
    return twi_flatten(type, &flat) == TW_OK ? twi_flat_key(&flat.type) : UINT64_MAX;
}

tw_key tw_type_key(const tw_type *type) {
    if (!type || type->key) {
        return type ? type->key : 0;
    }
    tw_key key = twi_plain_key(type);
    return key ? key : nested_key(type);
}
