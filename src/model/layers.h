/* A model file's `layers`. expr/cells/layers.h says how a world holds them. */
#ifndef TWI_MODEL_LAYERS_H
#define TWI_MODEL_LAYERS_H

#include "expr/rule.h"
#include "model/model.h"

/* Puts a layer before a failure's sentence and its path, and passes `status` on. */
tw_status twi_at_layer(tw_status status, const char *name);

/* Defines the layers' types and makes the cells, with the values of the layers that have a file.
 * `files` is the model's, or NULL. */
tw_status twi_make_layers(tw_world *world, const twi_model *model, const json_t *files);

/* Runs each layer's `fill`, in order. */
tw_status twi_fill_layers(tw_world *world, const twi_model *model);

/* Adds the parameters that those read. */
tw_status twi_fill_reads(const tw_world *world, const twi_model *model, twi_field_set *params);

/* Fails if the parameters give the grid another size than its layers have. */
tw_status twi_check_layers_fit(const tw_world *world);

#endif
