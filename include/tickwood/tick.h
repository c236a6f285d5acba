/* The tick. A step at tick N:
 *
 *   1. calls the pre-tick hooks with N;
 *   2. forgets the last tick's events, and applies what processors deferred, the commands they
 *      sent, and then the world's inputs;
 *   3. runs the processors;
 *   4. records the result as tick N, if the world has a history;
 *   5. makes the counter N + 1, and calls the post-tick hooks with that.
 *
 * With a history, a failure in 1 to 4 changes nothing and the step can be tried again. Without one,
 * the tick stays partly applied and the message says so. A tick that is stopped, as interrupt.h
 * describes, changes nothing either way. */
#ifndef TICKWOOD_TICK_H
#define TICKWOOD_TICK_H

#include "buffer.h"

TW_BEGIN_C

TW_API tw_status tw_step(tw_world *world);

/* Steps so many times, or until one fails. */
TW_API tw_status tw_run(tw_world *world, int64_t steps);

typedef enum tw_phase { TW_PRE_TICK, TW_POST_TICK } tw_phase;
typedef tw_status tw_hook(tw_world *world, int64_t tick, void *user);

/* Hooks run in the order added and may change the world. A post-tick hook's failure is returned by
 * tw_step, but the tick stands. */
TW_API tw_status tw_add_hook(tw_world *world, tw_phase phase, tw_hook *hook, void *user);
TW_API tw_status tw_remove_hook(tw_world *world, tw_phase phase, tw_hook *hook, void *user);

/* Applies now what processors deferred to the next tick, leaving messages and commands waiting.
 * Call it on a fork to see the world with those changes made. */
TW_API tw_status tw_apply_pending(tw_world *world);

/* ---- Messages ---- */

typedef struct tw_message {
    tw_entity sender;
    tw_entity receiver; /* 0 for everyone */
    const char *channel;
    const char *content;
} tw_message;

/* A message is read in the next tick, or in this one if a command sends it. Strings are UTF-8, are
 * copied, and may be NULL for empty. A chunk processor sends through tw_later. */
TW_API tw_status tw_send(tw_world *world, const tw_message *message);
TW_API tw_status tw_buffer_send(tw_buffer *buffer, const tw_message *message);

/* This tick's messages in the order sent, for any processor to read. None between ticks. */
TW_API const tw_message *tw_inbox(const tw_world *world, size_t *count);

/* ---- Commands ---- */

/* A request that the world's host interprets. The service's payloads are JSON. */
typedef struct tw_command {
    const char *type;
    const char *payload;
} tw_command;

/* Sends a command to the start of the next tick. If it fails there, it is skipped and counted. */
TW_API tw_status tw_send_command(tw_world *world, const tw_command *command);
TW_API tw_status tw_buffer_send_command(tw_buffer *buffer, const tw_command *command);

/* What a world needs from the program around it. Forks and snapshots carry it, so its functions
 * must depend on the state alone, and `user` must outlive them all. Either may be NULL. */
typedef struct tw_host {
    /* Finds a processor's code and calls tw_bind_processor. `source` may be NULL. */
    tw_status (*bind)(tw_world *world, const char *name, const char *source, void *user);
    /* Carries out a command, whole or not at all. `result` is what tw_apply_command was given:
     * NULL for a command sent by a processor, and in a replay. */
    tw_status (*apply)(tw_world *world, const tw_command *command, void *result, void *user);
    void *user;
    uint64_t reserved[2];
} tw_host;

TW_API tw_status tw_set_host(tw_world *world, const tw_host *host);
TW_API const tw_host *tw_get_host(const tw_world *world);

/* Commands from outside. `inputs` is called in each step, and calls tw_apply_command for each one
 * that is due; those that succeed are recorded with the tick, for replay. NULL removes it. */
TW_API tw_status tw_set_inputs(tw_world *world, tw_hook *inputs, void *user);
TW_API tw_status tw_apply_command(tw_world *world, const tw_command *command, void *result);

TW_END_C
#endif
