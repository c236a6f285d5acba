#include "store/read/kept.h"

#include <inttypes.h>

#include "store/read/lineage.h"

tw_status twi_find_kept(tw_store *store, twi_db *db, const twi_stored *stored, int64_t tick,
                        twi_tick_span *kept) {
    while (tick <= stored->info.last_tick) {
        twi_tick_owner owner;
        twi_tick_span gap;
        TW_TRY(twi_find_owner(store, db, stored, tick, &owner));
        TW_TRY(twi_find_gap(db, owner.serial, tick, &gap));
        if (gap.first > tick) {
            *kept = (twi_tick_span){tick, gap.first <= owner.until ? gap.first - 1 : owner.until};
            return TW_OK;
        }
        tick = (gap.last < owner.until ? gap.last : owner.until) + 1;
    }
    *kept = (twi_tick_span){tick, tick};
    return TW_OK;
}

tw_status twi_find_kept_before(tw_store *store, twi_db *db, const twi_stored *stored, int64_t tick,
                               int64_t *kept) {
    for (*kept = tick; *kept >= stored->began_at;) {
        twi_tick_owner owner;
        twi_tick_span gap;
        TW_TRY(twi_find_owner(store, db, stored, *kept, &owner));
        TW_TRY(twi_find_gap(db, owner.serial, *kept, &gap));
        if (gap.first > *kept) {
            break;
        }
        *kept = gap.first - 1;
    }
    return TW_OK;
}

#define WAS_DROPPED "tick %" PRId64 " of world \"%s\" was dropped"

tw_status twi_expect_kept(tw_store *store, twi_db *db, const twi_stored *stored, int64_t tick) {
    int64_t before = 0;
    twi_tick_span after;
    TW_TRY(twi_find_kept_before(store, db, stored, tick, &before));
    if (before == tick) {
        return TW_OK;
    }
    TW_TRY(twi_find_kept(store, db, stored, tick, &after));
    bool has_before = before >= stored->began_at, has_after = after.first <= stored->info.last_tick;
    const char *label = twi_label(stored);
    if (has_before && has_after) {
        return tw_fail(TW_NOT_FOUND,
                       WAS_DROPPED ": the nearest kept ticks are %" PRId64 " and %" PRId64, tick,
                       label, before, after.first);
    }
    if (has_before || has_after) {
        return tw_fail(TW_NOT_FOUND, WAS_DROPPED ": the nearest kept tick is %" PRId64, tick, label,
                       has_before ? before : after.first);
    }
    return tw_fail(TW_NOT_FOUND, WAS_DROPPED ", as were all its others", tick, label);
}

tw_status twi_load_kept(tw_store *store, const twi_stored *stored, int64_t tick,
                        twi_tick_span *kept) {
    twi_db *db = NULL;
    TW_TRY(twi_begin_read(store, &db));
    return twi_end_read(store, db, twi_find_kept(store, db, stored, tick, kept));
}

tw_status twi_check_kept(tw_store *store, const twi_stored *stored, int64_t tick) {
    twi_db *db = NULL;
    TW_TRY(twi_begin_read(store, &db));
    return twi_end_read(store, db, twi_expect_kept(store, db, stored, tick));
}
