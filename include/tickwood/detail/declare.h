/* The machinery behind TW_COMPONENT and TW_NEW. Include type.h instead. */
#ifndef TICKWOOD_DETAIL_DECLARE_H
#define TICKWOOD_DETAIL_DECLARE_H

#include "../type.h"
#include "field.h"
#include "key.h"
#include "mistake.h"

/* clang-format off */
#ifdef __cplusplus
#include "temporary.hpp"
#endif

#ifdef TW_I_CPP17
#include "declared.hpp"
#else
#define TW_I_FOR_TEMPLATES(T, storage, size)
#define TW_I_ENUM_FOR_TEMPLATES(T)
#endif

/* This keeps gcc from listing each of these macros under an error. */
#ifdef TW_I_GNU_EXTENSIONS
#pragma GCC system_header
#endif

/* What only a type with data has. For a tag, the same names give the reason. */
#ifdef __cplusplus
#define TW_I_DATA_FUNCTIONS(T)
#else
#define TW_I_NEW(T, ...) (TW_I_STOP_UNLESS_DECLARED(T) (T##_tw_new)(&(const TW_I_NAMED(T##_tw_data)){__VA_ARGS__}))
#define TW_I_EXACTLY(T, pointer) _Generic((pointer), T *: (pointer), const T *: (pointer))
#define TW_I_DATA_FUNCTIONS(T) \
    typedef T T##_tw_data; \
    TW_INLINE tw_key T##_tw_data_key(void) { return T##_tw_key(); } \
    TW_INLINE tw_value T##_tw_new(const T *data) { return T##_tw_value(data); }
#endif
#if defined(__cplusplus) || !defined(TW_I_UNAVAILABLE)
#define TW_I_NO_DATA_FUNCTIONS(T)
#else
#define TW_I_NO_DATA_FUNCTIONS(T) \
    typedef struct { char tw_none; } T##_tw_data; \
    tw_key T##_tw_data_key(void) TW_I_UNAVAILABLE(#T " is a tag, which has no data: use tw_has or (with, " #T ")"); \
    tw_value T##_tw_new(const void *) TW_I_UNAVAILABLE(#T " is a tag, which has no data: use TW_DEFAULT");
#endif

/* What each field gives to the parts of a declaration; field.h names the arguments. */
#define TW_I_MEMBER(T, type, name, brackets, ...) type name brackets;

#define TW_I_INITIAL(T, type, name, brackets, kind, form, length, zero, Class, item, ...) \
    TW_I_ASSERT(sizeof #name <= TW_MAX_NAME + 1, "a field's name is too long"); \
    TW_I_INITIAL_##Class(T##_tw_initial_##name, item, __VA_ARGS__)
#define TW_I_INITIAL_LEAF(id, item, ...) static const item id[] TW_I_UNUSED = __VA_ARGS__;
#define TW_I_INITIAL_ENUM(id, item, value) static const tw_enum id[] TW_I_UNUSED = \
    {{TW_I_CAST(int64_t, value), item##_tw_labels, sizeof item##_tw_labels / sizeof(tw_label)}};
#define TW_I_INITIAL_STRUCT(...)

#define TW_I_DESCRIBE(T, type, name, brackets, kind, form, length, zero, Class, item, ...) \
    {#name, kind, form, length, offsetof(T, name), TW_I_POINTER_##Class(T##_tw_initial_##name, item)},
#define TW_I_POINTER_LEAF(id, item) id
#define TW_I_POINTER_ENUM(id, item) id
#define TW_I_POINTER_STRUCT(id, item) &item##_tw_type

#define TW_I_KEY(T, type, name, brackets, kind, form, length, zero, Class, item, ...) \
    TW_I_KEY_##Class(#name, kind, form, length, offsetof(T, name), sizeof(type), item);
#define TW_I_KEY_LEAF(name, kind, form, length, offset, size, item) \
    tw_i_add_leaf(&tw_members, name, sizeof name - 1, kind, form, length, offset, size, 0)
#define TW_I_KEY_ENUM(name, kind, form, length, offset, size, item) \
    tw_i_add_leaf(&tw_members, name, sizeof name - 1, kind, form, length, offset, size, (item##_tw_labels_key)())
#define TW_I_KEY_STRUCT(name, kind, form, length, offset, size, item) \
    tw_i_add_struct(&tw_members, name, sizeof name - 1, length, offset, size, (item##_tw_members)(1))

/* Without the optimiser a key is worked out at its first use. Threads can only store the same. */
#if defined(__OPTIMIZE__)
#define TW_I_RETURN_ONCE(key) return key
#elif defined(TW_I_GNU_EXTENSIONS)
#define TW_I_RETURN_ONCE(key) \
    static tw_key tw_i_known; \
    if (__atomic_load_n(&tw_i_known, __ATOMIC_RELAXED) == 0) __atomic_store_n(&tw_i_known, key, __ATOMIC_RELAXED); \
    return __atomic_load_n(&tw_i_known, __ATOMIC_RELAXED)
#else
#define TW_I_RETURN_ONCE(key) \
    static TW_I_THREAD_LOCAL tw_key tw_i_known; \
    return tw_i_known ? tw_i_known : (tw_i_known = (key))
#endif

#define TW_I_MEMBERS(T, member_keys) \
    TW_I_FOLDED tw_i_members T##_tw_members(tw_key tw_start) { \
        tw_i_members tw_members = tw_i_no_members(tw_start); \
        member_keys \
        return tw_members; \
    }

#define TW_I_FUNCTIONS(T, storage, size, align, member_keys, ForData) \
    TW_I_MEMBERS(T, member_keys) \
    TW_I_FOLDED tw_key T##_tw_work_out_key(void) { \
        return tw_i_key_of(T##_tw_members(tw_i_key_start(#T, sizeof #T - 1, storage, align)), size, align, storage); \
    } \
    TW_INLINE tw_key T##_tw_key(void) { TW_I_RETURN_ONCE(T##_tw_work_out_key()); } \
    TW_INLINE tw_value T##_tw_value(const T *data) { \
        tw_value value = {T##_tw_key(), &T##_tw_type, data}; \
        return value; \
    } \
    ForData(T) \
    TW_I_MARK_DECLARED(T) \
    TW_I_FOR_TEMPLATES(T, storage, size) \
    TW_I_ASSERT(sizeof #T <= TW_MAX_NAME + 1, "a type's name is too long")

#define TW_I_DESCRIPTION(T, storage, align, ...) \
    TW_I_FIELDS(TW_I_INITIAL, T, __VA_ARGS__) \
    static const tw_field T##_tw_fields[] TW_I_UNUSED = {TW_I_FIELDS(TW_I_DESCRIBE, T, __VA_ARGS__)}; \
    static const tw_type T##_tw_type TW_I_UNUSED = \
        {#T, T##_tw_fields, TW_I_COUNT(__VA_ARGS__), sizeof(T), align, storage, 0}; \
    TW_I_FUNCTIONS(T, storage, sizeof(T), TW_I_ALIGNOF(T), TW_I_FIELDS(TW_I_KEY, T, __VA_ARGS__), TW_I_DATA_FUNCTIONS)

#define TW_I_COMPONENT(T, storage, align, specifier, ...) \
    TW_I_NO_FAULTS(TW_I_FIELD_FAULTS(T, __VA_ARGS__)); \
    TW_I_ASSERT((align) == 0 || (align) > 8, "an alignment must be 16 or more"); \
    typedef struct T { specifier TW_I_FIELDS(TW_I_MEMBER, T, __VA_ARGS__) } T; \
    TW_I_DESCRIPTION(T, storage, align, __VA_ARGS__)

/* The struct stays incomplete, so reading a tag's data does not compile. */
#define TW_I_TAG(T, storage) \
    typedef struct T T; \
    static const tw_type T##_tw_type TW_I_UNUSED = {#T, NULL, 0, 0, 0, storage, 0}; \
    TW_I_FUNCTIONS(T, storage, 0, 0, , TW_I_NO_DATA_FUNCTIONS)

/* Compilers differ on whether a plain enum is signed, and its values fit an int. */
#define TW_I_IS_SIGNED(T) (TW_I_CAST(double, TW_I_CAST(T, sizeof(T) == 4 ? 0 : -1)) <= 0)
#define TW_I_ENUM_KIND(T) \
    TW_I_CAST(tw_kind, (TW_I_IS_SIGNED(T) ? TW_I8 : TW_U8) + (sizeof(T) == 8 ? 3 : sizeof(T) / 2))
#define TW_I_LABEL(T, label) {#label, TW_I_CAST(int64_t, label)},
#define TW_I_LABEL_KEY(T, label) tw_labels = tw_i_key_label(tw_labels, #label, sizeof #label - 1, TW_I_CAST(int64_t, label));

/* T##_tw_item is what an array of the enum is made of. */
#define TW_I_ENUM(T, ...) \
    static const tw_label T##_tw_labels[] TW_I_UNUSED = {TW_I_MAP_WORDS(TW_I_LABEL, T, __VA_ARGS__)}; \
    TW_I_FOLDED tw_key T##_tw_labels_key(void) { \
        tw_key tw_labels = 0; \
        TW_I_MAP_WORDS(TW_I_LABEL_KEY, T, __VA_ARGS__) \
        return tw_labels; \
    } \
    TW_I_ENUM_FOR_TEMPLATES(T) \
    TW_I_MEMBERS(T##_tw_item, TW_I_KEY_ENUM("", TW_I_ENUM_KIND(T), TW_SCALAR, TW_LABELLED, 0, sizeof(T), T);) \
    TW_I_INITIAL_ENUM(T##_tw_item_enum, T, 0) \
    static const tw_field T##_tw_item_field TW_I_UNUSED = {"", TW_I_ENUM_KIND(T), TW_SCALAR, TW_LABELLED, 0, T##_tw_item_enum}; \
    static const tw_type T##_tw_item_tw_type TW_I_UNUSED = {#T, &T##_tw_item_field, 1, sizeof(T), 0, TW_CHUNKED, 0}

/* A member that a description left out would not be hashed or saved, and it may lie where padding
 * would. So the compiler counts the members. In C++ each is given a name. In C each is given a value
 * and one more follows, which starts a second struct only if no member was left to take it. */
#ifdef __cplusplus
template <class T, class Other> struct tw_i_same { enum { value = 0 }; };
template <class T> struct tw_i_same<T, T> { enum { value = 1 }; };
#define TW_I_BINDING(T, type, name, ...) , tw_member_##name
#define TW_I_ALL_LISTED(T, ...) inline void T##_tw_has_only_these_members(const T &tw_whole) { \
    [[maybe_unused]] const auto &[TW_I_REST(~ TW_I_FIELDS(TW_I_BINDING, T, __VA_ARGS__))] = tw_whole; }
#define TW_I_SAME_TYPE(T, type, name, brackets) (tw_i_same<decltype(T::name), type brackets>::value == 1)
#else
#define TW_I_ZERO(T, type, name, brackets, kind, form, length, zero, ...) zero,
#define TW_I_NAME(T, type, name, ...) name,
#define TW_I_FIRST_NAME(...) TW_I_FIRST(__VA_ARGS__ ~)
#define TW_I_ALL_LISTED(T, ...) TW_I_QUIET_BRACES(TW_I_ASSERT(sizeof((T[]){ \
    [0].TW_I_FIRST_NAME(TW_I_FIELDS(TW_I_NAME, T, __VA_ARGS__)) = TW_I_FIELDS(TW_I_ZERO, T, __VA_ARGS__) 0}) \
    == 2 * sizeof(T), "the description of " #T " leaves out a member");)
#define TW_I_SAME_TYPE(T, type, name, brackets) _Generic(&((T *)0)->name, type (*)brackets: 1, default: 0)
#endif

#ifdef TW_I_GNU_EXTENSIONS
#define TW_I_QUIET_BRACES(code) _Pragma("GCC diagnostic push") \
    _Pragma("GCC diagnostic ignored \"-Wmissing-braces\"") \
    _Pragma("GCC diagnostic ignored \"-Wmissing-field-initializers\"") code _Pragma("GCC diagnostic pop")
#else
#define TW_I_QUIET_BRACES(code) code
#endif

#define TW_I_CHECK_TYPE(T, type, name, brackets, ...) \
    TW_I_ASSERT(TW_I_SAME_TYPE(T, type, name, brackets), #T "." #name " is not of the type " #type #brackets);
#define TW_I_IN_ORDER(T, type, name, ...) < offsetof(T, name) + 1 && offsetof(T, name) + 1

#define TW_I_EXISTING(T, storage, ...) \
    TW_I_NO_FAULTS(TW_I_FIELD_FAULTS(T, __VA_ARGS__)); \
    TW_I_FIELDS(TW_I_CHECK_TYPE, T, __VA_ARGS__) \
    TW_I_ASSERT(0 TW_I_FIELDS(TW_I_IN_ORDER, T, __VA_ARGS__) > 0, "list the members of " #T " once each, in their order"); \
    TW_I_ALL_LISTED(T, __VA_ARGS__) \
    TW_I_DESCRIPTION(T, storage, TW_I_ALIGNOF(T), __VA_ARGS__)
/* clang-format on */

#endif
