/* A model file's `networks`, and the items of its `spawn` that generate their links. */
#ifndef TWI_MODEL_NETWORKS_H
#define TWI_MODEL_NETWORKS_H

#include "expr/rule.h"
#include "model/model.h"

/* Checks the `networks` of a model, which may be NULL, and defines the component of each. */
tw_status twi_define_networks(tw_world *world, const json_t *networks);

/* Writes their lines of tw_expr_space's `declarations`. */
void twi_declare_networks(const json_t *outline, twi_writer *declarations);

/* Whether the model has that type because of its networks. */
bool twi_is_of_networks(const json_t *outline, const tw_type *type);

/* `json` is the item of `spawn` at `index`, and has the member "network". */
tw_status twi_generate_network(tw_world *world, const twi_model *model, const json_t *json,
                               size_t index);

/* Adds the parameters that such an item reads. */
tw_status twi_generator_reads(const tw_world *world, const twi_model *model, const json_t *json,
                              twi_field_set *params);

#endif
