/* A model file's `grid`. */
#ifndef TWI_MODEL_GRID_H
#define TWI_MODEL_GRID_H

#include "model/model.h"

/* Checks the outline's grid, if it has one, and writes its lines of tw_expr_space's
 * `declarations`. Its sizes become text, as the expression language takes them. */
tw_status twi_declare_grid(json_t *outline, twi_writer *declarations);

/* The width and the height that the model's grid has with the world's parameters. Fails unless they
 * and the capacity are in range. */
tw_status twi_measure_grid(const tw_world *world, const twi_model *model, int64_t size[2]);

#endif
