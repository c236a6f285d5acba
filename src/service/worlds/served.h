/* A served world: a world of the engine, with its name, its past, its waiting commands and its run.
 *
 * Its live state belongs to whoever has the turn: a run, for one tick or stride at a time, or an
 * import. Each turn ends by publishing a snapshot, and readers see only those. A durable world is
 * loaded when it is needed, and may be unloaded while it is idle: see idle.h. */
#ifndef TWI_SERVICE_WORLDS_SERVED_H
#define TWI_SERVICE_WORLDS_SERVED_H

#include "service/auth/actor.h"
#include "service/commands/queue.h"
#include "service/worlds/past.h"
#include "service/worlds/pin.h"
#include "service/worlds/run_report.h"

/* In the order of TWI_HISTORY_NAMES. */
typedef enum twi_history { TWI_DURABLE, TWI_IN_MEMORY, TWI_NO_HISTORY } twi_history;
#define TWI_HISTORY_NAMES "durable|memory|none"

typedef struct twi_storage {
    twi_history history;
    tw_backend backend;
    char name_space[TW_MAX_NAME + 1];
    uint32_t every;
} twi_storage;

typedef struct twi_origin {
    bool is_known; /* false if another program stored the world, until it is first loaded */
    char model[TWI_NAME_SIZE];
    uint64_t seed;
} twi_origin;

twi_origin twi_origin_of(const tw_world *world);

struct twi_served {
    atomic_size_t holders;
    tw_service *service;
    tw_id id, parent_id;
    char name[TWI_NAME_SIZE];
    int64_t forked_at;
    twi_storage storage;
    twi_actor *keeper; /* the confined actor whose fork it is, or NULL */
    twi_account *memory;

    twi_served *older, *newer; /* these change under the service's lock */
    twi_served *colder, *warmer;
    bool listed, is_idle;
    atomic_size_t users;

    /* For whoever has the turn. */
    tw_world *live;       /* NULL unless it is loaded, and in a read-only service */
    twi_commit_hook hook; /* to commit with the tick in progress, if the store does not record it */

    atomic_bool removed, stop_wanted;
    atomic_size_t removers;              /* who wait for the turn, to remove it */
    atomic_uint_least64_t cancellations; /* of all the work in progress on it */

    twi_mutex lock; /* guards all that follows */
    twi_condition changed;
    uint64_t next_ticket, turn;
    twi_origin origin;
    bool is_loaded;    /* it has its queue, and in a service that writes, its live state */
    twi_view *present; /* NULL unless it is loaded and there was memory for the snapshot */
    bool is_watched;   /* someone has read it since the last tick was published; see stride.h */
    int64_t tick;      /* of the present, */
    uint64_t entity_count;
    uint64_t hash; /* and while there is no view of it, its hash */
    twi_past past;
    twi_command_queue queue;
    twi_run_report run;
    TWI_ARRAY(twi_processor_timing) timings;
    struct twi_tick_event *events; /* a ring by tick, once anyone has listened */
    twi_pin pins[TWI_PINS];
};

tw_status twi_served_create(tw_service *service, twi_actor *keeper, twi_served **served);
twi_served *twi_served_hold(twi_served *served);
void twi_served_release(twi_served *served); /* ignores NULL */

/* Turns are given in the order asked for. */
void twi_take_turn(twi_served *served);
void twi_end_turn(twi_served *served);

/* It then stays loaded while the caller uses it. The caller must not have the turn. */
tw_status twi_served_load(twi_served *served);

/* A model in C can give its world things that are not state, and that no store keeps: extras, such
 * as hooks, observers and a history of its own, and processors that no library has. */
bool twi_has_extras(const tw_world *world);
bool twi_has_unstored_parts(const tw_world *world);

/* Frees what the store also has, unless the world is in use or would not come back the same. */
bool twi_served_unload(twi_served *served);

/* A held view of the last tick that was published, and the edits since. */
tw_status twi_present(twi_served *served, twi_view **view);

/* This loads nothing. */
tw_status twi_count_waiting(twi_served *served, size_t *count);

/* With the turn and the lock: shows readers the live world, of which `view` is a snapshot. If it is
 * NULL, the next reader makes one. Returns the view that it replaces. */
twi_view *twi_publish(twi_served *served, twi_view *view);

/* With the lock held: the newest stored tick that a durable world would still have after a crash.
 */
int64_t twi_durable_tick(const twi_served *served);

/* Whether a durable world has ticks that are not yet on the disk; and waiting until it has none. */
bool twi_is_behind(twi_served *served);
tw_status twi_sync_served(twi_served *served);

tw_status twi_fail_removed(const twi_served *served);

#endif
