#include "tickwood/models.h"

#include <string.h>

const tw_native_model *const tw_bundled_models[] = {
    &tw_arena_model, &tw_boids_model,     &tw_drift_model,     &tw_life_model,
    &tw_nbody_model, &tw_schelling_model, &tw_wolfsheep_model, NULL,
};

const tw_native_model *tw_find_bundled_model(const char *name) {
    for (size_t i = 0; name && tw_bundled_models[i]; i++) {
        if (strcmp(tw_bundled_models[i]->name, name) == 0) {
            return tw_bundled_models[i];
        }
    }
    return NULL;
}
