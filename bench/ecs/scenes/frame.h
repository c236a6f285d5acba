/* A game's frame. Units have a place, a heading, health, another unit as their target, and one of
 * eight sets of tags. In each frame:
 *
 *   1. each unit that is not stunned reads its target's place, and heads for it;
 *   2. all that is not stunned moves;
 *   3. one unit in 8 hits its target, one in 16 also gives it one of three effects for 5 frames,
 *      and one in 64 fires a shot that lives for 20;
 *   4. effects and shots count down, and go when they reach zero. Burning costs health meanwhile.
 */
#ifndef BENCH_ECS_SCENES_FRAME_H
#define BENCH_ECS_SCENES_FRAME_H

#include "scene.h"

TW_COMPONENT(Heading, (int32_t, x), (int32_t, y));
TW_COMPONENT(Shot, (int32_t, left));

enum { STUNNED, BURNING, MARKED, EFFECTS };
enum { UNIT_TAGS = 3, FULL_HEALTH = 1000, EFFECT_FRAMES = 5, SHOT_FRAMES = 20 };

static const Heading shot_heading = {3, -2};

TW_BEGIN_C
extern const contender tickwood_sparse_frame, tickwood_ordinary_frame, flecs_table_frame,
    flecs_sparse_frame, entt_view_frame, entt_group_frame, cpp_frame;
TW_END_C

TW_INLINE uint32_t target_of(uint32_t unit, size_t units) {
    return draw(unit, 3) % (uint32_t)units;
}

TW_INLINE void steer_one(Heading *heading, const Place *from, const Place *to) {
    heading->x = step_toward(from->x, to->x);
    heading->y = step_toward(from->y, to->y);
}

TW_INLINE void advance_one(Place *place, const Heading *heading) {
    place->x += heading->x;
    place->y += heading->y;
}

/* One roll decides all that a unit does in a frame. */
TW_INLINE uint32_t roll_for(uint32_t unit, uint32_t frame) {
    return draw(unit, frame + 9);
}

TW_INLINE bool hits(uint32_t roll) {
    return (roll & 7) == 0;
}

TW_INLINE bool afflicts(uint32_t roll) {
    return (roll & 15) == 0;
}

TW_INLINE uint32_t effect_of(uint32_t roll) {
    return (roll >> 8) % EFFECTS;
}

TW_INLINE bool shoots(uint32_t roll) {
    return (roll & 63) == 1;
}

TW_INLINE uint64_t digest_effect(uint32_t unit, int effect, int32_t left) {
    return digest(unit, left * EFFECTS + effect);
}

#endif
