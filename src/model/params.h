/* A model's parameters: the fields of a resource, set from a JSON object or NULL. */
#ifndef TWI_MODEL_PARAMS_H
#define TWI_MODEL_PARAMS_H

#include "format/json_read.h"
#include "tickwood/world.h"

#define TWI_PARAMS "Params"

/* One that is an array or a list. A list of one item may be that item alone. */
tw_status twi_list_param_from_json(const tw_world *world, const tw_field *field, const json_t *json,
                                   void *value);

/* Reads them into `value`. `type` is NULL for a model without parameters. */
tw_status twi_read_params(const tw_world *world, const tw_type *type, const json_t *params,
                          void *value);

/* Fails if the world's present ones do not suit its layers, or a native model's check. */
tw_status twi_check_params(const tw_world *world);

/* Sets them and runs a native model's check. After a failure some may be set. */
tw_status twi_change_params(tw_world *world, const json_t *params);

#endif
