/* The built-in pool of threads, and work spread over many worlds. */
#include <stdio.h>

#include "base/error.h"
#include "base/interrupt.h"
#include "base/platform.h"
#include "sim/context.h"

/* Waking a sleeper costs tens of microseconds, so a thread looks for work this long first. */
enum { SPIN_NANOSECONDS = 100000 };

typedef struct twi_thread_pool {
    twi_object object;
    twi_mutex lock;
    twi_condition posted;
    twi_condition finished;
    void (*task)(void *argument, uint32_t index); /* NULL while the pool is free */
    void *argument;
    uint32_t count;
    atomic_uint unclaimed;
    atomic_uint unfinished;
    bool is_closing;
    uint64_t process; /* that has the threads */
    uint32_t thread_count;
    twi_thread threads[];
} twi_thread_pool;

/* In the child of a fork the threads are gone, and one of them may have held the lock. */
static bool is_orphaned(const twi_thread_pool *thread_pool) {
    return thread_pool->process != twi_process_id();
}

/* Releases the lock for a moment, or until `counter` is zero, or is not. */
static void spin_while(twi_thread_pool *thread_pool, const atomic_uint *counter, bool is_zero) {
    twi_mutex_unlock(&thread_pool->lock);
    uint64_t deadline = twi_nanoseconds() + SPIN_NANOSECONDS;
    while ((atomic_load_explicit(counter, memory_order_relaxed) == 0) == is_zero &&
           twi_nanoseconds() < deadline) {
    }
    twi_mutex_lock(&thread_pool->lock);
}

/* Waits for other threads. Their stop signal is this thread's interrupt, so asking it tells them.
 */
static void wait_and_listen(twi_condition *finished, twi_mutex *lock) {
    uint64_t start = twi_nanoseconds();
    twi_wait_at_most(finished, lock, TWI_LISTEN_NANOSECONDS);
    if (twi_nanoseconds() - start >= TWI_LISTEN_NANOSECONDS / 2) {
        twi_mutex_unlock(lock);
        (void)tw_check_interrupt();
        twi_mutex_lock(lock);
    }
}

/* Called with the lock held. */
static void run_unclaimed(twi_thread_pool *thread_pool) {
    while (thread_pool->unclaimed > 0) {
        uint32_t index = thread_pool->count - thread_pool->unclaimed--;
        twi_mutex_unlock(&thread_pool->lock);
        thread_pool->task(thread_pool->argument, index);
        twi_mutex_lock(&thread_pool->lock);
        if (--thread_pool->unfinished == 0) {
            twi_wake_one(&thread_pool->finished);
        }
    }
}

static void *serve(void *argument) {
    twi_thread_pool *thread_pool = argument;
    twi_mutex_lock(&thread_pool->lock);
    while (!thread_pool->is_closing) {
        if (thread_pool->unclaimed == 0) {
            twi_wait(&thread_pool->posted, &thread_pool->lock);
        } else {
            run_unclaimed(thread_pool);
            spin_while(thread_pool, &thread_pool->unclaimed, true);
        }
    }
    twi_mutex_unlock(&thread_pool->lock);
    return NULL;
}

/* Takes the lock if the pool is free. */
static bool claim(twi_thread_pool *thread_pool) {
    if (is_orphaned(thread_pool)) {
        return false;
    }
    twi_mutex_lock(&thread_pool->lock);
    bool is_free = !thread_pool->task;
    if (!is_free) {
        twi_mutex_unlock(&thread_pool->lock);
    }
    return is_free;
}

static void run_on_thread_pool(void *user, void (*task)(void *, uint32_t), void *argument,
                               uint32_t count) {
    twi_thread_pool *thread_pool = user;
    if (!claim(thread_pool)) {
        for (uint32_t i = 0; i < count; i++) {
            task(argument, i);
        }
        return;
    }
    thread_pool->task = task;
    thread_pool->argument = argument;
    thread_pool->unclaimed = thread_pool->unfinished = thread_pool->count = count;
    twi_wake_all(&thread_pool->posted);
    run_unclaimed(thread_pool);
    spin_while(thread_pool, &thread_pool->unfinished, false);
    while (thread_pool->unfinished > 0) {
        wait_and_listen(&thread_pool->finished, &thread_pool->lock);
    }
    thread_pool->task = NULL;
    twi_mutex_unlock(&thread_pool->lock);
}

static void drop_thread_pool(twi_pool *pool, void *object) {
    (void)pool;
    twi_thread_pool *thread_pool = object;
    if (is_orphaned(thread_pool)) {
        return;
    }
    twi_mutex_lock(&thread_pool->lock);
    thread_pool->is_closing = true;
    twi_wake_all(&thread_pool->posted);
    twi_mutex_unlock(&thread_pool->lock);
    for (size_t i = 0; i < thread_pool->thread_count; i++) {
        twi_join_thread(thread_pool->threads[i]);
    }
    twi_condition_destroy(&thread_pool->finished);
    twi_condition_destroy(&thread_pool->posted);
    twi_mutex_destroy(&thread_pool->lock);
}

static tw_status check_thread_count(uint32_t count) {
    if (count > TW_MAX_THREADS) {
        return tw_fail(TW_LIMIT, "%u threads is more than the %d allowed", (unsigned)count,
                       TW_MAX_THREADS);
    }
    return TW_OK;
}

/* Takes over the reference to `thread_pool`. */
static tw_status install(tw_world *world, tw_executor executor, twi_thread_pool *thread_pool) {
    twi_context *context = twi_own_context(world);
    twi_release(world->heap.pool, context ? context->thread_pool : thread_pool);
    if (!context) {
        return TW_NO_MEMORY;
    }
    context->executor = executor;
    context->thread_pool = thread_pool;
    return TW_OK;
}

tw_status tw_set_threads(tw_world *world, uint32_t count) {
    TW_TRY(twi_check_writable(world));
    TW_TRY(check_thread_count(count));
    if (count <= 1 || !TWI_HAS_THREADS) {
        return world->context ? install(world, (tw_executor){0}, NULL) : TW_OK;
    }
    if (world->context && world->context->thread_pool && tw_thread_count(world) == count &&
        !is_orphaned(world->context->thread_pool)) {
        return TW_OK;
    }
    size_t size = sizeof(twi_thread_pool) + count * sizeof(twi_thread);
    twi_thread_pool *thread_pool = twi_object_new(world->heap.pool, size, drop_thread_pool);
    if (!thread_pool) {
        return TW_NO_MEMORY;
    }
    thread_pool->process = twi_process_id();
    twi_mutex_init(&thread_pool->lock);
    twi_condition_init(&thread_pool->posted);
    twi_condition_init(&thread_pool->finished);
    for (; thread_pool->thread_count < count - 1; thread_pool->thread_count++) {
        if (twi_start_thread(&thread_pool->threads[thread_pool->thread_count], NULL, serve,
                             thread_pool) != 0) {
            twi_release(world->heap.pool, thread_pool);
            return tw_fail(TW_IO, "the system would not start %u threads", (unsigned)count);
        }
    }
    return install(world,
                   (tw_executor){.run = run_on_thread_pool, .user = thread_pool, .threads = count},
                   thread_pool);
}

tw_status tw_set_executor(tw_world *world, const tw_executor *executor) {
    if (!executor) {
        return tw_set_threads(world, 0);
    }
    TW_TRY(twi_check_writable(world));
    TW_TRY(check_thread_count(executor->threads));
    if (!executor->run) {
        return tw_fail(TW_INVALID, "an executor needs a function to run tasks");
    }
    return install(world, *executor, NULL);
}

uint32_t tw_thread_count(const tw_world *world) {
    return world->context ? (uint32_t)twi_max(world->context->executor.threads, 1) : 1;
}

uint32_t tw_cpu_count(void) {
    return (uint32_t)twi_min(twi_core_count(), TW_MAX_THREADS);
}

typedef struct jobs {
    tw_status (*job)(size_t index, void *user);
    void *user;
    size_t count;
    atomic_size_t next;
    twi_stop_signal stop;
    twi_mutex lock; /* for what follows */
    twi_condition finished;
    size_t thread_count; /* 0 until all have been started */
    size_t finished_threads;
    size_t failed; /* the lowest index that failed, or `count` */
    twi_error error;
} jobs;

static void *run_jobs(void *argument) {
    jobs *self = argument;
    twi_hear_stop_signal(&self->stop, NULL);
    for (size_t i; (i = atomic_fetch_add(&self->next, 1)) < self->count;) {
        tw_status status = tw_check_interrupt();
        if (status == TW_OK) {
            status = self->job(i, self->user);
        }
        if (status != TW_OK) {
            twi_mutex_lock(&self->lock);
            if (i < self->failed) {
                self->failed = i;
                twi_keep_error(status, &self->error);
            }
            twi_mutex_unlock(&self->lock);
        }
    }
    twi_mutex_lock(&self->lock);
    if (++self->finished_threads == self->thread_count) {
        twi_wake_one(&self->finished);
    }
    twi_mutex_unlock(&self->lock);
    return NULL;
}

tw_status tw_parallel(size_t count, uint32_t threads, tw_status (*job)(size_t index, void *user),
                      void *user) {
    TW_TRY(check_thread_count(threads));
    jobs self = {.job = job, .user = user, .count = count, .failed = count};
    size_t wanted = twi_min(threads > 0 ? threads : tw_cpu_count(), count);

    twi_open_stop_signal(&self.stop);
    twi_mutex_init(&self.lock);
    twi_condition_init(&self.finished);

    /* If the system starts fewer threads, those do all the work. */
    twi_thread helpers[TW_MAX_THREADS];
    size_t started = 0;
    while (started + 1 < wanted &&
           twi_start_thread(&helpers[started], NULL, run_jobs, &self) == 0) {
        started++;
    }
    run_jobs(&self);
    twi_mutex_lock(&self.lock);
    self.thread_count = started + 1;
    while (self.finished_threads < self.thread_count) {
        wait_and_listen(&self.finished, &self.lock);
    }
    twi_mutex_unlock(&self.lock);
    while (started > 0) {
        twi_join_thread(helpers[--started]);
    }
    twi_condition_destroy(&self.finished);
    twi_mutex_destroy(&self.lock);
    tw_set_interrupt(&self.stop.outer, NULL);
    return twi_restore_error(&self.error);
}

typedef struct many_worlds {
    tw_world *const *worlds;
    int64_t steps;
} many_worlds;

static tw_status run_one(size_t index, void *user) {
    const many_worlds *many = user;
    tw_status status = tw_run(many->worlds[index], many->steps);
    return twi_at(status, "world %zu", index);
}

tw_status tw_run_many(tw_world *const *worlds, size_t count, int64_t steps, uint32_t threads) {
    return tw_parallel(count, threads, run_one, &(many_worlds){worlds, steps});
}
