/* Applies a macro to each of up to 32 bracketed lists:
 * TW_I_MAP(M, c, (a, b), (d, e)) gives M(c, a, b, ~) M(c, d, e, ~). The ~ keeps "..." filled. */
#ifndef TICKWOOD_DETAIL_MAP_H
#define TICKWOOD_DETAIL_MAP_H

/* clang-format off */
#define TW_I_OPEN(...) __VA_ARGS__
#define TW_I_CALL(M, ...) M(__VA_ARGS__)
#define TW_I_JOIN(a, b) TW_I_JOIN_NOW(a, b)
#define TW_I_JOIN_NOW(a, b) a##b

#define TW_I_MAP(M, c, ...) TW_I_JOIN(TW_I_MAP_, TW_I_COUNT(__VA_ARGS__))(M, c, __VA_ARGS__)
#define TW_I_MAP_1(M, c, t) TW_I_CALL(M, c, TW_I_OPEN t, ~)
#define TW_I_MAP_2(M, c, t, ...) TW_I_MAP_1(M, c, t) TW_I_MAP_1(M, c, __VA_ARGS__)
#define TW_I_MAP_3(M, c, t, ...) TW_I_MAP_1(M, c, t) TW_I_MAP_2(M, c, __VA_ARGS__)
#define TW_I_MAP_4(M, c, t, ...) TW_I_MAP_1(M, c, t) TW_I_MAP_3(M, c, __VA_ARGS__)
#define TW_I_MAP_5(M, c, t, ...) TW_I_MAP_1(M, c, t) TW_I_MAP_4(M, c, __VA_ARGS__)
#define TW_I_MAP_6(M, c, t, ...) TW_I_MAP_1(M, c, t) TW_I_MAP_5(M, c, __VA_ARGS__)
#define TW_I_MAP_7(M, c, t, ...) TW_I_MAP_1(M, c, t) TW_I_MAP_6(M, c, __VA_ARGS__)
#define TW_I_MAP_8(M, c, t, ...) TW_I_MAP_1(M, c, t) TW_I_MAP_7(M, c, __VA_ARGS__)
#define TW_I_MAP_9(M, c, t, ...) TW_I_MAP_1(M, c, t) TW_I_MAP_8(M, c, __VA_ARGS__)
#define TW_I_MAP_10(M, c, t, ...) TW_I_MAP_1(M, c, t) TW_I_MAP_9(M, c, __VA_ARGS__)
#define TW_I_MAP_11(M, c, t, ...) TW_I_MAP_1(M, c, t) TW_I_MAP_10(M, c, __VA_ARGS__)
#define TW_I_MAP_12(M, c, t, ...) TW_I_MAP_1(M, c, t) TW_I_MAP_11(M, c, __VA_ARGS__)
#define TW_I_MAP_13(M, c, t, ...) TW_I_MAP_1(M, c, t) TW_I_MAP_12(M, c, __VA_ARGS__)
#define TW_I_MAP_14(M, c, t, ...) TW_I_MAP_1(M, c, t) TW_I_MAP_13(M, c, __VA_ARGS__)
#define TW_I_MAP_15(M, c, t, ...) TW_I_MAP_1(M, c, t) TW_I_MAP_14(M, c, __VA_ARGS__)
#define TW_I_MAP_16(M, c, t, ...) TW_I_MAP_1(M, c, t) TW_I_MAP_15(M, c, __VA_ARGS__)
#define TW_I_MAP_17(M, c, t, ...) TW_I_MAP_1(M, c, t) TW_I_MAP_16(M, c, __VA_ARGS__)
#define TW_I_MAP_18(M, c, t, ...) TW_I_MAP_1(M, c, t) TW_I_MAP_17(M, c, __VA_ARGS__)
#define TW_I_MAP_19(M, c, t, ...) TW_I_MAP_1(M, c, t) TW_I_MAP_18(M, c, __VA_ARGS__)
#define TW_I_MAP_20(M, c, t, ...) TW_I_MAP_1(M, c, t) TW_I_MAP_19(M, c, __VA_ARGS__)
#define TW_I_MAP_21(M, c, t, ...) TW_I_MAP_1(M, c, t) TW_I_MAP_20(M, c, __VA_ARGS__)
#define TW_I_MAP_22(M, c, t, ...) TW_I_MAP_1(M, c, t) TW_I_MAP_21(M, c, __VA_ARGS__)
#define TW_I_MAP_23(M, c, t, ...) TW_I_MAP_1(M, c, t) TW_I_MAP_22(M, c, __VA_ARGS__)
#define TW_I_MAP_24(M, c, t, ...) TW_I_MAP_1(M, c, t) TW_I_MAP_23(M, c, __VA_ARGS__)
#define TW_I_MAP_25(M, c, t, ...) TW_I_MAP_1(M, c, t) TW_I_MAP_24(M, c, __VA_ARGS__)
#define TW_I_MAP_26(M, c, t, ...) TW_I_MAP_1(M, c, t) TW_I_MAP_25(M, c, __VA_ARGS__)
#define TW_I_MAP_27(M, c, t, ...) TW_I_MAP_1(M, c, t) TW_I_MAP_26(M, c, __VA_ARGS__)
#define TW_I_MAP_28(M, c, t, ...) TW_I_MAP_1(M, c, t) TW_I_MAP_27(M, c, __VA_ARGS__)
#define TW_I_MAP_29(M, c, t, ...) TW_I_MAP_1(M, c, t) TW_I_MAP_28(M, c, __VA_ARGS__)
#define TW_I_MAP_30(M, c, t, ...) TW_I_MAP_1(M, c, t) TW_I_MAP_29(M, c, __VA_ARGS__)
#define TW_I_MAP_31(M, c, t, ...) TW_I_MAP_1(M, c, t) TW_I_MAP_30(M, c, __VA_ARGS__)
#define TW_I_MAP_32(M, c, t, ...) TW_I_MAP_1(M, c, t) TW_I_MAP_31(M, c, __VA_ARGS__)

#define TW_I_COUNT(...) TW_I_33RD(__VA_ARGS__, \
    32, 31, 30, 29, 28, 27, 26, 25, 24, 23, 22, 21, 20, 19, 18, 17, \
    16, 15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, ~)
#define TW_I_33RD( \
    _1, _2, _3, _4, _5, _6, _7, _8, _9, _10, _11, _12, _13, _14, _15, _16, \
    _17, _18, _19, _20, _21, _22, _23, _24, _25, _26, _27, _28, _29, _30, _31, _32, n, ...) n
/* clang-format on */

#endif
