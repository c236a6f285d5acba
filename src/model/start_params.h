/* Start parameters: those that only the making of a world's first entities reads. Setting one later
 * does nothing, and would label results with a value that they do not depend on. */
#ifndef TWI_MODEL_START_PARAMS_H
#define TWI_MODEL_START_PARAMS_H

#include "format/json_read.h"
#include "tickwood/model.h"

/* tw_warn_of_params, for parameters that are parsed already, or NULL. */
tw_status twi_warn_of_params(const tw_world *world, const json_t *params, tw_bytes *warning);

#endif
