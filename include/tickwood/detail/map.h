/* Applies a macro to each of up to 32 bracketed lists:
 * TW_I_MAP(M, c, (a, b), (d, e)) gives M(c, a, b, ~) M(c, d, e, ~). The ~ keeps "..." filled. */
#ifndef TICKWOOD_DETAIL_MAP_H
#define TICKWOOD_DETAIL_MAP_H

#include "compiler.h"

/* This keeps gcc from listing each of these macros under an error. */
#ifdef TW_I_GNU_EXTENSIONS
#pragma GCC system_header
#endif

/* clang-format off */
#define TW_I_OPEN(...) __VA_ARGS__
#define TW_I_CALL(M, ...) M(__VA_ARGS__)
#define TW_I_JOIN(a, b) TW_I_JOIN_NOW(a, b)
#define TW_I_JOIN_NOW(a, b) a##b
#define TW_I_NOTHING(...)
#define TW_I_KEEP(argument) argument
#define TW_I_FIRST(first, ...) first
#define TW_I_SECOND(...) TW_I_THIRD(~, __VA_ARGS__)
#define TW_I_THIRD(...) TW_I_THIRD_OF(__VA_ARGS__, ~)
#define TW_I_THIRD_OF(a, b, c, ...) c
#define TW_I_REST(...) TW_I_REST_OF(__VA_ARGS__)
#define TW_I_REST_OF(first, ...) __VA_ARGS__
#define TW_I_IF(bit, yes, no) TW_I_JOIN(TW_I_IF_, bit)(yes, no)
#define TW_I_IF_1(yes, no) yes
#define TW_I_IF_0(yes, no) no

/* 1 if it is in brackets, and otherwise 0. */
#define TW_I_IS_LIST(argument) TW_I_SECOND(TW_I_ONE_IF_CALLED argument, 0)
#define TW_I_ONE_IF_CALLED(...) ~, 1

/* 1 if there are that many arguments at least, and otherwise 0. */
#define TW_I_HAS_3(...) TW_I_33RD(__VA_ARGS__, \
    1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 0, 0, ~)
#define TW_I_HAS_4(first, ...) TW_I_HAS_3(__VA_ARGS__)
#define TW_I_HAS_5(first, ...) TW_I_HAS_4(__VA_ARGS__)

/* TW_I_MAP_WORDS(M, c, a, b) gives M(c, a) M(c, b). */
#define TW_I_MAP_WORDS(M, c, ...) TW_I_JOIN(TW_I_MAP_, TW_I_COUNT(__VA_ARGS__))(TW_I_ON_WORD, M, c, __VA_ARGS__)
#define TW_I_MAP(M, c, ...) TW_I_JOIN(TW_I_MAP_, TW_I_COUNT(__VA_ARGS__))(TW_I_ON_LIST, M, c, __VA_ARGS__)
#define TW_I_ON_WORD(M, c, t) M(c, t)
#define TW_I_ON_LIST(M, c, t) TW_I_CALL(M, c, TW_I_OPEN t, ~)
#define TW_I_MAP_1(A, M, c, t) A(M, c, t)
#define TW_I_MAP_2(A, M, c, t, ...) TW_I_MAP_1(A, M, c, t) TW_I_MAP_1(A, M, c, __VA_ARGS__)
#define TW_I_MAP_3(A, M, c, t, ...) TW_I_MAP_1(A, M, c, t) TW_I_MAP_2(A, M, c, __VA_ARGS__)
#define TW_I_MAP_4(A, M, c, t, ...) TW_I_MAP_1(A, M, c, t) TW_I_MAP_3(A, M, c, __VA_ARGS__)
#define TW_I_MAP_5(A, M, c, t, ...) TW_I_MAP_1(A, M, c, t) TW_I_MAP_4(A, M, c, __VA_ARGS__)
#define TW_I_MAP_6(A, M, c, t, ...) TW_I_MAP_1(A, M, c, t) TW_I_MAP_5(A, M, c, __VA_ARGS__)
#define TW_I_MAP_7(A, M, c, t, ...) TW_I_MAP_1(A, M, c, t) TW_I_MAP_6(A, M, c, __VA_ARGS__)
#define TW_I_MAP_8(A, M, c, t, ...) TW_I_MAP_1(A, M, c, t) TW_I_MAP_7(A, M, c, __VA_ARGS__)
#define TW_I_MAP_9(A, M, c, t, ...) TW_I_MAP_1(A, M, c, t) TW_I_MAP_8(A, M, c, __VA_ARGS__)
#define TW_I_MAP_10(A, M, c, t, ...) TW_I_MAP_1(A, M, c, t) TW_I_MAP_9(A, M, c, __VA_ARGS__)
#define TW_I_MAP_11(A, M, c, t, ...) TW_I_MAP_1(A, M, c, t) TW_I_MAP_10(A, M, c, __VA_ARGS__)
#define TW_I_MAP_12(A, M, c, t, ...) TW_I_MAP_1(A, M, c, t) TW_I_MAP_11(A, M, c, __VA_ARGS__)
#define TW_I_MAP_13(A, M, c, t, ...) TW_I_MAP_1(A, M, c, t) TW_I_MAP_12(A, M, c, __VA_ARGS__)
#define TW_I_MAP_14(A, M, c, t, ...) TW_I_MAP_1(A, M, c, t) TW_I_MAP_13(A, M, c, __VA_ARGS__)
#define TW_I_MAP_15(A, M, c, t, ...) TW_I_MAP_1(A, M, c, t) TW_I_MAP_14(A, M, c, __VA_ARGS__)
#define TW_I_MAP_16(A, M, c, t, ...) TW_I_MAP_1(A, M, c, t) TW_I_MAP_15(A, M, c, __VA_ARGS__)
#define TW_I_MAP_17(A, M, c, t, ...) TW_I_MAP_1(A, M, c, t) TW_I_MAP_16(A, M, c, __VA_ARGS__)
#define TW_I_MAP_18(A, M, c, t, ...) TW_I_MAP_1(A, M, c, t) TW_I_MAP_17(A, M, c, __VA_ARGS__)
#define TW_I_MAP_19(A, M, c, t, ...) TW_I_MAP_1(A, M, c, t) TW_I_MAP_18(A, M, c, __VA_ARGS__)
#define TW_I_MAP_20(A, M, c, t, ...) TW_I_MAP_1(A, M, c, t) TW_I_MAP_19(A, M, c, __VA_ARGS__)
#define TW_I_MAP_21(A, M, c, t, ...) TW_I_MAP_1(A, M, c, t) TW_I_MAP_20(A, M, c, __VA_ARGS__)
#define TW_I_MAP_22(A, M, c, t, ...) TW_I_MAP_1(A, M, c, t) TW_I_MAP_21(A, M, c, __VA_ARGS__)
#define TW_I_MAP_23(A, M, c, t, ...) TW_I_MAP_1(A, M, c, t) TW_I_MAP_22(A, M, c, __VA_ARGS__)
#define TW_I_MAP_24(A, M, c, t, ...) TW_I_MAP_1(A, M, c, t) TW_I_MAP_23(A, M, c, __VA_ARGS__)
#define TW_I_MAP_25(A, M, c, t, ...) TW_I_MAP_1(A, M, c, t) TW_I_MAP_24(A, M, c, __VA_ARGS__)
#define TW_I_MAP_26(A, M, c, t, ...) TW_I_MAP_1(A, M, c, t) TW_I_MAP_25(A, M, c, __VA_ARGS__)
#define TW_I_MAP_27(A, M, c, t, ...) TW_I_MAP_1(A, M, c, t) TW_I_MAP_26(A, M, c, __VA_ARGS__)
#define TW_I_MAP_28(A, M, c, t, ...) TW_I_MAP_1(A, M, c, t) TW_I_MAP_27(A, M, c, __VA_ARGS__)
#define TW_I_MAP_29(A, M, c, t, ...) TW_I_MAP_1(A, M, c, t) TW_I_MAP_28(A, M, c, __VA_ARGS__)
#define TW_I_MAP_30(A, M, c, t, ...) TW_I_MAP_1(A, M, c, t) TW_I_MAP_29(A, M, c, __VA_ARGS__)
#define TW_I_MAP_31(A, M, c, t, ...) TW_I_MAP_1(A, M, c, t) TW_I_MAP_30(A, M, c, __VA_ARGS__)
#define TW_I_MAP_32(A, M, c, t, ...) TW_I_MAP_1(A, M, c, t) TW_I_MAP_31(A, M, c, __VA_ARGS__)

#define TW_I_COUNT(...) TW_I_33RD(__VA_ARGS__, \
    32, 31, 30, 29, 28, 27, 26, 25, 24, 23, 22, 21, 20, 19, 18, 17, \
    16, 15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, ~)
#define TW_I_33RD( \
    _1, _2, _3, _4, _5, _6, _7, _8, _9, _10, _11, _12, _13, _14, _15, _16, \
    _17, _18, _19, _20, _21, _22, _23, _24, _25, _26, _27, _28, _29, _30, _31, _32, n, ...) n
/* clang-format on */

#endif
