#include "service/request/watch.h"

#include <inttypes.h>

enum { POLL_NANOSECONDS = 50000000, SECOND = 1000000000 };

static bool is_called_off(const twi_watch *watch) {
    const twi_served *served = watch->served;
    return watch->actor->service->interrupted || watch->actor->revoked ||
           (served && served->cancellations != watch->cancellations) ||
           (watch->is_run && (served->stop_wanted || served->removers > 0));
}

/* What costs too much to ask every time. With the lock held. */
static bool is_abandoned(const twi_watch *watch) {
    const tw_request *request = watch->request;
    return twi_has_expired(watch->actor) ||
           (request && request->progress &&
            !request->progress(request->user, watch->done, watch->total));
}

static void decide(twi_watch *watch, twi_verdict verdict) {
    atomic_compare_exchange_strong(&watch->verdict, &(twi_verdict){TWI_WANTED}, verdict);
}

/* The workers of a tick call it too. */
static bool wants_stop(void *user) {
    twi_watch *watch = user;
    uint64_t now = twi_nanoseconds(), deadline = watch->deadline;
    uint_least64_t due = watch->next_poll;
    if (is_called_off(watch)) {
        decide(watch, TWI_UNWANTED);
    } else if (deadline != 0 && now > deadline) {
        decide(watch, TWI_OUT_OF_TIME);
    } else if (now > due && watch->verdict == TWI_WANTED &&
               atomic_compare_exchange_strong(&watch->next_poll, &due, now + POLL_NANOSECONDS)) {
        twi_mutex_lock(&watch->lock);
        if (is_abandoned(watch)) {
            decide(watch, TWI_UNWANTED);
        }
        twi_mutex_unlock(&watch->lock);
    }
    return watch->verdict != TWI_WANTED;
}

void twi_begin_watch(twi_watch *watch) {
    watch->cancellations = watch->served ? watch->served->cancellations : 0;
    watch->next_poll = twi_nanoseconds() + POLL_NANOSECONDS;
    twi_mutex_init(&watch->lock);
    twi_restart_time_limit(watch);
    tw_set_interrupt(&(tw_interrupt){.wanted = wants_stop, .user = watch}, &watch->outer);
}

void twi_end_watch(twi_watch *watch) {
    tw_set_interrupt(&watch->outer, NULL);
    twi_mutex_destroy(&watch->lock);
}

tw_status twi_watch_progress(twi_watch *watch, int64_t done, int64_t total) {
    twi_mutex_lock(&watch->lock);
    watch->done = done;
    watch->total = total;
    if (watch->verdict == TWI_WANTED && (is_called_off(watch) || is_abandoned(watch))) {
        decide(watch, TWI_UNWANTED);
    }
    twi_mutex_unlock(&watch->lock);
    if (watch->deadline != 0 && twi_nanoseconds() > watch->deadline) {
        decide(watch, TWI_OUT_OF_TIME);
    }
    return watch->verdict == TWI_WANTED ? TW_OK : tw_set_error(TW_STOPPED, NULL);
}

static uint64_t seconds_allowed(const twi_watch *watch) {
    return watch->actor->service->options.limits.confined_seconds;
}

void twi_restart_time_limit(twi_watch *watch) {
    if (twi_is_confined(watch->actor)) {
        watch->deadline =
            twi_nanoseconds() + (uint64_t)twi_min(seconds_allowed(watch), INT32_MAX) * SECOND;
    }
}

tw_status twi_blame_time_limit(const twi_watch *watch, tw_status status) {
    if (status == TW_OK || watch->verdict != TWI_OUT_OF_TIME) {
        return status;
    }
    return tw_fail(TW_LIMIT,
                   "a token confined to a world may take %" PRIu64
                   " s for a tick, a query or a report, and this was stopped",
                   seconds_allowed(watch));
}
