/* Actors: the owner, and whoever holds a token. What they may do, and what they have spent. */
#ifndef TWI_SERVICE_AUTH_ACTOR_H
#define TWI_SERVICE_AUTH_ACTOR_H

#include "service/service.h"
#include "service/worlds/view.h"

/* The bits are stored, and TWI_ROLE_NAMES is in their order. */
enum {
    TWI_VIEWER = 1,
    TWI_PLAYER = 2,
    TWI_CODER = 4,
    TWI_OPERATOR = 8,
    TWI_MAINTAINER = 16,
    TWI_ADMIN = 32,
    TWI_EXPLORER = 64
};
#define TWI_ROLE_NAMES "viewer|player|coder|operator|maintainer|admin|explorer"

enum { TWI_HASH_SIZE = 32, TWI_CREATE_COST = 50, TWI_FORK_COST = 100, TWI_ROLLOUT_COST = 200 };

/* Fixed limits on a confined token, which keep it from crowding out others. */
enum {
    TWI_CONFINED_REQUESTS = 8,     /* at once, event streams and background runs included */
    TWI_CONFINED_CONNECTIONS = 16, /* from a request's first byte to its reply's last */
    TWI_CONFINED_BODY = 1 << 20,
    TWI_CONFINED_SCRATCH = 128 << 20,
    TWI_CONFINED_PAYLOAD = 16 << 10,
    TWI_CONFINED_TRANSFER = 256 << 20 /* bytes in an imported file or a reply */
};

/* What a token was created with. */
typedef struct twi_grant {
    char name[TWI_NAME_SIZE];
    unsigned roles;
    tw_id world; /* that it is confined to; empty if none */
    int64_t created_at;
    int64_t expires_at; /* 0 for never */
    int64_t commands_per_tick, daily_cost;
    int64_t max_forks, max_memory, daily_entity_ticks; /* if confined */
} twi_grant;

typedef struct twi_usage {
    int64_t day; /* since 1970, in UTC */
    int64_t cost;
    int64_t entity_ticks;
} twi_usage;

struct twi_actor {
    atomic_size_t holders;
    tw_service *service;
    twi_grant grant;
    int64_t key; /* tells apart tokens that had the same name; 0 for the owner */
    uint8_t hash[TWI_HASH_SIZE];
    atomic_bool revoked;
    atomic_int_least64_t requests, connections, forks;
    twi_account memory;  /* of its own forks */
    twi_account scratch; /* of its requests in progress, if it is confined */

    twi_mutex lock; /* guards all that follows */
    twi_usage usage;
    twi_view *copy; /* the state that it last forked from outside, in its own memory */
    uint64_t copy_key;
};

static inline bool twi_is_owner(const twi_actor *actor) {
    return actor->key == 0;
}

static inline bool twi_is_confined(const twi_actor *actor) {
    return actor->grant.world.text[0] != '\0';
}

/* ---- actor.c ---- */

tw_status twi_load_actors(tw_service *service);
void twi_free_actors(tw_service *service);

/* Both ignore NULL. The other functions here that give an actor give a held one. */
twi_actor *twi_actor_hold(twi_actor *actor);
void twi_actor_release(twi_actor *actor);

tw_status twi_authenticate(tw_service *service, const tw_request *request, twi_actor **actor);

/* Fails once the token is revoked or has expired. */
tw_status twi_check_actor(const twi_actor *actor);

/* A new token goes in three steps: make it, store it, and let it in. */
tw_status twi_make_actor(tw_service *service, const twi_grant *grant, char token[TW_TOKEN_SIZE],
                         twi_actor **actor);
tw_status twi_store_actor(twi_db *db, const twi_actor *actor);
tw_status twi_admit_actor(twi_actor *actor);

tw_status twi_erase_actor(twi_db *db, const twi_actor *actor);
void twi_dismiss_actor(twi_actor *actor);

/* Calls `visit` for each token, by name, until it fails. */
tw_status twi_each_actor(tw_service *service, tw_status (*visit)(twi_actor *actor, void *user),
                         void *user);

/* NULL if there is none. */
twi_actor *twi_find_actor(tw_service *service, const char *name);

/* ---- quota.c ---- */

/* What one request or run has taken from an actor's quotas, and the catalog has yet to hear of. */
typedef struct twi_bill {
    twi_actor *actor;
    twi_usage unsaved;
    int64_t retry_after; /* seconds, after a charge was refused */
} twi_bill;

/* Takes both or, with TW_QUOTA, neither. Only a confined actor pays for entity ticks. */
tw_status twi_charge(twi_bill *bill, int64_t cost, int64_t entity_ticks);

/* Gives back the cost. Ticks that ran stay paid for. */
void twi_refund(twi_bill *bill);

static inline bool twi_is_owing(const twi_bill *bill) {
    return bill->unsaved.cost > 0 || bill->unsaved.entity_ticks > 0;
}

/* Writes the bill in the caller's transaction; or commits it, and clears it. */
tw_status twi_write_bill(twi_db *db, const twi_bill *bill);
tw_status twi_save_bill(twi_bill *bill);

twi_usage twi_usage_today(twi_actor *actor);

/* Counts work in progress against TWI_CONFINED_REQUESTS. Leave only after entering. */
tw_status twi_actor_enter(twi_actor *actor);
void twi_actor_leave(twi_actor *actor);

/* ---- roles.c ---- */

typedef enum twi_access {
    TWI_PUBLIC, /* needs no token */
    TWI_SIGNED_IN,
    TWI_BROWSE,  /* lists what the actor may read */
    TWI_MONITOR, /* reads about the whole server */
    TWI_MANAGE,  /* changes the whole server */
    TWI_REACH,   /* the rest concern one world; here any role will do */
    TWI_READ,
    TWI_FORK,
    TWI_DRIVE, /* steps, stops or removes */
    TWI_ROLL_OUT
} twi_access;

/* The first looks at roles alone, so that it can come before the world is looked for. */
tw_status twi_check_roles(const twi_actor *actor, twi_access access);
tw_status twi_check_world_access(const twi_actor *actor, twi_access access,
                                 const twi_served *entry);
bool twi_may_read(const twi_actor *actor, const twi_served *entry);

/* Who may, in words. */
const char *twi_access_text(twi_access access);

typedef struct twi_command_type {
    const char *name;
    int64_t cost;
    unsigned roles; /* besides admin */
} twi_command_type;

tw_status twi_find_command_type(const char *name, const twi_command_type **type);
tw_status twi_check_sender(const twi_actor *actor, const twi_command_type *type,
                           const twi_served *entry);

#endif
