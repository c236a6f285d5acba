/* The scene of golden.h, for cmocka tests. */
#ifndef TESTS_CORE_SCENE_H
#define TESTS_CORE_SCENE_H

#include "core/golden.h"
#include "support/check.h"

static inline tw_world *scene_new(const tw_world_options *options, size_t entities) {
    tw_world *world;
    assert_ok(tw_create(options, &world));
    assert_ok(scene_start(world, entities));
    return world;
}

#endif
