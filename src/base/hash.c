#include "base/hash.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

enum { LONGEST_SCALAR_INPUT = 240 };

uint64_t twi_hash_plain(const void *data, size_t size) {
    return XXH3_64bits(data, size);
}

uint64_t twi_hash(const void *data, size_t size) {
    bool vectors_help = size > LONGEST_SCALAR_INPUT && twi_has_avx2();
    return vectors_help ? twi_hash_avx2(data, size) : twi_hash_plain(data, size);
}
