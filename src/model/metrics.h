/* Metrics: expressions that each give one number for a world, compiled once and read often. */
#ifndef TWI_MODEL_METRICS_H
#define TWI_MODEL_METRICS_H

#include "model/model.h"

/* tw_metrics_create, for a caller that holds the world's model. */
tw_status twi_create_metrics(const tw_world *world, const twi_model *model,
                             const char *const *expressions, size_t count, tw_metrics **metrics);

#endif
