/* A type as bytes, for saved states and messages. Offsets follow from the fields, on whichever
 * machine reads them, so they are written only for a struct that has its own. */
#include "ecs/types/flatten.h"
#include "ecs/types/label.h"
#include "ecs/types/value.h"
#include "ecs/world.h"

enum { OWN_OFFSETS = 4 }; /* added to the storage */

static bool starts_as_string(const tw_field *field) {
    return field->kind == TW_TEXT || field->kind == TW_CHAR;
}

static void put_enum(twi_writer *writer, const tw_enum *labels) {
    twi_put_varint(writer, (uint64_t)labels->initial);
    twi_put_varint(writer, labels->label_count);
    for (const tw_label *label = labels->labels; label != twi_labels_end(labels); label++) {
        twi_put_string(writer, label->name);
        twi_put_varint(writer, (uint64_t)label->value);
    }
}

static void put_field(twi_writer *writer, const tw_field *field) {
    twi_put_string(writer, field->name);
    twi_put_varint(writer, field->kind);
    twi_put_varint(writer, field->form);
    twi_put_varint(writer, field->length);
    if (tw_field_enum(field)) {
        put_enum(writer, tw_field_enum(field));
    } else if (starts_as_string(field)) {
        twi_put_string(writer, field->initial);
    } else {
        twi_put_sized(writer, field->initial, field->initial ? tw_kind_size(field->kind) : 0);
    }
}

void twi_put_type(twi_writer *writer, const tw_type *type) {
    bool has_offsets = twi_facts(type)->has_own_offsets;
    twi_put_string(writer, type->name);
    twi_put_varint(writer, (uint64_t)type->storage + (has_offsets ? OWN_OFFSETS : 0));
    twi_put_varint(writer, type->align > 8 || has_offsets ? type->align : 0);
    twi_put_varint(writer, type->field_count);
    for (const tw_field *field = type->fields; field != twi_fields_end(type); field++) {
        put_field(writer, field);
    }
    if (has_offsets) {
        twi_put_varint(writer, type->size);
        for (const tw_field *field = type->fields; field != twi_fields_end(type); field++) {
            twi_put_varint(writer, field->offset);
        }
    }
}

static size_t enum_bytes(size_t label_count) {
    return sizeof(tw_enum) + label_count * sizeof(tw_label);
}

/* The caller frees the field's labels. */
static tw_status take_enum(twi_reader *reader, const tw_allocator *allocator, tw_field *field) {
    int64_t initial = (int64_t)twi_take_varint(reader);
    size_t count = twi_take_count(reader, TW_MAX_LABELS);
    tw_enum *taken = twi_alloc(allocator, enum_bytes(count));
    if (!taken) {
        return TW_NO_MEMORY;
    }
    tw_label *labels = (tw_label *)(taken + 1);
    *taken = (tw_enum){initial, labels, count};
    for (size_t i = 0; i < count; i++) {
        labels[i].name = twi_take_string(reader);
        labels[i].value = (int64_t)twi_take_varint(reader);
    }
    field->initial = taken;
    return TW_OK;
}

static tw_status take_field(twi_reader *reader, const tw_allocator *allocator, tw_field *field) {
    field->name = twi_take_string(reader);
    field->kind = (tw_kind)twi_take_count(reader, TW_CHAR);
    field->form = (tw_form)twi_take_count(reader, TW_LIST);
    field->length = (uint32_t)twi_take_count(reader, TW_LABELLED);
    if (field->form == TW_SCALAR && field->length == TW_LABELLED) {
        return take_enum(reader, allocator, field);
    }
    if (starts_as_string(field)) {
        field->initial = twi_take_string(reader);
        return TW_OK;
    }
    size_t size;
    const uint8_t *initial = twi_take_sized(reader, &size);
    field->initial = size > 0 ? initial : NULL;
    reader->failed |= size > 0 && size != tw_kind_size(field->kind);
    return TW_OK;
}

/* Offsets from a machine that aligns numbers less strictly are dropped, and worked out again. */
static void take_offsets(twi_reader *reader, tw_type *type, tw_field *fields) {
    type->size = (uint32_t)twi_take_count(reader, TW_MAX_TYPE_SIZE);
    for (tw_field *field = fields; field != fields + type->field_count; field++) {
        field->offset = (uint32_t)twi_take_count(reader, TW_MAX_TYPE_SIZE);
        if (((field->offset | type->size) & (twi_field_align(field) - 1)) != 0) {
            type->size = 0;
        }
    }
}

static tw_status take_declared(twi_reader *reader, const tw_world *world, tw_field *fields,
                               const tw_type **type) {
    tw_type declared = {.name = twi_take_string(reader), .fields = fields};
    size_t storage = twi_take_count(reader, OWN_OFFSETS + TW_SPARSE);
    declared.storage = (tw_storage)(storage % OWN_OFFSETS);
    declared.align = (uint32_t)twi_take_count(reader, TW_MAX_ALIGN);
    declared.field_count = (uint32_t)twi_take_count(reader, TW_MAX_FIELDS);
    for (size_t i = 0; i < declared.field_count; i++) {
        TW_TRY(take_field(reader, twi_scratch(world), &fields[i]));
    }
    if (storage >= OWN_OFFSETS) {
        take_offsets(reader, &declared, fields);
    }
    if (reader->failed) {
        return tw_fail(TW_CORRUPT, "a type is damaged or cut short");
    }
    tw_status status = twi_intern_loaded(world->family, &declared, type);
    if (status != TW_OK && status != TW_NO_MEMORY) {
        return tw_fail(TW_CORRUPT, "a type is damaged: %s", tw_error());
    }
    return status;
}

/* Offsets are not state, and another machine may have others for the same struct. */
static bool differ_only_in_offsets(const tw_type *a, const tw_type *b) {
    return twi_facts(a)->layout_hash == twi_facts(b)->layout_hash && a->storage == b->storage &&
           a->key != b->key && (twi_facts(a)->has_own_offsets || twi_facts(b)->has_own_offsets);
}

tw_status twi_take_type(twi_reader *reader, const tw_world *world, const tw_type **type) {
    tw_field fields[TW_MAX_FIELDS] = {0};
    tw_status status = take_declared(reader, world, fields, type);
    for (size_t i = 0; i < TW_MAX_FIELDS; i++) {
        const tw_enum *labels = tw_field_enum(&fields[i]);
        if (labels) {
            twi_free(twi_scratch(world), (void *)labels, enum_bytes(labels->label_count));
        }
    }
    const tw_type *own = status == TW_OK ? tw_find_type(world, (*type)->name) : NULL;
    if (own && differ_only_in_offsets(own, *type)) {
        *type = own;
    }
    return status;
}
