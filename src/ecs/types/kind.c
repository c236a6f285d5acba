/* Facts about kinds and fields, which need no world. */
#include <stdio.h>

#include "base/utf8.h"
#include "ecs/types/type.h"

static const struct {
    const char *name;
    size_t size;
} kinds[] = {
    [TW_BOOL] = {"bool", 1}, [TW_I8] = {"i8", 1},     [TW_I16] = {"i16", 2},
    [TW_I32] = {"i32", 4},   [TW_I64] = {"i64", 8},   [TW_U8] = {"u8", 1},
    [TW_U16] = {"u16", 2},   [TW_U32] = {"u32", 4},   [TW_U64] = {"u64", 8},
    [TW_F32] = {"f32", 4},   [TW_F64] = {"f64", 8},   [TW_ENTITY] = {"entity", 8},
    [TW_TEXT] = {"text", 8}, [TW_CHAR] = {"char", 1},
};

const char *tw_kind_name(tw_kind kind) {
    return (size_t)kind < TWI_LENGTH(kinds) ? kinds[kind].name : NULL;
}

size_t tw_kind_size(tw_kind kind) {
    return (size_t)kind < TWI_LENGTH(kinds) ? kinds[kind].size : 0;
}

size_t tw_field_size(const tw_field *field) {
    return field->form == TW_LIST ? sizeof(tw_list)
                                  : tw_kind_size(field->kind) * twi_field_items(field);
}

const char *twi_describe_field(const tw_field *field, char text[32]) {
    const char *kind = tw_kind_name(field->kind) ? tw_kind_name(field->kind) : "unknown";
    if (field->form == TW_ARRAY) {
        snprintf(text, 32, "%s[%u]", kind, (unsigned)field->length);
    } else if (tw_field_enum(field)) {
        snprintf(text, 32, "enum of %s", kind);
    } else {
        snprintf(text, 32, "%s%s", field->form == TW_LIST ? "list of " : "", kind);
    }
    return text;
}

/* A column's name has two underscores for each dot of its field's. */
static bool is_name_of(const tw_field *field, const char *name) {
    for (const char *own = field->name; *own; own++, name++) {
        if (*own == '.' && name[0] == '_' && name[1] == '_') {
            name++;
        } else if (twi_lower(*own) != twi_lower(*name)) {
            return false;
        }
    }
    return *name == '\0';
}

const tw_field *tw_find_field(const tw_type *type, const char *name) {
    for (const tw_field *field = type->fields; field != twi_fields_end(type); field++) {
        if (is_name_of(field, name)) {
            return field;
        }
    }
    return NULL;
}

TW_INLINE void copy_strided(char *TW_RESTRICT to, size_t to_stride, const char *TW_RESTRICT from,
                            size_t from_stride, size_t size, size_t count) {
    for (size_t i = 0; i < count; i++) {
        memcpy(to + i * to_stride, from + i * from_stride, size);
    }
}

/* Constant sizes and strides let the compiler turn the commonest layouts into shuffles. */
TW_INLINE void gather_sized(char *to, const char *from, size_t stride, size_t size, size_t count) {
    if (stride == 2 * size) {
        copy_strided(to, size, from, 2 * size, size, count);
    } else if (stride == 4 * size) {
        copy_strided(to, size, from, 4 * size, size, count);
    } else {
        copy_strided(to, size, from, stride, size, count);
    }
}

TW_INLINE void gather(char *to, const char *from, size_t stride, size_t size, size_t count) {
    if (size == 8) {
        gather_sized(to, from, stride, 8, count);
    } else if (size == 4) {
        gather_sized(to, from, stride, 4, count);
    } else {
        copy_strided(to, size, from, stride, size, count);
    }
}

TW_I_AVX2 static void gather_avx2(char *to, const char *from, size_t stride, size_t size,
                                  size_t count) {
    gather(to, from, stride, size, count);
}

void tw_gather_field(const tw_type *type, const tw_field *field, const void *values, size_t count,
                     void *packed) {
    size_t size = tw_field_size(field);
    if (count == 0) {
        return;
    }
    const char *from = (const char *)values + field->offset;
    if (size == type->size) {
        memcpy(packed, from, size * count);
    } else if (twi_has_avx2()) {
        gather_avx2(packed, from, type->size, size, count);
    } else {
        gather(packed, from, type->size, size, count);
    }
}

void tw_scatter_field(const tw_type *type, const tw_field *field, void *values, size_t count,
                      const void *packed) {
    size_t size = tw_field_size(field);
    if (count == 0) {
        return;
    }
    char *to = (char *)values + field->offset;
    if (size == 8) {
        copy_strided(to, type->size, packed, 8, 8, count);
    } else if (size == 4) {
        copy_strided(to, type->size, packed, 4, 4, count);
    } else {
        copy_strided(to, type->size, packed, size, size, count);
    }
}
