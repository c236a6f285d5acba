/* Recorded runs of agents, and their labels. Each is an entity, so they fork, replay and reach the
 * tables like any other. */
#ifndef TWI_MODEL_TRAJECTORIES_H
#define TWI_MODEL_TRAJECTORIES_H

#include "model/commands.h"

tw_status twi_ingest_trajectory(const twi_call *call);
tw_status twi_label_trajectory(const twi_call *call);

/* `found` is 0 if the world has no trajectory with that id. */
tw_status twi_find_trajectory(tw_world *world, const char *id, tw_entity *found);

/* The one command that may write a type's values, or NULL if any may. */
const char *twi_sole_writer(const tw_type *type);

/* Writes the items of tw_list_trajectories' list. Gives its `next`, or 0 on the last page. */
tw_entity twi_put_trajectories(twi_writer *writer, const tw_world *world,
                               const tw_trajectory_filter *filter);

#endif
