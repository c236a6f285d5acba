/* Settling. A request that succeeds leaves its bill, its line in the audit and its reply for a
 * retry. A handler with a transaction of its own writes its reply first and settles there, so that
 * a crash keeps all or nothing; any other is settled when it returns. */
#ifndef TWI_SERVICE_REQUEST_SETTLE_H
#define TWI_SERVICE_REQUEST_SETTLE_H

#include "service/request/router.h"
#include "store/catalog/server_requests.h"

/* The strings must last until the call is settled. `world_id` may be NULL. */
void twi_audit(twi_route_call *call, const char *action, const char *name, const char *world_id);

tw_status twi_settle_in(twi_db *db, void *user); /* `user` is the call */
void twi_mark_settled(twi_route_call *call);     /* once that has committed */
tw_status twi_settle_call(twi_route_call *call);

/* Claims the request's key, if it has one. If it was answered before, so is it now. */
tw_status twi_claim_key(twi_route_call *call, bool *answered);
void twi_release_key(twi_route_call *call);

/* For work that takes many transactions: after a crash, a retry is refused and not run again. */
tw_status twi_mark_begun(twi_route_call *call);
void twi_unmark_begun(twi_route_call *call); /* nothing was changed after all */

#endif
