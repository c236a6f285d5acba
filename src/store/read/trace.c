#include "store/read/trace.h"

#include "store/read/lineage.h"
#include "store/read/read.h"

/* A tick with no archetype so large is read whole, and checked against its hash. */
enum { MANY_ROWS = 4096 };

typedef struct tracing {
    tw_store *store;
    twi_stored stored;
    int64_t tick;
    twi_trace *trace;
    tw_world *world;
    bool is_sure;
} tracing;

static tw_status read_if_large(twi_db *db, void *user) {
    tracing *t = user;
    twi_tick_owner owner;
    TW_TRY(twi_find_owner(t->store, db, &t->stored, t->tick, &owner));
    twi_query large =
        TWI_QUERY(db, "SELECT 1 FROM store_slices WHERE world = ? AND tick = ? AND rows >= ?",
                  twi_int(owner.serial), twi_int(t->tick), twi_int(MANY_ROWS));
    bool is_large = twi_next_row(&large);
    TW_TRY(twi_end_query(&large));
    if (!is_large) {
        return TW_OK;
    }
    TW_TRY(twi_new_world(t->store, &t->world));
    return twi_read_one_row(t->store, db, owner.serial, t->tick, t->trace, t->world, &t->is_sure);
}

static tw_status read_alone(tracing *t, const char *name, tw_world **snapshot) {
    TW_TRY(twi_locate(t->store, name, t->tick, &t->stored));
    TW_TRY(twi_expect_tick(&t->stored, t->tick));
    TW_TRY(twi_catalog_read(t->store, read_if_large, t));
    return t->is_sure ? tw_snapshot(t->world, snapshot) : TW_OK;
}

/* After a failure too the whole tick is read: that tries again, or else says best what is wrong. */
tw_status twi_read_traced(tw_store *store, const char *name, int64_t tick, twi_trace *trace,
                          tw_world **snapshot) {
    tracing t = {.store = store, .tick = tick, .trace = trace};
    bool is_read = trace->entity && read_alone(&t, name, snapshot) == TW_OK && t.is_sure;
    tw_destroy(&t.world);
    return is_read ? TW_OK : tw_store_read(store, name, tick, snapshot);
}
