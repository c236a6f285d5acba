/* The commands that wait in one world, and how many each actor has in each tick to come.
 *
 * A command is reserved, which counts it against the limits; pushed once it is durable; popped by
 * the tick that applies it; and retired when that tick stands. The world's lock guards it all. */
#ifndef TWI_SERVICE_COMMANDS_QUEUE_H
#define TWI_SERVICE_COMMANDS_QUEUE_H

#include "base/map.h"
#include "service/auth/roles.h"

typedef struct twi_waiting {
    int64_t number; /* in order of arrival, across all worlds */
    int64_t tick;
    int32_t priority;
    int64_t due; /* the tick in which it is counted */
    int64_t actor_key;
    const twi_command_type *type;
    struct twi_waiting *next_definition;
    size_t payload_size;
    char payload[];
} twi_waiting;

typedef TWI_ARRAY(twi_waiting *) twi_waiting_list;

typedef struct twi_command_queue {
    const tw_allocator *allocator;
    twi_waiting_list heap; /* by tick, priority and number */
    size_t reserved;       /* and not yet retired */
    size_t pushed;         /* likewise */
    size_t payload_bytes;  /* of the reserved */
    int64_t open_tick;     /* the first that has yet to take its commands */
    twi_map tallies;
    twi_waiting *definitions; /* the define_component commands, oldest first */
    bool logged;              /* the catalog has rows for this world */
} twi_command_queue;

void twi_queue_init(twi_command_queue *queue, const tw_allocator *allocator);
void twi_queue_free(twi_command_queue *queue);

/* These two need no lock. The first copies the payload, and leaves the other members zero. */
twi_waiting *twi_waiting_create(const tw_allocator *allocator, const twi_command_type *type,
                                const char *payload, size_t size);
void twi_waiting_free(const tw_allocator *allocator, twi_waiting *command);

/* TW_QUOTA if its actor would have more than `most` in its tick; 0 is no limit. */
tw_status twi_queue_reserve(twi_command_queue *queue, twi_waiting *command, int64_t most);
void twi_queue_cancel(twi_command_queue *queue, twi_waiting *command);
void twi_queue_push(twi_command_queue *queue, twi_waiting *command);

/* Appends those that are due at `tick`, in order, and closes that tick. */
tw_status twi_queue_pop_due(twi_command_queue *queue, int64_t tick, twi_waiting_list *due);

/* Closes a tick to more commands, unless one is due in it: then it is false. */
bool twi_queue_pass_over(twi_command_queue *queue, int64_t tick);

/* After that: a number below which none of the rest lie, or 0 if it is not known. `next` is the
 * number that the next command will get. */
int64_t twi_queue_first_waiting(const twi_command_queue *queue, int64_t next);

/* One or the other follows, and empties the list: the tick failed, or it stands. */
void twi_queue_put_back(twi_command_queue *queue, int64_t tick, twi_waiting_list *due);
void twi_queue_retire(twi_command_queue *queue, twi_waiting_list *due);

/* Whether a command is pushed and not popped; and taking such a one out, and freeing it. */
bool twi_queue_has(const twi_command_queue *queue, int64_t number);
void twi_queue_withdraw(twi_command_queue *queue, int64_t number);

#endif
