/* Counting and finding the bits of a word. */
#ifndef TWI_BASE_BITS_H
#define TWI_BASE_BITS_H

#include "base/common.h"

/* Compilers know this form, and use one instruction for it where the target has one. */
static inline unsigned twi_count_bits(uint64_t word) {
    word -= word >> 1 & UINT64_C(0x5555555555555555);
    word = (word & UINT64_C(0x3333333333333333)) + (word >> 2 & UINT64_C(0x3333333333333333));
    word = (word + (word >> 4)) & UINT64_C(0x0f0f0f0f0f0f0f0f);
    return (unsigned)(word * UINT64_C(0x0101010101010101) >> 56);
}

/* `word` is not 0. tw_i_first_bit gives the lowest. */
static inline size_t twi_highest_bit(uint64_t word) {
#ifdef TW_I_GNU_EXTENSIONS
    return 63 - (size_t)__builtin_clzll(word);
#else
    size_t number = 0;
    while (word >>= 1) {
        number++;
    }
    return number;
#endif
}

#endif
