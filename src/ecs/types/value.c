#include "ecs/types/value.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/hash.h"
#include "base/number.h"
#include "base/utf8.h"
#include "ecs/world.h"

static void put_chars(twi_writer *writer, const tw_field *field, const uint8_t *chars) {
    size_t size = twi_chars_size(field, chars);
    twi_put(writer, chars, size);
    for (; size < field->length; size++) {
        twi_put_u8(writer, 0);
    }
}

static void put_value(twi_writer *writer, const tw_type *type, const uint8_t *value) {
    for (const tw_field *field = type->fields; field != twi_fields_end(type); field++) {
        if (twi_is_blob_field(field)) {
            const twi_blob *blob = twi_blob_of_kind(value + field->offset, field->kind);
            twi_put_sized(writer, blob ? blob->bytes : NULL, blob ? blob->size : 0);
        } else if (field->kind == TW_CHAR) {
            put_chars(writer, field, value + field->offset);
        } else {
            twi_put(writer, value + field->offset, tw_field_size(field));
        }
    }
}

void twi_put_values(twi_writer *writer, const tw_type *type, const void *values, size_t count) {
    if (twi_facts(type)->is_dense) {
        twi_put(writer, values, count * type->size);
        return;
    }
    for (size_t i = 0; i < count; i++) {
        put_value(writer, type, (const uint8_t *)values + i * type->size);
    }
}

static tw_status damaged(const tw_type *type) {
    return tw_fail(TW_CORRUPT, "a value of %s is damaged or cut short", type->name);
}

static tw_status take_value(twi_reader *reader, const tw_world *world, const tw_type *type,
                            uint8_t *value) {
    memset(value, 0, type->size);
    for (const tw_field *field = type->fields; field != twi_fields_end(type); field++) {
        size_t size = tw_field_size(field);
        bool is_blob = twi_is_blob_field(field);
        const uint8_t *bytes = is_blob ? twi_take_sized(reader, &size) : twi_take(reader, size);
        if (!bytes || (field->form == TW_LIST && size % tw_kind_size(field->kind) != 0)) {
            return damaged(type);
        }
        if (!is_blob) {
            memcpy(value + field->offset, bytes, size);
            continue;
        }
        tw_status status = twi_make_blob(world, field->kind, bytes, size, value + field->offset);
        if (status != TW_OK) {
            return status == TW_INVALID ? damaged(type) : status;
        }
    }
    return TW_OK;
}

static bool bools_are_valid(const tw_type *type, const uint8_t *values, size_t count) {
    for (const tw_field *field = type->fields; field != twi_fields_end(type); field++) {
        size_t items =
            field->kind == TW_BOOL && field->form != TW_LIST ? twi_field_items(field) : 0;
        for (size_t i = 0; i < count * items; i++) {
            if (values[i / items * type->size + field->offset + i % items] > 1) {
                return false;
            }
        }
    }
    return true;
}

tw_status twi_take_values(twi_reader *reader, const tw_world *world, const tw_type *type,
                          void *values, size_t count) {
    if (type->size == 0 || count == 0) {
        return TW_OK;
    }
    if (twi_facts(type)->is_dense) {
        const uint8_t *bytes = twi_take(reader, count * type->size);
        if (!bytes) {
            return damaged(type);
        }
        memcpy(values, bytes, count * type->size);
    } else {
        for (size_t i = 0; i < count; i++) {
            TW_TRY(take_value(reader, world, type, (uint8_t *)values + i * type->size));
        }
    }
    return bools_are_valid(type, values, count) ? TW_OK : damaged(type);
}

/* With its terminator, so that a reader can use it where it lies. */
void twi_put_string(twi_writer *writer, const char *string) {
    twi_put_sized(writer, string, string ? strlen(string) + 1 : 0);
}

const char *twi_take_string(twi_reader *reader) {
    size_t size;
    const char *string = (const char *)twi_take_sized(reader, &size);
    if (size > 0 && memchr(string, '\0', size) != string + size - 1) {
        reader->failed = true;
    }
    return size > 0 && !reader->failed ? string : NULL;
}

bool twi_fields_equal(const tw_field *field, const void *a, const void *b) {
    const uint8_t *in_a = (const uint8_t *)a + field->offset;
    const uint8_t *in_b = (const uint8_t *)b + field->offset;
    if (twi_is_blob_field(field)) {
        return twi_blobs_equal(twi_blob_of_kind(in_a, field->kind),
                               twi_blob_of_kind(in_b, field->kind));
    }
    if (field->kind == TW_CHAR) {
        return strncmp((const char *)in_a, (const char *)in_b, field->length) == 0;
    }
    return memcmp(in_a, in_b, tw_field_size(field)) == 0;
}

bool twi_values_equal(const tw_type *type, const void *a, const void *b) {
    if (a == b || type->size == 0) {
        return true;
    }
    if (twi_facts(type)->is_dense) {
        return memcmp(a, b, type->size) == 0;
    }
    for (const tw_field *field = type->fields; field != twi_fields_end(type); field++) {
        if (!twi_fields_equal(field, a, b)) {
            return false;
        }
    }
    return true;
}

void twi_hasher_add_bytes(twi_hasher *hasher, const void *bytes, size_t size) {
    const uint8_t *at = bytes;
    while (size > 0) {
        size_t piece = twi_min(size, sizeof hasher->waiting - hasher->size);
        if (piece == sizeof hasher->waiting) {
            hasher->hash = twi_mix(hasher->hash, twi_hash(at, piece));
        } else {
            twi_copy_item(hasher->waiting + hasher->size, at, piece);
            hasher->size += piece;
        }
        if (hasher->size == sizeof hasher->waiting) {
            twi_hasher_finish(hasher);
        }
        at += piece;
        size -= piece;
    }
}

void twi_hasher_add_field(twi_hasher *hasher, const tw_field *field, const void *value) {
    const uint8_t *place = (const uint8_t *)value + field->offset;
    if (twi_is_blob_field(field)) {
        const twi_blob *blob = twi_blob_of_kind(place, field->kind);
        uint64_t hash = blob ? blob->hash : 0;
        twi_hasher_add_bytes(hasher, &hash, sizeof hash);
    } else if (field->kind == TW_CHAR) {
        twi_hasher_add_bytes(hasher, place, twi_chars_size(field, place));
        twi_hasher_add_bytes(hasher, "", 1);
    } else {
        twi_hasher_add_bytes(hasher, place, tw_field_size(field));
    }
}

void twi_hasher_add_value(twi_hasher *hasher, const tw_type *type, const void *value) {
    for (const tw_field *field = type->fields; field != twi_fields_end(type); field++) {
        twi_hasher_add_field(hasher, field, value);
    }
}

uint64_t twi_hasher_finish(twi_hasher *hasher) {
    if (hasher->size > 0) {
        hasher->hash = twi_mix(hasher->hash, twi_hash(hasher->waiting, hasher->size));
        hasher->size = 0;
    }
    return hasher->hash;
}

uint64_t twi_hash_bytes(const void *bytes, size_t size) {
    uint64_t hash = 0;
    for (size_t at = 0; at < size; at += TWI_HASH_PIECE) {
        size_t piece = twi_min(size - at, TWI_HASH_PIECE);
        hash = twi_mix(hash, twi_hash((const uint8_t *)bytes + at, piece));
    }
    return hash;
}

uint64_t twi_hash_values(const tw_type *type, const void *values, size_t count) {
    if (twi_facts(type)->is_dense) {
        return twi_hash_bytes(values, count * type->size);
    }
    twi_hasher hasher;
    twi_hasher_start(&hasher);
    for (size_t i = 0; i < count; i++) {
        twi_hasher_add_value(&hasher, type, (const uint8_t *)values + i * type->size);
    }
    return twi_hasher_finish(&hasher);
}

void twi_format_item(tw_kind kind, const void *item, char *text, size_t size) {
    twi_item value = twi_read_item(kind, item);
    char number[TWI_NUMBER_TEXT];
    if (kind == TW_TEXT) {
        const twi_blob *blob = twi_blob_at(item);
        snprintf(text, size, "\"%s\"", blob ? blob->bytes : "");
        text[twi_utf8_prefix(text, strlen(text))] = '\0';
    } else if (kind == TW_BOOL) {
        snprintf(text, size, "%s", value.whole ? "true" : "false");
    } else if (kind == TW_F32) {
        twi_format_f32((float)value.real, number);
        snprintf(text, size, "%s", number);
    } else if (kind == TW_F64) {
        twi_format_f64(value.real, number);
        snprintf(text, size, "%s", number);
    } else if (twi_is_signed(kind)) {
        snprintf(text, size, "%" PRId64, (int64_t)value.whole);
    } else {
        snprintf(text, size, "%" PRIu64, value.whole);
    }
}

twi_item twi_read_item(tw_kind kind, const void *place) {
    twi_item item = {0};
    size_t size = tw_kind_size(kind);
    if (kind == TW_F32) {
        float single;
        memcpy(&single, place, size);
        item.real = (double)single;
    } else if (kind == TW_F64) {
        memcpy(&item.real, place, size);
    } else {
        memcpy(&item.whole, place, size);
        uint64_t sign = twi_is_signed(kind) ? (uint64_t)1 << (8 * size - 1) : 0;
        item.whole = (item.whole ^ sign) - sign;
        item.real = sign ? (double)(int64_t)item.whole : (double)item.whole;
    }
    return item;
}
