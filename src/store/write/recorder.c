/* The simulation's side of recording: a step costs it a snapshot and a place in the queue. */
#include <inttypes.h>

#include "sim/remainder.h"
#include "sim/weight.h"
#include "store/write/queue.h"

static void release_rider(const twi_commit_hook *rider) {
    if (rider->release) {
        rider->release(rider->user);
    }
}

static void free_trail(twi_trail *trail) {
    if (trail->full != trail->last) {
        tw_destroy(&trail->full);
    }
    tw_destroy(&trail->last);
}

static void release_timeline(twi_recording *timeline) {
    tw_store *store = timeline->store;
    twi_mutex_lock(&store->mutex);
    bool last = --timeline->references == 0;
    twi_mutex_unlock(&store->mutex);
    if (last) {
        release_rider(&timeline->rider);
        free_trail(&timeline->durable);
        twi_free_memos(&timeline->memos);
        twi_free(NULL, timeline, sizeof *timeline);
        twi_release_store(store);
    }
}

/* With the store's mutex held. */
static twi_recording *timeline_of(const tw_store *store, int64_t serial) {
    const twi_map_entry *entry = twi_map_find(&store->timelines, (uint64_t)serial);
    return entry ? entry->pointer : NULL;
}

static tw_status hold_timeline(tw_store *store, const char *name, twi_recording **timeline) {
    twi_stored stored;
    TW_TRY(twi_locate(store, name, TW_EARLIEST, &stored));
    twi_mutex_lock(&store->mutex);
    *timeline = timeline_of(store, stored.serial);
    if (*timeline) {
        (*timeline)->references++;
    }
    twi_mutex_unlock(&store->mutex);
    if (!*timeline) {
        tw_fail(TW_INVALID, "world \"%s\" is not being recorded: resume it", twi_label(&stored));
        return TW_INVALID;
    }
    return TW_OK;
}

/* ---- Jobs ---- */

void twi_settle_job(twi_tick_job *job) {
    twi_trail old = job->timeline->durable;
    job->timeline->durable = job->trail;
    job->state = old.last != old.full ? old.last : NULL;
    job->superseded = job->has_rows ? old.full : NULL;
}

void twi_free_job(twi_tick_job *job) {
    tw_destroy(&job->state);
    tw_destroy(&job->edited);
    tw_destroy(&job->superseded);
    tw_bytes_free(&job->commands);
    release_rider(&job->rider);
    if (job->timeline) {
        release_timeline(job->timeline);
    }
    twi_free(NULL, job, sizeof *job);
}

static tw_status fill_job(twi_tick_job *job, const tw_record *record) {
    TW_TRY(tw_snapshot(record->state, &job->state));
    if (record->edited && !record->is_start) {
        TW_TRY(tw_snapshot(record->edited, &job->edited));
    }
    twi_writer writer = {.bytes = &job->commands};
    for (size_t i = 0; i < record->command_count; i++) {
        const tw_command *command = &record->commands[i];
        twi_print(&writer, "%s%c%s%c", command->type ? command->type : "", '\0',
                  command->payload ? command->payload : "", '\0');
    }
    tw_stats stats;
    tw_read_stats(job->state, &stats);
    job->weight = stats.block_bytes + twi_text_weight(job->state) + job->commands.size;
    return writer.status;
}

/* With the store's mutex held. */
static tw_status expect_next(const twi_recording *timeline, int64_t tick) {
    const char *label = twi_label(&timeline->stored);
    if (timeline->removed) {
        return tw_fail(TW_NOT_FOUND, "world \"%s\" has been removed", label);
    }
    if (tick != timeline->next_tick) {
        return tw_fail(TW_OUT_OF_ORDER,
                       "the next tick of stored world \"%s\" is %" PRId64 ", not %" PRId64
                       "; a stored tick is never rewound: fork instead",
                       label, timeline->next_tick, tick);
    }
    return TW_OK;
}

/* With the store's mutex held. Clears `*offered` if the queue takes it. */
static tw_status offer(twi_recording *timeline, twi_tick_job **offered) {
    twi_tick_job *job = *offered;
    job->timeline = timeline;
    timeline->references++;
    TW_TRY(expect_next(timeline, tw_tick(job->state) - !job->is_start));
    if (job->is_start && timeline->started) {
        return TW_OK;
    }
    if (!job->is_start && !timeline->started) {
        return tw_fail(TW_OUT_OF_ORDER, "stored world \"%s\" needs a start before its first tick",
                       twi_label(&timeline->stored));
    }
    TW_TRY(twi_await_room(timeline->store, job));
    job->run = timeline->run;
    job->drops_saved = timeline->has_saved;
    if (!job->is_start) {
        job->rider = timeline->rider;
        timeline->rider = (twi_commit_hook){0};
        timeline->next_tick++;
    }
    timeline->started = true;
    timeline->has_saved = false;
    twi_enqueue(timeline->store, job);
    *offered = NULL;
    return TW_OK;
}

static tw_status record_tick(void *user, const tw_record *record) {
    twi_recording *timeline = user;
    twi_tick_job *job = twi_alloc_zeroed(NULL, sizeof *job);
    if (!job) {
        return TW_NO_MEMORY;
    }
    job->tick = record->tick;
    job->is_start = record->is_start;
    job->has_rows =
        record->is_start || (record->tick + 1) % timeline->stored.info.record_every == 0;
    tw_status status = fill_job(job, record);
    status = status == TW_OK ? twi_check_storable(job, timeline->stored.info.backend) : status;
    if (status == TW_OK) {
        twi_mutex_lock(&timeline->store->mutex);
        status = offer(timeline, &job);
        twi_mutex_unlock(&timeline->store->mutex);
    }
    if (job) {
        twi_free_job(job);
    }
    return status;
}

/* ---- The recorder ---- */

static tw_status read_tick(void *user, int64_t tick, tw_world **snapshot) {
    const twi_recording *timeline = user;
    tw_store *store = timeline->store;
    twi_mutex_lock(&store->mutex);
    bool is_open = store->queue != NULL;
    twi_mutex_unlock(&store->mutex);
    if (!is_open) {
        return tw_fail(TW_NOT_FOUND, "the store of world \"%s\" is closed",
                       twi_label(&timeline->stored));
    }
    return tw_store_read(store, timeline->stored.info.id.text, tick, snapshot);
}

static void end_recording(void *user) {
    twi_recording *timeline = user;
    twi_mutex_lock(&timeline->store->mutex);
    twi_map_remove(&timeline->store->timelines, (uint64_t)timeline->stored.serial);
    twi_mutex_unlock(&timeline->store->mutex);
    release_timeline(timeline);
}

static tw_status enlist(tw_store *store, twi_recording *timeline) {
    if (timeline_of(store, timeline->stored.serial)) {
        return tw_fail(TW_BUSY, "world \"%s\" is being recorded already",
                       twi_label(&timeline->stored));
    }
    twi_map_entry *entry = twi_map_insert(&store->timelines, (uint64_t)timeline->stored.serial);
    if (!entry) {
        return TW_NO_MEMORY;
    }
    entry->pointer = timeline;
    store->references++;
    return TW_OK;
}

static tw_status has_moved_on(const twi_stored *stored) {
    return tw_fail(TW_BUSY, "world \"%s\" changed while it was being loaded: try again",
                   twi_label(stored));
}

static tw_status expect_same_row(twi_db *db, void *user) {
    const twi_stored *was = user;
    twi_stored is;
    TW_TRY(twi_world_by_serial(db, was->serial, &is));
    bool same = is.info.tick == was->info.tick && is.info.hash == was->info.hash &&
                is.info.started == was->info.started && is.info.removed == was->info.removed;
    return same ? TW_OK : has_moved_on(was);
}

/* Another recorder may have come and gone since the world was loaded. A tick that is recorded twice
 * could never be committed, and would hold up every world's. */
static tw_status expect_unchanged(tw_store *store, twi_stored *stored) {
    return twi_is_queued(store, stored->serial) ? has_moved_on(stored)
                                                : twi_catalog_read(store, expect_same_row, stored);
}

tw_status twi_open_recording(tw_store *store, const twi_stored *stored, const twi_trail *trail,
                             bool attached, tw_recorder *recorder) {
    twi_recording *timeline = twi_alloc(NULL, sizeof *timeline);
    if (!timeline) {
        return TW_NO_MEMORY;
    }
    *timeline = (twi_recording){.store = store,
                                .stored = *stored,
                                .references = 1,
                                .started = stored->info.started,
                                .has_saved = attached,
                                .next_tick = stored->info.tick,
                                .durable = {.full_world = trail->full_world}};
    tw_make_id(&timeline->run);
    tw_status status = trail->last ? tw_snapshot(trail->last, &timeline->durable.last) : TW_OK;
    if (status == TW_OK && trail->full) {
        status = tw_snapshot(trail->full, &timeline->durable.full);
    }
    if (status == TW_OK) {
        twi_mutex_lock(&store->mutex);
        status = enlist(store, timeline);
        twi_mutex_unlock(&store->mutex);
    }
    if (status != TW_OK) {
        free_trail(&timeline->durable);
        twi_free(NULL, timeline, sizeof *timeline);
        return status;
    }
    status = expect_unchanged(store, &timeline->stored);
    if (status != TW_OK) {
        end_recording(timeline);
        return status;
    }
    *recorder = (tw_recorder){
        .record = record_tick, .read = read_tick, .release = end_recording, .user = timeline};
    return TW_OK;
}

tw_world *twi_recent_tick(tw_store *store, int64_t serial, int64_t tick) {
    tw_world *snapshot = NULL;
    twi_mutex_lock(&store->mutex);
    const twi_recording *timeline = timeline_of(store, serial);
    if (timeline && timeline->durable.full_world == serial && timeline->durable.last &&
        tw_tick(timeline->durable.last) - 1 == tick) {
        (void)tw_snapshot(timeline->durable.last, &snapshot);
    }
    twi_mutex_unlock(&store->mutex);
    return snapshot;
}

/* ---- Between ticks ---- */

static void swap_rider(twi_recording *timeline, twi_commit_hook *rider) {
    twi_mutex_lock(&timeline->store->mutex);
    twi_commit_hook waiting = timeline->rider;
    timeline->rider = *rider;
    *rider = waiting;
    twi_mutex_unlock(&timeline->store->mutex);
}

tw_status twi_store_set_commit_hook(tw_store *store, const char *name,
                                    const twi_commit_hook *rider) {
    twi_commit_hook spare = rider ? *rider : (twi_commit_hook){0};
    twi_recording *timeline = NULL;
    tw_status status = hold_timeline(store, name, &timeline);
    if (status == TW_OK) {
        swap_rider(timeline, &spare);
        release_timeline(timeline);
    }
    release_rider(&spare);
    return status;
}

typedef struct saving {
    tw_bytes staged;
    twi_commit_hook rider;
} saving;

static tw_status write_saved(twi_db *db, void *user) {
    const saving *s = user;
    TW_TRY(twi_run_staged(db, &s->staged));
    return s->rider.write ? s->rider.write(db, s->rider.user) : TW_OK;
}

/* Once its ticks are durable, the writer thread has no more to do with the timeline. */
static tw_status save(twi_recording *timeline, const tw_world *world, saving *s) {
    tw_store *store = timeline->store;
    int64_t serial = timeline->stored.serial;
    TW_TRY(tw_store_sync(store));
    twi_mutex_lock(&store->mutex);
    tw_status status = expect_next(timeline, tw_tick(world));
    timeline->has_saved = true;
    twi_mutex_unlock(&store->mutex);
    TW_TRY(status);
    TW_TRY(twi_stage_edits(&s->staged, serial, timeline->durable.last, world));
    TW_TRY(TWI_STAGE(&s->staged, "UPDATE store_worlds SET entities = ?, hash = ? WHERE serial = ?",
                     twi_int((int64_t)tw_entity_count(world)), twi_int((int64_t)tw_hash(world)),
                     twi_int(serial)));
    return twi_catalog_write(store, write_saved, s);
}

tw_status tw_store_save(tw_store *store, const char *name, const tw_world *world) {
    twi_recording *timeline = NULL;
    TW_TRY(hold_timeline(store, name, &timeline));
    saving s = {0};
    swap_rider(timeline, &s.rider);
    tw_status status = save(timeline, world, &s);
    tw_bytes_free(&s.staged);
    release_rider(&s.rider);
    release_timeline(timeline);
    return status;
}

tw_status tw_store_begin_run(tw_store *store, const char *name, tw_id *run) {
    twi_recording *timeline = NULL;
    TW_TRY(hold_timeline(store, name, &timeline));
    tw_id made;
    tw_make_id(&made);
    twi_mutex_lock(&store->mutex);
    timeline->run = made;
    twi_mutex_unlock(&store->mutex);
    release_timeline(timeline);
    if (run) {
        *run = made;
    }
    return TW_OK;
}

static tw_status mark_removed(twi_db *db, void *user) {
    const twi_stored *stored = user;
    return TWI_EXECUTE(db, "UPDATE store_worlds SET removed = 1 WHERE serial = ?",
                       twi_int(stored->serial));
}

tw_status tw_store_remove(tw_store *store, const char *name) {
    twi_stored stored;
    TW_TRY(twi_locate(store, name, TW_EARLIEST, &stored));
    if (stored.info.removed) {
        return tw_fail(TW_NOT_FOUND, "world \"%s\" has been removed already", twi_label(&stored));
    }
    TW_TRY(twi_catalog_write(store, mark_removed, &stored));
    twi_mutex_lock(&store->mutex);
    twi_recording *timeline = timeline_of(store, stored.serial);
    if (timeline) {
        timeline->removed = true;
    }
    twi_mutex_unlock(&store->mutex);
    return TW_OK;
}
