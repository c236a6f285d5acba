/* The simulation's side of recording: a step costs it a snapshot and a place in the queue. */
#include <inttypes.h>

#include "base/hash.h"
#include "sim/remainder.h"
#include "sim/weight.h"
#include "store/write/queue.h"

static void release_hook(const twi_commit_hook *hook) {
    if (hook->release) {
        hook->release(hook->user);
    }
}

static void release_recording(twi_recording *recording) {
    tw_store *store = recording->store;
    twi_mutex_lock(&store->mutex);
    bool last = --recording->references == 0;
    twi_mutex_unlock(&store->mutex);
    if (last) {
        release_hook(&recording->hook);
        if (recording->durable.full != recording->durable.last) {
            tw_destroy(&recording->durable.full);
        }
        tw_destroy(&recording->durable.last);
        twi_forget_blocks(&recording->known_blocks);
        twi_free(NULL, recording, sizeof *recording);
        twi_release_store(store);
    }
}

static uint64_t key_of(const char *id) {
    return twi_hash_string(id) | 1;
}

/* With the store's mutex held. */
static twi_recording *recording_of(const tw_store *store, const char *id) {
    const twi_map_entry *entry = twi_map_find(&store->recordings, key_of(id));
    twi_recording *recording = entry ? entry->pointer : NULL;
    return recording && strcmp(recording->stored.info.id.text, id) == 0 ? recording : NULL;
}

/* NULL unless that is the id of a world that is being recorded. */
static twi_recording *hold_by_id(tw_store *store, const char *id) {
    twi_mutex_lock(&store->mutex);
    twi_recording *recording = id ? recording_of(store, id) : NULL;
    if (recording) {
        recording->references++;
    }
    twi_mutex_unlock(&store->mutex);
    return recording;
}

static tw_status hold_recording(tw_store *store, const char *name, twi_recording **recording) {
    TW_TRY(twi_expect_own_process(store));
    *recording = hold_by_id(store, name);
    if (*recording) {
        return TW_OK;
    }
    twi_stored stored;
    TW_TRY(twi_locate(store, name, TW_EARLIEST, &stored));
    *recording = hold_by_id(store, stored.info.id.text);
    if (!*recording) {
        tw_fail(TW_INVALID, "world \"%s\" is not being recorded: resume it", twi_label(&stored));
        return TW_INVALID;
    }
    return TW_OK;
}

/* ---- Jobs ---- */

void twi_settle_job(twi_tick_job *job) {
    twi_baseline old = job->recording->durable;
    job->recording->durable = job->baseline;
    job->recording->durable_tick = job->tick;
    job->state = old.last != old.full ? old.last : NULL;
    job->superseded = job->has_rows ? old.full : NULL;
}

void twi_free_job(twi_tick_job *job) {
    tw_destroy(&job->state);
    tw_destroy(&job->edited);
    tw_destroy(&job->superseded);
    tw_bytes_free(&job->commands);
    release_hook(&job->hook);
    if (job->recording) {
        release_recording(job->recording);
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
static tw_status expect_next(const twi_recording *recording, int64_t tick) {
    const char *label = twi_label(&recording->stored);
    if (recording->removed) {
        return tw_fail(TW_NOT_FOUND, "world \"%s\" has been removed", label);
    }
    if (tick != recording->next_tick) {
        return tw_fail(TW_OUT_OF_ORDER,
                       "the next tick of stored world \"%s\" is %" PRId64 ", not %" PRId64
                       "; a stored tick is never rewound: fork instead",
                       label, recording->next_tick, tick);
    }
    return TW_OK;
}

/* With the store's mutex held. Clears `*offered` if the queue takes it. */
static tw_status offer(twi_recording *recording, twi_tick_job **offered) {
    twi_tick_job *job = *offered;
    job->recording = recording;
    recording->references++;
    TW_TRY(expect_next(recording, tw_tick(job->state) - !job->is_start));
    if (job->is_start && recording->started) {
        return TW_OK;
    }
    if (!job->is_start && !recording->started) {
        return tw_fail(TW_OUT_OF_ORDER, "stored world \"%s\" needs a start before its first tick",
                       twi_label(&recording->stored));
    }
    TW_TRY(twi_await_room(recording->store, job));
    TW_TRY(expect_next(recording, recording->next_tick)); /* it may have been removed meanwhile */
    job->run = recording->run;
    job->drops_saved = recording->has_saved;
    if (!job->is_start) {
        job->hook = recording->hook;
        recording->hook = (twi_commit_hook){0};
        recording->next_tick++;
    }
    recording->started = true;
    recording->has_saved = false;
    twi_enqueue(recording->store, job);
    *offered = NULL;
    return TW_OK;
}

static tw_status record_tick(void *user, const tw_record *record) {
    twi_recording *recording = user;
    TW_TRY(twi_expect_own_process(recording->store));
    twi_tick_job *job = twi_alloc_zeroed(NULL, sizeof *job);
    if (!job) {
        return TW_NO_MEMORY;
    }
    job->tick = record->tick;
    job->is_start = record->is_start;
    job->has_rows =
        record->is_start || (record->tick + 1) % recording->stored.info.record_every == 0;
    tw_status status = fill_job(job, record);
    status = status == TW_OK ? twi_check_storable(job, recording->stored.info.backend) : status;
    if (status == TW_OK) {
        twi_mutex_lock(&recording->store->mutex);
        status = offer(recording, &job);
        twi_mutex_unlock(&recording->store->mutex);
    }
    if (job) {
        twi_free_job(job);
    }
    return status;
}

/* ---- The recorder ---- */

static tw_status read_tick(void *user, int64_t tick, tw_world **snapshot) {
    const twi_recording *recording = user;
    tw_store *store = recording->store;
    TW_TRY(twi_expect_own_process(store));
    twi_mutex_lock(&store->mutex);
    bool is_open = store->queue != NULL;
    twi_mutex_unlock(&store->mutex);
    if (!is_open) {
        return tw_fail(TW_NOT_FOUND, "the store of world \"%s\" is closed",
                       twi_label(&recording->stored));
    }
    return tw_store_read(store, recording->stored.info.id.text, tick, snapshot);
}

static void end_recording(void *user) {
    twi_recording *recording = user;
    twi_mutex_lock(&recording->store->mutex);
    if (recording_of(recording->store, recording->stored.info.id.text) == recording) {
        twi_map_remove(&recording->store->recordings, key_of(recording->stored.info.id.text));
    }
    twi_mutex_unlock(&recording->store->mutex);
    release_recording(recording);
}

static tw_status enlist(tw_store *store, twi_recording *recording) {
    if (twi_map_find(&store->recordings, key_of(recording->stored.info.id.text))) {
        return tw_fail(TW_BUSY, "world \"%s\" is being recorded already",
                       twi_label(&recording->stored));
    }
    twi_map_entry *entry =
        twi_map_insert(&store->recordings, key_of(recording->stored.info.id.text));
    if (!entry) {
        return TW_NO_MEMORY;
    }
    entry->pointer = recording;
    return TW_OK;
}

/* Another recorder may have come and gone since the world was loaded. A tick that is recorded twice
 * could never be committed. */
static tw_status expect_unchanged(tw_store *store, const twi_stored *was) {
    bool is_queued = twi_catch_up(store, was->serial);
    twi_stored is;
    TW_TRY(twi_load_world(store, was->serial, &is));
    if (is_queued || is.info.tick != was->info.tick || is.info.hash != was->info.hash ||
        is.info.started != was->info.started || is.info.removed != was->info.removed) {
        return tw_fail(TW_BUSY, "world \"%s\" changed while it was being loaded: try again",
                       twi_label(was));
    }
    return TW_OK;
}

tw_status twi_open_recording(tw_store *store, const twi_stored *stored,
                             const twi_baseline *baseline, bool attached, tw_recorder *recorder) {
    twi_recording *recording = twi_alloc(NULL, sizeof *recording);
    if (!recording) {
        return TW_NO_MEMORY;
    }
    *recording = (twi_recording){.store = store,
                                 .stored = *stored,
                                 .references = 1,
                                 .started = stored->info.started,
                                 .has_saved = attached,
                                 .next_tick = stored->info.tick,
                                 .durable_tick = stored->info.last_tick,
                                 .durable = {.full_world = baseline->full_world}};
    tw_make_id(&recording->run);
    tw_status status =
        baseline->last ? tw_snapshot(baseline->last, &recording->durable.last) : TW_OK;
    if (status == TW_OK && baseline->full) {
        status = tw_snapshot(baseline->full, &recording->durable.full);
    }
    twi_mutex_lock(&store->mutex);
    store->references++;
    status = status == TW_OK ? enlist(store, recording) : status;
    twi_mutex_unlock(&store->mutex);
    if (status == TW_OK && stored->serial) {
        status = expect_unchanged(store, stored);
    }
    if (status != TW_OK) {
        end_recording(recording);
        return status;
    }
    *recorder = (tw_recorder){
        .record = record_tick, .read = read_tick, .release = end_recording, .user = recording};
    return TW_OK;
}

tw_world *twi_recent_tick(tw_store *store, const twi_stored *stored, int64_t tick) {
    tw_world *snapshot = NULL;
    twi_mutex_lock(&store->mutex);
    const twi_recording *recording = recording_of(store, stored->info.id.text);
    if (recording && recording->durable.full_world == stored->serial && recording->durable.last &&
        tw_tick(recording->durable.last) - 1 == tick) {
        (void)tw_snapshot(recording->durable.last, &snapshot);
    }
    twi_mutex_unlock(&store->mutex);
    return snapshot;
}

/* ---- Between ticks ---- */

static void swap_hook(twi_recording *recording, twi_commit_hook *hook) {
    twi_mutex_lock(&recording->store->mutex);
    twi_commit_hook waiting = recording->hook;
    recording->hook = *hook;
    *hook = waiting;
    twi_mutex_unlock(&recording->store->mutex);
}

tw_status twi_store_set_commit_hook(tw_store *store, const char *name,
                                    const twi_commit_hook *hook) {
    twi_commit_hook spare = hook ? *hook : (twi_commit_hook){0};
    twi_recording *recording = NULL;
    tw_status status = hold_recording(store, name, &recording);
    if (status == TW_OK) {
        swap_hook(recording, &spare);
        release_recording(recording);
    }
    release_hook(&spare);
    return status;
}

/* Once its ticks are durable, the writer thread has no more to do with the recording. */
static tw_status save(twi_recording *recording, const tw_world *world, const twi_commit_hook *hook,
                      tw_bytes *staged) {
    tw_store *store = recording->store;
    int64_t serial = recording->stored.serial;
    twi_catch_up(store, 0);
    TW_TRY(twi_await_durable(store, serial));
    twi_mutex_lock(&store->mutex);
    tw_status status = expect_next(recording, tw_tick(world));
    recording->has_saved = true;
    twi_mutex_unlock(&store->mutex);
    TW_TRY(status);
    TW_TRY(twi_stage_edits(staged, serial, recording->durable.last, world));
    TW_TRY(twi_stage_present(staged, serial, world, tw_hash(world), false));
    return twi_commit_staged(store, staged, hook->write, hook->user);
}

tw_status tw_store_save(tw_store *store, const char *name, const tw_world *world) {
    twi_recording *recording = NULL;
    TW_TRY(hold_recording(store, name, &recording));
    tw_bytes staged = {0};
    twi_commit_hook hook = {0};
    swap_hook(recording, &hook);
    tw_status status = save(recording, world, &hook, &staged);
    tw_bytes_free(&staged);
    release_hook(&hook);
    release_recording(recording);
    return status;
}

tw_status twi_store_sync_world(tw_store *store, const char *name) {
    twi_stored stored;
    twi_recording *recording = hold_by_id(store, name);
    if (recording) {
        stored.serial = recording->stored.serial;
        release_recording(recording);
    } else {
        TW_TRY(twi_locate(store, name, TW_EARLIEST, &stored));
    }
    return twi_await_durable(store, stored.serial);
}

tw_status twi_store_durable_tick(tw_store *store, const char *name, int64_t *tick) {
    twi_mutex_lock(&store->mutex);
    const twi_recording *recording = recording_of(store, name);
    if (recording) {
        *tick = recording->durable_tick;
    }
    twi_mutex_unlock(&store->mutex);
    if (!recording) {
        twi_stored stored;
        TW_TRY(twi_locate(store, name, TW_EARLIEST, &stored));
        *tick = stored.info.last_tick;
    }
    return TW_OK;
}

tw_status tw_store_begin_run(tw_store *store, const char *name, tw_id *run) {
    twi_recording *recording = NULL;
    TW_TRY(hold_recording(store, name, &recording));
    tw_id made;
    tw_make_id(&made);
    twi_mutex_lock(&store->mutex);
    recording->run = made;
    twi_mutex_unlock(&store->mutex);
    release_recording(recording);
    if (run) {
        *run = made;
    }
    return TW_OK;
}

typedef struct removal {
    tw_store *store;
    const char *name;
    twi_transaction *also;
    void *user;
} removal;

static tw_status remove_world(void *user) {
    const removal *r = user;
    tw_store *store = r->store;
    twi_stored stored;
    TW_TRY(twi_locate(store, r->name, TW_EARLIEST, &stored));
    if (stored.info.removed) {
        return tw_fail(TW_NOT_FOUND, "world \"%s\" has been removed already", twi_label(&stored));
    }
    twi_db *db = NULL;
    TW_TRY(twi_begin_write(store, &db));
    tw_status status = twi_mark_removed(db, stored.serial);
    if (status == TW_OK && r->also) {
        status = r->also(db, r->user);
    }
    TW_TRY(twi_end_write(store, status));
    twi_mutex_lock(&store->mutex);
    twi_recording *recording = recording_of(store, stored.info.id.text);
    if (recording) {
        recording->removed = true;
    }
    twi_mutex_unlock(&store->mutex);
    twi_drop_stalled(store, stored.serial);
    return TW_OK;
}

tw_status twi_store_remove(tw_store *store, const char *name, twi_transaction *also, void *user) {
    TW_TRY(twi_expect_own_process(store));
    twi_mutex_lock(&store->removing);
    removal r = {store, name, also, user};
    tw_status status = twi_with_reserve(store, TWI_LOAN_TO_FREE, remove_world, &r);
    twi_mutex_unlock(&store->removing);
    return status;
}

tw_status tw_store_remove(tw_store *store, const char *name) {
    return twi_store_remove(store, name, NULL, NULL);
}
