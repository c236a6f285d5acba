/* The items of a model file's `spawn` that read a table: of entities, or of a network's links. */
#ifndef TWI_MODEL_TABLES_H
#define TWI_MODEL_TABLES_H

#include "model/model.h"

/* `json` has the member "file", whose text is among the model's `files`. */
tw_status twi_spawn_from_table(tw_world *world, const json_t *files, const json_t *json);

#endif
