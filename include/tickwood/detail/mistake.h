/* Checks that make the compiler's first error name an ordinary mistake. Include type.h instead. */
#ifndef TICKWOOD_DETAIL_MISTAKE_H
#define TICKWOOD_DETAIL_MISTAKE_H

#include "../type.h"
#include "map.h"

/* This keeps gcc from listing each of these macros under an error. */
#ifdef TW_I_GNU_EXTENSIONS
#pragma GCC system_header
#endif

/* clang-format off */
/* Faults are strings, one after another. There are none if all is well. */
#define TW_I_NO_FAULTS(faults) TW_I_ASSERT(sizeof("" faults) == 1, "" faults)

/* The name of a type. If it is misspelt, gcc passes over all that follows from this in silence. */
#if defined(TW_I_GNU_EXTENSIONS) && !defined(__cplusplus)
#define TW_I_NAMED(T) __typeof__(T)
#else
#define TW_I_NAMED(T) T
#endif

/* clang goes on to complain of each further use of a name, so a mistake is also made to raise a
 * warning that ends the compilation: here, that a prototype names a struct not seen before.
 * TW_I_STOP_UNLESS_DECLARED comes before an expression. */
#if defined(__clang__) && !defined(__cplusplus)
#define TW_I_PRAGMA(words) _Pragma(#words)
#define TW_I_FATAL(warning) _Pragma("clang diagnostic push") TW_I_PRAGMA(clang diagnostic fatal warning)
#define TW_I_END_FATAL _Pragma("clang diagnostic pop")
#define TW_I_MARK_DECLARED(T) struct T##_tw_needs_a_TW_COMPONENT;
#define TW_I_ZERO_IF_TYPE(T) (0 * sizeof(TW_I_NAMED(T) *) + 0 * \
    TW_I_FATAL("-Wvisibility") sizeof(void (*)(struct T##_tw_needs_a_TW_COMPONENT *)) TW_I_END_FATAL)
#define TW_I_STOP_UNLESS_DECLARED(T) (void)TW_I_ZERO_IF_TYPE(T),
#else
#define TW_I_MARK_DECLARED(T)
#define TW_I_ZERO_IF_TYPE(T) (0 * sizeof(TW_I_NAMED(T) *))
#define TW_I_STOP_UNLESS_DECLARED(T)
#endif

#ifdef __has_attribute
#if __has_attribute(unavailable)
#define TW_I_UNAVAILABLE(why) __attribute__((unavailable(why)))
#endif
#endif

/* Each TW_I_ZERO_IF is the constant 0, or else an error. TW_I_POINTER_TO casts to a declared type. */
#ifdef __cplusplus
#define TW_I_ZERO_IF_NO(...) TW_I_IF(TW_I_IS_LIST(__VA_ARGS__ ()), 0, [] { TW_I_NO_FAULTS(__VA_ARGS__); return 0; }())
#define TW_I_ZERO_IF_DATA(T) (0 * sizeof(T))
#define TW_I_POINTER_TO(qualifier, T, pointer) (TW_I_CAST(qualifier T *, pointer))
#else
#define TW_I_ZERO_IF(condition, message) (0 * sizeof(struct { _Static_assert(condition, message); char tw_byte; }))
#define TW_I_ZERO_IF_NO(faults) (int)TW_I_ZERO_IF(sizeof("" faults) == 1, "" faults)
#define TW_I_ZERO_IF_DATA(T) (0 * sizeof((T##_tw_data_key)()))
#define TW_I_POINTER_TO(qualifier, T, pointer) (TW_I_STOP_UNLESS_DECLARED(T) (qualifier TW_I_NAMED(T) *)(pointer))
#define TW_I_WHOLE(number, message) \
    ((void)TW_I_ZERO_IF(_Generic((number), float: 0, double: 0, long double: 0, default: 1), message), number)

/* Never defined. Named inside sizeof, it makes an argument that is no tw_value an error. */
typedef tw_value tw_i_from_TW_NEW;
#define TW_I_EIGHT_VALUES tw_i_from_TW_NEW, tw_i_from_TW_NEW, tw_i_from_TW_NEW, tw_i_from_TW_NEW, \
    tw_i_from_TW_NEW, tw_i_from_TW_NEW, tw_i_from_TW_NEW, tw_i_from_TW_NEW
/* The name that release 0.1 recorded for it. */
char tw_i_only_values(tw_value, tw_value, tw_value, tw_value, tw_value, tw_value, tw_value, tw_value, ...);
#ifdef __clang__
__attribute__((overloadable)) char tw_i_needs_TW_NEW_or_TW_VALUE(TW_I_EIGHT_VALUES, ...);
struct tw_i_incomplete tw_i_needs_TW_NEW_or_TW_VALUE(...) /* an error even without the warning */
    __attribute__((overloadable, deprecated("a value must come from TW_NEW, TW_VALUE or TW_DEFAULT")));
#define TW_I_NEEDS_VALUES TW_I_FATAL("-Wdeprecated-declarations") tw_i_needs_TW_NEW_or_TW_VALUE TW_I_END_FATAL
#else
char tw_i_needs_TW_NEW_or_TW_VALUE(TW_I_EIGHT_VALUES, ...);
#define TW_I_NEEDS_VALUES tw_i_needs_TW_NEW_or_TW_VALUE
#endif
#define TW_I_NONE (tw_value){0, NULL, NULL}
#define TW_I_VALUES(...) ((void)sizeof TW_I_NEEDS_VALUES(__VA_ARGS__, \
    TW_I_NONE, TW_I_NONE, TW_I_NONE, TW_I_NONE, TW_I_NONE, TW_I_NONE, TW_I_NONE), \
    (const tw_value[]){__VA_ARGS__}), sizeof((const tw_value[]){__VA_ARGS__}) / sizeof(tw_value)
#endif
/* clang-format on */

#endif
