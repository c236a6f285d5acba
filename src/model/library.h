/* The native models on offer, bundled or from plug-ins, and the host that gives worlds their code.
 */
#ifndef TWI_MODEL_LIBRARY_H
#define TWI_MODEL_LIBRARY_H

#include "base/embedded.h"
#include "tickwood/model.h"

/* Finds a native model, or else a file of the gallery; the other is NULL. */
tw_status twi_library_find(const tw_library *library, const char *name,
                           const tw_native_model **model, const twi_embedded **model_file);

/* The one that a world was started from, or NULL. It is TW_NOT_FOUND if the world's host lacks it.
 */
tw_status twi_native_model(const tw_world *world, const tw_native_model **model);
tw_status twi_find_native_processor(const tw_world *world, const char *name,
                                    const tw_native_processor **found);

#endif
