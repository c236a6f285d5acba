/* An episode is one world stepped until a condition holds or its steps run out, with a row of
 * measurements every so many steps. Rollouts play them on forks, and Python on any world. */
#ifndef TWI_MODEL_EPISODE_H
#define TWI_MODEL_EPISODE_H

#include "tickwood/rollout.h"

typedef struct twi_episode_plan {
    int64_t steps, every;
    const tw_expr *until; /* optional */
    tw_status (*before_step)(const tw_world *world, void *user);
    tw_status (*take_row)(const tw_world *world, void *user); /* optional */
    void *user;
} twi_episode_plan;

/* Steps `world` itself, and keeps count in the episode's `steps` and `reached`. */
tw_status twi_play_episode(tw_world *world, const twi_episode_plan *plan, tw_episode *episode);

#endif
