/* Random streams and draws. A draw depends only on the seed, the tick, a name and an entity. */
#include "tickwood/random.h"

#include <math.h>

#include "sim/pass.h"
#include "sim/random.h"
#include "sim/step.h"
#include "tickwood/maths.h"

uint64_t twi_stream(const twi_state *state, uint64_t name_hash) {
    return twi_stream_at(state->seed, state->tick, name_hash);
}

uint64_t tw_stream(const tw_world *world, const char *name) {
    const twi_scheduled *running = world->step ? world->step->running : NULL;
    if (world->mode == TWI_IN_PASS) {
        running = twi_running_in_pass(world);
    }
    return twi_stream(&world->state,
                      !name && running ? running->name_hash : twi_hash_string(name ? name : ""));
}

/* Box and Muller's transform. */
double tw_normal(tw_rng *rng, double mean, double deviation) {
    double radius = sqrt(-2 * tw_log(1 - tw_random(rng)));
    return mean + deviation * radius * tw_cos(2 * TW_PI * tw_random(rng));
}

double tw_exponential(tw_rng *rng, double rate) {
    return (0 - tw_log(1 - tw_random(rng))) / rate;
}

/* Fisher and Yates. */
void tw_shuffle(tw_rng *rng, tw_entity *entities, size_t count) {
    for (size_t left = count; left > 1; left--) {
        size_t chosen = tw_random_below(rng, (uint32_t)left);
        tw_entity entity = entities[chosen];
        entities[chosen] = entities[left - 1];
        entities[left - 1] = entity;
    }
}

/* AVX2 cannot convert 64-bit integers, so the bits become the fraction of a number in [1, 2). */
TW_INLINE void fill(uint64_t stream, const tw_entity *TW_RESTRICT entities, size_t count,
                    uint64_t draw, double *TW_RESTRICT numbers) {
    for (size_t i = 0; i < count; i++) {
        tw_rng rng = tw_rng_for(stream, entities[i]);
        rng.draw = draw;
        uint64_t bits = tw_random_bits(&rng) >> 12 | UINT64_C(0x3ff0000000000000);
        double above_one;
        memcpy(&above_one, &bits, sizeof bits);
        numbers[i] = above_one - 1;
    }
}

TW_I_AVX2 static void fill_avx2(uint64_t stream, const tw_entity *entities, size_t count,
                                uint64_t draw, double *numbers) {
    fill(stream, entities, count, draw, numbers);
}

void tw_random_fill(uint64_t stream, const tw_entity *entities, size_t count, uint64_t draw,
                    double *numbers) {
    if (twi_has_avx2()) {
        fill_avx2(stream, entities, count, draw, numbers);
    } else {
        fill(stream, entities, count, draw, numbers);
    }
}
