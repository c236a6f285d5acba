/* Random numbers as a function of (seed, tick, stream, entity, draw). There is no generator state
 * to save, and no thread count or visiting order changes a draw.
 *
 *     tw_rng rng = tw_rng_for(chunk->stream, chunk->entities[i]);
 *     v[i].vx = tw_uniform(&rng, -1, 1);
 *
 * They are not for cryptography. */
#ifndef TICKWOOD_RANDOM_H
#define TICKWOOD_RANDOM_H

#include "world.h"

TW_BEGIN_C

/* The stream of this seed, this tick and `name`. NULL names the processor that is running, whose
 * stream a chunk processor has in chunk->stream. */
TW_API uint64_t tw_stream(const tw_world *world, const char *name);

typedef struct tw_rng {
    uint64_t key;
    uint64_t draw; /* the number of the next draw */
} tw_rng;

/* The finaliser of SplitMix64 (Steele, Lea and Flood, 2014). */
TW_INLINE uint64_t tw_i_scramble(uint64_t bits) {
    bits = (bits ^ (bits >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ (bits >> 27)) * UINT64_C(0x94d049bb133111eb);
    return bits ^ (bits >> 31);
}

/* `entity` may be 0, or any number that tells one use of a stream from another. */
TW_INLINE tw_rng tw_rng_for(uint64_t stream, tw_entity entity) {
    tw_rng rng = {tw_i_scramble(stream + entity * UINT64_C(0xd1342543de82ef95)), 0};
    return rng;
}

TW_INLINE uint64_t tw_random_bits(tw_rng *rng) {
    return tw_i_scramble(rng->key + ++rng->draw * UINT64_C(0x9e3779b97f4a7c15));
}

/* In [0, 1), in steps of 2^-52. */
TW_INLINE double tw_random(tw_rng *rng) {
    return TW_I_CAST(double, TW_I_CAST(int64_t, tw_random_bits(rng) >> 12)) / 4503599627370496.0;
}

TW_INLINE double tw_uniform(tw_rng *rng, double low, double high) {
    return low + (high - low) * tw_random(rng);
}

TW_INLINE bool tw_chance(tw_rng *rng, double probability) {
    return tw_random(rng) < probability;
}

/* In [0, bound), from one draw, with a bias below 2^-32. 0 if `bound` is. */
TW_INLINE uint32_t tw_random_below(tw_rng *rng, uint32_t bound) {
    uint64_t bits = tw_random_bits(rng);
    return TW_I_CAST(uint32_t, ((bits >> 32) * bound + ((bits & UINT32_MAX) * bound >> 32)) >> 32);
}

/* A normal variate takes two draws, and an exponential one. */
TW_API double tw_normal(tw_rng *rng, double mean, double deviation);
TW_API double tw_exponential(tw_rng *rng, double rate);

TW_API void tw_shuffle(tw_rng *rng, tw_entity *entities, size_t count);

/* For each entity, the tw_random of draw number `draw`, with vector instructions. */
TW_API void tw_random_fill(uint64_t stream, const tw_entity *entities, size_t count, uint64_t draw,
                           double *numbers);

TW_END_C
#endif
