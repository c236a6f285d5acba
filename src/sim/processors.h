/* Running a tick's processors: which of them are due, and which of those make one pass. */
#ifndef TWI_SIM_PROCESSORS_H
#define TWI_SIM_PROCESSORS_H

#include "ecs/world.h"

/* For a world in its step. The caller holds `schedule`. */
tw_status twi_run_processors(tw_world *world, const twi_vector *schedule);

#endif
