/* Rollouts: many futures of one world, each played on a fork with a seed of its own. */
#ifndef TWI_MODEL_ROLLOUT_H
#define TWI_MODEL_ROLLOUT_H

#include "format/json_write.h"
#include "tickwood/rollout.h"

/* tw_rollout_run, with `params` (parsed, or NULL) in place of those of the options. */
tw_status twi_run_rollout(const tw_world *world, const tw_rollout_options *options,
                          const json_t *params, tw_rollout **rollout);

/* The member "episodes" of tw_rollout_json. */
void twi_put_episodes(twi_writer *out, const tw_rollout *rollout);

#endif
