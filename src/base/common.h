/* Small things that every layer uses. Names shared between files but not public start with twi_. */
#ifndef TWI_BASE_COMMON_H
#define TWI_BASE_COMMON_H

#include <float.h>
#include <string.h>

#include "tickwood/status.h"

#ifdef TW_I_GNU_EXTENSIONS
#define TWI_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define TWI_UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define TWI_NOINLINE __attribute__((noinline))
#define TWI_PURE __attribute__((pure)) /* it writes nothing, so its callers need reload nothing */
#define TWI_PREFETCH(address) __builtin_prefetch(address)
#else
#define TWI_LIKELY(condition) (condition)
#define TWI_UNLIKELY(condition) (condition)
#define TWI_NOINLINE
#define TWI_PURE
#define TWI_PREFETCH(address) ((void)(address))
#endif

#if defined(__SANITIZE_ADDRESS__)
#define TWI_ADDRESS_SANITIZER
#elif defined(__has_feature)
#if __has_feature(address_sanitizer)
#define TWI_ADDRESS_SANITIZER
#endif
#endif

#if defined(__BYTE_ORDER__) && __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "Tickwood hashes and stores values as they lie in little-endian memory."
#endif

#if FLT_EVAL_METHOD == 2
#error "The x87 keeps extra bits, so results would differ: compile with -msse2 -mfpmath=sse."
#endif

#define TWI_LENGTH(array) (sizeof(array) / sizeof((array)[0]))

static inline size_t twi_min(size_t a, size_t b) {
    return a < b ? a : b;
}

static inline size_t twi_max(size_t a, size_t b) {
    return a > b ? a : b;
}

/* `multiple` is a power of two. */
static inline size_t twi_round_up(size_t size, size_t multiple) {
    return (size + multiple - 1) & ~(multiple - 1);
}

/* -1, 0 or 1, for sorting. */
static inline int twi_order(uint64_t a, uint64_t b) {
    return (a > b) - (a < b);
}

/* For qsort, on 64-bit unsigned numbers such as handles. */
static inline int twi_compare_u64(const void *a, const void *b) {
    return twi_order(*(const uint64_t *)a, *(const uint64_t *)b);
}

/* Inline, so that the static analyser sees a failure as one. */
static inline tw_status twi_no_memory(void) {
    tw_set_error(TW_NO_MEMORY, "out of memory");
    return TW_NO_MEMORY;
}

/* Whether this processor can run the functions marked TW_I_AVX2. */
static inline bool twi_has_avx2(void) {
#if defined(__GNUC__) && defined(__x86_64__) && !defined(_WIN32)
    return __builtin_cpu_supports("avx2");
#else
    return false;
#endif
}

#endif
