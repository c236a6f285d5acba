/* The service: worlds, commands, roles, quotas and history behind one table of routes, with no
 * sockets. The HTTP server and the command line are both clients of it; docs/rest.md lists the
 * routes.
 *
 *     tw_service *service;
 *     tw_service_open("tickwood_data", NULL, &service);
 *     tw_reply reply = {0};
 *     tw_service_call(service, &(tw_request){.method = "POST", .target = "/worlds/a/step",
 *                                            .as_owner = true}, &reply);
 *     tw_reply_free(&reply);
 *     tw_service_close(&service);
 *
 * Any number of threads may make requests at once. */
#ifndef TICKWOOD_SERVICE_H
#define TICKWOOD_SERVICE_H

#include "memory.h"

TW_BEGIN_C

typedef struct tw_service tw_service;
typedef struct tw_events tw_events;
struct tw_native_model;

enum { TW_TOKEN_SIZE = 48 }; /* bytes that hold a token and its terminator */

/* Zero means the default throughout. */
typedef struct tw_service_limits {
    uint64_t memory;           /* bytes in all worlds: half of the machine's */
    uint64_t body;             /* bytes in a JSON body: 16 MiB */
    uint64_t import;           /* bytes in an imported file: 4 GiB */
    uint64_t waiting;          /* commands waiting in one world: 100,000 */
    uint64_t page;             /* rows in one page of a reply: 10,000 */
    uint64_t memory_ticks;     /* ticks that a world with its history in memory keeps: 1,000 */
    uint64_t confined_seconds; /* for one tick, query or report of a confined token: 30 */
    uint64_t reserved[3];
} tw_service_limits;

typedef struct tw_service_options {
    const char *const *plugins; /* paths of shared libraries that offer models */
    size_t plugin_count;
    const struct tw_native_model *const *models; /* the program's own; see native.h */
    size_t model_count;
    /* The service will not outlive its caller's one command, so it refuses to create a world that
     * is not durable, or to run one in the background. */
    bool short_lived;
    tw_service_limits limits;
    /* Milliseconds since 1970 in UTC, for quotas, expiry and the audit. NULL is the system's. */
    int64_t (*clock)(void *user);
    void *user;
    /* Takes no lock and writes nothing, so it opens beside a writer, or on a read-only disk. It has
     * the worlds and tokens that were there when it opened, and refuses changes with TW_READ_ONLY.
     */
    bool read_only;
    uint64_t reserved[3];
} tw_service_options;

/* Opens the data folder, creating it if need be. TW_BUSY if another process holds it. `options` may
 * be NULL. */
TW_API tw_status tw_service_open(const char *folder, const tw_service_options *options,
                                 tw_service **service);

/* Stops every run, query, report and event stream, now and from now on, so that requests in
 * progress return. A tick in progress is undone. Any thread may call it, and so may a signal
 * handler. */
TW_API void tw_service_interrupt(tw_service *service);

/* Seals the store, frees the service even if that fails, and clears the pointer. No request may be
 * in progress and no reply may still hold events or an admission. A NULL service is ignored. */
TW_API tw_status tw_service_close(tw_service **service);

/* A token that acts as the owner until the service closes. Each call replaces the last. */
TW_API void tw_service_owner_token(tw_service *service, char token[TW_TOKEN_SIZE]);

typedef struct tw_request {
    const char *method; /* "GET", "POST" or "DELETE" */
    const char *target; /* the path and the query, percent-encoded: "/worlds/a/state?tick=3" */
    const char *token;  /* or NULL */
    bool as_owner;      /* act as the owner of the data folder, with no token */
    const char *idempotency_key; /* or NULL */

    /* The body: these bytes, or else whatever `read` gives until it sets `size` to 0. */
    const void *body;
    size_t body_size;
    tw_status (*read)(void *user, void *buffer, size_t capacity, size_t *size);

    /* Optional. Takes the body of a successful reply in pieces, in place of tw_reply.body. If the
     * request fails after some were written, they are to be thrown away. */
    tw_status (*write)(void *user, const void *data, size_t size);

    /* Optional. Called often during long work, within a tick too, so it must not make requests that
     * change the world. `total` is 0 if unknown. Returning false ends a run at its last whole tick,
     * which is a success, and abandons other work with TW_STOPPED. */
    bool (*progress)(void *user, int64_t done, int64_t total);

    void *user; /* for the callbacks, which come one at a time, but not always on this thread */

    const char *last_event_id; /* or NULL: a stream of events goes on after the one with this id */
    uint64_t reserved[3];
} tw_request;

/* Start from all zero. A reply may be used again, which reuses its memory. */
typedef struct tw_reply {
    int status;               /* as in HTTP: 200 for success */
    const char *content_type; /* static */
    tw_bytes body;            /* followed by a terminator; an error is always here, as JSON */
    int64_t retry_after;      /* seconds, with status 429 */
    char allow[32];           /* the methods that the path has, with status 405 */
    char actor[72];           /* who asked, for a log; empty if unknown */
    tw_events *events;        /* set in place of a body by a route that streams events */
    void *admission;          /* private; see tw_service_admit */
    char *warning; /* NULL, or a sentence about a request that succeeded; it lasts as `body` does */
    uint64_t reserved[2];
} tw_reply;

/* Answers a request. `reply` is always filled; unless its status is 200, the call also fails with
 * the error's code and sentence. What a successful request changed is durable, but for the ticks of
 * a background run: `durable_tick` in its report says how far those are. */
TW_API tw_status tw_service_call(tw_service *service, const tw_request *request, tw_reply *reply);

/* For a transport that has yet to receive the body: checks the route and the actor as
 * tw_service_call would, and gives the most bytes that the body may have. Fills `reply` only on
 * failure. On success `reply` holds one of the few connections that a confined token may keep busy,
 * until it is freed or admitted again. */
TW_API tw_status tw_service_admit(tw_service *service, const tw_request *request,
                                  uint64_t *body_limit, tw_reply *reply);

/* Makes `reply` the error for `status` and tw_error(), for a transport's own refusals. */
TW_API void tw_reply_error(tw_reply *reply, tw_status status);

/* Releases the body, the events and the admission, and leaves the reply all zero. */
TW_API void tw_reply_free(tw_reply *reply);

/* Waits up to `milliseconds` and appends the events that are ready, perhaps none, in the format of
 * text/event-stream. TW_STOPPED once the world, the token or the service is gone. A stream that has
 * ticks to catch up on can also fail as reading them does. */
TW_API tw_status tw_events_next(tw_events *events, uint32_t milliseconds, tw_bytes *text);

TW_END_C
#endif
