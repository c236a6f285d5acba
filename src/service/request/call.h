/* One request, as its handler sees it. By then the route, the actor and the world are found and
 * allowed, and `args` has the right shape. The handler writes its reply to `out`. */
#ifndef TWI_SERVICE_REQUEST_CALL_H
#define TWI_SERVICE_REQUEST_CALL_H

#include <sodium.h>

#include "format/json_write.h"
#include "service/auth/quota.h"
#include "service/commit.h"
#include "service/request/body.h"
#include "service/request/router.h"
#include "service/request/settle.h"
#include "service/request/watch.h"
#include "service/worlds/served.h"

enum { TWI_VARIABLES = 2 };

/* An Idempotency-Key, and a fingerprint of the request that it came with. */
typedef struct twi_retry_key {
    crypto_generichash_state request;
    uint8_t hash[TWI_HASH_SIZE];
    bool claimed;
    bool marked; /* the catalog says that the work has begun */
} twi_retry_key;

struct twi_route_call {
    twi_retry_key key;
    tw_service *service;
    const tw_request *request;
    tw_reply *reply;
    const twi_route *route;
    size_t route_index;
    char *variables[TWI_VARIABLES];
    twi_actor *actor;
    twi_served *served;  /* the {world} */
    json_t *args;        /* the query, or the JSON body */
    twi_view *view;      /* see twi_load_view */
    twi_view *only_tick; /* of a world without history, held while a report reads it */
    twi_writer out;
    twi_bill bill;
    twi_watch *watch;     /* while the handler runs */
    twi_account *scratch; /* for what is large and ends with the request */
    int http_status;      /* where the error's code would give another */
    bool is_placed; /* the error's path starts at the top of the body, so the reply gives it */

    twi_audit_line audit; /* it has an action if the handler wants one written */
    bool settled;
    bool cannot_repeat; /* or else a handler that ran out of memory is called again with more */

    tw_bytes target; /* a copy, which `variables` and `query` point into */
    char *query;
    tw_bytes body; /* if it had to be gathered */
    uint64_t body_limit, received, sent;
    uint64_t parser_bytes; /* taken from `scratch` */
    uint64_t past_bytes;   /* taken from the memory of all worlds */
    bool entered;
};

/* Sets `view` to the world at the `tick` of `args`, or else the present. */
tw_status twi_load_view(twi_route_call *call);

/* Before loading past ticks, which takes the memory of all worlds. A confined actor must find room
 * for them outside the last quarter, so that it cannot make a world's next tick fail. */
tw_status twi_make_room_for_past(twi_route_call *call);

/* Opens the reply with `world_id`, and with `tick` if there is a view. */
void twi_begin_reply(twi_route_call *call);

/* Gives the reply the warning of tw_warn_of_params, unless it has one; and writes that as a member.
 */
tw_status twi_warn_of_start_params(twi_route_call *call, const tw_world *world,
                                   const json_t *params);
void twi_put_warning(twi_route_call *call);

/* Gives it that of twi_warn_of_idle. */
tw_status twi_warn_of_new_world(twi_route_call *call, const tw_world *world);

/* The `limit` of `args`, within the service's. */
tw_status twi_page_limit(const twi_route_call *call, int64_t fallback, int64_t *limit);

/* Tells the caller of long work. TW_STOPPED if it is no longer wanted. */
tw_status twi_report_progress(const twi_route_call *call, int64_t done, int64_t total);

#endif
