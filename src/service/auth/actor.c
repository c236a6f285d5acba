/* Tokens. One is "tw_" and 160 random bits in hex, and only its BLAKE2b hash is kept. */
#include "service/auth/actor.h"

#include <sodium.h>

#include "service/auth/roles.h"

static void hash_token(const char *token, uint8_t hash[TWI_HASH_SIZE]) {
    crypto_generichash(hash, TWI_HASH_SIZE, (const uint8_t *)token, strlen(token), NULL, 0);
}

/* Positive, so that it is neither the owner's nor an empty place in a map. */
static int64_t key_of(const uint8_t hash[TWI_HASH_SIZE]) {
    uint64_t bits;
    memcpy(&bits, hash, sizeof bits);
    return (int64_t)(bits >> 1 | 1);
}

static void make_token(char token[TW_TOKEN_SIZE], uint8_t hash[TWI_HASH_SIZE]) {
    uint8_t bits[20];
    randombytes_buf(bits, sizeof bits);
    twi_copy_text(token, TW_TOKEN_SIZE, "tw_");
    sodium_bin2hex(token + 3, TW_TOKEN_SIZE - 3, bits, sizeof bits);
    hash_token(token, hash);
}

static tw_status create(tw_service *service, const twi_grant *grant, twi_actor **actor) {
    twi_actor *made = calloc(1, sizeof *made);
    if (!made) {
        return twi_no_memory();
    }
    made->holders = 1;
    made->service = service;
    made->grant = *grant;
    twi_account_init(&made->memory, (uint64_t)grant->max_memory, &service->memory);
    twi_account_init(&made->scratch, TWI_CONFINED_SCRATCH, &service->scratch);
    twi_mutex_init(&made->lock);
    *actor = made;
    return TW_OK;
}

twi_actor *twi_actor_hold(twi_actor *actor) {
    if (actor) {
        actor->holders++;
    }
    return actor;
}

void twi_actor_release(twi_actor *actor) {
    if (actor && --actor->holders == 0) {
        twi_view_release(actor->copy);
        twi_mutex_destroy(&actor->lock);
        free(actor);
    }
}

/* ---- Signing in ---- */

void tw_service_owner_token(tw_service *service, char token[TW_TOKEN_SIZE]) {
    twi_mutex_lock(&service->lock);
    make_token(token, service->owner->hash);
    twi_mutex_unlock(&service->lock);
}

bool twi_has_expired(const twi_actor *actor) {
    return actor->grant.expires_at != 0 && twi_now(actor->service) >= actor->grant.expires_at;
}

tw_status twi_check_actor(const twi_actor *actor) {
    if (actor->revoked) {
        return tw_fail(TW_UNAUTHORIZED, "the token \"%s\" was revoked", actor->grant.name);
    }
    if (twi_has_expired(actor)) {
        return tw_fail(TW_UNAUTHORIZED, "the token \"%s\" has expired", actor->grant.name);
    }
    return TW_OK;
}

static twi_actor *find_by_token(tw_service *service, const char *token) {
    uint8_t hash[TWI_HASH_SIZE];
    hash_token(token, hash);
    twi_mutex_lock(&service->lock);
    twi_map_entry *found = twi_map_find(&service->actors, (uint64_t)key_of(hash));
    twi_actor *actor = found ? found->pointer : service->owner;
    actor = sodium_memcmp(actor->hash, hash, sizeof hash) == 0 ? twi_actor_hold(actor) : NULL;
    twi_mutex_unlock(&service->lock);
    return actor;
}

tw_status twi_authenticate(tw_service *service, const tw_request *request, twi_actor **actor) {
    if (!request->token && !request->as_owner) {
        return tw_fail(TW_UNAUTHORIZED, "this needs a token: send \"Authorization: Bearer TOKEN\"");
    }
    *actor =
        request->token ? find_by_token(service, request->token) : twi_actor_hold(service->owner);
    return *actor ? twi_check_actor(*actor)
                  : tw_fail(TW_UNAUTHORIZED, "the token is not known here");
}

/* ---- Creating and revoking ---- */

tw_status twi_make_actor(tw_service *service, const twi_grant *grant, char token[TW_TOKEN_SIZE],
                         twi_actor **actor) {
    TW_TRY(create(service, grant, actor));
    make_token(token, (*actor)->hash);
    (*actor)->key = key_of((*actor)->hash);
    return TW_OK;
}

tw_status twi_admit_actor(twi_actor *actor) {
    tw_service *service = actor->service;
    twi_mutex_lock(&service->lock);
    twi_map_entry *place = twi_map_insert(&service->actors, (uint64_t)actor->key);
    if (place) {
        place->pointer = twi_actor_hold(actor);
    }
    twi_mutex_unlock(&service->lock);
    return place ? TW_OK : TW_NO_MEMORY;
}

void twi_dismiss_actor(twi_actor *actor) {
    tw_service *service = actor->service;
    actor->revoked = true;
    twi_mutex_lock(&service->lock);
    twi_map_remove(&service->actors, (uint64_t)actor->key);
    twi_mutex_unlock(&service->lock);
    twi_actor_release(actor);
}

/* ---- All of them ---- */

static tw_status load_actor(const uint8_t *hash, const twi_grant *grant, twi_usage usage,
                            void *service) {
    twi_actor *actor;
    TW_TRY(create(service, grant, &actor));
    memcpy(actor->hash, hash, TWI_HASH_SIZE);
    actor->key = key_of(hash);
    actor->usage = usage;
    tw_status status = twi_admit_actor(actor);
    twi_actor_release(actor);
    return status;
}

tw_status twi_load_actors(tw_service *service) {
    TW_TRY(create(service, &(twi_grant){.name = "owner", .roles = TWI_ADMIN}, &service->owner));
    randombytes_buf(service->owner->hash, TWI_HASH_SIZE); /* no token has it */
    return twi_read_tokens(service->store, (twi_token_visitor){load_actor, service});
}

static twi_actor *actor_at(const tw_service *service, size_t place) {
    return service->actors.entries[place].key ? service->actors.entries[place].pointer : NULL;
}

void twi_free_actors(tw_service *service) {
    for (size_t i = 0; i < service->actors.capacity; i++) {
        twi_actor_release(actor_at(service, i));
    }
    twi_map_free(&service->actors);
    twi_actor_release(service->owner);
}

twi_actor *twi_find_actor(tw_service *service, const char *name) {
    twi_actor *found = NULL;
    twi_mutex_lock(&service->lock);
    for (size_t i = 0; i < service->actors.capacity && !found; i++) {
        twi_actor *actor = actor_at(service, i);
        found = actor && strcmp(actor->grant.name, name) == 0 ? twi_actor_hold(actor) : NULL;
    }
    twi_mutex_unlock(&service->lock);
    return found;
}

static int compare_names(const void *a, const void *b) {
    return strcmp((*(twi_actor *const *)a)->grant.name, (*(twi_actor *const *)b)->grant.name);
}

tw_status twi_each_actor(tw_service *service, tw_status (*visit)(twi_actor *actor, void *user),
                         void *user) {
    TWI_ARRAY(twi_actor *) actors = {0};
    twi_mutex_lock(&service->lock);
    tw_status status = TWI_RESERVE(NULL, &actors, service->actors.count + 1);
    for (size_t i = 0; status == TW_OK && i < service->actors.capacity; i++) {
        if (actor_at(service, i)) {
            actors.items[actors.count++] = twi_actor_hold(actor_at(service, i));
        }
    }
    twi_mutex_unlock(&service->lock);
    TW_TRY(status);
    qsort(actors.items, actors.count, sizeof *actors.items, compare_names);
    for (size_t i = 0; i < actors.count; i++) {
        status = status == TW_OK ? visit(actors.items[i], user) : status;
        twi_actor_release(actors.items[i]);
    }
    TWI_ARRAY_FREE(NULL, &actors);
    return status;
}
