#include "service/worlds/run.h"

#include <inttypes.h>

#include "base/error.h"
#include "service/commands/broker.h"
#include "service/thread.h"
#include "service/worlds/idle.h"
#include "service/worlds/step.h"
#include "service/worlds/stride.h"
#include "tickwood/threads.h"

enum {
    LARGE_WORLD = 8 * TW_CHUNK_ROWS, /* entities that are worth a pool of threads */
    USUAL_REPLY = 1024,              /* bytes */
    BILLING_NANOSECONDS = 1000000000,
    NAP_NANOSECONDS = 50000000
};

typedef struct runner {
    twi_served *served;
    twi_run_options options;
    twi_route_call *call; /* NULL in the background */
    twi_watch watch;
    twi_bill bill;
    tw_world *draft; /* that `until` was compiled on */
    tw_expr *until;
    int64_t done;
    twi_run_status ending;
} runner;

static void free_runner(runner *r) {
    tw_expr_destroy(&r->until);
    tw_destroy(&r->draft);
    twi_leave_world(r->served);
    twi_actor_release(r->bill.actor);
    free(r);
}

/* ---- Beginning and ending ---- */

/* A single step is waited for; a longer run is not. */
static tw_status claim(runner *r) {
    twi_served *served = r->served;
    twi_run_report *run = &served->run;
    twi_mutex_lock(&served->lock);
    while (run->status == TWI_RUNNING && run->steps <= 1) {
        twi_wait_at_most(&served->changed, &served->lock, NAP_NANOSECONDS);
        twi_mutex_unlock(&served->lock);
        TW_TRY(tw_check_interrupt());
        twi_mutex_lock(&served->lock);
    }
    bool is_free = run->status != TWI_RUNNING;
    if (is_free) {
        free(run->error);
        *run = (twi_run_report){.status = TWI_RUNNING,
                                .steps = r->options.steps,
                                .final_tick = served->tick,
                                .began = twi_nanoseconds()};
        tw_make_id(&run->id);
        served->stop_wanted = false;
    }
    twi_mutex_unlock(&served->lock);
    return is_free
               ? TW_OK
               : tw_fail(TW_BUSY, "the world \"%s\" is running: stop it, or wait", served->name);
}

static uint32_t thread_count(const runner *r) {
    if (twi_is_confined(r->bill.actor)) {
        return 1;
    }
    if (r->options.threads > 0) {
        return r->options.threads;
    }
    return tw_entity_count(r->served->live) >= LARGE_WORLD ? tw_cpu_count() : 1;
}

static tw_status set_up(runner *r) {
    twi_served *served = r->served;
    if (served->removed) {
        return twi_fail_removed(served);
    }
    if (served->storage.history == TWI_DURABLE) {
        tw_id id;
        TW_TRY(tw_store_begin_run(served->service->store, served->id.text, &id));
        twi_mutex_lock(&served->lock);
        served->run.id = id;
        twi_mutex_unlock(&served->lock);
    }
    TW_TRY(tw_set_threads(served->live, thread_count(r)));
    return r->options.profile ? tw_profile(served->live, true) : TW_OK;
}

static void tear_down(runner *r) {
    twi_served *served = r->served;
    twi_take_turn(served);
    if (r->options.profile) {
        twi_keep_timings(served);
        (void)tw_profile(served->live, false);
    }
    (void)tw_set_threads(served->live, 1);
    twi_end_turn(served);
}

/* Adds to a failure's message what became of the ticks that ran. */
static tw_status count_kept_ticks(const runner *r, tw_status status) {
    twi_served *served = r->served;
    if (status == TW_OK || r->done == 0) {
        return status;
    }
    twi_mutex_lock(&served->lock);
    int64_t behind =
        served->storage.history == TWI_DURABLE ? served->tick - 1 - twi_durable_tick(served) : 0;
    twi_mutex_unlock(&served->lock);
    if (behind == 0) {
        return tw_fail(status, "%s (the %" PRId64 " ticks before it stand)", tw_error(), r->done);
    }
    return tw_fail(status,
                   "%s (the world ran %" PRId64 " tick%s and the disk has %" PRId64
                   " of them; the rest are lost unless a later write succeeds)",
                   tw_error(), r->done, r->done == 1 ? "" : "s",
                   behind < r->done ? r->done - behind : 0);
}

/* The ticks that ran are made durable even after a failure, whose message wins. */
static tw_status finish(runner *r, tw_status status) {
    twi_served *served = r->served;
    twi_error failure;
    twi_keep_error(status, &failure);
    tear_down(r);
    tw_status saved = twi_sync_served(served);
    if (saved == TW_OK) {
        saved = twi_save_bill(&r->bill);
    }
    status = count_kept_ticks(r, status == TW_OK ? saved : twi_restore_error(&failure));

    twi_mutex_lock(&served->lock);
    served->run.status = status == TW_OK ? r->ending : TWI_FAILED;
    served->run.error = status == TW_OK ? NULL : strdup(tw_error());
    served->run.ended = twi_nanoseconds();
    if (r->call) {
        twi_put_run(&r->call->out, served);
        r->call->bill.retry_after = r->bill.retry_after;
    }
    twi_wake_all(&served->changed);
    twi_mutex_unlock(&served->lock);
    return status;
}

bool twi_stop_run(twi_served *served) {
    twi_mutex_lock(&served->lock);
    bool was_running = served->run.status == TWI_RUNNING;
    served->stop_wanted = true;
    while (served->run.status == TWI_RUNNING && served->stop_wanted) {
        twi_wait(&served->changed, &served->lock);
    }
    twi_mutex_unlock(&served->lock);
    return was_running;
}

/* ---- The loop ---- */

/* A confined actor gets only the memory that is spare, and pushes no world out for more. */
static tw_status step_with_room(runner *r) {
    twi_served *served = r->served;
    int64_t tick = tw_tick(served->live);
    tw_status status;
    twi_attempts attempts = twi_first_attempt(served->service, served);
    do {
        status = twi_step_served(served);
    } while (tw_tick(served->live) == tick && !served->keeper && twi_made_room(&attempts, status));
    r->done += tw_tick(served->live) - tick;
    return status;
}

static tw_status charge_tick(runner *r) {
    return twi_charge(&r->bill, 0, (int64_t)twi_max(tw_entity_count(r->served->live), 1));
}

static tw_status test_until(runner *r) {
    bool holds = false;
    if (r->until) {
        TW_TRY(tw_expr_holds(r->until, r->served->live, &holds));
    }
    r->ending = holds ? TWI_UNTIL : TWI_COMPLETED;
    return TW_OK;
}

static tw_status take_paid_step(runner *r) {
    TW_TRY(step_with_room(r));
    return test_until(r);
}

static tw_status take_step(runner *r) {
    TW_TRY(charge_tick(r));
    return take_paid_step(r);
}

/* A tick that fails is tried again alone, which deals with the cause or reports it. */
static tw_status take_stride(runner *r, twi_stride *stride) {
    tw_status status = TW_OK;
    bool has_failed = false;
    while (status == TW_OK && !has_failed && r->ending == TWI_COMPLETED &&
           twi_stride_goes_on(stride)) {
        twi_restart_time_limit(&r->watch);
        status = charge_tick(r);
        has_failed = status == TW_OK && !twi_tick_in_place(stride);
        if (status == TW_OK && !has_failed) {
            status = test_until(r);
        }
    }
    twi_error failure;
    twi_keep_error(status, &failure);
    int64_t ticks = twi_end_stride(stride);
    r->done += ticks;
    if (status != TW_OK) {
        return twi_restore_error(&failure);
    }
    if (has_failed) {
        return take_paid_step(r);
    }
    return ticks == 0 ? take_step(r) : TW_OK;
}

/* Strides start short, so that readers soon see that the run has begun. */
static tw_status use_turn(runner *r) {
    if (r->served->removed) {
        r->ending = TWI_STOPPED;
        return TW_OK;
    }
    int64_t left = r->options.steps - r->done;
    int64_t most_ticks = r->done < left / 4 ? 4 * r->done : left;
    twi_stride stride;
    if (r->options.profile || !twi_begin_stride(&stride, r->served, most_ticks)) {
        return take_step(r);
    }
    return take_stride(r, &stride);
}

static tw_status take_steps(runner *r) {
    uint64_t billed = twi_nanoseconds();
    while (r->ending == TWI_COMPLETED && r->done < r->options.steps) {
        twi_restart_time_limit(&r->watch);
        TW_TRY(twi_watch_progress(&r->watch, r->done, r->options.steps));
        twi_tidy_idle(r->served->service);
        twi_take_turn(r->served);
        tw_status status = use_turn(r);
        twi_end_turn(r->served);
        TW_TRY(status);
        if (twi_is_owing(&r->bill) && twi_nanoseconds() - billed > BILLING_NANOSECONDS) {
            TW_TRY(twi_save_bill(&r->bill));
            billed = twi_nanoseconds();
        }
    }
    return TW_OK;
}

/* To be stopped is one of the ways in which a run succeeds. */
static tw_status loop(runner *r) {
    r->watch = (twi_watch){.actor = r->bill.actor,
                           .request = r->call ? r->call->request : NULL,
                           .served = r->served,
                           .is_run = true};
    twi_begin_watch(&r->watch);
    tw_status status = take_steps(r);
    twi_end_watch(&r->watch);
    if (status != TW_OK && r->watch.verdict == TWI_UNWANTED) {
        r->ending = TWI_STOPPED;
        return TW_OK;
    }
    return twi_blame_time_limit(&r->watch, status);
}

/* ---- In the background ---- */

static void count_background(tw_service *service, int change) {
    twi_mutex_lock(&service->lock);
    service->background_runs += (size_t)change;
    twi_wake_all(&service->changed);
    twi_mutex_unlock(&service->lock);
}

static void *run_in_background(void *user) {
    runner *r = user;
    tw_service *service = r->served->service;
    (void)finish(r, loop(r));
    twi_actor_leave(r->bill.actor);
    free_runner(r);
    count_background(service, -1);
    return NULL;
}

/* On success the thread owns the runner, and the call's place among its actor's requests. */
static tw_status detach(runner *r) {
    twi_route_call *call = r->call;
    twi_mutex_lock(&r->served->lock);
    twi_put_run(&call->out, r->served);
    twi_mutex_unlock(&r->served->lock);

    twi_thread thread;
    count_background(call->service, 1);
    r->call = NULL;
    if (twi_start_deep_thread(&thread, run_in_background, r) != TW_OK) {
        count_background(call->service, -1);
        return TW_NO_MEMORY;
    }
    twi_detach_thread(thread);
    call->entered = false;
    return TW_OK;
}

/* ---- All together ---- */

static tw_status prepare(runner *r) {
    if (r->options.background && r->served->service->options.short_lived) {
        return tw_fail(TW_UNSUPPORTED, "a run in the background needs a server");
    }
    /* Ticks that have run must not be answered with a bare "out of memory". */
    twi_put_space(&r->call->out, USUAL_REPLY);
    TW_TRY(r->call->out.status);
    r->call->out.bytes->size -= USUAL_REPLY;
    TW_TRY(twi_served_load(r->served));
    if (r->options.until) {
        TW_TRY(twi_make_draft(r->served, &r->draft));
        TW_TRY(twi_at(tw_model_compile(r->draft, r->options.until, TW_EXPR_CONDITION, &r->until),
                      "until"));
    }
    TW_TRY(twi_mark_begun(r->call));
    return claim(r);
}

tw_status twi_run_world(twi_route_call *call, const twi_run_options *options) {
    runner *r = malloc(sizeof *r);
    if (!r) {
        return twi_no_memory();
    }
    *r = (runner){.served = twi_use_world(call->served),
                  .options = *options,
                  .call = call,
                  .bill.actor = twi_actor_hold(call->actor),
                  .ending = TWI_COMPLETED};
    tw_status status = prepare(r);
    if (status == TW_OK) {
        twi_take_turn(r->served);
        status = set_up(r);
        twi_end_turn(r->served);
        if (status == TW_OK) {
            call->cannot_repeat = true;
            status = options->background ? detach(r) : loop(r);
        }
        if (status == TW_OK && options->background) {
            return TW_OK;
        }
        status = finish(r, status);
    }
    if (status != TW_OK && r->done == 0) {
        twi_unmark_begun(call);
    }
    free_runner(r);
    return status;
}
