/* Actors: the owner, and whoever holds a token. What each was granted, and has in use. */
#ifndef TWI_SERVICE_AUTH_ACTOR_H
#define TWI_SERVICE_AUTH_ACTOR_H

#include "service/service.h"
#include "service/worlds/view.h"
#include "store/catalog/server_tokens.h"

/* Fixed limits on a confined token, which keep it from crowding out others. */
enum {
    TWI_CONFINED_REQUESTS = 8,     /* at once, event streams and background runs included */
    TWI_CONFINED_CONNECTIONS = 16, /* from a request's first byte to its reply's last */
    TWI_CONFINED_BODY = 1 << 20,
    TWI_CONFINED_SCRATCH = 128 << 20,
    TWI_CONFINED_PAYLOAD = 16 << 10,
    TWI_CONFINED_TRANSFER = 256 << 20 /* bytes in an imported file or a reply */
};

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

tw_status twi_load_actors(tw_service *service);
void twi_free_actors(tw_service *service);

/* Both ignore NULL. The other functions here that give an actor give a held one. */
twi_actor *twi_actor_hold(twi_actor *actor);
void twi_actor_release(twi_actor *actor);

tw_status twi_authenticate(tw_service *service, const tw_request *request, twi_actor **actor);

bool twi_has_expired(const twi_actor *actor);

/* Fails once the token is revoked or has expired. */
tw_status twi_check_actor(const twi_actor *actor);

/* A new token goes in three steps: make it, let it in, and store it, or else dismiss it. */
tw_status twi_make_actor(tw_service *service, const twi_grant *grant, char token[TW_TOKEN_SIZE],
                         twi_actor **actor);
tw_status twi_admit_actor(twi_actor *actor);
void twi_dismiss_actor(twi_actor *actor);

/* Calls `visit` for each token, by name, until it fails. */
tw_status twi_each_actor(tw_service *service, tw_status (*visit)(twi_actor *actor, void *user),
                         void *user);

/* NULL if there is none. */
twi_actor *twi_find_actor(tw_service *service, const char *name);

#endif
