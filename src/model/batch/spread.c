#include "model/batch/spread.h"

#include "base/error.h"
#include "base/interrupt.h"
#include "base/platform.h"
#include "sim/context.h"

/* Less work than this is over before a sleeping thread could help. */
enum { WORTH_SPREADING_NANOSECONDS = 100000, SHARES_PER_THREAD = 8 };

/* If the system will not start the threads, the caller does all the work. */
static void run_on_crew(void *user, void (*task)(void *, uint32_t), void *argument,
                        uint32_t count) {
    twi_crew *crew = user;
    uint32_t threads = crew->executor.threads;
    if (count > 1 && threads > 1 && tw_set_threads(crew->holder, threads) == TW_OK &&
        tw_thread_count(crew->holder) > 1) {
        const tw_executor *pool = &crew->holder->context->executor;
        pool->run(pool->user, task, argument, count);
        return;
    }
    for (uint32_t i = 0; i < count; i++) {
        task(argument, i);
    }
}

tw_status twi_open_crew(twi_crew *crew, uint32_t threads) {
    if (threads > TW_MAX_THREADS) {
        return tw_fail(TW_LIMIT, "a batch has at most %d threads", TW_MAX_THREADS);
    }
    crew->executor = (tw_executor){
        .run = run_on_crew, .user = crew, .threads = threads > 0 ? threads : tw_cpu_count()};
    return tw_create(NULL, &crew->holder);
}

void twi_close_crew(twi_crew *crew) {
    tw_destroy(&crew->holder);
}

typedef struct spreading {
    const twi_spread_loop *loop;
    twi_pool *memory; /* of which each thread keeps a stash; or NULL */
    size_t share;     /* the indexes that a thread takes at a time */
    atomic_size_t next;
    atomic_size_t failed; /* the lowest index so far, or the count */
    _Atomic uint64_t nanoseconds;
    twi_stop_signal stop;
    twi_spinlock lock; /* for lowering `failed` and keeping its error */
    twi_error *error;
} spreading;

static void keep_failure(spreading *self, size_t index, tw_status status) {
    twi_spin_lock(&self->lock);
    if (index < self->failed) {
        self->failed = index;
        twi_keep_error(status, self->error);
    }
    twi_spin_unlock(&self->lock);
}

static bool is_wanted(spreading *self, size_t index) {
    return index < atomic_load_explicit(&self->failed, memory_order_relaxed);
}

static void take_shares(void *argument, uint32_t thread TW_I_UNUSED) {
    spreading *self = argument;
    tw_interrupt outer;
    twi_hear_stop_signal(&self->stop, &outer);
    twi_stash stash;
    if (self->memory) {
        twi_open_stash(&stash, self->memory);
    }
    uint64_t start = twi_nanoseconds();
    for (size_t first; is_wanted(self, first = atomic_fetch_add(&self->next, self->share));) {
        for (size_t i = first; i < first + self->share && is_wanted(self, i); i++) {
            tw_status status = self->loop->run(i, self->loop->user);
            if (status != TW_OK) {
                keep_failure(self, i, status);
            }
        }
    }
    self->nanoseconds += twi_nanoseconds() - start;
    if (self->memory) {
        twi_close_stash(&stash);
    }
    tw_set_interrupt(&outer, NULL);
}

tw_status twi_spread(twi_crew *crew, const twi_spread_loop *loop, size_t *failed) {
    if (loop->count == 0) {
        return TW_OK;
    }
    double units = loop->units * (double)loop->count;
    double expected = loop->pace->nanoseconds * units;
    bool is_brief = expected > 0 && expected < WORTH_SPREADING_NANOSECONDS;
    size_t threads = is_brief ? 1 : twi_min(crew->executor.threads, loop->count);

    twi_error error;
    spreading self = {.loop = loop,
                      .memory = threads > 1 ? crew->memory : NULL,
                      .share = twi_max(1, loop->count / (threads * SHARES_PER_THREAD)),
                      .failed = loop->count,
                      .error = &error};
    twi_open_stop_signal(&self.stop);
    run_on_crew(crew, take_shares, &self, (uint32_t)threads);
    tw_set_interrupt(&self.stop.outer, NULL);
    if (self.failed < loop->count) {
        *failed = self.failed;
        return twi_restore_error(&error);
    }
    loop->pace->nanoseconds = (double)self.nanoseconds / units;
    return TW_OK;
}
