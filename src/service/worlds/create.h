/* Where a new world's first state comes from: a model, or another world. */
#ifndef TWI_SERVICE_WORLDS_CREATE_H
#define TWI_SERVICE_WORLDS_CREATE_H

#include "service/request/call.h"

/* Both give `served` its live world, as the call's `args` ask. The second forks the call's view. */
tw_status twi_start_from_model(twi_route_call *call, twi_served *served);
tw_status twi_start_from_fork(twi_route_call *call, twi_served *served);

#endif
