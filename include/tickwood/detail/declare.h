/* The machinery behind TW_COMPONENT and TW_NEW. Include type.h instead. */
#ifndef TICKWOOD_DETAIL_DECLARE_H
#define TICKWOOD_DETAIL_DECLARE_H

#include "../type.h"
#include "map.h"

/* Keys are computed without loops, so that the optimiser folds a declared one to a constant. */
TW_INLINE tw_key tw_i_key_mix(tw_key key, uint64_t word) {
    key = (key ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    return key ^ (key >> 32);
}

/* clang-format off */
#define TW_I_BYTE(i) ((i) < size ? TW_I_CAST(uint64_t, name[i] & 0xff) << 8 * ((i) % 8) : 0)
#define TW_I_WORD(i) (TW_I_BYTE(i) | TW_I_BYTE((i) + 1) | TW_I_BYTE((i) + 2) | TW_I_BYTE((i) + 3) | \
    TW_I_BYTE((i) + 4) | TW_I_BYTE((i) + 5) | TW_I_BYTE((i) + 6) | TW_I_BYTE((i) + 7))
/* clang-format on */

TW_INLINE tw_key tw_i_key_add(tw_key key, const char *name, size_t size, uint64_t kind,
                              uint64_t form, uint64_t length) {
    key = tw_i_key_mix(tw_i_key_mix(key, TW_I_WORD(0)), TW_I_WORD(8));
    if (size > 16) {
        key = tw_i_key_mix(tw_i_key_mix(key, TW_I_WORD(16)), TW_I_WORD(24));
        key = tw_i_key_mix(tw_i_key_mix(key, TW_I_WORD(32)), TW_I_WORD(40));
    }
    return tw_i_key_mix(key, kind | form << 8 | length << 16) | UINT64_C(1) << 63;
}

/* A sparse type's key is that of its chunked twin, less the top bit that all other keys have. */
TW_INLINE tw_key tw_i_key_start(const char *name, size_t size, tw_storage storage, uint32_t align) {
    return tw_i_key_add(1, name, size, storage == TW_SPARSE ? TW_CHUNKED : storage, 0,
                        align > 8 ? align : 0);
}

TW_INLINE tw_key tw_i_key_end(tw_key key, tw_storage storage) {
    return storage == TW_SPARSE ? key ^ UINT64_C(1) << 63 : key;
}

/* clang-format off */
#ifdef __cplusplus
#include "temporary.hpp"
#else
#define TW_I_NEW(T, ...) (T##_tw_value)(&(const T){__VA_ARGS__})
#define TW_I_EXACTLY(T, pointer) _Generic((pointer), T *: (pointer), const T *: (pointer))
/* Never defined. Named inside sizeof, it makes an argument that is no tw_value an error. */
char tw_i_only_values(tw_value, tw_value, tw_value, tw_value, tw_value, tw_value, tw_value, tw_value, ...);
#define TW_I_NONE (tw_value){0, NULL, NULL}
#define TW_I_VALUES(...) (const tw_value[]){__VA_ARGS__}, \
    sizeof((const tw_value[]){__VA_ARGS__}) / sizeof(tw_value) * sizeof tw_i_only_values(__VA_ARGS__, \
    TW_I_NONE, TW_I_NONE, TW_I_NONE, TW_I_NONE, TW_I_NONE, TW_I_NONE, TW_I_NONE)
#endif

/* A field's first word picks its macro, so a type that is not listed here does not compile. */
#define TW_I_KIND_bool TW_BOOL
#define TW_I_KIND__Bool TW_BOOL
#define TW_I_KIND_int8_t TW_I8
#define TW_I_KIND_int16_t TW_I16
#define TW_I_KIND_int32_t TW_I32
#define TW_I_KIND_int TW_I32
#define TW_I_KIND_int64_t TW_I64
#define TW_I_KIND_uint8_t TW_U8
#define TW_I_KIND_uint16_t TW_U16
#define TW_I_KIND_uint32_t TW_U32
#define TW_I_KIND_unsigned TW_U32
#define TW_I_KIND_uint64_t TW_U64
#define TW_I_KIND_float TW_F32
#define TW_I_KIND_double TW_F64
#define TW_I_KIND_tw_entity TW_ENTITY

#define TW_I_FIELD_bool(X, T, ...) TW_I_NUMBER(X, T, bool, __VA_ARGS__)
#define TW_I_FIELD__Bool(X, T, ...) TW_I_NUMBER(X, T, _Bool, __VA_ARGS__)
#define TW_I_FIELD_int8_t(X, T, ...) TW_I_NUMBER(X, T, int8_t, __VA_ARGS__)
#define TW_I_FIELD_int16_t(X, T, ...) TW_I_NUMBER(X, T, int16_t, __VA_ARGS__)
#define TW_I_FIELD_int32_t(X, T, ...) TW_I_NUMBER(X, T, int32_t, __VA_ARGS__)
#define TW_I_FIELD_int(X, T, ...) TW_I_NUMBER(X, T, int, __VA_ARGS__)
#define TW_I_FIELD_int64_t(X, T, ...) TW_I_NUMBER(X, T, int64_t, __VA_ARGS__)
#define TW_I_FIELD_uint8_t(X, T, ...) TW_I_NUMBER(X, T, uint8_t, __VA_ARGS__)
#define TW_I_FIELD_uint16_t(X, T, ...) TW_I_NUMBER(X, T, uint16_t, __VA_ARGS__)
#define TW_I_FIELD_uint32_t(X, T, ...) TW_I_NUMBER(X, T, uint32_t, __VA_ARGS__)
#define TW_I_FIELD_unsigned(X, T, ...) TW_I_NUMBER(X, T, unsigned, __VA_ARGS__)
#define TW_I_FIELD_uint64_t(X, T, ...) TW_I_NUMBER(X, T, uint64_t, __VA_ARGS__)
#define TW_I_FIELD_float(X, T, ...) TW_I_NUMBER(X, T, float, __VA_ARGS__)
#define TW_I_FIELD_double(X, T, ...) TW_I_NUMBER(X, T, double, __VA_ARGS__)
#define TW_I_FIELD_tw_entity(X, T, ...) TW_I_NUMBER(X, T, tw_entity, __VA_ARGS__)

/* Each form becomes X(T, C type, name, brackets, kind, form, length, type of default, default). */
#define TW_I_FIELD(pair, first, ...) TW_I_FIELD_OF(TW_I_FIELD_##first, TW_I_OPEN pair, __VA_ARGS__)
#define TW_I_FIELD_OF(form, ...) form(__VA_ARGS__)
#define TW_I_FIELDS(X, T, ...) TW_I_MAP(TW_I_FIELD, (X, T), __VA_ARGS__)
#define TW_I_THIRD(a, b, c, ...) c
#define TW_I_GIVEN(value, otherwise, ...) value
#define TW_I_OMITTED(tilde, otherwise, ...) otherwise
#define TW_I_FIRST(first, ...) first
#define TW_I_OR(otherwise, ...) \
    TW_I_THIRD(__VA_ARGS__, TW_I_GIVEN, TW_I_OMITTED, ~)(TW_I_FIRST(__VA_ARGS__, ~), otherwise, ~)
#define TW_I_NUMBER(X, T, type, name, ...) \
    X(T, type, name, , TW_I_KIND_##type, TW_SCALAR, 0, type, {TW_I_OR(0, __VA_ARGS__)})
#define TW_I_FIELD_tw_text(X, T, name, ...) \
    X(T, tw_text, name, , TW_TEXT, TW_SCALAR, 0, char, "" TW_I_OR("", __VA_ARGS__))
#define TW_I_FIELD_array(X, T, type, name, length, ...) \
    X(T, type, name, [length], TW_I_KIND_##type, TW_ARRAY, length, type, {TW_I_OR(0, __VA_ARGS__)})
#define TW_I_FIELD_list(X, T, type, name, ...) \
    X(T, tw_list, name, , TW_I_KIND_##type, TW_LIST, 0, type, {0})

#define TW_I_MEMBER(T, type, name, brackets, ...) type name brackets;
#define TW_I_INITIAL(T, type, name, brackets, kind, form, length, item, value) \
    TW_I_ASSERT(sizeof #name <= TW_MAX_NAME + 1, "a field's name is too long"); \
    static const item T##_tw_initial_##name[] TW_I_UNUSED = value;
#define TW_I_DESCRIBE(T, type, name, brackets, kind, form, length, ...) \
    {#name, kind, form, length, offsetof(T, name), T##_tw_initial_##name},
#define TW_I_KEY(T, type, name, brackets, kind, form, length, ...) \
    key = tw_i_key_add(key, #name, sizeof #name - 1, kind, form, length);

/* Without the optimiser a key is worked out at its first use. Threads can only store the same. */
#if defined(__OPTIMIZE__)
#define TW_I_RETURN_ONCE(key) return key
#elif defined(__GNUC__)
#define TW_I_RETURN_ONCE(key) \
    static tw_key tw_i_known; \
    if (__atomic_load_n(&tw_i_known, __ATOMIC_RELAXED) == 0) __atomic_store_n(&tw_i_known, key, __ATOMIC_RELAXED); \
    return __atomic_load_n(&tw_i_known, __ATOMIC_RELAXED)
#else
#define TW_I_RETURN_ONCE(key) \
    static TW_I_THREAD_LOCAL tw_key tw_i_known; \
    return tw_i_known ? tw_i_known : (tw_i_known = (key))
#endif

#define TW_I_FUNCTIONS(T, storage, align, field_keys) \
    TW_INLINE tw_key T##_tw_work_out_key(void) { \
        tw_key key = tw_i_key_start(#T, sizeof #T - 1, storage, align); \
        field_keys \
        return tw_i_key_end(key, storage); \
    } \
    TW_INLINE tw_key T##_tw_key(void) { TW_I_RETURN_ONCE(T##_tw_work_out_key()); } \
    TW_INLINE tw_value T##_tw_value(const T *data) { \
        tw_value value = {T##_tw_key(), &T##_tw_type, data}; \
        return value; \
    } \
    TW_I_ASSERT(sizeof #T <= TW_MAX_NAME + 1, "a type's name is too long")

#define TW_I_COMPONENT(T, storage, align, specifier, ...) \
    TW_I_ASSERT((align) == 0 || (align) > 8, "an alignment must be 16 or more"); \
    typedef struct T { specifier TW_I_FIELDS(TW_I_MEMBER, T, __VA_ARGS__) } T; \
    TW_I_FIELDS(TW_I_INITIAL, T, __VA_ARGS__) \
    static const tw_field T##_tw_fields[] TW_I_UNUSED = {TW_I_FIELDS(TW_I_DESCRIBE, T, __VA_ARGS__)}; \
    static const tw_type T##_tw_type TW_I_UNUSED = \
        {#T, T##_tw_fields, TW_I_COUNT(__VA_ARGS__), sizeof(T), align, storage, 0}; \
    TW_I_FUNCTIONS(T, storage, align, TW_I_FIELDS(TW_I_KEY, T, __VA_ARGS__))

/* The struct stays incomplete, so reading a tag's data does not compile. */
#define TW_I_TAG(T, storage) \
    typedef struct T T; \
    static const tw_type T##_tw_type TW_I_UNUSED = {#T, NULL, 0, 0, 0, storage, 0}; \
    TW_I_FUNCTIONS(T, storage, 0, )
/* clang-format on */

#endif
