/* The route table. Each file in routes/ lists its own, and router.c joins the lists. */
#ifndef TWI_SERVICE_REQUEST_ROUTER_H
#define TWI_SERVICE_REQUEST_ROUTER_H

#include "service/auth/roles.h"
#include "service/request/shape.h"

typedef struct twi_route_call twi_route_call;

/* What an Idempotency-Key does. */
typedef enum twi_retry {
    TWI_REPEATABLE, /* nothing: to do it twice does no harm */
    TWI_ONCE,
    TWI_ONCE_IN_SECRET /* and the reply that is kept for a retry is encrypted */
} twi_retry;

typedef struct twi_route {
    const char *method;
    const char *path; /* with up to two {variables}; a first one called {world} is looked up */
    const char *name;
    const char *summary;
    twi_access access;
    const char *command; /* it also needs a role that may send commands of this type */
    twi_retry retry;
    bool only_reads; /* as every GET does, so a read-only service has it */
    bool frees_room; /* it is not counted among a confined actor's requests in progress */
    const twi_json_shape *query; /* members */
    bool any_query;              /* the query is for the page that is served, and is not read */
    const twi_json_shape *body;  /* JSON; or else, */
    const char *upload;          /* the media type of a body that the handler reads */
    bool is_import;              /* whose limit is that of an imported file */
    const twi_json_shape *reply; /* JSON; */
    const char *media;           /* and the other types that it may have: "a|b" */
    tw_status (*handle)(twi_route_call *call);
} twi_route;

/* Each ends with a route of zeros. Where two paths match, the earlier wins. */
extern const twi_route twi_server_routes[], twi_world_routes[], twi_run_routes[],
    twi_command_routes[], twi_import_routes[], twi_read_routes[], twi_column_routes[],
    twi_series_routes[], twi_compare_routes[], twi_trajectory_routes[], twi_token_routes[],
    twi_pack_routes[], twi_bucket_routes[], twi_disk_routes[];

enum { TWI_HTTP_STATUSES = 11, TWI_DURATION_BUCKETS = 7 };
extern const int twi_http_statuses[TWI_HTTP_STATUSES];

typedef struct twi_counted_route {
    const twi_route *route; /* NULL in the last, which counts the requests that matched none */
    const char *group;
    atomic_uint_least64_t replies[TWI_HTTP_STATUSES];
} twi_counted_route;

typedef struct twi_router {
    atomic_uint_least64_t
        durations[TWI_DURATION_BUCKETS]; /* up to 0.1 ms, 1 ms ... 10 s, and more */
    atomic_uint_least64_t nanoseconds;
    size_t count; /* of real routes */
    twi_counted_route routes[];
} twi_router;

/* Release it with free(). */
tw_status twi_router_create(twi_router **router);

/* Sets the call's route and variables, or for a 405, its reply's `allow`. */
tw_status twi_find_route(twi_route_call *call);

/* Gives the call's `args` the parameters of the query, as the route's shapes type them. */
tw_status twi_parse_query(twi_route_call *call);

void twi_count_reply(twi_route_call *call, uint64_t nanoseconds);

#endif
