#include "model/rollout.h"
#include "ecs/world.h"

#include <math.h>
#include <stdatomic.h>

#include "base/error.h"
#include "model/episode.h"
#include "model/params.h"
#include "sim/schedule.h"
#include "tickwood/tickwood.h"

typedef struct recording {
    tw_episode episode;
    TWI_ARRAY(int64_t) ticks;
    TWI_ARRAY(double) values;
} recording;

struct tw_rollout {
    tw_world *start; /* a snapshot, with the parameters set */
    const tw_metrics *metrics;
    tw_metrics *own_metrics;
    tw_expr *until;
    recording *recordings;
    size_t count;
};

typedef struct run {
    tw_rollout *rollout;
    const tw_rollout_options *options;
    atomic_size_t values;        /* recorded so far */
    atomic_size_t first_failure; /* episodes after it give up, so the error is the same each time */
} run;

static tw_status fail_too_large(void) {
    return tw_fail(TW_LIMIT,
                   "a rollout may give at most %d values; measure less often with `every`",
                   TW_MAX_ROLLOUT_VALUES);
}

typedef struct playing {
    run *shared;
    size_t index;
} playing;

static tw_status before_step(const tw_world *world, void *user) {
    const playing *p = user;
    const tw_rollout_options *options = p->shared->options;
    if (atomic_load(&p->shared->first_failure) < p->index) {
        return tw_set_error(TW_STOPPED, NULL);
    }
    return options->before_step ? options->before_step(world, options->user) : TW_OK;
}

static tw_status measure(const tw_world *world, void *user) {
    const playing *p = user;
    run *shared = p->shared;
    recording *record = &shared->rollout->recordings[p->index];
    const tw_allocator *allocator = tw_world_allocator(world);
    size_t count = tw_metrics_count(shared->rollout->metrics);
    if (atomic_fetch_add(&shared->values, count + 2) + count + 2 > TW_MAX_ROLLOUT_VALUES) {
        return fail_too_large();
    }
    TW_TRY(TWI_RESERVE(allocator, &record->ticks, 1));
    TW_TRY(TWI_RESERVE(allocator, &record->values, count + 1));
    TW_TRY(tw_metrics_read(shared->rollout->metrics, world,
                           record->values.items + record->values.count));
    record->values.count += count;
    record->ticks.items[record->ticks.count++] = tw_tick(world) - 1;
    return TW_OK;
}

static tw_status play(run *shared, size_t index, tw_world *world) {
    const tw_rollout_options *options = shared->options;
    recording *record = &shared->rollout->recordings[index];
    tw_episode *episode = &record->episode;
    twi_episode_plan plan = {options->steps, options->every, shared->rollout->until,
                             before_step,    measure,        &(playing){shared, index}};
    TW_TRY(twi_play_episode(world, &plan, episode));
    episode->hash = tw_hash(world);
    episode->row_count = record->ticks.count;
    episode->ticks = record->ticks.items;
    episode->values = record->values.items;
    return TW_OK;
}

static tw_status run_episode(size_t index, void *user) {
    run *shared = user;
    size_t failure = atomic_load(&shared->first_failure);
    if (failure < index) {
        return TW_OK;
    }
    uint64_t seed = shared->options->seeds[index];
    shared->rollout->recordings[index].episode.seed = seed;
    tw_world *world = NULL;
    tw_fork_options options = {.seed = seed, .reseed = true};
    tw_status status = tw_fork(shared->rollout->start, &options, &world);
    if (status == TW_OK) {
        world->is_expendable = true;
        status = play(shared, index, world);
    }
    tw_destroy(&world);
    while (status != TW_OK && index < failure &&
           !atomic_compare_exchange_weak(&shared->first_failure, &failure, index)) {
    }
    return twi_at(status, "seed %llu", (unsigned long long)seed);
}

static tw_status check_options(const tw_rollout_options *options) {
    if (options->seed_count == 0 || options->steps < 1 || options->every < 0) {
        return tw_fail(TW_INVALID, "a rollout needs at least one seed and one step, and `every` "
                                   "may not be negative");
    }
    if (options->seed_count > TW_MAX_EPISODES) {
        return tw_fail(TW_LIMIT, "a rollout may have at most %d episodes", TW_MAX_EPISODES);
    }
    return TW_OK;
}

static tw_status set_start(tw_rollout *rollout, tw_world *fork, const tw_rollout_options *options,
                           const json_t *params) {
    TW_TRY(twi_change_params(fork, params));
    TW_TRY(twi_bind_all(fork)); /* once, so that no episode has to */
    if (options->seed_count > 1) {
        TW_TRY(tw_set_threads(fork, 1)); /* the episodes already fill the threads */
    }
    return tw_snapshot(fork, &rollout->start);
}

static tw_status prepare(tw_rollout *rollout, const tw_world *world,
                         const tw_rollout_options *options, const json_t *params) {
    tw_world *fork;
    TW_TRY(tw_fork(world, NULL, &fork));
    tw_status status = set_start(rollout, fork, options, params);
    tw_destroy(&fork);
    TW_TRY(status);
    if (!options->metrics) {
        TW_TRY(tw_metrics_create(rollout->start, NULL, 0, &rollout->own_metrics));
    }
    rollout->metrics = options->metrics ? options->metrics : rollout->own_metrics;
    if (options->until) {
        status =
            tw_model_compile(rollout->start, options->until, TW_EXPR_CONDITION, &rollout->until);
        TW_TRY(twi_at(status, "until"));
    }
    double rows = ceil((double)options->steps / fmax((double)options->every, 1));
    double columns = (double)tw_metrics_count(rollout->metrics) + 2;
    if (!options->until && rows * columns * (double)options->seed_count > TW_MAX_ROLLOUT_VALUES) {
        return fail_too_large();
    }
    rollout->recordings = twi_alloc_zeroed(tw_world_allocator(rollout->start),
                                           options->seed_count * sizeof(recording));
    rollout->count = rollout->recordings ? options->seed_count : 0;
    return rollout->recordings ? TW_OK : TW_NO_MEMORY;
}

tw_status twi_run_rollout(const tw_world *world, const tw_rollout_options *options,
                          const json_t *params, tw_rollout **rollout) {
    *rollout = NULL;
    TW_TRY(check_options(options));
    *rollout = twi_alloc_zeroed(NULL, sizeof **rollout);
    tw_status status = *rollout ? prepare(*rollout, world, options, params) : TW_NO_MEMORY;
    if (status == TW_OK) {
        run shared = {.rollout = *rollout, .options = options, .first_failure = SIZE_MAX};
        status = tw_parallel(options->seed_count, options->threads, run_episode, &shared);
    }
    if (status != TW_OK) {
        tw_rollout_destroy(rollout);
    }
    return status;
}

tw_status tw_rollout_run(const tw_world *world, const tw_rollout_options *options,
                         tw_rollout **rollout) {
    json_t *params;
    *rollout = NULL;
    TW_TRY(twi_json_parse_object(options->params, "params", &params));
    tw_status status = twi_run_rollout(world, options, params, rollout);
    json_decref(params);
    return status;
}

void tw_rollout_destroy(tw_rollout **rollout) {
    tw_rollout *doomed = *rollout;
    if (!doomed) {
        return;
    }
    const tw_allocator *allocator = doomed->start ? tw_world_allocator(doomed->start) : NULL;
    for (size_t i = 0; i < doomed->count; i++) {
        TWI_ARRAY_FREE(allocator, &doomed->recordings[i].ticks);
        TWI_ARRAY_FREE(allocator, &doomed->recordings[i].values);
    }
    twi_free(allocator, doomed->recordings, doomed->count * sizeof(recording));
    tw_expr_destroy(&doomed->until);
    tw_metrics_destroy(&doomed->own_metrics);
    tw_destroy(&doomed->start);
    twi_free(NULL, doomed, sizeof *doomed);
    *rollout = NULL;
}

const tw_episode *tw_rollout_episode(const tw_rollout *rollout, size_t index) {
    return index < rollout->count ? &rollout->recordings[index].episode : NULL;
}

const tw_metrics *tw_rollout_metrics(const tw_rollout *rollout) {
    return rollout->metrics;
}

static void put_rows(twi_writer *writer, const tw_metrics *metrics, const tw_episode *episode) {
    const double *value = episode->values;
    for (size_t row = 0; row < episode->row_count; row++) {
        twi_put_open(writer, NULL, '{');
        twi_put_item_member(writer, "seed", TW_U64, &episode->seed);
        twi_put_int(writer, "tick", episode->ticks[row]);
        for (size_t i = 0; i < tw_metrics_count(metrics); i++, value++) {
            twi_put_json_key(writer, tw_metrics_name(metrics, i));
            if (isnan(*value)) {
                twi_put_literal(writer, "null");
            } else {
                twi_put_json_item(writer, TW_F64, value);
            }
        }
        twi_put_u8(writer, '}');
    }
}

void twi_put_episodes(twi_writer *out, const tw_rollout *rollout) {
    const tw_episode *episode;
    twi_put_open(out, "episodes", '[');
    for (size_t i = 0; (episode = tw_rollout_episode(rollout, i)); i++) {
        twi_put_open(out, NULL, '{');
        twi_put_item_member(out, "seed", TW_U64, &episode->seed);
        twi_put_int(out, "steps", episode->steps);
        twi_put_bool(out, "reached", episode->reached);
        twi_put_hash(out, "hash", episode->hash);
        twi_put_close(out, '}');
    }
    twi_put_close(out, ']');
}

tw_status tw_rollout_json(const tw_rollout *rollout, tw_bytes *json) {
    twi_writer writer = {.bytes = json};
    size_t start = json->size;
    twi_put_literal(&writer, "{\"metrics\":[");
    for (size_t i = 0; i < tw_metrics_count(rollout->metrics); i++) {
        twi_put_json_comma(&writer);
        twi_put_json_string(&writer, tw_metrics_name(rollout->metrics, i));
    }
    twi_put_close(&writer, ']');
    twi_put_episodes(&writer, rollout);
    twi_put_open(&writer, "rows", '[');
    for (size_t i = 0; i < rollout->count; i++) {
        put_rows(&writer, rollout->metrics, tw_rollout_episode(rollout, i));
    }
    twi_put_literal(&writer, "]}");
    return twi_end_json(&writer, start);
}
