/* Sources of ticks: snapshots held in memory, and a world in a store. */
#include "table/export/source.h"

#include "base/memory.h"
#include "store/read/trace.h"

typedef struct held_ticks {
    int64_t first;
    TWI_ARRAY(tw_world *) snapshots;
} held_ticks;

static tw_status read_held(void *user, int64_t tick, tw_world **snapshot) {
    const held_ticks *held = user;
    if (tick < held->first || (uint64_t)tick - (uint64_t)held->first >= held->snapshots.count) {
        return tw_fail(TW_NOT_FOUND, "tick %lld is not in memory", (long long)tick);
    }
    return tw_snapshot(held->snapshots.items[tick - held->first], snapshot);
}

static void release_held(void *user) {
    held_ticks *held = user;
    for (size_t i = 0; i < held->snapshots.count; i++) {
        tw_destroy(&held->snapshots.items[i]);
    }
    TWI_ARRAY_FREE(NULL, &held->snapshots);
    twi_free(NULL, held, sizeof *held);
}

static tw_status hold(const tw_world *world, int64_t first, int64_t last, bool is_present,
                      tw_source *source) {
    *source = (tw_source){0};
    held_ticks *held = twi_alloc_zeroed(NULL, sizeof *held);
    if (!held) {
        return TW_NO_MEMORY;
    }
    held->first = first;
    tw_status status = TWI_RESERVE(NULL, &held->snapshots, last - first + 1);
    for (int64_t tick = first; status == TW_OK && tick <= last; tick++) {
        tw_world **snapshot = &held->snapshots.items[held->snapshots.count];
        status = is_present ? tw_snapshot(world, snapshot) : tw_past(world, tick, snapshot);
        held->snapshots.count += status == TW_OK;
    }
    if (status != TW_OK) {
        release_held(held);
        return status;
    }
    *source = (tw_source){
        .first = first, .last = last, .read = read_held, .release = release_held, .user = held};
    return TW_OK;
}

tw_status tw_source_now(const tw_world *world, tw_source *source) {
    int64_t tick = tw_tick(world) - 1;
    return hold(world, tick, tick, true, source);
}

tw_status tw_source_history(const tw_world *world, tw_source *source) {
    int64_t first = 0;
    int64_t last = 0;
    if (!tw_history_range(world, &first, &last)) {
        first = 0;
        last = -1;
    }
    return hold(world, first, last, false, source);
}

typedef struct stored_world {
    tw_store *store;
    tw_id id;
    twi_trace trace;
} stored_world;

static tw_status read_stored(void *user, int64_t tick, tw_world **snapshot) {
    stored_world *stored = user;
    return twi_read_traced(stored->store, stored->id.text, tick, &stored->trace, snapshot);
}

void twi_narrow_source(tw_source *source, tw_entity entity) {
    if (source->read == read_stored) {
        ((stored_world *)source->user)->trace.entity = entity;
    }
}

static void release_stored(void *user) {
    twi_free(NULL, user, sizeof(stored_world));
}

tw_status tw_source_stored(tw_store *store, const char *name, tw_source *source) {
    *source = (tw_source){0};
    tw_stored_info info;
    TW_TRY(tw_store_find(store, name, &info));
    stored_world *stored = twi_alloc(NULL, sizeof *stored);
    if (!stored) {
        return TW_NO_MEMORY;
    }
    *stored = (stored_world){.store = store, .id = info.id};
    *source = (tw_source){.first = info.first_tick,
                          .last = info.last_tick,
                          .read = read_stored,
                          .release = release_stored,
                          .user = stored};
    return TW_OK;
}

void tw_source_release(tw_source *source) {
    if (source->release) {
        source->release(source->user);
    }
    *source = (tw_source){0};
}
