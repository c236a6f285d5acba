/* The thread takes a group of ticks at a time, so that they share their syncs: half of the queue,
 * while the simulation fills the other half, or less if someone waits or the ticks grow old. If a
 * group fails, its worlds are tried one at a time, and those that fail alone are stalled. */
#include "store/write/queue.h"

#include <inttypes.h>

enum { MOST_JOBS = 2048, LONGEST_WAIT_MILLISECONDS = 200, LONGEST_PAUSE_SECONDS = 2 };

static const uint64_t second = 1000000000;

typedef struct twi_write_queue {
    twi_thread thread;
    twi_condition work;     /* for the thread */
    twi_condition progress; /* for everyone else */
    twi_job_list waiting;
    twi_job_list group; /* being written; only the thread changes it */
    uint64_t count;     /* of the jobs in both, as is the weight */
    uint64_t weight;
    twi_recording *stalled;
    uint64_t arrived;     /* the newest job's number */
    uint64_t wanted;      /* someone waits for the jobs up to this one */
    uint64_t alone_until; /* the jobs up to this one are written a world at a time */
    uint64_t freeing;     /* the first of the jobs that are being freed, or 0 */
    uint64_t since; /* when the oldest job began to wait or, if none does, the last group ended */
    bool has_unsealed;
    bool stopping;
    bool writer_is_busy;
    size_t claimers;
    twi_table_writer writer;
} twi_write_queue;

static bool is_half(const tw_store *store, uint64_t jobs, uint64_t weight) {
    return jobs >= MOST_JOBS / 2 || weight > store->options.queue_bytes / 2;
}

/* ---- Lists of jobs ---- */

static void append(twi_job_list *list, twi_tick_job *job) {
    job->next = NULL;
    *(list->first ? &list->last->next : &list->first) = job;
    list->last = job;
}

/* Moves all of `from` to the front of `to`. */
static void put_in_front(twi_job_list *from, twi_job_list *to) {
    if (from->first) {
        from->last->next = to->first;
        *to = (twi_job_list){from->first, to->first ? to->last : from->last};
        *from = (twi_job_list){0};
    }
}

static bool is_of(const twi_recording *recording, int64_t serial) {
    return serial == 0 || recording->stored.serial == serial;
}

static bool has_job(const twi_job_list *list, int64_t serial, uint64_t until) {
    const twi_tick_job *job = list->first;
    while (job && !(job->number <= until && is_of(job->recording, serial))) {
        job = job->next;
    }
    return job != NULL;
}

static void free_jobs(twi_tick_job *job) {
    for (twi_tick_job *next; job; job = next) {
        next = job->next;
        twi_free_job(job);
    }
}

/* ---- Stalled worlds; all with the mutex held ---- */

/* Sets aside the group, which is one world's, and the rest of that world's jobs. */
static void stall(twi_write_queue *queue, tw_status status) {
    twi_recording *recording = queue->group.first->recording;
    put_in_front(&queue->group, &queue->waiting);
    twi_tick_job *job = queue->waiting.first;
    queue->waiting = (twi_job_list){0};
    for (twi_tick_job *next; job; job = next) {
        next = job->next;
        if (job->recording == recording) {
            queue->count--;
            queue->weight -= job->weight;
        }
        append(job->recording == recording ? &recording->stalled : &queue->waiting, job);
    }
    twi_keep_error(status, &recording->failure);
    recording->next_stalled = queue->stalled;
    queue->stalled = recording;
}

/* Where the list of stalled worlds has that one, or else its end. */
static twi_recording **find_stalled(twi_recording **link, int64_t serial) {
    while (*link && !is_of(*link, serial)) {
        link = &(*link)->next_stalled;
    }
    return link;
}

/* Takes those worlds off the list, and gives their jobs. */
static twi_job_list take_stalled(twi_write_queue *queue, int64_t serial) {
    twi_job_list jobs = {0};
    for (twi_recording **link = &queue->stalled; *(link = find_stalled(link, serial));) {
        put_in_front(&(*link)->stalled, &jobs);
        *link = (*link)->next_stalled;
    }
    return jobs;
}

static void retry_stalled(twi_write_queue *queue, int64_t serial) {
    twi_job_list jobs = take_stalled(queue, serial);
    for (const twi_tick_job *job = jobs.first; job; job = job->next) {
        queue->count++;
        queue->weight += job->weight;
    }
    put_in_front(&jobs, &queue->waiting);
}

static tw_status report_stalled(twi_write_queue *queue, int64_t serial) {
    const twi_recording *recording = *find_stalled(&queue->stalled, serial);
    if (!recording) {
        return TW_OK;
    }
    const twi_error *failure = &recording->failure;
    const char *label = twi_label(&recording->stored);
    if (recording->stalled.first->is_start) {
        return tw_fail(failure->status, "%s; world \"%s\" has no durable tick yet",
                       failure->message, label);
    }
    return tw_fail(failure->status, "%s; the last durable tick of world \"%s\" is %" PRId64,
                   failure->message, label, recording->durable_tick);
}

/* ---- The thread ---- */

static tw_status run_hooks(twi_db *db, void *first) {
    for (const twi_tick_job *job = first; job; job = job->next) {
        if (job->hook.write) {
            TW_TRY(job->hook.write(db, job->hook.user));
        }
    }
    return TW_OK;
}

static tw_status write_group(twi_table_writer *writer, twi_tick_job *first) {
    TW_TRY(twi_expect_in_place(writer->store));
    uint64_t weight = 0;
    for (const twi_tick_job *job = first; job; job = job->next) {
        weight += job->weight;
    }
    TW_TRY(twi_keep_reserve(writer->store, weight));
    for (twi_tick_job *job = first; job; job = job->next) {
        job->is_overtaken = job->next && job->next->recording == job->recording;
        TW_TRY(twi_stage_tick(writer, job));
    }
    return twi_commit(writer, run_hooks, first);
}

/* The functions below are entered and left with the mutex held, and drop it to work. */

/* Tells whether the group has the ticks of several worlds. */
static bool take_group(const tw_store *store) {
    twi_write_queue *queue = store->queue;
    twi_tick_job *job = queue->waiting.first;
    const twi_recording *first = job->recording;
    bool is_alone = job->number <= queue->alone_until, is_mixed = false;
    twi_job_list passed = {0};
    for (uint64_t count = 0, weight = 0; job && !is_half(store, count, weight);
         job = queue->waiting.first) {
        queue->waiting.first = job->next;
        if (is_alone && job->recording != first) {
            append(&passed, job);
            continue;
        }
        append(&queue->group, job);
        is_mixed |= job->recording != first;
        weight += job->weight;
        count++;
    }
    put_in_front(&passed, &queue->waiting);
    return is_mixed;
}

/* Waiters go on only once the jobs are freed, so that nothing of a destroyed world is then left. */
static void finish_group(tw_store *store) {
    twi_write_queue *queue = store->queue;
    twi_tick_job *first = queue->group.first;
    queue->freeing = first->number;
    for (twi_tick_job *job = first; job; job = job->next) {
        queue->count--;
        queue->weight -= job->weight;
        queue->freeing = job->number < queue->freeing ? job->number : queue->freeing;
        twi_settle_job(job);
    }
    queue->group = (twi_job_list){0};
    queue->has_unsealed = true;
    twi_mutex_unlock(&store->mutex);
    free_jobs(first);
    twi_mutex_lock(&store->mutex);
    queue->freeing = 0;
    twi_wake_all(&queue->progress);
}

static void run_group(tw_store *store) {
    twi_write_queue *queue = store->queue;
    bool is_mixed = take_group(store);
    twi_mutex_unlock(&store->mutex);
    tw_status status = write_group(&queue->writer, queue->group.first);
    twi_mutex_lock(&store->mutex);
    if (status != TW_OK) {
        twi_reset_table_writer(&queue->writer);
        if (is_mixed) {
            queue->alone_until = queue->arrived;
            put_in_front(&queue->group, &queue->waiting);
        } else {
            stall(queue, status);
        }
        return;
    }
    finish_group(store);
    twi_mutex_unlock(&store->mutex);
    (void)twi_seal_grown(&queue->writer); /* no tick is at stake, and a flush will say why */
    twi_mutex_lock(&store->mutex);
}

/* With the table writer claimed, and without the mutex. What is left undone is tried when idle. */
tw_status twi_seal_claimed(tw_store *store) {
    twi_write_queue *queue = store->queue;
    bool is_put_off = false;
    tw_status status = twi_seal_all(&queue->writer, &is_put_off);
    twi_mutex_lock(&store->mutex);
    queue->has_unsealed = is_put_off || status != TW_OK;
    queue->since = queue->waiting.first ? queue->since : twi_nanoseconds();
    twi_mutex_unlock(&store->mutex);
    return status;
}

static void run_when_idle(tw_store *store) {
    twi_mutex_unlock(&store->mutex);
    (void)twi_seal_claimed(store);
    twi_reset_table_writer(&store->queue->writer); /* which gives back its memory */
    twi_mutex_lock(&store->mutex);
    retry_stalled(store->queue, 0);
}

/* Nanoseconds until there is work, unless something changes and wakes the thread. */
static uint64_t time_to_work(const tw_store *store) {
    const twi_write_queue *queue = store->queue;
    const twi_tick_job *first = queue->waiting.first;
    if (queue->claimers > 0 || queue->writer_is_busy ||
        (!first && !queue->has_unsealed && !queue->stalled)) {
        return 3600 * second;
    }
    if (first && (first->number <= queue->wanted || is_half(store, queue->count, queue->weight))) {
        return 0;
    }
    uint64_t patience =
        first ? LONGEST_WAIT_MILLISECONDS * (second / 1000) : store->options.idle_seconds * second;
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
        (queue->waiting.first ? run_group : run_when_idle)(store);
        queue->writer_is_busy = false;
        queue->since = queue->waiting.first ? queue->since : twi_nanoseconds();
        twi_wake_all(&queue->progress);
    }
    twi_mutex_unlock(&store->mutex);
    return NULL;
}

static void free_queue(twi_write_queue *queue) {
    free_jobs(queue->waiting.first);
    free_jobs(take_stalled(queue, 0).first);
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

static bool is_queued(const twi_write_queue *queue, int64_t serial, uint64_t until) {
    return has_job(&queue->group, serial, until) || has_job(&queue->waiting, serial, until);
}

/* Waits until the world's jobs up to number `until` have left the queue. */
static void wait_for(tw_store *store, int64_t serial, uint64_t until) {
    twi_write_queue *queue = store->queue;
    if (is_queued(queue, serial, until)) {
        queue->wanted = until > queue->wanted ? until : queue->wanted;
        twi_wake_one(&queue->work);
    }
    while (is_queued(queue, serial, until) || (queue->freeing && queue->freeing <= until)) {
        twi_wait(&queue->progress, &store->mutex);
    }
}

static tw_status await_durable(tw_store *store, int64_t serial) {
    retry_stalled(store->queue, serial);
    wait_for(store, serial, store->queue->arrived);
    return report_stalled(store->queue, serial);
}

tw_status twi_await_room(tw_store *store, const twi_tick_job *job) {
    twi_write_queue *queue = store->queue;
    const twi_recording *recording = job->recording;
    if (!queue) {
        return tw_fail(TW_READ_ONLY, "the store of world \"%s\" is closed",
                       twi_label(&recording->stored));
    }
    for (;;) {
        if (recording->stalled.first) {
            TW_TRY(await_durable(store, recording->stored.serial));
        }
        if (queue->count < 2 || (queue->count < MOST_JOBS &&
                                 queue->weight + job->weight <= store->options.queue_bytes)) {
            return TW_OK;
        }
        const twi_job_list *oldest = queue->group.first ? &queue->group : &queue->waiting;
        wait_for(store, 0, oldest->first->number);
    }
}

void twi_enqueue(tw_store *store, twi_tick_job *job) {
    twi_write_queue *queue = store->queue;
    bool was_empty = queue->count++ == 0;
    job->number = ++queue->arrived;
    append(&queue->waiting, job);
    queue->weight += job->weight;
    queue->since = was_empty ? twi_nanoseconds() : queue->since;
    if (was_empty || is_half(store, queue->count, queue->weight)) {
        twi_wake_one(&queue->work);
    }
}

tw_status twi_await_durable(tw_store *store, int64_t serial) {
    TW_TRY(twi_expect_own_process(store));
    twi_mutex_lock(&store->mutex);
    tw_status status = store->queue ? await_durable(store, serial) : TW_OK;
    twi_mutex_unlock(&store->mutex);
    return status;
}

bool twi_catch_up(tw_store *store, int64_t serial) {
    bool had_any = false;
    twi_mutex_lock(&store->mutex);
    twi_write_queue *queue = store->queue;
    if (queue && is_queued(queue, serial, queue->arrived)) {
        had_any = true;
        wait_for(store, serial, queue->arrived);
    }
    had_any |= queue && *find_stalled(&queue->stalled, serial);
    twi_mutex_unlock(&store->mutex);
    return had_any;
}

void twi_drop_stalled(tw_store *store, int64_t serial) {
    twi_mutex_lock(&store->mutex);
    wait_for(store, serial, store->queue->arrived);
    twi_job_list jobs = take_stalled(store->queue, serial);
    twi_mutex_unlock(&store->mutex);
    free_jobs(jobs.first);
}

/* The wait has an end, as the thread may be in a callback that needs a lock which the caller has.
 */
void twi_pause_queue(tw_store *store) {
    twi_write_queue *queue = store->queue;
    if (!queue) {
        return;
    }
    twi_mutex_lock(&store->mutex);
    queue->claimers++;
    uint64_t end = twi_nanoseconds() + LONGEST_PAUSE_SECONDS * second;
    for (uint64_t now; queue->writer_is_busy && (now = twi_nanoseconds()) < end;) {
        twi_wait_at_most(&queue->progress, &store->mutex, end - now);
    }
    twi_mutex_unlock(&store->mutex);
}

void twi_resume_queue(tw_store *store) {
    if (store->queue) {
        twi_mutex_lock(&store->mutex);
        store->queue->claimers--;
        twi_wake_one(&store->queue->work);
        twi_mutex_unlock(&store->mutex);
    }
}

bool twi_claim_table_writer(tw_store *store) {
    twi_write_queue *queue = store->queue;
    if (!queue) {
        return false;
    }
    twi_mutex_lock(&store->mutex);
    queue->claimers++;
    while (queue->writer_is_busy) {
        twi_wait(&queue->progress, &store->mutex);
    }
    queue->claimers--;
    queue->writer_is_busy = true;
    twi_mutex_unlock(&store->mutex);
    return true;
}

twi_table_writer *twi_claimed_writer(tw_store *store) {
    return &store->queue->writer;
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

twi_table_writer *twi_borrow_table_writer(tw_store *store) {
    twi_claim_table_writer(store);
    twi_reset_table_writer(&store->queue->writer);
    return &store->queue->writer;
}

/* The ticks that have come meanwhile go first, or a borrower that is soon back would starve them.
 */
void twi_give_back_table_writer(twi_table_writer *writer) {
    tw_store *store = writer->store;
    twi_reset_table_writer(writer);
    twi_return_table_writer(store);
    twi_catch_up(store, 0);
}

tw_status tw_store_sync(tw_store *store) {
    return twi_await_durable(store, 0);
}

/* One world's write error does not keep the others' ticks from being sealed. */
tw_status tw_store_flush(tw_store *store) {
    twi_error synced;
    twi_keep_error(tw_store_sync(store), &synced);
    tw_status sealed = twi_claim_table_writer(store) ? twi_seal_claimed(store) : TW_OK;
    twi_return_table_writer(store);
    return synced.status == TW_OK ? sealed : twi_restore_error(&synced);
}

tw_status twi_finish_writing(tw_store *store) {
    if (!store->queue || store->queue->arrived == 0) {
        return TW_OK;
    }
    TW_TRY(tw_store_flush(store));
    twi_shrink_catalog(store);
    return TW_OK;
}
