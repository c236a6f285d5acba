/* A world's parent, and the tick at which it forked, never change. The store remembers those that
 * it has read, so that going through a deep fork's past does not query every ancestor at each tick.
 */
#include "store/read/lineage.h"

static tw_status find_descent(twi_lineage *lineage, twi_db *db, int64_t serial,
                              twi_descent *descent) {
    const twi_map_entry *known = twi_map_find(&lineage->places, (uint64_t)serial);
    if (known) {
        *descent = lineage->descents.items[known->number];
        return TW_OK;
    }
    twi_stored stored;
    TW_TRY(twi_world_by_serial(db, serial, &stored));
    TW_TRY(TWI_RESERVE(NULL, &lineage->descents, 1));
    twi_map_entry *added = twi_map_insert(&lineage->places, (uint64_t)serial);
    if (!added) {
        return TW_NO_MEMORY;
    }
    added->number = lineage->descents.count++;
    *descent = (twi_descent){stored.parent, stored.info.forked_at};
    lineage->descents.items[added->number] = *descent;
    return TW_OK;
}

/* A parent is older than its fork, so a damaged catalog cannot lead this in a circle. */
static tw_status climb(twi_lineage *lineage, twi_db *db, twi_descent at, int64_t tick,
                       twi_tick_owner *owner) {
    while (tick < at.forked_at) {
        owner->until = at.forked_at <= owner->until ? at.forked_at - 1 : owner->until;
        owner->serial = at.parent < owner->serial ? at.parent : 0;
        TW_TRY(find_descent(lineage, db, owner->serial, &at));
    }
    return TW_OK;
}

tw_status twi_find_owner(tw_store *store, twi_db *db, const twi_stored *stored, int64_t tick,
                         twi_tick_owner *owner) {
    *owner = (twi_tick_owner){stored->serial, stored->info.last_tick};
    twi_stored ancestor;
    if (tick < stored->info.forked_at) {
        twi_descent own = {stored->parent, stored->info.forked_at};
        twi_mutex_lock(&store->lineage.mutex);
        tw_status status = climb(&store->lineage, db, own, tick, owner);
        twi_mutex_unlock(&store->lineage.mutex);
        TW_TRY(status);
        TW_TRY(twi_world_by_serial(db, owner->serial, &ancestor));
        stored = &ancestor;
    }
    owner->serial = stored->info.started ? stored->serial : stored->base;
    return TW_OK;
}
