/* Hashes and checksums: XXH3, which is frozen, so they can be stored. */
#ifndef TWI_BASE_HASH_H
#define TWI_BASE_HASH_H

#include "base/common.h"

uint64_t twi_hash(const void *data, size_t size);

/* The same value without AVX2, for the tests that show it is the same. */
uint64_t twi_hash_plain(const void *data, size_t size);
uint64_t twi_hash_avx2(const void *data, size_t size);

static inline uint64_t twi_hash_string(const char *string) {
    return twi_hash(string, strlen(string));
}

/* Folds one word into a running hash; the order matters. */
static inline uint64_t twi_mix(uint64_t hash, uint64_t word) {
    hash = (hash ^ word) * UINT64_C(0xff51afd7ed558ccd) + UINT64_C(0x9e3779b97f4a7c15);
    hash = (hash ^ hash >> 32) * UINT64_C(0xc4ceb9fe1a85ec53);
    return hash ^ hash >> 29;
}

#endif
