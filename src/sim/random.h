/* The definition of a random stream, for code that has no state at hand. */
#ifndef TWI_SIM_RANDOM_H
#define TWI_SIM_RANDOM_H

#include "base/hash.h"

static inline uint64_t twi_stream_at(uint64_t seed, int64_t tick, uint64_t name_hash) {
    return twi_mix(twi_mix(twi_mix(0, seed), (uint64_t)tick), name_hash);
}

#endif
