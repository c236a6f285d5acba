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

/* The name of a type. If it is misspelt, all that follows from this is passed over in silence. */
#if defined(TW_I_GNU_EXTENSIONS) && !defined(__cplusplus)
#define TW_I_NAMED(T) __typeof__(T)
#else
#define TW_I_NAMED(T) T
#endif

/* Each TW_I_ZERO_IF is the constant 0, or else an error. */
#define TW_I_ZERO_IF_TYPE(T) (0 * sizeof(TW_I_NAMED(T) *))

#ifdef __cplusplus
#define TW_I_ZERO_IF_NO(...) TW_I_IF(TW_I_IS_LIST(__VA_ARGS__ ()), 0, [] { TW_I_NO_FAULTS(__VA_ARGS__); return 0; }())
#define TW_I_ZERO_IF_DATA(T) (0 * sizeof(T))
#else
#define TW_I_ZERO_IF(condition, message) (0 * sizeof(struct { _Static_assert(condition, message); char tw_byte; }))
#define TW_I_ZERO_IF_NO(faults) (int)TW_I_ZERO_IF(sizeof("" faults) == 1, "" faults)
#define TW_I_ZERO_IF_DATA(T) TW_I_ZERO_IF(T##_tw_has_data, \
    #T " is a tag, which has no data: use tw_has, (with, " #T ") or TW_DEFAULT")

/* Never defined. Named inside sizeof, it makes an argument that is no tw_value an error. */
typedef tw_value tw_i_from_TW_NEW;
char tw_i_needs_TW_NEW_or_TW_VALUE(tw_i_from_TW_NEW, tw_i_from_TW_NEW, tw_i_from_TW_NEW,
    tw_i_from_TW_NEW, tw_i_from_TW_NEW, tw_i_from_TW_NEW, tw_i_from_TW_NEW, tw_i_from_TW_NEW, ...);
char tw_i_only_values(tw_value, tw_value, tw_value, tw_value, tw_value, tw_value, tw_value,
    tw_value, ...); /* the same, under the name that release 0.1 promised */
#define TW_I_NONE (tw_value){0, NULL, NULL}
#define TW_I_VALUES(...) ((void)sizeof tw_i_needs_TW_NEW_or_TW_VALUE(__VA_ARGS__, \
    TW_I_NONE, TW_I_NONE, TW_I_NONE, TW_I_NONE, TW_I_NONE, TW_I_NONE, TW_I_NONE), \
    (const tw_value[]){__VA_ARGS__}), sizeof((const tw_value[]){__VA_ARGS__}) / sizeof(tw_value)
#endif
/* clang-format on */

#endif
