/* Publishing the data folder to a bucket, and fetching worlds from one. Only an admin may name a
 * bucket. Its endpoint and its keys are those of the server's own environment. */
#ifndef TWI_SERVICE_ROUTES_BUCKETS_H
#define TWI_SERVICE_ROUTES_BUCKETS_H

#include "service/request/call.h"

extern const twi_json_shape twi_bucket_shape;

/* Writes the member `buckets`, which is empty unless the actor is an admin. */
tw_status twi_put_buckets(twi_route_call *call);

/* After a request has changed something: tells an admin of a followed bucket that is failing. */
void twi_warn_of_buckets(twi_route_call *call);

#endif
