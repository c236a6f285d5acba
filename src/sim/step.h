/* A step that is under way. It lives on the stack of tw_step. */
#ifndef TWI_SIM_STEP_H
#define TWI_SIM_STEP_H

#include "base/interrupt.h"
#include "ecs/change/buffer.h"
#include "sim/schedule.h"
#include "tickwood/history.h"

typedef enum twi_step_phase { TWI_HOOKS, TWI_PENDING, TWI_INPUTS, TWI_PROCESSORS } twi_step_phase;

/* In a processor's first reserved word: a tick that fails is undone, even without a history. */
enum { TWI_ALL_OR_NOTHING = 1 };

typedef struct twi_step {
    twi_step_phase phase;
    const twi_scheduled *running; /* the processor, when it runs alone */
    TWI_ARRAY(tw_message) inbox;
    TWI_ARRAY(tw_command) applied; /* the inputs so far, if they are to be recorded */
    TWI_ARRAY(twi_blob *) strings; /* keeps the text of those two alive */

    twi_stop_signal stop;
    bool may_be_long; /* it ran something whose time is not in proportion to the rows */

    bool is_replay;
    const tw_command *replayed;
    size_t replayed_count;
    const tw_command *replaying; /* the one of those that is being applied */

    /* If set, processors run unfused and this is called before the first and after each. */
    void (*watch)(const tw_world *world, const twi_scheduled *scheduled, void *user);
    void *watch_user;
} twi_step;

/* `step` is zero but for its replay and watch members. */
tw_status twi_run_step(tw_world *world, twi_step *step);

uint64_t twi_stream(const twi_state *state, uint64_t name_hash);

#endif
