/* A world's history: past ticks, kept in memory as snapshots or sent to a recorder, and the way
 * back to them. */
#ifndef TWI_SIM_HISTORY_H
#define TWI_SIM_HISTORY_H

#include "ecs/lineage.h"
#include "sim/timeline.h"

static inline bool twi_has_history(const tw_world *world) {
    return world->timeline && (world->timeline->history > 0 || world->timeline->recorder.record);
}

/* Stores the present as the tick before the next, wherever no tick is stored yet. */
tw_status twi_record_start(tw_world *world);

/* Stores the tick that has just run. `record` lacks only its state. */
tw_status twi_record_tick(tw_world *world, tw_record *record);

/* Drops the snapshots in memory until at most `count` are left. */
void twi_shorten_past(twi_timeline *timeline, size_t count);

tw_status twi_inherit_history(tw_world *fork, const tw_world *parent);

/* Makes a copy of a relative's state the world's own, as tw_restore describes. */
tw_status twi_adopt_state(tw_world *world, const tw_world *source, twi_kinship kinship);

/* tw_load, for a caller that knows more of where the bytes come from. */
tw_status twi_load_kin(tw_world *world, const void *bytes, size_t size, twi_kinship kinship);

/* Whether the state may be replaced now. */
tw_status twi_check_replaceable(const tw_world *world);

#endif
