/* Sources of ticks: snapshots held in memory, and a world in a store. */
#include "base/memory.h"
#include "store/read/cursor.h"
#include "store/worlds.h"
#include "tickwood/report.h"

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

static tw_status read_stored(void *cursor, int64_t tick, tw_world **snapshot) {
    return twi_read_at_cursor(cursor, tick, snapshot);
}

static tw_status skip_stored(void *cursor, int64_t *tick) {
    return twi_skip_dropped(cursor, tick);
}

static tw_status narrow_stored(void *cursor, tw_entity entity, const char *columns) {
    return twi_narrow_cursor(cursor, entity, columns);
}

static void release_stored(void *user) {
    twi_tick_cursor *cursor = user;
    twi_close_cursor(&cursor);
}

tw_status tw_source_stored(tw_store *store, const char *name, tw_source *source) {
    *source = (tw_source){0};
    twi_stored stored;
    twi_tick_cursor *cursor = NULL;
    TW_TRY(twi_locate(store, name, TW_PRESENT, &stored));
    TW_TRY(twi_open_cursor(store, stored.info.id.text, &cursor));
    *source = (tw_source){.first = stored.began_at,
                          .last = stored.info.last_tick,
                          .read = read_stored,
                          .release = release_stored,
                          .user = cursor,
                          .skip = skip_stored,
                          .narrow = narrow_stored};
    return TW_OK;
}

void tw_source_release(tw_source *source) {
    if (source->release) {
        source->release(source->user);
    }
    *source = (tw_source){0};
}
