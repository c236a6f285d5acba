/* The bundled models. Link with libtickwood-models.
 *
 *     tw_start_native(world, &tw_boids_model, NULL);
 *
 * Their types are private, since several have a Position of their own: reach them by name, with
 * tw_find_type and tw_find_field. The arena's are in arena.h. */
#ifndef TICKWOOD_MODELS_H
#define TICKWOOD_MODELS_H

#include "native.h"

TW_BEGIN_C

TW_API extern const tw_native_model tw_arena_model;
TW_API extern const tw_native_model tw_boids_model;
TW_API extern const tw_native_model tw_drift_model;
TW_API extern const tw_native_model tw_life_model;
TW_API extern const tw_native_model tw_nbody_model;
TW_API extern const tw_native_model tw_schelling_model;
TW_API extern const tw_native_model tw_wolfsheep_model;

/* All of them, sorted by name, and then NULL. */
TW_API extern const tw_native_model *const tw_bundled_models[];

/* The one of that name, or NULL. */
TW_API const tw_native_model *tw_find_bundled_model(const char *name);

TW_END_C
#endif
