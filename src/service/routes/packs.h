/* Handing worlds over: a pack leaves as a reply, and arrives as a body or from another store. */
#ifndef TWI_SERVICE_ROUTES_PACKS_H
#define TWI_SERVICE_ROUTES_PACKS_H

#include "service/request/call.h"
#include "store/pack/frames.h"

/* The members of `args` that twi_receive_world heeds. */
extern const twi_json_shape twi_arrival_members[];

/* Unpacks a world, charges for it, serves it and describes it in the reply. The call is settled in
 * the same commit, with `action` in the audit. */
tw_status twi_receive_world(twi_route_call *call, const char *action, twi_pack_reader *read,
                            void *user);

#endif
