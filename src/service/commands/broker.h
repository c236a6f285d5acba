/* The way in for commands. A batch is checked one command at a time, then charged, logged and
 * queued whole or not at all. */
#ifndef TWI_SERVICE_COMMANDS_BROKER_H
#define TWI_SERVICE_COMMANDS_BROKER_H

#include "service/request/call.h"

/* Start from {.call = call}. */
typedef struct twi_command_batch {
    twi_route_call *call;
    tw_world *draft;
    twi_waiting_list commands;
    tw_bytes payload; /* of the command being added */
    int64_t cost;
} twi_command_batch;

enum { TWI_NEXT_TICK = -1 };

/* A NULL payload is an empty object. A label's gets its sender's name. */
tw_status twi_batch_add(twi_command_batch *batch, const char *type, json_t *payload, int64_t tick,
                        int32_t priority);

/* Both take the status of filling the batch, and free it. They reply with a list of the ids, or
 * with all about the one command. */
tw_status twi_submit_batch(twi_command_batch *batch, tw_status filled);
tw_status twi_submit_one(twi_command_batch *batch, tw_status filled);

/* A throwaway fork of the present that also knows the types that waiting commands will define. */
tw_status twi_make_draft(twi_served *served, tw_world **draft);

#endif
