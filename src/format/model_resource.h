/* The resource in which a world keeps its model. Writers of formats leave it out. */
#ifndef TWI_FORMAT_MODEL_RESOURCE_H
#define TWI_FORMAT_MODEL_RESOURCE_H

#include "tickwood/tickwood.h"

/* The part of a model that the rest of the state does not hold. `outline` is a JSON object with the
 * model file's description, space, spawn, metrics and view. */
TW_COMPONENT(TickwoodModel, (tw_text, name), (bool, native), (tw_text, outline));

#endif
