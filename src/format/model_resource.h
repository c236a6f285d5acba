/* The resource in which a world keeps its model. Writers of formats leave it out. */
#ifndef TWI_FORMAT_MODEL_RESOURCE_H
#define TWI_FORMAT_MODEL_RESOURCE_H

#include "base/utf8.h"
#include "tickwood/tickwood.h"

/* The part of a model that the rest of the state does not hold. `outline` is a JSON object with the
 * model file's description, space, spawn, metrics and view. */
TW_COMPONENT(TickwoodModel, (tw_text, name), (bool, native), (tw_text, outline));

/* Whether a type is that one, or one of those that list a model's layers and hold its files. */
static inline bool twi_is_model_resource(const char *name) {
    return twi_compare_names(name, "TickwoodModel") == 0 ||
           twi_compare_names(name, "TickwoodLayers") == 0 ||
           twi_compare_names(name, "TickwoodFiles") == 0;
}

#endif
