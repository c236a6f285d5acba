#include "cli/sweep/sweep.h"

#include <ctype.h>

#include "base/error.h"
#include "base/hash.h"
#include "cli/signals.h"
#include "cli/sweep/episodes.h"
#include "cli/sweep/results.h"
#include "cli/terminal.h"
#include "cli/values.h"
#include "cli/worlds.h"
#include "format/names.h"
#include "model/idle.h"
#include "model/params.h"
#include "tickwood/rollout.h"
#include "tickwood/tickwood.h"

typedef struct sweep {
    tw_library *library;
    json_t *model;
    cli_texts expressions;
    twi_sweep_plan plan;
    twi_sweep_episode trial; /* with the defaults, to learn of the model and to check the rest */
    cli_design design;
    json_t *columns;
    tw_bytes checkpoint; /* its path */
    cli_episodes episodes;
    cli_results results;
} sweep;

/* The length of the name in NAME=EXPR, or 0 if the text is an expression alone. */
static size_t name_length(const char *text) {
    size_t length = 0;
    while (isalnum((unsigned char)text[length]) || text[length] == '_') {
        length++;
    }
    return text[length] == '=' && text[length + 1] != '=' ? length : 0;
}

static tw_status make_plan(const cli_args *args, sweep *job) {
    TW_TRY(tw_library_create(&job->library));
    cli_texts plugins = cli_all_given(args, "--plugin"), metrics = cli_all_given(args, "--expr");
    for (size_t i = 0; i < plugins.count; i++) {
        TW_TRY(tw_library_load(job->library, plugins.items[i]));
    }
    TW_TRY(cli_parse_value(cli_find_option(args, "MODEL"), cli_given(args, "MODEL"),
                           cli_given(args, "--encoding"), &job->model));
    TW_TRY(TWI_RESERVE(NULL, &job->expressions, metrics.count));
    for (size_t i = 0; i < metrics.count; i++) {
        size_t length = name_length(metrics.items[i]);
        job->expressions.items[job->expressions.count++] = metrics.items[i] + length + (length > 0);
    }
    uint64_t steps = cli_amount(args, "--steps", 1);
    job->plan = (twi_sweep_plan){.library = job->library,
                                 .model = job->model,
                                 .steps = (int64_t)steps,
                                 .every = (int64_t)cli_amount(args, "--every", steps),
                                 .until = cli_given(args, "--until"),
                                 .metrics = job->expressions.items,
                                 .metric_count = job->expressions.count};
    return TW_OK;
}

static tw_status add_column(json_t *columns, const char *name, size_t length) {
    for (size_t i = 0; i < json_array_size(columns); i++) {
        const char *other = json_string_value(json_array_get(columns, i));
        if (strlen(other) == length && memcmp(other, name, length) == 0) {
            return tw_fail(TW_INVALID,
                           "two columns would be called %s: rename one with --expr "
                           "NAME=EXPR",
                           other);
        }
    }
    return json_array_append_new(columns, json_stringn(name, length)) == 0 ? TW_OK
                                                                           : twi_no_memory();
}

static tw_status name_columns(const cli_args *args, sweep *job) {
    size_t count = tw_metrics_count(job->trial.metrics);
    if (count == 0) {
        return tw_fail(TW_NOT_FOUND, "the model has no metrics of its own: give one with --expr");
    }
    job->columns = json_array();
    TWI_JSON_EACH(cli_episode_params(&job->design, 0), member) {
        char name[TWI_COLUMN_NAME];
        size_t length = twi_column_name(TWI_PARAMS, json_object_iter_key(member), name);
        TW_TRY(add_column(job->columns, name, length));
    }
    TW_TRY(add_column(job->columns, "seed", strlen("seed")));
    TW_TRY(add_column(job->columns, "tick", strlen("tick")));
    cli_texts given = cli_all_given(args, "--expr");
    for (size_t i = 0; i < count; i++) {
        const char *text = given.count ? given.items[i] : tw_metrics_name(job->trial.metrics, i);
        size_t length = given.count ? name_length(text) : 0;
        TW_TRY(add_column(job->columns, text, length > 0 ? length : strlen(text)));
    }
    return add_column(job->columns, "hash", strlen("hash"));
}

static tw_status check_size(const sweep *job) {
    int64_t rows = (job->plan.steps - 1) / job->plan.every + 1;
    double values = (double)rows * (double)cli_episode_count(&job->design) *
                    (double)(tw_metrics_count(job->trial.metrics) + 2);
    if (!job->plan.until && values > TW_MAX_ROLLOUT_VALUES) {
        return tw_fail(TW_LIMIT, "a sweep may give at most %d values; measure less often",
                       TW_MAX_ROLLOUT_VALUES);
    }
    return TW_OK;
}

/* A hash of all that an episode's rows depend on, apart from its parameters and its seed. */
static tw_status identify(const sweep *job, uint64_t *identity) {
    const twi_sweep_plan *plan = &job->plan;
    twi_writer text = {.bytes = &(tw_bytes){0}};
    twi_put_json(&text, plan->model);
    twi_put_hash(&text, "start", tw_hash(job->trial.world));
    twi_put_int(&text, "steps", plan->steps);
    twi_put_int(&text, "every", plan->every);
    twi_put_text(&text, "until", plan->until);
    for (size_t i = 0; i < tw_metrics_count(job->trial.metrics); i++) {
        twi_put_text(&text, "metric", tw_metrics_name(job->trial.metrics, i));
    }
    *identity = twi_hash(text.bytes->data, text.bytes->size);
    tw_bytes_free(text.bytes);
    return text.status;
}

/* A sweep into a file always has a checkpoint, so that nobody learns too late that they need one.
 */
static tw_status prepare_episodes(const cli_args *args, sweep *job) {
    twi_writer path = {.bytes = &job->checkpoint};
    if (cli_given(args, "--checkpoint")) {
        twi_print(&path, "%s", cli_given(args, "--checkpoint"));
    } else if (job->results.ordinary_file) {
        twi_print(&path, "%s.checkpoint", cli_given(args, "--out"));
    }
    TW_TRY(path.status);
    uint64_t identity;
    TW_TRY(identify(job, &identity));
    twi_close_sweep_episode(&job->trial);
    job->episodes = (cli_episodes){.plan = &job->plan, .design = &job->design};
    TW_TRY(cli_prepare_episodes(&job->episodes, (const char *)job->checkpoint.data, identity));
    if (job->episodes.finished > 0) {
        cli_warn("%zu of %zu episodes are already in %s", job->episodes.finished,
                 job->episodes.all.count, (const char *)job->checkpoint.data);
    }
    return TW_OK;
}

static tw_status warn_of_idle(const tw_world *world) {
    tw_bytes warning = {0};
    tw_status status = twi_warn_of_idle(world, &warning);
    if (warning.size > 0) {
        cli_warn("warning: %s", (const char *)warning.data);
    }
    tw_bytes_free(&warning);
    return status;
}

static tw_status run(cli_session *session, sweep *job) {
    const cli_args *args = session->args;
    if (cli_given(args, "--url")) {
        return cli_misuse(session, tw_fail(TW_INVALID, "a sweep runs here, and not on a server"));
    }
    TW_TRY(make_plan(args, job));
    TW_TRY(twi_open_sweep_episode(&job->plan, NULL, 0, &job->trial));
    TW_TRY(cli_read_design(args, job->trial.world, &job->design));
    TW_TRY(name_columns(args, job));
    TW_TRY(check_size(job));
    TW_TRY(warn_of_idle(job->trial.world));
    cli_catch_signals(false);
    TW_TRY(cli_results_open(session, &job->results));
    TW_TRY(prepare_episodes(args, job));
    uint64_t threads = twi_min(cli_amount(args, "--threads", 0), TW_MAX_THREADS);
    TW_TRY(cli_play_episodes(&job->episodes, (uint32_t)threads));
    TW_TRY(cli_results_start(&job->results, job->columns));
    for (size_t i = 0; i < job->episodes.all.count; i++) {
        TW_TRY(cli_results_add(&job->results, cli_episode_params(&job->design, i),
                               cli_episode_seed(&job->design, i),
                               (const char *)job->episodes.all.items[i].rows.data));
    }
    return TW_OK;
}

tw_status cli_run_sweep(cli_session *session) {
    const cli_args *args = session->args;
    if (cli_given(args, "--data")) {
        cli_warn("warning: sweep stores nothing, whatever --data says; Python's tw.sweep can");
    }
    sweep job = {0};
    tw_status status = run(session, &job);
    status = cli_results_close(&job.results, status);
    if (status == TW_OK && job.results.ordinary_file) {
        cli_say("Wrote %zu row%s to %s.", job.results.rows, cli_plural((long long)job.results.rows),
                cli_given(args, "--out"));
    }
    cli_episodes_free(&job.episodes, status != TW_OK || cli_given(args, "--checkpoint"));
    tw_bytes_free(&job.checkpoint);
    json_decref(job.columns);
    cli_design_free(&job.design);
    twi_close_sweep_episode(&job.trial);
    TWI_ARRAY_FREE(NULL, &job.expressions);
    json_decref(job.model);
    tw_library_destroy(&job.library);
    return cli_place_in_model(status, cli_given(args, "MODEL"), cli_given(args, "--encoding"));
}
