/* Starts a bundled model by name, for the tests and the benchmarks. */
#ifndef TESTS_MODELS_SCENE_H
#define TESTS_MODELS_SCENE_H

#include "tickwood/models.h"
#include "tickwood/tickwood.h"

/* `settings` is like "width=10 sight=2.5". `options` may be NULL. */
tw_status start_scene(const char *name, const char *settings, const tw_world_options *options,
                      tw_world **world);

#endif
