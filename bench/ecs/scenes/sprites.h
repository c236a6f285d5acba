/* Sprites in trees. A frame gives each sprite its place in the world, from its parent's and its own
 * offset; or moves them all, and visits them in order of depth. */
#ifndef BENCH_ECS_SCENES_SPRITES_H
#define BENCH_ECS_SCENES_SPRITES_H

#include "scene.h"

TW_COMPONENT(Offset, (float, x), (float, y), (float, scale));
TW_COMPONENT(Pose, (float, x), (float, y), (float, scale));
TW_COMPONENT(Depth, (float, z));

enum { SMALL_TREE = 10, REPARENTED = 10 };

extern const contender tickwood_sprites, flecs_pair_sprites, flecs_parent_sprites;

/* The number of a sprite's parent, which is lower; or its own, for a root. */
TW_INLINE uint32_t parent_of(operation wanted, uint32_t sprite) {
    if (wanted == SORT || sprite == 0) {
        return sprite;
    }
    uint32_t within = wanted == PROPAGATE ? sprite : sprite % SMALL_TREE;
    uint32_t children = wanted == PROPAGATE ? 4 : 3;
    return within == 0 ? sprite : sprite - within + (within - 1) / children;
}

/* In each frame, a few leaves of small trees go under other roots. */
TW_INLINE uint32_t root_for(uint32_t frame, uint32_t which, size_t count) {
    return draw(frame, which) % (uint32_t)(count / SMALL_TREE) * SMALL_TREE;
}

TW_INLINE uint32_t leaf_for(uint32_t frame, uint32_t which, size_t count) {
    return root_for(frame, which + REPARENTED, count) + SMALL_TREE - 1;
}

TW_INLINE Offset offset_of(const input *in, uint32_t sprite) {
    return (Offset){in->positions[sprite].x, in->positions[sprite].y, sprite % 2 ? 0.5f : 2};
}

TW_INLINE Pose pose_under(const Pose *parent, const Offset *offset) {
    if (!parent) {
        return (Pose){offset->x, offset->y, offset->scale};
    }
    return (Pose){parent->x + parent->scale * offset->x, parent->y + parent->scale * offset->y,
                  parent->scale * offset->scale};
}

/* Up to a hundredth of the way across, so that the last frame's order is a fair start. */
TW_INLINE void move_in_depth(Depth *depth, uint32_t frame) {
    depth->z += (float)(draw((uint32_t)bits_of(depth->z), frame) % 1024) / 512 - 1;
}

TW_INLINE uint64_t draw_in_order(uint64_t drawn, const Depth *depth) {
    return drawn * 31 + bits_of(depth->z);
}

#endif
