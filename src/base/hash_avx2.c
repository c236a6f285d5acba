/* xxHash picks its vector code when it is compiled, so the build gives this one file -mavx2. */
#include "base/hash.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

uint64_t twi_hash_avx2(const void *data, size_t size) {
    return XXH3_64bits(data, size);
}
