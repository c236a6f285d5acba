/* What the mixed scenes share. Their rules draw from hashes and do not depend on the order in which
 * entities are visited, so every library must arrive at the same checksum. */
#ifndef BENCH_ECS_SCENES_SCENE_H
#define BENCH_ECS_SCENES_SCENE_H

#include "../workload.h"

TW_COMPONENT(Place, (int32_t, x), (int32_t, y));

TW_INLINE uint32_t draw(uint32_t a, uint32_t b) {
    uint32_t bits = (a * 0x9e3779b1U) ^ (b * 0x85ebca6bU);
    bits = (bits ^ bits >> 15) * 0x2c1b3c6dU;
    return bits ^ bits >> 13;
}

TW_INLINE Place starting_place(uint32_t number) {
    Place place = {(int32_t)(draw(number, 1) % 4096), (int32_t)(draw(number, 2) % 4096)};
    return place;
}

/* -1, 0 or 1. */
TW_INLINE int32_t step_toward(int32_t from, int32_t to) {
    return (to > from) - (to < from);
}

/* One term of a checksum: a value, and whose it is. */
TW_INLINE uint64_t digest(uint32_t owner, int32_t value) {
    return draw(owner, (uint32_t)value);
}

TW_INLINE uint64_t digest_place(const Place *place) {
    return digest((uint32_t)place->x, place->y);
}

#endif
