/* xxHash picks its vector code when it is compiled, so this file compiles it again for AVX2. */
#include "base/hash.h"

/* On Windows, gcc does not align the stack for these vectors. */
#if defined(__GNUC__) && defined(__x86_64__) && !defined(_WIN32)
#include <immintrin.h>
#include <stdlib.h>

#ifdef __clang__
#pragma clang attribute push(__attribute__((target("avx2"))), apply_to = function)
#else
#pragma GCC push_options
#pragma GCC target("avx2")
#endif

#define XXH_INLINE_ALL
#define XXH_VECTOR XXH_AVX2
#include <xxhash.h>

uint64_t twi_hash_avx2(const void *data, size_t size) {
    return XXH3_64bits(data, size);
}

#ifdef __clang__
#pragma clang attribute pop
#else
#pragma GCC pop_options
#endif

#else
uint64_t twi_hash_avx2(const void *data, size_t size) {
    return twi_hash_plain(data, size);
}
#endif
