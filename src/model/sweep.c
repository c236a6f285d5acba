#include "model/sweep.h"

#include <inttypes.h>
#include <math.h>

#include "base/error.h"
#include "ecs/world.h"
#include "model/episode.h"
#include "tickwood/tickwood.h"

static tw_status start(const twi_sweep_plan *plan, const json_t *params, tw_world *world) {
    if (json_is_string(plan->model)) {
        return twi_start_named(world, plan->library, json_string_value(plan->model), params);
    }
    json_t *file = json_deep_copy(plan->model); /* since starting tidies it */
    tw_status status =
        file ? twi_start_declared(world, plan->library, file, params) : twi_no_memory();
    json_decref(file);
    return twi_last_error()->path[0] ? twi_in_member(status, "model") : status;
}

tw_status twi_open_sweep_episode(const twi_sweep_plan *plan, const json_t *params, uint64_t seed,
                                 twi_sweep_episode *episode) {
    *episode = (twi_sweep_episode){0};
    TW_TRY(tw_create(&(tw_world_options){.seed = seed}, &episode->world));
    TW_TRY(start(plan, params, episode->world));
    TW_TRY(tw_metrics_create(episode->world, plan->metrics, plan->metric_count, &episode->metrics));
    if (!plan->until) {
        return TW_OK;
    }
    return twi_at(tw_model_compile(episode->world, plan->until, TW_EXPR_CONDITION, &episode->until),
                  "until");
}

void twi_close_sweep_episode(twi_sweep_episode *episode) {
    tw_expr_destroy(&episode->until);
    tw_metrics_destroy(&episode->metrics);
    tw_destroy(&episode->world);
}

typedef struct measuring {
    const twi_sweep_episode *episode;
    twi_writer rows;
    size_t values;
} measuring;

static tw_status check_interrupt(const tw_world *world, void *user) {
    (void)world, (void)user;
    return tw_check_interrupt();
}

static tw_status take_row(const tw_world *world, void *user) {
    measuring *so_far = user;
    twi_writer *rows = &so_far->rows;
    size_t count = tw_metrics_count(so_far->episode->metrics);
    so_far->values += count + 2;
    if (so_far->values > TW_MAX_ROLLOUT_VALUES) {
        return tw_fail(TW_LIMIT, "an episode may give at most %d values; measure less often",
                       TW_MAX_ROLLOUT_VALUES);
    }
    double values[TW_MAX_METRICS];
    TW_TRY(tw_metrics_read(so_far->episode->metrics, world, values));
    twi_put_open(rows, NULL, '[');
    twi_print(rows, "%" PRId64 ",", tw_tick(world) - 1);
    for (size_t i = 0; i < count; i++) {
        if (isnan(values[i])) {
            twi_put_literal(rows, "null");
        } else {
            twi_put_json_item(rows, TW_F64, &values[i]);
        }
        twi_put_u8(rows, ',');
    }
    twi_print(rows, "\"%016" PRIx64 "\"]", tw_hash(so_far->episode->world));
    return rows->status;
}

tw_status twi_play_sweep_episode(const twi_sweep_plan *plan, const json_t *params, uint64_t seed,
                                 tw_bytes *rows, size_t *values) {
    twi_sweep_episode episode;
    measuring so_far = {.episode = &episode, .rows = {.bytes = rows}};
    size_t start_size = rows->size;
    tw_status status = twi_open_sweep_episode(plan, params, seed, &episode);
    if (status == TW_OK) {
        episode.world->is_expendable = true;
        twi_episode_plan steps = {plan->steps,     plan->every, episode.until,
                                  check_interrupt, take_row,    &so_far};
        twi_put_u8(&so_far.rows, '[');
        status = twi_play_episode(episode.world, &steps, &(tw_episode){0});
        twi_put_u8(&so_far.rows, ']');
    }
    twi_close_sweep_episode(&episode);
    *values = so_far.values;
    TW_TRY(status);
    return twi_end_json(&so_far.rows, start_size);
}
