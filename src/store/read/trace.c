#include "store/read/trace.h"

#include "store/read/lineage.h"
#include "store/read/read.h"

/* A tick with no archetype so large is read whole, and checked against its hash. */
enum { MANY_ROWS = 4096 };

/* Leaves `snapshot` as it is if the whole tick has to be read. */
static tw_status read_if_large(tw_store *store, twi_db *db, const twi_stored *stored, int64_t tick,
                               twi_trace *trace, tw_world **snapshot) {
    twi_tick_owner owner;
    TW_TRY(twi_find_owner(store, db, stored, tick, &owner));
    twi_query large = {.db = db};
    twi_slice_source source;
    bool is_large = twi_next_source(&large, owner.serial, tick, 0, MANY_ROWS, &source);
    TW_TRY(twi_end_query(&large));
    tw_world *world = NULL;
    bool is_sure = false;
    if (is_large && twi_new_world(store, &world) == TW_OK &&
        twi_read_one_row(store, db, owner.serial, tick, trace, world, &is_sure) == TW_OK &&
        is_sure) {
        (void)tw_snapshot(world, snapshot);
    }
    tw_destroy(&world);
    return TW_OK;
}

/* After a failure too the whole tick is read: that tries again, or else says best what is wrong. */
tw_status twi_read_traced(tw_store *store, const char *name, int64_t tick, twi_trace *trace,
                          tw_world **snapshot) {
    twi_stored stored;
    twi_db *db = NULL;
    *snapshot = NULL;
    if (trace->entity && twi_locate(store, name, tick, &stored) == TW_OK &&
        twi_expect_tick(&stored, tick) == TW_OK && twi_begin_read(store, &db) == TW_OK) {
        (void)twi_end_read(store, db, read_if_large(store, db, &stored, tick, trace, snapshot));
    }
    return *snapshot ? TW_OK : tw_store_read(store, name, tick, snapshot);
}
