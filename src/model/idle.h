/* Idle processors: those that need a component which no entity has or can get. Such a model runs
 * without an error, and its results say nothing of what was meant. */
#ifndef TWI_MODEL_IDLE_H
#define TWI_MODEL_IDLE_H

#include "tickwood/model.h"

/* For a world that was just started. If its model has spawned agents and has an idle processor,
 * this appends a sentence about the first, terminated like JSON. */
tw_status twi_warn_of_idle(const tw_world *world, tw_bytes *warning);

#endif
