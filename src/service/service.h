/* The service's own state. A request passes through these parts:
 *
 *     request/    finds its route, reads its body, and settles it: see call.h
 *     auth/       says who is asking, whether they may, and what it costs them
 *     routes/     a file per group of routes: what each takes and gives, and its handler
 *     worlds/     the registry of served worlds, their past ticks and their runs
 *     commands/   checks, logs and queues commands, until a tick applies them
 *
 * No thread holds one of the locks here while it takes another, steps a world or waits for the
 * disk, except that changes to tokens go one at a time, and so does the unloading of worlds. */
#ifndef TWI_SERVICE_SERVICE_H
#define TWI_SERVICE_SERVICE_H

#include "base/map.h"
#include "base/platform.h"
#include "service/auth/account.h"
#include "store/catalog/server_tables.h"
#include "tickwood/model.h"
#include "tickwood/service.h"

typedef struct twi_actor twi_actor;
typedef struct twi_served twi_served;

/* The durable worlds that nothing is using; see worlds/idle.h. */
typedef struct twi_idle_worlds {
    twi_served *coldest, *warmest; /* the list and its counts change under the service's lock */
    atomic_size_t count;
    atomic_size_t in_use; /* the other durable worlds */
    twi_mutex unloading;  /* whoever finds the list empty knows that the memory is back */
    uint64_t freed;       /* under that: bytes that the system has yet to get back */
    atomic_uint_least64_t unloads;
} twi_idle_worlds;

struct tw_service {
    tw_service_options options; /* with the defaults filled in */
    tw_store *store;
    tw_library *library;
    twi_account memory;  /* of all worlds */
    twi_account scratch; /* of the requests in progress */
    struct twi_router *router;
    uint8_t secret[32]; /* lasts as long as the process; see settle.c */
    atomic_bool interrupted;
    atomic_bool has_gaps;             /* some world may have dropped ticks */
    atomic_int_least64_t next_expiry; /* of a token that has forks; 0 for none */
    atomic_uint_least64_t ticks_run, commands_queued, commands_applied, commands_failed;

    twi_mutex token_change; /* held while a token is created or revoked */
    twi_actor *owner;
    twi_idle_worlds idle;

    twi_mutex lock; /* guards all that follows */
    twi_condition changed;
    twi_map actors; /* by the first bytes of their tokens' hashes */
    twi_map worlds; /* by the hashes of both name and id */
    twi_served *oldest, *newest;
    twi_map keys_in_use;            /* the idempotency keys of requests in progress */
    struct twi_shared_commit *jobs; /* waiting for twi_commit_shared, newest first */
    bool committing;
    size_t background_runs;
};

/* Milliseconds since 1970, by the service's clock. */
int64_t twi_now(const tw_service *service);

/* Names of worlds and tokens. `what` is for the message. */
tw_status twi_check_chosen_name(const char *what, const char *name);

/* Copies text, cut to `size` with its terminator. */
static inline void twi_copy_text(char *target, size_t size, const char *text) {
    size_t length = strnlen(text, size - 1);
    memcpy(target, text, length);
    target[length] = '\0';
}

#endif
