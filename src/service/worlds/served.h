/* A world in the registry.
 *
 * Its live state belongs to whoever has the turn: a run, for one tick at a time, or an import. Each
 * change ends by publishing a snapshot, and readers see only those. A durable world is loaded when
 * it is first needed. */
#ifndef TWI_SERVICE_WORLDS_SERVED_H
#define TWI_SERVICE_WORLDS_SERVED_H

#include "service/auth/actor.h"
#include "service/commands/queue.h"
#include "store/read/trace.h"

/* In the order of TWI_HISTORY_NAMES. */
typedef enum twi_history { TWI_DURABLE, TWI_IN_MEMORY, TWI_NO_HISTORY } twi_history;
#define TWI_HISTORY_NAMES "durable|memory|none"

enum { TWI_EVENT_BACKLOG = 1024, TWI_PINS = 4 };

typedef struct twi_storage {
    twi_history history;
    tw_backend backend;
    char name_space[TW_MAX_NAME + 1];
    uint32_t every;
} twi_storage;

/* A tick kept in memory, with what is needed to run it again. Forks share them. */
typedef struct twi_moment {
    atomic_size_t holders;
    twi_view *state;
    twi_view *before; /* NULL for a starting state */
    tw_bytes text;    /* the commands, and then their strings */
    size_t command_count;
} twi_moment;

typedef struct twi_past {
    int64_t first_tick; /* of all that can be read */
    bool started;       /* it has recorded ticks of its own */
    /* A history in memory: a ring of the newest ticks, and the durable world that has the rest. */
    twi_moment **moments;
    size_t capacity, oldest, count;
    tw_id ancestor;
    int64_t ancestor_last;
} twi_past;

typedef enum twi_run_status {
    TWI_NEVER_RUN,
    TWI_RUNNING,
    TWI_COMPLETED,
    TWI_UNTIL,
    TWI_STOPPED,
    TWI_FAILED
} twi_run_status;

typedef struct twi_run_report {
    tw_id id;
    twi_run_status status;
    int64_t steps, ticks_completed, commands_applied, commands_failed, final_tick;
    uint64_t began, ended; /* nanoseconds */
    bool profiled;
    char *error;
} twi_run_report;

typedef struct twi_processor_timing {
    char name[TW_MAX_NAME + 1];
    uint64_t calls, nanoseconds;
} twi_processor_timing;

typedef struct twi_tick_event {
    int64_t tick, entity_count, commands_applied;
} twi_tick_event;

/* The sorted matches of a query that is being read page by page. */
typedef struct twi_pin {
    uint64_t key;
    twi_view *view;
    tw_bytes entities, columns;
    twi_account *account; /* from which `set_aside` was taken, or NULL */
    uint64_t set_aside;
} twi_pin;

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
    twi_tick_event *events; /* a ring by tick, once anyone has listened */
    twi_pin pins[TWI_PINS];
};

/* ---- entry.c ---- */

tw_status twi_served_create(tw_service *service, twi_actor *keeper, twi_served **entry);
twi_served *twi_served_hold(twi_served *entry);
void twi_served_release(twi_served *entry); /* ignores NULL */

/* Turns are given in the order asked for. */
void twi_take_turn(twi_served *entry);
void twi_end_turn(twi_served *entry);

/* Makes sure that it has `live`, `present` and its queue. The caller must not have the turn. */
tw_status twi_served_load(twi_served *entry);

/* A held view of the last whole tick and the edits since. */
tw_status twi_present(twi_served *entry, twi_view **view);

tw_status twi_count_waiting(twi_served *entry, size_t *count);

/* With the turn and the lock: shows `view` to readers. Returns the view that it replaces. */
twi_view *twi_publish(twi_served *entry, twi_view *view);

tw_status twi_fail_removed(const twi_served *entry);
void twi_pin_free(twi_pin *pin);

/* ---- registry.c ---- */

tw_status twi_load_registry(tw_service *service);
void twi_free_registry(tw_service *service);

/* By name or id. The caller releases it. */
tw_status twi_find_world(tw_service *service, const char *name, twi_served **entry);

/* Calls `visit` for each world, oldest first, until it fails. */
tw_status twi_each_world(tw_service *service, tw_status (*visit)(twi_served *entry, void *user),
                         void *user);

/* A new world claims its name and id, and once it is whole is listed, or else gives them up. */
tw_status twi_claim_names(twi_served *entry);
void twi_list_world(twi_served *entry);
void twi_give_up_names(twi_served *entry);

/* Stores a new durable world, with `also` in the same transaction. */
tw_status twi_store_world(twi_served *entry, bool parent_is_stored, twi_transaction *also,
                          void *user);

/* Ends its run at a whole tick, and takes it out of the registry and the store's list. */
tw_status twi_remove_world(twi_served *entry);

/* Removes the forks of tokens that have expired. It costs a comparison unless there are some. */
void twi_remove_expired_forks(tw_service *service);

/* ---- past.c ---- */

/* Readies a new world's past. `parent` is NULL unless it is a fork. */
tw_status twi_begin_past(twi_served *entry, twi_served *parent);
void twi_free_past(twi_served *entry);

/* The ticks that can be read. There is always one: the present stands in until a tick is stored. */
void twi_tick_range(twi_served *entry, int64_t *first, int64_t *last);
void twi_range_of(const twi_served *entry, int64_t *first, int64_t *last); /* with the lock held */
tw_status twi_check_tick(twi_served *entry, int64_t tick);

tw_status twi_read_tick(twi_served *entry, int64_t tick, twi_view **view);
/* The view may lack all but the types and the traced entity. */
tw_status twi_trace_tick(twi_served *entry, int64_t tick, twi_trace *trace, twi_view **view);
tw_status twi_hash_tick(twi_served *entry, int64_t tick, uint64_t *hash);

/* As tw_store_replay, for any history, between two ticks that can be read. */
tw_status twi_replay_ticks(twi_served *entry, int64_t from, int64_t to, tw_divergence *result);

#endif
