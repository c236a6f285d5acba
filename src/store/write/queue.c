/* The thread takes a group of ticks at a time, so that they share their syncs: half of the queue,
 * while the simulation fills the other half, or less if someone waits or the ticks grow old. A job
 * leaves the queue only when it is durable. */
#include "store/write/queue.h"

#include <inttypes.h>

#include "base/error.h"

enum { MOST_JOBS = 2048, LONGEST_WAIT_MILLISECONDS = 200 };

static const uint64_t second = 1000000000;

typedef struct twi_write_queue {
    twi_thread thread;
    twi_condition work;     /* for the thread */
    twi_condition progress; /* for everyone else */
    twi_tick_job *first;
    twi_tick_job *last;
    uint64_t queued; /* jobs so far */
    uint64_t durable;
    uint64_t wanted; /* someone waits until so many are durable */
    uint64_t weight;
    uint64_t since; /* when the oldest job began to wait or, if none does, the last group ended */
    bool has_unsealed;
    bool stopping;
    bool writer_is_busy;
    size_t claimers;
    twi_error failure; /* the thread rests until it has been reported, and then cleared */
    bool failure_is_known;
    twi_table_writer writer;
} twi_write_queue;

static bool is_half(const tw_store *store, uint64_t jobs, uint64_t weight) {
    return jobs >= MOST_JOBS / 2 || weight > store->options.queue_bytes / 2;
}

/* ---- The thread ---- */

typedef struct group {
    twi_tick_job *first;
    size_t count;
} group;

/* The last job's `next` belongs to whoever queues another. */
static twi_tick_job *job_after(const group *g, const twi_tick_job *job, size_t place) {
    return place + 1 < g->count ? job->next : NULL;
}

static tw_status run_hooks(twi_db *db, void *user) {
    const group *g = user;
    size_t place = 0;
    for (const twi_tick_job *job = g->first; job; job = job_after(g, job, place++)) {
        if (job->hook.write) {
            TW_TRY(job->hook.write(db, job->hook.user));
        }
    }
    return TW_OK;
}

static tw_status write_group(twi_table_writer *writer, group *g) {
    size_t place = 0;
    for (twi_tick_job *job = g->first; job; job = job_after(g, job, place++)) {
        const twi_tick_job *next = job_after(g, job, place);
        job->is_overtaken = next && next->recording == job->recording;
        TW_TRY(twi_stage_tick(writer, job));
    }
    return twi_commit(writer, run_hooks, g);
}

static group take_group(const tw_store *store) {
    group g = {.first = store->queue->first};
    uint64_t weight = 0;
    for (const twi_tick_job *job = g.first; job && !is_half(store, g.count, weight);
         job = job->next) {
        weight += job->weight;
        g.count++;
    }
    return g;
}

static void settle_group(twi_write_queue *queue, const group *g) {
    for (size_t i = 0; i < g->count; i++) {
        twi_tick_job *job = queue->first;
        queue->first = job->next;
        queue->weight -= job->weight;
        job->next = i + 1 < g->count ? job->next : NULL;
        twi_settle_job(job);
    }
    queue->last = queue->first ? queue->last : NULL;
    queue->has_unsealed = true;
}

static void free_jobs(twi_tick_job *job) {
    for (twi_tick_job *next; job; job = next) {
        next = job->next;
        twi_free_job(job);
    }
}

static tw_status seal(twi_table_writer *writer, bool everything) {
    tw_status status = twi_seal_tables(writer, everything);
    if (status != TW_OK) {
        twi_reset_table_writer(writer);
    }
    return status;
}

/* The functions below are entered and left with the mutex held, and drop it to work. */

static void run_group(tw_store *store) {
    twi_write_queue *queue = store->queue;
    group g = take_group(store);
    twi_mutex_unlock(&store->mutex);
    tw_status status = write_group(&queue->writer, &g);
    twi_mutex_lock(&store->mutex);
    if (status != TW_OK) {
        twi_keep_error(status, &queue->failure);
        queue->failure_is_known = false;
        twi_reset_table_writer(&queue->writer);
        return;
    }
    settle_group(queue, &g);
    twi_mutex_unlock(&store->mutex);
    free_jobs(g.first); /* first, so that after a sync nothing of a destroyed world is left */

    twi_mutex_lock(&store->mutex);
    queue->durable += g.count;
    twi_wake_all(&queue->progress);
    twi_mutex_unlock(&store->mutex);
    (void)seal(&queue->writer, false); /* no tick is at stake, and a flush will say why */
    twi_mutex_lock(&store->mutex);
}

static void run_idle_flush(tw_store *store) {
    store->queue->has_unsealed = false;
    twi_mutex_unlock(&store->mutex);
    (void)seal(&store->queue->writer, true);
    twi_mutex_lock(&store->mutex);
}

/* Nanoseconds until there is work, unless something changes and wakes the thread. */
static uint64_t time_to_work(const tw_store *store) {
    const twi_write_queue *queue = store->queue;
    if (queue->failure.status != TW_OK || queue->claimers > 0 || queue->writer_is_busy ||
        (!queue->first && !queue->has_unsealed)) {
        return 3600 * second;
    }
    if (queue->wanted > queue->durable ||
        is_half(store, queue->queued - queue->durable, queue->weight)) {
        return 0;
    }
    uint64_t patience = queue->first ? LONGEST_WAIT_MILLISECONDS * (second / 1000)
                                     : store->options.idle_seconds * second;
    uint64_t waited = twi_nanoseconds() - queue->since;
    return waited < patience ? patience - waited : 0;
}

static void *run_thread(void *user) {
    tw_store *store = user;
    twi_mutex_lock(&store->mutex);
    twi_write_queue *queue = store->queue;
    while (!queue->stopping) {
        uint64_t wait = time_to_work(store);
        if (wait > 0) {
            twi_wait_at_most(&queue->work, &store->mutex, wait);
            continue;
        }
        queue->writer_is_busy = true;
        (queue->first ? run_group : run_idle_flush)(store);
        queue->writer_is_busy = false;
        queue->since = queue->first ? queue->since : twi_nanoseconds();
        twi_wake_all(&queue->progress);
    }
    twi_mutex_unlock(&store->mutex);
    return NULL;
}

static void free_queue(twi_write_queue *queue) {
    free_jobs(queue->first);
    twi_reset_table_writer(&queue->writer);
    twi_condition_destroy(&queue->work);
    twi_condition_destroy(&queue->progress);
    twi_free(NULL, queue, sizeof *queue);
}

tw_status twi_start_queue(tw_store *store) {
    twi_write_queue *queue = store->queue = twi_alloc_zeroed(NULL, sizeof *queue);
    if (!queue) {
        return TW_NO_MEMORY;
    }
    queue->writer.store = store;
    queue->writer.epoch = 1;
    twi_condition_init(&queue->work);
    twi_condition_init(&queue->progress);
    twi_thread_options options = {.ignores_signals = true};
    int error = twi_start_thread(&queue->thread, &options, run_thread, store);
    if (error != 0) {
        free_queue(queue);
        store->queue = NULL;
    }
    return twi_file_status(error, "start the writer thread for", store->folder.text);
}

void twi_stop_queue(tw_store *store) {
    twi_write_queue *queue = store->queue;
    if (!queue) {
        return;
    }
    twi_mutex_lock(&store->mutex);
    queue->stopping = true;
    twi_wake_one(&queue->work);
    twi_mutex_unlock(&store->mutex);
    twi_join_thread(queue->thread);
    twi_mutex_lock(&store->mutex);
    store->queue = NULL;
    twi_mutex_unlock(&store->mutex);
    free_queue(queue);
}

/* ---- Waiting for it ---- */

static void wait_until_durable(tw_store *store, uint64_t count) {
    twi_write_queue *queue = store->queue;
    if (count > queue->durable) {
        queue->wanted = count > queue->wanted ? count : queue->wanted;
        twi_wake_one(&queue->work);
    }
    while (queue->durable < count && queue->failure.status == TW_OK) {
        twi_wait(&queue->progress, &store->mutex);
    }
}

/* Speaks of `recording` if it has a tick at stake, and otherwise of the first that has. */
static tw_status report_failure(twi_write_queue *queue, const twi_recording *recording) {
    const twi_tick_job *job = queue->first;
    while (job && job->recording != recording) {
        job = job->next;
    }
    job = job ? job : queue->first;
    queue->failure_is_known = true;
    const char *label = twi_label(&job->recording->stored);
    if (job->is_start) {
        return tw_fail(queue->failure.status, "%s; world \"%s\" has no durable tick yet",
                       queue->failure.message, label);
    }
    return tw_fail(queue->failure.status, "%s; the last durable tick of world \"%s\" is %" PRId64,
                   queue->failure.message, label, job->tick - 1);
}

static tw_status await(tw_store *store, uint64_t count, const twi_recording *recording) {
    twi_write_queue *queue = store->queue;
    if (queue->failure_is_known) {
        queue->failure.status = TW_OK;
        queue->failure_is_known = false;
    }
    wait_until_durable(store, count);
    return queue->durable >= count ? TW_OK : report_failure(queue, recording);
}

tw_status twi_await_room(tw_store *store, const twi_tick_job *job) {
    twi_write_queue *queue = store->queue;
    if (!queue) {
        return tw_fail(TW_READ_ONLY, "the store of world \"%s\" is closed",
                       twi_label(&job->recording->stored));
    }
    if (queue->failure.status != TW_OK) {
        TW_TRY(await(store, queue->queued, job->recording));
    }
    for (;;) {
        uint64_t jobs = queue->queued - queue->durable;
        if (jobs < 2 ||
            (jobs < MOST_JOBS && queue->weight + job->weight <= store->options.queue_bytes)) {
            return TW_OK;
        }
        TW_TRY(await(store, queue->durable + 1, job->recording));
    }
}

void twi_enqueue(tw_store *store, twi_tick_job *job) {
    twi_write_queue *queue = store->queue;
    bool was_empty = !queue->first;
    *(was_empty ? &queue->first : &queue->last->next) = job;
    queue->last = job;
    queue->queued++;
    queue->weight += job->weight;
    queue->since = was_empty ? twi_nanoseconds() : queue->since;
    if (was_empty || is_half(store, queue->queued - queue->durable, queue->weight)) {
        twi_wake_one(&queue->work);
    }
}

/* How many jobs must be durable for that world's to be, or for all if `serial` is 0. */
static uint64_t jobs_needed(const twi_write_queue *queue, int64_t serial) {
    uint64_t behind = UINT64_MAX; /* jobs after the world's last */
    for (const twi_tick_job *job = queue->first; job; job = job->next) {
        bool counts = serial == 0 || job->recording->stored.serial == serial;
        behind = counts ? 0 : behind + (behind != UINT64_MAX);
    }
    return behind == UINT64_MAX ? 0 : queue->queued - behind;
}

bool twi_catch_up(tw_store *store, int64_t serial) {
    twi_mutex_lock(&store->mutex);
    uint64_t needed = store->queue ? jobs_needed(store->queue, serial) : 0;
    if (needed > 0) {
        wait_until_durable(store, needed);
    }
    twi_mutex_unlock(&store->mutex);
    return needed > 0;
}

twi_table_writer *twi_claim_table_writer(tw_store *store) {
    twi_write_queue *queue = store->queue;
    if (!queue) {
        return NULL;
    }
    twi_mutex_lock(&store->mutex);
    queue->claimers++;
    while (queue->writer_is_busy) {
        twi_wait(&queue->progress, &store->mutex);
    }
    queue->claimers--;
    queue->writer_is_busy = true;
    twi_mutex_unlock(&store->mutex);
    return &queue->writer;
}

void twi_return_table_writer(tw_store *store) {
    twi_write_queue *queue = store->queue;
    if (queue) {
        twi_mutex_lock(&store->mutex);
        queue->writer_is_busy = false;
        twi_wake_one(&queue->work);
        twi_wake_all(&queue->progress);
        twi_mutex_unlock(&store->mutex);
    }
}

tw_status tw_store_sync(tw_store *store) {
    twi_mutex_lock(&store->mutex);
    tw_status status = store->queue ? await(store, store->queue->queued, NULL) : TW_OK;
    twi_mutex_unlock(&store->mutex);
    return status;
}

tw_status tw_store_flush(tw_store *store) {
    TW_TRY(tw_store_sync(store));
    twi_table_writer *writer = twi_claim_table_writer(store);
    tw_status status = writer ? seal(writer, true) : TW_OK;
    twi_return_table_writer(store);
    return status;
}

tw_status twi_finish_writing(tw_store *store) {
    if (!store->queue || store->queue->queued == 0) {
        return TW_OK;
    }
    (void)tw_store_sync(store); /* it may only report a failure, which the flush then retries */
    TW_TRY(tw_store_flush(store));
    twi_shrink_catalog(store);
    return TW_OK;
}
