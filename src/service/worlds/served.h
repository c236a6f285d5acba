/* A served world: a world of the engine, with its name, its past, its waiting commands and its run.
 *
 * Its live state belongs to whoever has the turn: a run, for one tick at a time, or an import. Each
 * change ends by publishing a snapshot, and readers see only those. A durable world is loaded when
 * it is first needed. */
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

struct twi_served {
    atomic_size_t holders;
    tw_service *service;
    tw_id id, parent_id;
    char name[TWI_NAME_SIZE];
    char model[TWI_NAME_SIZE];
    uint64_t seed;
    bool is_foreign; /* a program stored it without a note of those two */
    int64_t forked_at;
    twi_storage storage;
    twi_actor *keeper; /* the confined actor whose fork it is, or NULL */
    twi_account *memory;

    twi_served *older, *newer; /* these three are under the service's lock */
    bool listed;

    tw_world *live; /* for whoever has the turn; NULL until loaded */
    atomic_bool removed, stop_wanted;

    twi_mutex lock; /* guards all that follows */
    twi_condition changed;
    uint64_t next_ticket, turn;
    twi_view *present;
    int64_t tick;
    uint64_t stored_entity_count, stored_hash; /* stand for the present until it is loaded */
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

/* Makes sure that it has `live`, `present` and its queue. The caller must not have the turn. */
tw_status twi_served_load(twi_served *served);

/* A held view of the last whole tick and the edits since. */
tw_status twi_present(twi_served *served, twi_view **view);

tw_status twi_count_waiting(twi_served *served, size_t *count);

/* With the turn and the lock: shows `view` to readers. Returns the view that it replaces. */
twi_view *twi_publish(twi_served *served, twi_view *view);

tw_status twi_fail_removed(const twi_served *served);

#endif
