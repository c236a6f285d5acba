#include "service/worlds/run.h"

#include <inttypes.h>

#include "base/error.h"
#include "service/commands/broker.h"
#include "service/thread.h"
#include "service/worlds/step.h"
#include "tickwood/threads.h"

enum {
    LARGE_WORLD = 8 * TW_CHUNK_ROWS, /* entities that are worth a pool of threads */
    BILLING_NANOSECONDS = 1000000000
};

typedef struct runner {
    twi_served *served;
    twi_run_options options;
    twi_route_call *call; /* NULL in the background */
    twi_bill bill;
    tw_world *draft; /* that `until` was compiled on */
    tw_expr *until;
    int64_t done;
    twi_run_status ending;
} runner;

static void free_runner(runner *r) {
    tw_expr_destroy(&r->until);
    tw_destroy(&r->draft);
    twi_served_release(r->served);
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
        twi_wait(&served->changed, &served->lock);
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

/* The ticks that ran are made durable even after a failure, whose message wins. */
static tw_status finish(runner *r, tw_status status) {
    twi_served *served = r->served;
    if (status != TW_OK && r->done > 0) {
        tw_fail(status, "%s (the %" PRId64 " ticks before it stand)", tw_error(), r->done);
    }
    twi_error failure;
    twi_keep_error(status, &failure);
    tear_down(r);
    tw_status saved = twi_save_bill(&r->bill);
    if (saved == TW_OK && served->storage.history == TWI_DURABLE) {
        saved = tw_store_sync(served->service->store);
    }
    status = status == TW_OK ? saved : twi_restore_error(&failure);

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

static bool is_unwanted(const runner *r) {
    const twi_served *served = r->served;
    return served->stop_wanted || served->removed || served->service->interrupted ||
           twi_check_actor(r->bill.actor) != TW_OK ||
           (r->call && twi_report_progress(r->call, r->done, r->options.steps) != TW_OK);
}

static tw_status take_step(runner *r) {
    twi_served *served = r->served;
    if (served->removed) {
        r->ending = TWI_STOPPED;
        return TW_OK;
    }
    TW_TRY(twi_charge(&r->bill, 0, (int64_t)twi_max(tw_entity_count(served->live), 1)));
    int64_t tick = tw_tick(served->live);
    tw_status status = twi_step_served(served);
    r->done += tw_tick(served->live) - tick;
    bool holds = false;
    if (status == TW_OK && r->until) {
        status = tw_expr_holds(r->until, served->live, &holds);
    }
    r->ending = holds ? TWI_UNTIL : TWI_COMPLETED;
    return status;
}

static tw_status loop(runner *r) {
    uint64_t billed = twi_nanoseconds();
    while (r->ending == TWI_COMPLETED && r->done < r->options.steps) {
        if (is_unwanted(r)) {
            r->ending = TWI_STOPPED;
            break;
        }
        twi_take_turn(r->served);
        tw_status status = take_step(r);
        twi_end_turn(r->served);
        TW_TRY(status);
        if (twi_is_owing(&r->bill) && twi_nanoseconds() - billed > BILLING_NANOSECONDS) {
            TW_TRY(twi_save_bill(&r->bill));
            billed = twi_nanoseconds();
        }
    }
    return TW_OK;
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
    *r = (runner){.served = twi_served_hold(call->served),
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
