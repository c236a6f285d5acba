/* What takes one world back to how it was before a call. */
#ifndef TWI_MODEL_BATCH_UNDO_H
#define TWI_MODEL_BATCH_UNDO_H

#include "ecs/world.h"

typedef struct twi_undo {
    bool is_kept;
    size_t skipped_changes;
    twi_state state;
} twi_undo;

static inline void twi_keep_undo(twi_undo *undo, const tw_world *world) {
    undo->is_kept = true;
    undo->skipped_changes = world->skipped_changes;
    twi_state_copy(&undo->state, &world->state);
}

/* One of these two ends each undo that was kept. */
static inline void twi_drop_undo(twi_undo *undo, const tw_world *world) {
    twi_state_release(world->heap.pool, &undo->state);
}

static inline void twi_apply_undo(twi_undo *undo, tw_world *world) {
    twi_replace_state(world, &undo->state);
    world->skipped_changes = undo->skipped_changes;
    twi_settle(world, TW_OK);
}

#endif
