#include "store/s3/transfers.h"

#include "base/error.h"
#include "base/interrupt.h"
#include "base/platform.h"

enum { MOST_THREADS = 8, FEW = 2 }; /* that are not worth new connections */

typedef struct team {
    twi_s3 *s3;
    size_t count;
    twi_s3_transfer *transfer;
    void *user;
    atomic_size_t next;
    atomic_bool is_stopped;

    twi_mutex mutex; /* guards what follows, and the counts in `s3` */
    twi_condition changed;
    size_t finished; /* threads */
    twi_error failure;
} team;

static bool is_stopped(void *user) {
    return ((team *)user)->is_stopped;
}

static tw_status take_transfers(team *t, twi_s3 *s3) {
    for (size_t number; (number = t->next++) < t->count;) {
        TW_TRY(t->transfer(s3, number, t->user));
    }
    return TW_OK;
}

/* With the mutex held. */
static void note_outcome(team *t, tw_status status) {
    if (status != TW_OK && !t->is_stopped) {
        twi_keep_error(status, &t->failure);
        t->is_stopped = true;
    }
}

static void *run_member(void *user) {
    team *t = user;
    tw_set_interrupt(&(tw_interrupt){is_stopped, t}, NULL);
    twi_s3 own;
    tw_status status = twi_open_s3(&own, t->s3->location.url, t->s3->settings);
    if (status == TW_OK) {
        own.is_hurried = t->s3->is_hurried;
        status = take_transfers(t, &own);
    }
    twi_mutex_lock(&t->mutex);
    note_outcome(t, status);
    t->s3->requests += own.requests;
    t->s3->sent += own.sent;
    t->s3->received += own.received;
    t->finished++;
    twi_wake_one(&t->changed);
    twi_mutex_unlock(&t->mutex);
    twi_close_s3(&own);
    return NULL;
}

static void listen_until_finished(team *t, size_t threads) {
    twi_mutex_lock(&t->mutex);
    while (t->finished < threads) {
        twi_wait_at_most(&t->changed, &t->mutex, TWI_LISTEN_NANOSECONDS);
        note_outcome(t, tw_check_interrupt());
    }
    twi_mutex_unlock(&t->mutex);
}

tw_status twi_run_transfers(twi_s3 *s3, size_t count, twi_s3_transfer *transfer, void *user) {
    team t = {s3, count, transfer, .user = user};
    twi_mutex_init(&t.mutex);
    twi_condition_init(&t.changed);
    twi_thread threads[MOST_THREADS];
    twi_thread_options options = {.ignores_signals = true};
    size_t started = 0, wanted = count > FEW ? twi_min(count, MOST_THREADS) : 0;
    while (started < wanted && twi_start_thread(&threads[started], &options, run_member, &t) == 0) {
        started++;
    }
    listen_until_finished(&t, started);
    for (size_t i = 0; i < started; i++) {
        twi_join_thread(threads[i]);
    }
    twi_condition_destroy(&t.changed);
    twi_mutex_destroy(&t.mutex);
    return started > 0 ? twi_restore_error(&t.failure) : take_transfers(&t, s3);
}
