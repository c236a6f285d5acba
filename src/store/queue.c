/* The thread takes a group of ticks at a time, so that they share their syncs: half of the queue,
 * while the simulation fills the other half, or less if someone waits or the ticks grow old. A job
 * leaves the queue only when it is durable. */
#include "store/queue.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>

#include "base/clock.h"

enum { MOST_JOBS = 2048, LONGEST_WAIT_MILLISECONDS = 200 };

static const uint64_t second = 1000000000;

typedef struct twi_queue {
    pthread_t thread;
    pthread_cond_t work;     /* for the thread */
    pthread_cond_t progress; /* for everyone else */
    twi_job *first;
    twi_job *last;
    uint64_t queued; /* jobs so far */
    uint64_t durable;
    uint64_t wanted; /* someone waits until so many are durable */
    uint64_t weight;
    uint64_t since; /* when the oldest job began to wait or, if none does, the last group ended */
    bool has_unsealed;
    bool stopping;
    bool scribe_is_busy;
    size_t claimers;
    tw_status failure; /* the thread rests until it has been reported, and then cleared */
    bool failure_is_known;
    char reason[TW_MAX_ERROR];
    twi_scribe scribe;
} twi_queue;

static bool is_half(const tw_store *store, uint64_t jobs, uint64_t weight) {
    return jobs >= MOST_JOBS / 2 || weight > store->options.queue_bytes / 2;
}

/* ---- The thread ---- */

typedef struct group {
    twi_job *first;
    size_t count;
} group;

/* The last job's `next` belongs to whoever queues another. */
static twi_job *job_after(const group *g, const twi_job *job, size_t place) {
    return place + 1 < g->count ? job->next : NULL;
}

static tw_status write_riders(twi_db *db, void *user) {
    const group *g = user;
    size_t place = 0;
    for (const twi_job *job = g->first; job; job = job_after(g, job, place++)) {
        TW_TRY(job->rider.write ? job->rider.write(db, job->rider.user) : TW_OK);
    }
    return TW_OK;
}

static tw_status write_group(twi_scribe *scribe, group *g) {
    size_t place = 0;
    for (twi_job *job = g->first; job; job = job_after(g, job, place++)) {
        const twi_job *next = job_after(g, job, place);
        job->is_overtaken = next && next->timeline == job->timeline;
        TW_TRY(twi_stage_tick(scribe, job));
    }
    return twi_commit(scribe, write_riders, g);
}

static group take_group(const tw_store *store) {
    group g = {.first = store->queue->first};
    uint64_t weight = 0;
    for (const twi_job *job = g.first; job && !is_half(store, g.count, weight); job = job->next) {
        weight += job->weight;
        g.count++;
    }
    return g;
}

static void settle_group(twi_queue *queue, const group *g) {
    for (size_t i = 0; i < g->count; i++) {
        twi_job *job = queue->first;
        queue->first = job->next;
        queue->weight -= job->weight;
        job->next = i + 1 < g->count ? job->next : NULL;
        twi_settle_job(job);
    }
    queue->last = queue->first ? queue->last : NULL;
    queue->has_unsealed = true;
}

static void free_jobs(twi_job *job) {
    for (twi_job *next; job; job = next) {
        next = job->next;
        twi_free_job(job);
    }
}

/* The functions below are entered and left with the mutex held, and drop it to work. */

static void run_group(tw_store *store) {
    twi_queue *queue = store->queue;
    group g = take_group(store);
    pthread_mutex_unlock(&store->mutex);
    tw_status status = write_group(&queue->scribe, &g);
    pthread_mutex_lock(&store->mutex);
    if (status != TW_OK) {
        queue->failure = status;
        queue->failure_is_known = false;
        snprintf(queue->reason, sizeof queue->reason, "%s", tw_error());
        twi_reset_scribe(&queue->scribe);
        return;
    }
    settle_group(queue, &g);
    pthread_mutex_unlock(&store->mutex);
    free_jobs(g.first); /* first, so that after a sync nothing of a destroyed world is left */

    pthread_mutex_lock(&store->mutex);
    queue->durable += g.count;
    pthread_cond_broadcast(&queue->progress);
    pthread_mutex_unlock(&store->mutex);
    if (twi_upkeep(&queue->scribe) != TW_OK) {
        twi_reset_scribe(&queue->scribe); /* no tick is at stake, and a flush will say why */
    }
    pthread_mutex_lock(&store->mutex);
}

static tw_status seal_all(twi_scribe *scribe) {
    tw_status status = twi_seal_all(scribe);
    if (status != TW_OK) {
        twi_reset_scribe(scribe);
    }
    return status;
}

static void run_idle_flush(tw_store *store) {
    store->queue->has_unsealed = false;
    pthread_mutex_unlock(&store->mutex);
    (void)seal_all(&store->queue->scribe);
    pthread_mutex_lock(&store->mutex);
}

/* Nanoseconds until there is work; UINT64_MAX for not until something changes. */
static uint64_t time_to_work(const tw_store *store) {
    const twi_queue *queue = store->queue;
    if (queue->failure != TW_OK || queue->claimers > 0 || queue->scribe_is_busy ||
        (!queue->first && !queue->has_unsealed)) {
        return UINT64_MAX;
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

static void rest(tw_store *store, uint64_t nanoseconds) {
    if (nanoseconds == UINT64_MAX) {
        pthread_cond_wait(&store->queue->work, &store->mutex);
        return;
    }
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    nanoseconds += (uint64_t)until.tv_nsec;
    until.tv_sec += (time_t)(nanoseconds / second);
    until.tv_nsec = (long)(nanoseconds % second);
    pthread_cond_timedwait(&store->queue->work, &store->mutex, &until);
}

static void *run_writer(void *user) {
    tw_store *store = user;
    pthread_mutex_lock(&store->mutex);
    twi_queue *queue = store->queue;
    while (!queue->stopping) {
        uint64_t wait = time_to_work(store);
        if (wait > 0) {
            rest(store, wait);
            continue;
        }
        queue->scribe_is_busy = true;
        (queue->first ? run_group : run_idle_flush)(store);
        queue->scribe_is_busy = false;
        queue->since = queue->first ? queue->since : twi_nanoseconds();
        pthread_cond_broadcast(&queue->progress);
    }
    pthread_mutex_unlock(&store->mutex);
    return NULL;
}

static void free_queue(twi_queue *queue) {
    free_jobs(queue->first);
    twi_reset_scribe(&queue->scribe);
    pthread_cond_destroy(&queue->work);
    pthread_cond_destroy(&queue->progress);
    twi_free(NULL, queue, sizeof *queue);
}

tw_status twi_start_queue(tw_store *store) {
    twi_queue *queue = store->queue = twi_alloc_zeroed(NULL, sizeof *queue);
    if (!queue) {
        return TW_NO_MEMORY;
    }
    queue->scribe.store = store;
    queue->scribe.epoch = 1;
    pthread_cond_init(&queue->work, NULL);
    pthread_cond_init(&queue->progress, NULL);
    sigset_t all, before; /* signals are the program's business */
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int error = pthread_create(&queue->thread, NULL, run_writer, store);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (error != 0) {
        free_queue(queue);
        store->queue = NULL;
    }
    return twi_file_status(error, "start the writer thread for", store->folder.text);
}

void twi_stop_queue(tw_store *store) {
    twi_queue *queue = store->queue;
    if (!queue) {
        return;
    }
    pthread_mutex_lock(&store->mutex);
    queue->stopping = true;
    pthread_cond_signal(&queue->work);
    pthread_mutex_unlock(&store->mutex);
    pthread_join(queue->thread, NULL);
    pthread_mutex_lock(&store->mutex);
    store->queue = NULL;
    pthread_mutex_unlock(&store->mutex);
    free_queue(queue);
}

/* ---- Waiting for it ---- */

static void wait_until_durable(tw_store *store, uint64_t count) {
    twi_queue *queue = store->queue;
    if (count > queue->durable) {
        queue->wanted = count > queue->wanted ? count : queue->wanted;
        pthread_cond_signal(&queue->work);
    }
    while (queue->durable < count && queue->failure == TW_OK) {
        pthread_cond_wait(&queue->progress, &store->mutex);
    }
}

/* Speaks of `timeline` if it has a tick at stake, and otherwise of the first that has. */
static tw_status report_failure(twi_queue *queue, const twi_timeline *timeline) {
    const twi_job *job = queue->first;
    while (job && job->timeline != timeline) {
        job = job->next;
    }
    job = job ? job : queue->first;
    queue->failure_is_known = true;
    const char *label = twi_label(&job->timeline->stored);
    if (job->is_start) {
        return tw_fail(queue->failure, "%s; world \"%s\" has no durable tick yet", queue->reason,
                       label);
    }
    return tw_fail(queue->failure, "%s; the last durable tick of world \"%s\" is %" PRId64,
                   queue->reason, label, job->tick - 1);
}

static tw_status await(tw_store *store, uint64_t count, const twi_timeline *timeline) {
    twi_queue *queue = store->queue;
    if (queue->failure_is_known) {
        queue->failure = TW_OK;
        queue->failure_is_known = false;
    }
    wait_until_durable(store, count);
    return queue->durable >= count ? TW_OK : report_failure(queue, timeline);
}

tw_status twi_await_room(tw_store *store, const twi_job *job) {
    twi_queue *queue = store->queue;
    if (!queue) {
        return tw_fail(TW_READ_ONLY, "the store of world \"%s\" is closed",
                       twi_label(&job->timeline->stored));
    }
    if (queue->failure != TW_OK) {
        TW_TRY(await(store, queue->queued, job->timeline));
    }
    for (;;) {
        uint64_t jobs = queue->queued - queue->durable;
        if (jobs < 2 ||
            (jobs < MOST_JOBS && queue->weight + job->weight <= store->options.queue_bytes)) {
            return TW_OK;
        }
        TW_TRY(await(store, queue->durable + 1, job->timeline));
    }
}

void twi_enqueue(tw_store *store, twi_job *job) {
    twi_queue *queue = store->queue;
    bool was_empty = !queue->first;
    *(was_empty ? &queue->first : &queue->last->next) = job;
    queue->last = job;
    queue->queued++;
    queue->weight += job->weight;
    queue->since = was_empty ? twi_nanoseconds() : queue->since;
    if (was_empty || is_half(store, queue->queued - queue->durable, queue->weight)) {
        pthread_cond_signal(&queue->work);
    }
}

bool twi_is_queued(tw_store *store, int64_t serial) {
    pthread_mutex_lock(&store->mutex);
    const twi_job *job = store->queue->first;
    while (job && job->timeline->stored.serial != serial) {
        job = job->next;
    }
    pthread_mutex_unlock(&store->mutex);
    return job != NULL;
}

void twi_catch_up(tw_store *store, int64_t serial) {
    pthread_mutex_lock(&store->mutex);
    const twi_queue *queue = store->queue;
    if (queue) {
        uint64_t behind = UINT64_MAX; /* jobs after the world's last */
        for (const twi_job *job = queue->first; job; job = job->next) {
            bool counts = serial == 0 || job->timeline->stored.serial == serial;
            behind = counts ? 0 : behind + (behind != UINT64_MAX);
        }
        wait_until_durable(store, behind == UINT64_MAX ? 0 : queue->queued - behind);
    }
    pthread_mutex_unlock(&store->mutex);
}

twi_scribe *twi_claim_scribe(tw_store *store) {
    twi_queue *queue = store->queue;
    if (!queue) {
        return NULL;
    }
    pthread_mutex_lock(&store->mutex);
    queue->claimers++;
    while (queue->scribe_is_busy) {
        pthread_cond_wait(&queue->progress, &store->mutex);
    }
    queue->claimers--;
    queue->scribe_is_busy = true;
    pthread_mutex_unlock(&store->mutex);
    return &queue->scribe;
}

void twi_return_scribe(tw_store *store) {
    twi_queue *queue = store->queue;
    if (queue) {
        pthread_mutex_lock(&store->mutex);
        queue->scribe_is_busy = false;
        pthread_cond_signal(&queue->work);
        pthread_cond_broadcast(&queue->progress);
        pthread_mutex_unlock(&store->mutex);
    }
}

tw_status tw_store_sync(tw_store *store) {
    pthread_mutex_lock(&store->mutex);
    tw_status status = store->queue ? await(store, store->queue->queued, NULL) : TW_OK;
    pthread_mutex_unlock(&store->mutex);
    return status;
}

tw_status tw_store_flush(tw_store *store) {
    TW_TRY(tw_store_sync(store));
    twi_scribe *scribe = twi_claim_scribe(store);
    tw_status status = scribe ? seal_all(scribe) : TW_OK;
    twi_return_scribe(store);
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
