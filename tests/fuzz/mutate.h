/* What the mutators share. Each takes the place of libFuzzer's own for one harness or two. */
#ifndef TESTS_FUZZ_MUTATE_H
#define TESTS_FUZZ_MUTATE_H

#include <string.h>

#include "base/hash.h"

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t most);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed);

typedef struct span {
    size_t start;
    size_t size;
} span;

static inline size_t pick(uint64_t *random, size_t count) {
    *random = twi_mix(*random, 1);
    return (size_t)(*random >> 32) % count;
}

static inline bool is_one_of(uint8_t byte, const char *set) {
    return byte != 0 && strchr(set, byte);
}

/* Replaces part of the input if there is room, and gives its new size. */
static inline size_t splice(uint8_t *data, size_t size, size_t most, span old, const void *text,
                            size_t length) {
    if (size - old.size + length > most) {
        return size;
    }
    memmove(data + old.start + length, data + old.start + old.size, size - old.start - old.size);
    memcpy(data + old.start, text, length);
    return size - old.size + length;
}

#endif
