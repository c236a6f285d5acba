/* Steps, runs, their events, and rollouts. */
#include "base/error.h"
#include "model/rollout.h"
#include "service/request/table.h"
#include "service/routes/shapes.h"
#include "service/worlds/events.h"
#include "service/worlds/run.h"
#include "tickwood/threads.h"

/* A step has no `args`, and so is a run with every default. */
static tw_status run(twi_route_call *call) {
    twi_run_options options = {
        .steps = twi_int_member(call->args, "num_steps", 1),
        .until = twi_text_member(call->args, "until"),
        .threads = (uint32_t)twi_int_member(call->args, "threads", 0),
        .profile = twi_flag_member(call->args, "profile"),
        .background = twi_flag_member(call->args, "background"),
    };
    return twi_run_world(call, &options);
}

static tw_status get_run(twi_route_call *call) {
    twi_served *served = call->served;
    twi_mutex_lock(&served->lock);
    bool has_run = served->run.status != TWI_NEVER_RUN;
    if (has_run) {
        twi_put_run(&call->out, served);
    }
    twi_mutex_unlock(&served->lock);
    return has_run ? TW_OK
                   : tw_fail(TW_NOT_FOUND, "the world \"%s\" has not run since the server started",
                             served->name);
}

static tw_status stop(twi_route_call *call) {
    call->served->cancellations += twi_flag_member(call->args, "all");
    twi_begin_reply(call);
    twi_put_bool(&call->out, "stopped", twi_stop_run(call->served));
    twi_put_close(&call->out, '}');
    return TW_OK;
}

static tw_status get_events(twi_route_call *call) {
    TW_TRY(twi_events_open(call->served, call->actor, call->request->last_event_id,
                           &call->reply->events));
    call->entered = false;
    call->reply->content_type = "text/event-stream";
    return TW_OK;
}

/* ---- Rollouts ---- */

typedef struct rolling {
    twi_route_call *call;
    tw_rollout_options options;
    TWI_ARRAY(uint64_t) seeds;
    tw_rollout *rollout;
    twi_mutex lock; /* over the call and what follows, for the episodes' threads */
    int64_t ticks, total;
} rolling;

static const twi_json_shape seed_list = {.kind = TWI_A_LIST,
                                         .of = TWI_SHAPE(TWI_AN_INTEGER, .most = INT64_MAX)};
static const twi_json_shape seed_range = {
    .kind = TWI_AN_OBJECT,
    .of = TWI_MEMBERS(TWI_MUST("from", TWI_AN_INTEGER, "", .most = INT64_MAX),
                      TWI_MUST("to", TWI_AN_INTEGER, "", .most = INT64_MAX))};

static tw_status read_seeds(rolling *r) {
    const json_t *seeds = twi_given(r->call->args, "seeds");
    bool is_range = json_is_object(seeds);
    TW_TRY(twi_at(twi_check_shape(is_range ? &seed_range : &seed_list, seeds), "seeds"));
    int64_t from = twi_int_member(seeds, "from", 0), to = twi_int_member(seeds, "to", 0);
    uint64_t count = !is_range ? json_array_size(seeds) : to < from ? 0 : (uint64_t)(to - from) + 1;
    if (count == 0 || count > TW_MAX_EPISODES) {
        return tw_fail(count ? TW_LIMIT : TW_INVALID, "a rollout takes 1 to %d seeds",
                       TW_MAX_EPISODES);
    }
    TW_TRY(TWI_RESERVE(NULL, &r->seeds, count));
    for (size_t i = 0; i < count; i++) {
        r->seeds.items[i] =
            is_range ? (uint64_t)from + i : (uint64_t)twi_int_value(json_array_get(seeds, i));
    }
    r->options.seeds = r->seeds.items;
    r->options.seed_count = count;
    r->total =
        r->options.steps <= INT64_MAX / (int64_t)count ? r->options.steps * (int64_t)count : 0;
    return TW_OK;
}

static tw_status before_step(const tw_world *episode, void *user) {
    rolling *r = user;
    twi_restart_time_limit(r->call->watch);
    twi_mutex_lock(&r->lock);
    tw_status status = twi_report_progress(r->call, r->ticks++, r->total);
    if (status == TW_OK) {
        status = twi_charge(&r->call->bill, 0, (int64_t)twi_max(tw_entity_count(episode), 1));
    }
    twi_mutex_unlock(&r->lock);
    return status;
}

static tw_status put_rollout(twi_route_call *call, const tw_rollout *rollout) {
    static const char *const keys[] = {"seed", "tick"};
    twi_number_table table = {
        .call = call, .keys = keys, .key_count = 2, .metrics = tw_rollout_metrics(rollout)};
    size_t width = tw_metrics_count(table.metrics);
    const tw_episode *episode;
    TW_TRY(twi_begin_table(&table));
    for (size_t i = 0; (episode = tw_rollout_episode(rollout, i)); i++) {
        for (size_t row = 0; row < episode->row_count; row++) {
            TW_TRY(twi_put_table_row(&table,
                                     (int64_t[]){(int64_t)episode->seed, episode->ticks[row]},
                                     width > 0 ? episode->values + row * width : NULL));
        }
    }
    if (twi_end_table(&table)) {
        twi_put_episodes(&call->out, rollout);
        twi_put_warning(call);
        twi_put_close(&call->out, '}');
    }
    return TW_OK;
}

static tw_status run_episodes(rolling *r) {
    twi_route_call *call = r->call;
    r->options = (tw_rollout_options){
        .steps = twi_int_member(call->args, "num_steps", 1),
        .until = twi_text_member(call->args, "until"),
        .every = twi_int_member(call->args, "every", 1),
        .threads =
            twi_is_confined(call->actor) ? 1 : (uint32_t)twi_int_member(call->args, "threads", 0),
        .before_step = before_step,
        .user = r,
    };
    TW_TRY(read_seeds(r));
    TW_TRY(twi_load_view(call));
    const json_t *params = twi_given(call->args, "params");
    TW_TRY(twi_warn_of_start_params(call, call->view->world, params));
    TW_TRY(twi_charge(&call->bill, TWI_ROLLOUT_COST, 0));
    TW_TRY(twi_run_rollout(call->view->world, &r->options, params, &r->rollout));
    return put_rollout(call, r->rollout);
}

static tw_status roll_out(twi_route_call *call) {
    rolling r = {.call = call};
    twi_mutex_init(&r.lock);
    tw_status status = run_episodes(&r);
    twi_mutex_destroy(&r.lock);
    tw_rollout_destroy(&r.rollout);
    TWI_ARRAY_FREE(NULL, &r.seeds);
    return status;
}

/* clang-format off */
#define UNTIL                                                                                      \
    TWI_MAY("until", TWI_A_STRING, "An expression that ends it once it holds after a tick.")
#define THREADS TWI_MAY("threads", TWI_AN_INTEGER, "The results are the same with any number.",    \
                        .least = 1, .most = TW_MAX_THREADS)

static const twi_json_shape run_shape = {.kind = TWI_AN_OBJECT, .title = "Run", .of = TWI_MEMBERS(
    TWI_WORLD_SHOWN,
    TWI_MUST("run_id", TWI_A_STRING, "As in the tables."),
    TWI_MUST("status", TWI_A_STRING, "", .choices = "running|completed|until|stopped|failed"),
    TWI_MUST("num_steps", TWI_AN_INTEGER, "As asked for."),
    TWI_MUST("ticks_completed", TWI_AN_INTEGER, "So far."),
    TWI_MUST("commands_applied", TWI_AN_INTEGER, "So far."),
    TWI_MUST("commands_failed", TWI_AN_INTEGER, "The history says why."),
    TWI_MUST("final_tick", TWI_AN_INTEGER, "The world's next tick."),
    TWI_DURABLE_TICK,
    TWI_MUST("seconds", TWI_A_NUMBER, "So far."),
    TWI_MAY("error", TWI_A_STRING, "Why it failed."),
    TWI_MAY("profile", TWI_A_LIST, "Time per processor, if asked for.", .of = TWI_OBJECT_OF(
        TWI_MUST("name", TWI_A_STRING, ""),
        TWI_MUST("calls", TWI_AN_INTEGER, ""),
        TWI_MUST("seconds", TWI_A_NUMBER, "Summed over threads."))))};

const twi_route twi_run_routes[] = {
    {"POST", "/worlds/{world}/step", "step", "Run one tick", TWI_DRIVE, .retry = TWI_ONCE,
     .reply = &run_shape, .handle = run},

    {"POST", "/worlds/{world}/run", "run", "Run many ticks", TWI_DRIVE, .retry = TWI_ONCE,
     .body = TWI_OBJECT_OF(
         TWI_MAY("num_steps", TWI_AN_INTEGER, "How many ticks, at most: 1."),
         UNTIL, THREADS,
         TWI_MAY("profile", TWI_A_FLAG, "Time each processor."),
         TWI_MAY("background", TWI_A_FLAG, "Answer at once, and go on.")),
     .reply = &run_shape, .handle = run},

    {"GET", "/worlds/{world}/run", "get_run", "The run in progress, or the latest", TWI_READ,
     .reply = &run_shape, .handle = get_run},

    {"POST", "/worlds/{world}/stop", "stop", "End the run at its last whole tick", TWI_DRIVE,
     .frees_room = true,
     .body = TWI_OBJECT_OF(
         TWI_MAY("all", TWI_A_FLAG, "Also stop the queries, reports and rollouts in progress.")),
     .reply = TWI_OBJECT_OF(TWI_WORLD_SHOWN, TWI_MUST("stopped", TWI_A_FLAG, "There was a run.")),
     .handle = stop},

    {"GET", "/worlds/{world}/events", "get_events", "Server-sent events, one a tick", TWI_READ,
     .media = "text/event-stream", .handle = get_events},

    {"POST", "/worlds/{world}/rollout", "roll_out", "Run a future for each seed", TWI_ROLL_OUT,
     .only_reads = true,
     .body = TWI_OBJECT_OF(
         TWI_MUST("seeds", TWI_ANY_VALUE, "A list, or {from, to} with both ends included."),
         TWI_MUST("num_steps", TWI_AN_INTEGER, "Ticks in an episode, at most.", .least = 1),
         UNTIL, THREADS, TWI_AT_TICK,
         TWI_MAY("params", TWI_AN_OBJECT, "Parameters to set in every episode."),
         TWI_MAY("every", TWI_AN_INTEGER, "Measure every so many ticks, and the last.", .least = 1),
         TWI_MAY("format", TWI_A_STRING, "By default json.", .choices = TWI_TABLE_FORMATS)),
     .reply = TWI_OBJECT_OF(
         TWI_WORLD_SHOWN,
         TWI_MUST("columns", TWI_A_LIST, "seed, tick, and the metrics.", .of = TWI_STRINGS),
         TWI_MUST("rows", TWI_A_LIST, "By episode, then tick.", .of = TWI_OBJECTS),
         TWI_MUST("episodes", TWI_A_LIST, "", .of = TWI_OBJECT_OF(
             TWI_MUST("seed", TWI_AN_INTEGER, "", .most = INT64_MAX),
             TWI_MUST("steps", TWI_AN_INTEGER, "That it took."),
             TWI_MUST("reached", TWI_A_FLAG, "The expression ended it."),
             TWI_MUST("hash", TWI_A_STRING, "Of its last state."))),
         TWI_MAY("warning", TWI_A_STRING, "Some of the params can have no effect.")),
     .media = TWI_TABLE_MEDIA, .handle = roll_out},

    {0}};
/* clang-format on */
