/* The episodes of a sweep. Unlike a rollout's, each starts from the model's spawn rules, with
 * parameters and a seed of its own. */
#ifndef TWI_MODEL_SWEEP_H
#define TWI_MODEL_SWEEP_H

#include "model/model.h"

/* What all the episodes share. Any threads may use it at once. */
typedef struct twi_sweep_plan {
    const tw_library *library;
    const json_t *model; /* a name, or a model file */
    int64_t steps, every;
    const char *until;          /* optional */
    const char *const *metrics; /* as for tw_metrics_create */
    size_t metric_count;
} twi_sweep_plan;

/* An episode's world, with its metrics and its condition compiled. */
typedef struct twi_sweep_episode {
    tw_world *world;
    tw_metrics *metrics;
    tw_expr *until;
} twi_sweep_episode;

/* `params` may be NULL. Close the episode even after a failure. */
tw_status twi_open_sweep_episode(const twi_sweep_plan *plan, const json_t *params, uint64_t seed,
                                 twi_sweep_episode *episode);
void twi_close_sweep_episode(twi_sweep_episode *episode);

/* Plays an episode, and appends its rows as a JSON list of [tick, each metric, hash]. A metric that
 * is NaN is null. `values` gets the number of cells. */
tw_status twi_play_sweep_episode(const twi_sweep_plan *plan, const json_t *params, uint64_t seed,
                                 tw_bytes *rows, size_t *values);

#endif
