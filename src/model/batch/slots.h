/* A batch is a row of slots, each with a world. A slot's world is either an ordinary one, or is
 * held by the fast way (fast.h). Worlds pass between the two as calls need, which nobody can see.
 *
 * batch.c makes batches and replaces their worlds, and step.c steps them. */
#ifndef TWI_MODEL_BATCH_SLOTS_H
#define TWI_MODEL_BATCH_SLOTS_H

#include "model/batch/fast.h"
#include "model/batch/spread.h"

typedef struct twi_batch_slot {
    tw_world *world; /* NULL while the fast way holds it */
    bool is_unfit;   /* the fast way has refused this world */
    bool is_chosen;  /* only while a list is checked for repeats */
} twi_batch_slot;

typedef TWI_ARRAY(uint32_t) twi_slot_list;

struct tw_batch {
    size_t count;
    twi_batch_slot *slots;
    twi_batch_origin origin;
    twi_fast *fast; /* or NULL */
    twi_crew crew;
    TWI_ARRAY(twi_batch_group *) groups;

    bool is_busy;
    int64_t failed_world;
    const char *why_slow; /* of the last call: NULL, a group's, or one of these */
    char why_no_fast[TWI_REASON_BYTES], why_unfit[TWI_REASON_BYTES], why_declined[TWI_REASON_BYTES];
    twi_pace step_pace, read_pace, commit_pace, reset_pace;

    /* Room that calls use again. The caller's lists are copied, so they are read only once. */
    twi_slot_list chosen, parents;
    TWI_ARRAY(uint64_t) seeds;
    TWI_ARRAY(uint64_t) staging;
    TWI_ARRAY(tw_world *) made;
    TWI_ARRAY(struct twi_undo) undo;
};

/* Every call lies between these two. The second passes `status` on. */
tw_status twi_enter_batch(tw_batch *batch);
tw_status twi_leave_batch(tw_batch *batch, tw_status status);

/* Checks a caller's list of worlds, and copies it to `list`. */
tw_status twi_choose_slots(tw_batch *batch, const uint32_t *worlds, size_t count, bool may_repeat,
                           twi_slot_list *list);

/* Notes the world that a failure is in, unless it is a stop, and passes `status` on. */
tw_status twi_in_slot(tw_batch *batch, uint32_t slot, tw_status status);

/* Whether the fast way declined. If so, its reason is kept in `reason` as the batch's `why_slow`.
 */
bool twi_is_declined(tw_batch *batch, tw_status status, char reason[TWI_REASON_BYTES]);

/* Gives the fast way these worlds. Unless it then holds them all, `why_slow` says why not. */
tw_status twi_hand_over(tw_batch *batch, const uint32_t *slots, size_t count);

uint64_t twi_seed_of_slot(const tw_batch *batch, uint32_t slot);

#endif
