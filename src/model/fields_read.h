/* A type's fields, from the way that a model file declares them. */
#ifndef TWI_MODEL_FIELDS_READ_H
#define TWI_MODEL_FIELDS_READ_H

#include "format/json_read.h"
#include "tickwood/world.h"

/* Sets a field's kind and form from "f32", "f32[3]" for an array, or "f32[]" for a list. */
tw_status twi_read_shape(const char *text, tw_field *field);

/* `type` has only its name and its storage so far. An error's sentence starts with `place`. */
tw_status twi_define_fields(tw_world *world, tw_type type, const char *place, const json_t *fields);

/* Leaves the defaults of arrays and lists for the caller to set. */
tw_status twi_define_param_fields(tw_world *world, const json_t *params);

#endif
