/* A colony: the frame's opposite, with little movement and much coming and going. Each worker is
 * idle, tending a crop or carrying one, and knows its depot, of which there is one for 32 workers.
 * In each frame:
 *
 *   1. every worker tires;
 *   2. one idle worker in 4 plants a crop, and tends it for 4 to 15 frames;
 *   3. every crop grows, and one in 32 withers, which leaves a stale handle;
 *   4. a worker whose crop has gone turns idle, and one whose time is up harvests it;
 *   5. a carrier steps toward its depot, and one in 4 delivers and turns idle. */
#ifndef BENCH_ECS_SCENES_COLONY_H
#define BENCH_ECS_SCENES_COLONY_H

#include "scene.h"

TW_COMPONENT(Crop, (int32_t, size), (uint32_t, planter));
TW_COMPONENT(Stock, (int32_t, amount));

enum { WORKERS_PER_DEPOT = 32 };

TW_BEGIN_C
extern const contender tickwood_sparse_colony, tickwood_ordinary_colony, flecs_colony, entt_colony;
TW_END_C

TW_INLINE size_t depot_count(size_t workers) {
    return workers / WORKERS_PER_DEPOT + 1;
}

TW_INLINE size_t depot_of(uint32_t worker, size_t workers) {
    return draw(worker, 3) % depot_count(workers);
}

TW_INLINE void tire_one(Health *health) {
    health->points--;
}

TW_INLINE bool plants(uint32_t worker, uint32_t frame) {
    return (draw(worker, frame) & 3) == 0;
}

TW_INLINE int32_t tending_frames(uint32_t worker, uint32_t frame) {
    return 4 + (int32_t)((draw(worker, frame) >> 16) % 12);
}

/* Returns whether it withers. */
TW_INLINE bool grow_one(Crop *crop, uint32_t frame) {
    crop->size += 1 + (int32_t)(crop->planter & 3);
    return (draw(crop->planter, frame) >> 2 & 31) == 0;
}

TW_INLINE void walk_one(Place *place, const Place *to) {
    place->x += step_toward(place->x, to->x);
    place->y += step_toward(place->y, to->y);
}

TW_INLINE bool delivers(uint32_t worker, uint32_t frame) {
    return (draw(worker, frame) >> 8 & 3) == 0;
}

#endif
