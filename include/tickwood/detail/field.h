/* Reads the fields of a declaration, for declare.h. Include type.h instead.
 *
 * TW_I_FIELDS(X, T, ...) turns each field into
 *
 *     X(T, C type, name, brackets, kind, form, length, zero, class, item, default...)
 *
 * where the class is LEAF, ENUM or STRUCT, and `item` is the type of a leaf's default, or else the
 * name of the enum or the struct. It passes over a field that is mistaken, so that the one error is
 * that of TW_I_FIELD_FAULTS, which gives a string for each. */
#ifndef TICKWOOD_DETAIL_FIELD_H
#define TICKWOOD_DETAIL_FIELD_H

#include "map.h"

/* This keeps gcc from listing each of these macros under an error. */
#ifdef TW_I_GNU_EXTENSIONS
#pragma GCC system_header
#endif

/* clang-format off */
#define TW_I_FIELDS(X, T, ...) TW_I_MAP(TW_I_FIELD, (X, TW_I_NOTHING, T), __VA_ARGS__)
#define TW_I_FIELD_FAULTS(T, ...) TW_I_MAP(TW_I_FIELD, (TW_I_NOTHING, TW_I_KEEP, T), __VA_ARGS__)

/* A word that is listed here becomes several arguments, and any other stays one. */
#define TW_I_KIND_bool() ~, TW_BOOL
#define TW_I_KIND__Bool() ~, TW_BOOL
#define TW_I_KIND_int8_t() ~, TW_I8
#define TW_I_KIND_int16_t() ~, TW_I16
#define TW_I_KIND_int32_t() ~, TW_I32
#define TW_I_KIND_int() ~, TW_I32
#define TW_I_KIND_int64_t() ~, TW_I64
#define TW_I_KIND_uint8_t() ~, TW_U8
#define TW_I_KIND_uint16_t() ~, TW_U16
#define TW_I_KIND_uint32_t() ~, TW_U32
#define TW_I_KIND_unsigned() ~, TW_U32
#define TW_I_KIND_uint64_t() ~, TW_U64
#define TW_I_KIND_float() ~, TW_F32
#define TW_I_KIND_double() ~, TW_F64
#define TW_I_KIND_tw_entity() ~, TW_ENTITY
#define TW_I_FORM_tw_text() ~, TW_I_TEXT, TW_I_HAS_3
#define TW_I_FORM_array() ~, TW_I_ARRAY, TW_I_HAS_5
#define TW_I_FORM_list() ~, TW_I_LIST, TW_I_HAS_4
#define TW_I_FORM_chars() ~, TW_I_CHARS, TW_I_HAS_4
#define TW_I_FORM_enum() ~, TW_I_ONE_ENUM, TW_I_HAS_4
#define TW_I_FORM_enums() ~, TW_I_ENUMS, TW_I_HAS_5
#define TW_I_FORM_struct() ~, TW_I_ONE_STRUCT, TW_I_HAS_4
#define TW_I_FORM_structs() ~, TW_I_STRUCTS, TW_I_HAS_5

#define TW_I_FIELD(three, ...) TW_I_FIELD_OF(TW_I_OPEN three, __VA_ARGS__)
#define TW_I_FIELD_OF(...) TW_I_BY_FORM(__VA_ARGS__)
#define TW_I_BY_FORM(X, F, T, word, ...) \
    TW_I_IF(TW_I_THIRD(TW_I_FORM_##word(), TW_I_HAS_3, TW_I_HAS_3)(word, __VA_ARGS__), \
            TW_I_SECOND(TW_I_FORM_##word(), TW_I_NUMBER), TW_I_TOO_SHORT)(X, F, T, word, __VA_ARGS__)
#define TW_I_TOO_SHORT(X, F, T, word, ...) \
    F("in " #T ", the field that starts with " #word " lacks a name or a length. ")
#define TW_I_BY_KIND(X, F, T, type, C, name, brackets, ...) \
    TW_I_IF(TW_I_THIRD(TW_I_KIND_##type(), 1, 0), X, TW_I_NOTHING) \
        (T, C, name, brackets, TW_I_SECOND(TW_I_KIND_##type(), 0), __VA_ARGS__) \
    TW_I_IF(TW_I_THIRD(TW_I_KIND_##type(), 1, 0), TW_I_NOTHING, F) \
        (#T "." #name " has the unknown type " #type ": use a sized number, tw_text, " \
         "(chars, name, length), (enum, Type, name) or (struct, Type, name). ")

#define TW_I_OR(otherwise, ...) TW_I_IF(TW_I_HAS_3(~, __VA_ARGS__), TW_I_FIRST(__VA_ARGS__, ~), otherwise)
#define TW_I_NUMBER(X, F, T, type, name, ...) \
    TW_I_BY_KIND(X, F, T, type, type, name, , TW_SCALAR, 0, 0, LEAF, type, {TW_I_OR(0, __VA_ARGS__)})
#define TW_I_ARRAY(X, F, T, word, type, name, length, ...) \
    TW_I_BY_KIND(X, F, T, type, type, name, [length], TW_ARRAY, length, {0}, LEAF, type, {TW_I_OR(0, __VA_ARGS__)})
#define TW_I_LIST(X, F, T, word, type, name, ...) \
    TW_I_BY_KIND(X, F, T, type, tw_list, name, , TW_LIST, 0, {0}, LEAF, type, {0})
#define TW_I_TEXT(X, F, T, word, name, ...) \
    X(T, tw_text, name, , TW_TEXT, TW_SCALAR, 0, {0}, LEAF, char, "" TW_I_OR("", __VA_ARGS__))
#define TW_I_CHARS(X, F, T, word, name, length, ...) \
    X(T, char, name, [length], TW_CHAR, TW_ARRAY, length, {0}, LEAF, char, "" TW_I_OR("", __VA_ARGS__))
#define TW_I_ONE_ENUM(X, F, T, word, type, name, ...) \
    X(T, type, name, , TW_I_ENUM_KIND(type), TW_SCALAR, TW_LABELLED, 0, ENUM, type, TW_I_OR(0, __VA_ARGS__))
#define TW_I_NO_DEFAULT(F, T, name, ...) \
    TW_I_IF(TW_I_HAS_3(~, __VA_ARGS__), F, TW_I_NOTHING)(#T "." #name " cannot have a default of its own. ")
#define TW_I_ENUMS(X, F, T, word, type, name, length, ...) TW_I_NO_DEFAULT(F, T, name, __VA_ARGS__) \
    X(T, type, name, [length], TW_STRUCT, TW_ARRAY, length, {0}, STRUCT, type##_tw_item, ~)
#define TW_I_ONE_STRUCT(X, F, T, word, type, name, ...) TW_I_NO_DEFAULT(F, T, name, __VA_ARGS__) \
    X(T, type, name, , TW_STRUCT, TW_SCALAR, 0, {0}, STRUCT, type, ~)
#define TW_I_STRUCTS(X, F, T, word, type, name, length, ...) TW_I_NO_DEFAULT(F, T, name, __VA_ARGS__) \
    X(T, type, name, [length], TW_STRUCT, TW_ARRAY, length, {0}, STRUCT, type, ~)
/* clang-format on */

#endif
