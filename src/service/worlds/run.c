#include "service/worlds/run.h"

#include <inttypes.h>

#include "base/platform.h"
#include "service/commands/broker.h"
#include "service/thread.h"
#include "service/worlds/step.h"
#include "tickwood/threads.h"

enum {
    LARGE_WORLD = 8 * TW_CHUNK_ROWS, /* entities that are worth a pool of threads */
    BILLING_NANOSECONDS = 1000000000
};

typedef struct runner {
    twi_served *entry;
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
    twi_served_release(r->entry);
    twi_actor_release(r->bill.actor);
    free(r);
}

/* ---- The report ---- */

void twi_put_timing(twi_writer *out, const twi_processor_timing *timing) {
    twi_put_int(out, "calls", (int64_t)timing->calls);
    twi_put_seconds(out, "seconds", timing->nanoseconds);
}

void twi_put_run(twi_writer *out, const twi_served *entry) {
    static const char *const words[] = {[TWI_RUNNING] = "running",
                                        [TWI_COMPLETED] = "completed",
                                        [TWI_UNTIL] = "until",
                                        [TWI_STOPPED] = "stopped",
                                        [TWI_FAILED] = "failed"};
    const twi_run_report *run = &entry->run;
    twi_put_open(out, NULL, '{');
    twi_put_text(out, "world_id", entry->id.text);
    twi_put_text(out, "run_id", run->id.text);
    twi_put_text(out, "status", words[run->status]);
    twi_put_int(out, "num_steps", run->steps);
    twi_put_int(out, "ticks_completed", run->ticks_completed);
    twi_put_int(out, "commands_applied", run->commands_applied);
    twi_put_int(out, "commands_failed", run->commands_failed);
    twi_put_int(out, "final_tick", run->final_tick);
    twi_put_seconds(out, "seconds",
                    (run->status == TWI_RUNNING ? twi_nanoseconds() : run->ended) - run->began);
    twi_put_text(out, "error", run->error);
    if (run->profiled) {
        twi_put_open(out, "profile", '[');
        for (size_t i = 0; i < entry->timings.count; i++) {
            twi_put_open(out, NULL, '{');
            twi_put_text(out, "name", entry->timings.items[i].name);
            twi_put_timing(out, &entry->timings.items[i]);
            twi_put_close(out, '}');
        }
        twi_put_close(out, ']');
    }
    twi_put_close(out, '}');
}

static void keep_timings(twi_served *entry) {
    size_t count = tw_list_processors(entry->live, NULL, 0);
    tw_processor_info *infos = calloc(count + 1, sizeof *infos);
    twi_mutex_lock(&entry->lock);
    entry->timings.count = 0;
    if (infos && TWI_RESERVE(NULL, &entry->timings, count) == TW_OK) {
        entry->timings.count = tw_list_processors(entry->live, infos, count);
        for (size_t i = 0; i < count; i++) {
            twi_processor_timing *timing = &entry->timings.items[i];
            *timing = (twi_processor_timing){"", infos[i].calls, infos[i].nanoseconds};
            twi_copy_text(timing->name, sizeof timing->name, infos[i].name);
        }
        entry->run.profiled = true;
    }
    twi_mutex_unlock(&entry->lock);
    free(infos);
}

/* ---- Beginning and ending ---- */

/* A single step is waited for; a longer run is not. */
static tw_status claim(runner *r) {
    twi_served *entry = r->entry;
    twi_run_report *run = &entry->run;
    twi_mutex_lock(&entry->lock);
    while (run->status == TWI_RUNNING && run->steps <= 1) {
        twi_wait(&entry->changed, &entry->lock);
    }
    bool is_free = run->status != TWI_RUNNING;
    if (is_free) {
        free(run->error);
        *run = (twi_run_report){.status = TWI_RUNNING,
                                .steps = r->options.steps,
                                .final_tick = entry->tick,
                                .began = twi_nanoseconds()};
        tw_make_id(&run->id);
        entry->stop_wanted = false;
    }
    twi_mutex_unlock(&entry->lock);
    return is_free ? TW_OK
                   : tw_fail(TW_BUSY, "the world \"%s\" is running: stop it, or wait", entry->name);
}

static uint32_t thread_count(const runner *r) {
    if (twi_is_confined(r->bill.actor)) {
        return 1;
    }
    if (r->options.threads > 0) {
        return r->options.threads;
    }
    return tw_entity_count(r->entry->live) >= LARGE_WORLD ? tw_cpu_count() : 1;
}

static tw_status set_up(runner *r) {
    twi_served *entry = r->entry;
    if (entry->removed) {
        return twi_fail_removed(entry);
    }
    if (entry->storage.history == TWI_DURABLE) {
        tw_id id;
        TW_TRY(tw_store_begin_run(entry->service->store, entry->id.text, &id));
        twi_mutex_lock(&entry->lock);
        entry->run.id = id;
        twi_mutex_unlock(&entry->lock);
    }
    TW_TRY(tw_set_threads(entry->live, thread_count(r)));
    return r->options.profile ? tw_profile(entry->live, true) : TW_OK;
}

static void tear_down(runner *r) {
    twi_served *entry = r->entry;
    twi_take_turn(entry);
    if (r->options.profile) {
        keep_timings(entry);
        (void)tw_profile(entry->live, false);
    }
    (void)tw_set_threads(entry->live, 1);
    twi_end_turn(entry);
}

/* The ticks that ran are made durable even after a failure, whose message wins. */
static tw_status finish(runner *r, tw_status status) {
    twi_served *entry = r->entry;
    char message[TW_MAX_ERROR];
    if (status != TW_OK && r->done > 0) {
        tw_fail(status, "%s (the %" PRId64 " ticks before it stand)", tw_error(), r->done);
    }
    twi_copy_text(message, sizeof message, status == TW_OK ? "" : tw_error());
    tear_down(r);
    tw_status saved = twi_save_bill(&r->bill);
    if (saved == TW_OK && entry->storage.history == TWI_DURABLE) {
        saved = tw_store_sync(entry->service->store);
    }
    status = status == TW_OK ? saved : tw_set_error(status, message);

    twi_mutex_lock(&entry->lock);
    entry->run.status = status == TW_OK ? r->ending : TWI_FAILED;
    entry->run.error = status == TW_OK ? NULL : strdup(tw_error());
    entry->run.ended = twi_nanoseconds();
    if (r->call) {
        twi_put_run(&r->call->out, entry);
        r->call->bill.retry_after = r->bill.retry_after;
    }
    twi_wake_all(&entry->changed);
    twi_mutex_unlock(&entry->lock);
    return status;
}

bool twi_stop_run(twi_served *entry) {
    twi_mutex_lock(&entry->lock);
    bool was_running = entry->run.status == TWI_RUNNING;
    entry->stop_wanted = true;
    while (entry->run.status == TWI_RUNNING && entry->stop_wanted) {
        twi_wait(&entry->changed, &entry->lock);
    }
    twi_mutex_unlock(&entry->lock);
    return was_running;
}

/* ---- The loop ---- */

static bool is_unwanted(const runner *r) {
    const twi_served *entry = r->entry;
    return entry->stop_wanted || entry->removed || entry->service->interrupted ||
           twi_check_actor(r->bill.actor) != TW_OK ||
           (r->call && twi_report_progress(r->call, r->done, r->options.steps) != TW_OK);
}

static tw_status take_step(runner *r) {
    twi_served *entry = r->entry;
    if (entry->removed) {
        r->ending = TWI_STOPPED;
        return TW_OK;
    }
    TW_TRY(twi_charge(&r->bill, 0, (int64_t)twi_max(tw_entity_count(entry->live), 1)));
    int64_t tick = tw_tick(entry->live);
    tw_status status = twi_step_served(entry);
    r->done += tw_tick(entry->live) - tick;
    bool holds = false;
    if (status == TW_OK && r->until) {
        status = tw_expr_holds(r->until, entry->live, &holds);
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
        twi_take_turn(r->entry);
        tw_status status = take_step(r);
        twi_end_turn(r->entry);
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
    tw_service *service = r->entry->service;
    (void)finish(r, loop(r));
    twi_actor_leave(r->bill.actor);
    free_runner(r);
    count_background(service, -1);
    return NULL;
}

/* On success the thread owns the runner, and the call's place among its actor's requests. */
static tw_status detach(runner *r) {
    twi_route_call *call = r->call;
    twi_mutex_lock(&r->entry->lock);
    twi_put_run(&call->out, r->entry);
    twi_mutex_unlock(&r->entry->lock);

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
    if (r->options.background && r->entry->service->options.short_lived) {
        return tw_fail(TW_UNSUPPORTED, "a run in the background needs a server");
    }
    TW_TRY(twi_served_load(r->entry));
    if (r->options.until) {
        TW_TRY(twi_make_draft(r->entry, &r->draft));
        tw_status status =
            tw_model_compile(r->draft, r->options.until, TW_EXPR_CONDITION, &r->until);
        if (status != TW_OK) {
            return tw_fail(status, "until: %s", tw_error());
        }
    }
    TW_TRY(twi_mark_begun(r->call));
    return claim(r);
}

tw_status twi_run_world(twi_route_call *call, const twi_run_options *options) {
    runner *r = malloc(sizeof *r);
    if (!r) {
        return twi_no_memory();
    }
    *r = (runner){.entry = twi_served_hold(call->entry),
                  .options = *options,
                  .call = call,
                  .bill.actor = twi_actor_hold(call->actor),
                  .ending = TWI_COMPLETED};
    tw_status status = prepare(r);
    if (status == TW_OK) {
        twi_take_turn(r->entry);
        status = set_up(r);
        twi_end_turn(r->entry);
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
