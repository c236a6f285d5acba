#include "service/worlds/idle.h"

#include "base/error.h"
#include "ecs/world.h"
#include "service/worlds/registry.h"

enum {
    MOST_IDLE = 1024,
    FEW_IDLE = 8,
    FEWEST_IDLE = 2, /* these stay until memory is refused, however large they are */
    MOST_FAILURES = 8,
    NAPS = 50, /* while waiting for a world that is in use to become idle */
    NAP_NANOSECONDS = 10000000
};

/* ---- The list, under the service's lock ---- */

void twi_forget_idle(twi_served *served) {
    twi_idle_worlds *idle = &served->service->idle;
    if (served->is_idle) {
        *(served->colder ? &served->colder->warmer : &idle->coldest) = served->warmer;
        *(served->warmer ? &served->warmer->colder : &idle->warmest) = served->colder;
        served->is_idle = false;
        idle->count--;
    }
}

static void append(twi_served *served) {
    twi_idle_worlds *idle = &served->service->idle;
    served->colder = idle->warmest;
    served->warmer = NULL;
    *(idle->warmest ? &idle->warmest->warmer : &idle->coldest) = served;
    idle->warmest = served;
    served->is_idle = true;
    idle->count++;
}

twi_served *twi_use_world(twi_served *served) {
    if (served->users++ == 0 && served->storage.history == TWI_DURABLE) {
        twi_forget_idle(served);
        served->service->idle.in_use++;
    }
    return twi_served_hold(served);
}

void twi_leave_world(twi_served *served) {
    if (!served) {
        return;
    }
    tw_service *service = served->service;
    twi_mutex_lock(&service->lock);
    if (--served->users == 0 && served->storage.history == TWI_DURABLE) {
        service->idle.in_use--;
        if (served->listed) {
            append(served);
        }
    }
    twi_mutex_unlock(&service->lock);
    twi_served_release(served);
}

/* ---- Unloading ---- */

static void unload(twi_served *served) {
    tw_service *service = served->service;
    twi_idle_worlds *idle = &service->idle;
    uint64_t before = service->memory.used;
    if (!twi_served_unload(served)) {
        return;
    }
    uint64_t after = service->memory.used;
    idle->unloads++;
    idle->freed += before > after ? before - after : 0;
    if (idle->freed > service->memory.limit / 16) {
        twi_return_free_memory();
        idle->freed = 0;
    }
}

/* False if no more than `spared` are idle. One that cannot go is listed again after its next use.
 */
static bool unload_coldest(tw_service *service, size_t spared) {
    twi_idle_worlds *idle = &service->idle;
    twi_mutex_lock(&idle->unloading);
    twi_mutex_lock(&service->lock);
    twi_served *coldest = idle->count > spared ? twi_served_hold(idle->coldest) : NULL;
    if (coldest) {
        twi_forget_idle(coldest);
    }
    twi_mutex_unlock(&service->lock);
    if (coldest) {
        unload(coldest);
    }
    twi_mutex_unlock(&idle->unloading);
    twi_served_release(coldest);
    return coldest != NULL;
}

/* Idle worlds leave room for the rest of the process, and for histories in memory, which stop
 * growing at half. What confined actors use does not count, or they could push others' worlds out.
 */
static size_t idle_allowed(const twi_account *memory) {
    uint64_t lent = memory->lent, used = memory->used;
    used = used > lent ? used - lent : 0;
    return used > memory->limit / 3 ? FEWEST_IDLE : used > memory->limit / 4 ? FEW_IDLE : MOST_IDLE;
}

void twi_tidy_idle(tw_service *service) {
    while (service->idle.count > idle_allowed(&service->memory) &&
           unload_coldest(service, FEWEST_IDLE)) {
    }
}

void twi_unload_idle(tw_service *service, uint64_t bytes) {
    while (service->memory.used > bytes && unload_coldest(service, 0)) {
    }
}

/* ---- After a refusal ---- */

/* A family keeps what its members have freed, for the next to use. */
static tw_status trim_family(twi_served *served, void *own) {
    twi_mutex_lock(&served->lock);
    twi_view *present = served != own ? twi_view_hold(served->present) : NULL;
    twi_mutex_unlock(&served->lock);
    if (present) {
        twi_pool_trim(&present->world->family->pool);
    }
    twi_view_release(present);
    return TW_OK;
}

static bool has_gained(const twi_attempts *attempts, uint64_t used_before) {
    const tw_service *service = attempts->service;
    return service->idle.unloads != attempts->unloads || service->memory.used < used_before;
}

static bool are_others_in_use(const twi_attempts *attempts) {
    const twi_served *own = attempts->served;
    return attempts->service->idle.in_use > (own && own->storage.history == TWI_DURABLE ? 1u : 0u);
}

/* From the cheapest way to the dearest. */
static bool make_room(const twi_attempts *attempts) {
    tw_service *service = attempts->service;
    uint64_t used = service->memory.used;
    twi_unload_idle(service, attempts->failures < 2 ? used / 2 : 0);
    if (has_gained(attempts, used)) {
        return true;
    }
    /* The store holds a snapshot of each tick until that is durable. */
    twi_served *own = attempts->served;
    if (own && twi_is_behind(own) && twi_store_sync_world(service->store, own->id.text) == TW_OK) {
        return true;
    }
    (void)twi_each_world(service, trim_family, own);
    for (int i = 0; i < NAPS && !has_gained(attempts, used) && are_others_in_use(attempts); i++) {
        twi_sleep(NAP_NANOSECONDS);
        twi_unload_idle(service, 0);
    }
    twi_unload_idle(service, used / 2);
    return has_gained(attempts, used);
}

twi_attempts twi_first_attempt(tw_service *service, twi_served *served) {
    return (twi_attempts){.service = service, .served = served, .unloads = service->idle.unloads};
}

bool twi_made_room(twi_attempts *attempts, tw_status status) {
    if (status != TW_NO_MEMORY || attempts->failures == MOST_FAILURES) {
        return false;
    }
    twi_error failure;
    twi_keep_error(status, &failure);
    bool has_room = make_room(attempts);
    attempts->failures++;
    attempts->unloads = attempts->service->idle.unloads;
    twi_restore_error(&failure);
    return has_room;
}
