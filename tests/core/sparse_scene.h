/* The scene of golden.h, with sparse types that come and go under every kind of term. */
#ifndef TESTS_CORE_SPARSE_SCENE_H
#define TESTS_CORE_SPARSE_SCENE_H

#include "core/scene.h"

/* With seed 7 and 6,000 entities, after 12 ticks, on every platform. It may never change. */
#define SPARSE_GOLDEN_HASH UINT64_C(0x23ecac42c5f11033)

TW_SPARSE_COMPONENT(Burning, (uint8_t, left, 3), (double, flame, 1));
TW_SPARSE_COMPONENT(Scar, (tw_text, cause, "fire"), (list, int16_t, ticks));
TW_SPARSE_TAG(Wet);
TW_COMPONENT(Smoke, (double, thickness), (int64_t, burning));

tw_world *sparse_scene_new(const tw_world_options *options, size_t entities);

#endif
