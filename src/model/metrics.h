/* Metrics: expressions that each give one number for a world, compiled once and read often. */
#ifndef TWI_MODEL_METRICS_H
#define TWI_MODEL_METRICS_H

#include "model/model.h"

/* tw_model_compile, which also takes TWI_EXPR_EACH. */
tw_status twi_compile_in_model(const tw_world *world, const char *text, tw_expr_use use,
                               tw_expr **expr);

/* tw_metrics_create, for a caller that holds the world's model. */
tw_status twi_create_metrics(const tw_world *world, const twi_model *model,
                             const char *const *expressions, size_t count, tw_metrics **metrics);

/* tw_metrics_read, for a `world` from the past of `newest`, which they were made for. Its types may
 * have had other fields. A metric that needs one that was not there yet is NaN. */
tw_status twi_read_past_metrics(const tw_metrics *metrics, const tw_world *newest,
                                const tw_world *world, double *values);

/* Fills an empty `list` so that its `data` suits the `narrow` of a tw_source: the columns that the
 * metrics read, or NULL if they may read any. `world` is the one that they were made for. */
tw_status twi_list_metric_columns(const tw_metrics *metrics, const tw_world *world, tw_bytes *list);

#endif
