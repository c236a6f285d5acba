/* Sorting pairs of numbers, in time proportional to their count and to the bits that differ. */
#ifndef TWI_BASE_SORT_H
#define TWI_BASE_SORT_H

#include "base/common.h"

typedef struct twi_pair {
    uint64_t key;
    uint64_t value;
} twi_pair;

/* By key, and then by value. `spare` has room for as many pairs, of which there are under 2^32. */
void twi_sort_pairs(twi_pair *pairs, twi_pair *spare, size_t count);

#endif
