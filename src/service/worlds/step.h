/* One tick of a world in the registry. */
#ifndef TWI_SERVICE_WORLDS_STEP_H
#define TWI_SERVICE_WORLDS_STEP_H

#include "service/worlds/served.h"

/* With the turn: applies the due commands, steps, logs their outcomes and publishes the tick,
 * counting it in the world's run. If the tick fails or is stopped, it is undone and all its
 * commands go on waiting. */
tw_status twi_step_served(twi_served *served);

/* With the turn and the lock: twi_publish, and counting the ticks that have run since the last. */
twi_view *twi_publish_ticks(twi_served *served, twi_view *view);

#endif
