/* What differs between compilers, and between C and C++. Names with TW_I_ or tw_i_ are private. */
#ifndef TICKWOOD_DETAIL_COMPILER_H
#define TICKWOOD_DETAIL_COMPILER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* clang-format off */
#ifdef __cplusplus
#define TW_BEGIN_C extern "C" {
#define TW_END_C }
#define TW_RESTRICT __restrict
#define TW_I_ASSERT static_assert
#define TW_I_ALIGNAS alignas
#define TW_I_ALIGNOF alignof
#define TW_I_THREAD_LOCAL thread_local
#define TW_I_CAST(Type, value) static_cast<Type>(value)
#else
#define TW_BEGIN_C
#define TW_END_C
#define TW_RESTRICT restrict
#define TW_I_ASSERT _Static_assert
#define TW_I_ALIGNAS _Alignas
#define TW_I_ALIGNOF _Alignof
#define TW_I_THREAD_LOCAL _Thread_local
#define TW_I_CAST(Type, value) ((Type)(value))
#endif
/* clang-format on */

/* In MSVC mode, clang has gcc's attributes and built-in functions but does not define __GNUC__. */
#if defined(__GNUC__) || defined(__clang__)
#define TW_I_GNU_EXTENSIONS
#endif

/* Define TW_BUILD_DLL to compile the core as a DLL. Its users need define nothing. */
#if defined(_WIN32) && defined(TW_BUILD_DLL)
#define TW_API __declspec(dllexport)
#elif defined(TW_I_GNU_EXTENSIONS) && !defined(_WIN32)
#define TW_API __attribute__((visibility("default")))
#else
#define TW_API
#endif

/* To MinGW's gcc, plain `printf` means Microsoft's old one, which has no %zu. */
#if defined(__MINGW32__) && !defined(__clang__)
#define TW_PRINTF(text, first) __attribute__((format(gnu_printf, text, first)))
#elif defined(TW_I_GNU_EXTENSIONS)
#define TW_PRINTF(text, first) __attribute__((format(printf, text, first)))
#else
#define TW_PRINTF(text, first)
#endif

#ifdef TW_I_GNU_EXTENSIONS
#define TW_I_UNUSED __attribute__((unused))
#define TW_I_CLEANUP(function) __attribute__((cleanup(function)))
#define TW_I_ALIGNED(pointer) __builtin_assume_aligned(pointer, 64)
#define TW_I_RARE __attribute__((unused, cold, noinline))
#define TW_I_UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#else
#define TW_I_UNUSED
#define TW_I_CLEANUP(function)
#define TW_I_ALIGNED(pointer) (pointer)
#define TW_I_RARE inline
#define TW_I_UNLIKELY(condition) (condition)
#endif

/* Forced inlining without the optimiser would only bloat every call. */
#if defined(TW_I_GNU_EXTENSIONS) && defined(__OPTIMIZE__)
#define TW_INLINE static inline __attribute__((unused, always_inline))
#else
#define TW_INLINE static inline TW_I_UNUSED
#endif

/* For a function that C++ templates also run as they compile. */
#if defined(__cplusplus) &&                                                                        \
    (__cplusplus >= 201703L || (defined(_MSVC_LANG) && _MSVC_LANG >= 201703L))
#define TW_I_CPP17
#define TW_I_FOLDED TW_INLINE constexpr
#else
#define TW_I_FOLDED TW_INLINE
#endif

/* The number of the lowest bit that is set. There must be one. */
TW_INLINE size_t tw_i_first_bit(uint64_t bits) {
#ifdef TW_I_GNU_EXTENSIONS
    return TW_I_CAST(unsigned, __builtin_ctzll(bits));
#else
    size_t number = 0;
    while ((bits >> number & 1) == 0) {
        number++;
    }
    return number;
#endif
}

/* Marks a second copy of a function, for processors with AVX2. It does not allow fused
 * multiply-add, so both copies give the same bits. */
#if defined(__GNUC__) && defined(__x86_64__) && !defined(__AVX2__) && !defined(_WIN32)
#define TW_I_AVX2 __attribute__((target("avx2")))
#else
#define TW_I_AVX2
#endif

/* At -O2, gcc vectorises only loops whose length it knows. */
#if defined(__GNUC__) && !defined(__clang__) && defined(__OPTIMIZE__)
#define TW_I_VECTORISE __attribute__((optimize("vect-cost-model=dynamic", "fp-contract=off")))
#else
#define TW_I_VECTORISE
#endif

#endif
