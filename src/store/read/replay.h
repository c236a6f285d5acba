/* What it takes to run a stored tick again. */
#ifndef TWI_STORE_READ_REPLAY_H
#define TWI_STORE_READ_REPLAY_H

#include "store/read/read.h"

/* All zero is empty. */
typedef struct twi_tick_inputs {
    uint64_t hash; /* that the tick must end with */
    bool has_rows;
    bool is_start; /* the world's history jumps here, to a fork's starting state */
    bool can_run;  /* false for a start that no ancestor ran up to */
    int64_t owner; /* of the inputs: at a start, the ancestor that ran the tick */
    tw_bytes edits;
    tw_bytes text;
    TWI_ARRAY(tw_command) commands;
} twi_tick_inputs;

tw_status twi_read_inputs(tw_store *store, const twi_stored *stored, int64_t tick,
                          twi_tick_inputs *inputs);

/* Replaces only the commands, with those of a tick's row. */
tw_status twi_keep_commands(twi_tick_inputs *inputs, twi_reader commands);
void twi_free_inputs(twi_tick_inputs *inputs);

/* Applies the edits and runs the tick. `before`, unless NULL, gets a snapshot from in between. */
tw_status twi_run_inputs(tw_store *store, const twi_stored *stored, const twi_tick_inputs *inputs,
                         tw_world *world, tw_world **before);

#endif
