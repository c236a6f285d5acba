#include "cli/sweep/episodes.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/hash.h"
#include "base/platform.h"
#include "cli/progress.h"
#include "cli/rows.h"
#include "cli/signals.h"
#include "tickwood/interrupt.h"
#include "tickwood/rollout.h"
#include "tickwood/threads.h"

/* ---- Resuming ---- */

typedef struct resuming {
    cli_episodes *episodes;
    cli_sweep_episode **by_key; /* sorted */
} resuming;

static int compare_keys(const void *a, const void *b) {
    uint64_t left = (*(cli_sweep_episode *const *)a)->key;
    uint64_t right = (*(cli_sweep_episode *const *)b)->key;
    return (left > right) - (left < right);
}

/* A design may repeat an episode, so several may have the key. */
static tw_status take_finished(void *user, uint64_t key, const char *rows) {
    resuming *resumed = user;
    size_t count = resumed->episodes->all.count;
    cli_sweep_episode *wanted = &(cli_sweep_episode){.key = key}, **first = resumed->by_key;
    cli_sweep_episode **found = bsearch(&wanted, first, count, sizeof *first, compare_keys);
    while (found && found > first && found[-1]->key == key) {
        found--;
    }
    for (; found && found < first + count && (*found)->key == key && !(*found)->rows.data;
         found++) {
        TW_TRY(tw_bytes_append(&(*found)->rows, rows, strlen(rows) + 1));
        resumed->episodes->finished++;
    }
    return TW_OK;
}

static tw_status resume(cli_episodes *episodes, const char *path, uint64_t identity) {
    size_t count = episodes->all.count;
    resuming resumed = {episodes, twi_alloc(NULL, count * sizeof(cli_sweep_episode *))};
    if (!resumed.by_key) {
        return TW_NO_MEMORY;
    }
    for (size_t i = 0; i < count; i++) {
        resumed.by_key[i] = &episodes->all.items[i];
    }
    qsort(resumed.by_key, count, sizeof(cli_sweep_episode *), compare_keys);
    tw_status status =
        cli_checkpoint_open(&episodes->checkpoint, path, identity, take_finished, &resumed);
    twi_free(NULL, resumed.by_key, count * sizeof(cli_sweep_episode *));
    return status;
}

/* A sum, so that the order in which the parameters were given makes no difference. */
static tw_status hash_params(const json_t *params, uint64_t *hash) {
    tw_bytes text = {0};
    twi_writer writer = {.bytes = &text};
    *hash = 0;
    TWI_JSON_EACH(params, member) {
        text.size = 0;
        twi_print(&writer, "%s=", json_object_iter_key(member));
        twi_put_json(&writer, json_object_iter_value(member));
        *hash += twi_hash(text.data, text.size);
    }
    tw_bytes_free(&text);
    return writer.status;
}

tw_status cli_prepare_episodes(cli_episodes *episodes, const char *checkpoint, uint64_t identity) {
    size_t count = cli_episode_count(episodes->design);
    TW_TRY(TWI_RESERVE(NULL, &episodes->all, count));
    for (size_t i = 0; i < count; i++) {
        uint64_t words[2] = {cli_episode_seed(episodes->design, i)};
        TW_TRY(hash_params(cli_episode_params(episodes->design, i), &words[1]));
        episodes->all.items[episodes->all.count++] =
            (cli_sweep_episode){.key = twi_hash(words, sizeof words)};
    }
    return checkpoint ? resume(episodes, checkpoint, identity) : TW_OK;
}

/* ---- Playing ---- */

typedef struct playing {
    cli_episodes *episodes;
    size_t resumed;
    atomic_bool has_failed;
    twi_mutex lock; /* of what follows, and of the episodes' count and checkpoint */
    twi_error failure;
    size_t values;
    cli_progress progress;
} playing;

static bool should_stop(void *user) {
    playing *all = user;
    return atomic_load_explicit(&all->has_failed, memory_order_relaxed) || cli_caught_signal();
}

static tw_status note_finished(playing *all, const cli_sweep_episode *episode, size_t values) {
    cli_episodes *episodes = all->episodes;
    all->values += values;
    if (all->values > TW_MAX_ROLLOUT_VALUES) {
        return tw_fail(TW_LIMIT, "a sweep may give at most %d values; measure less often",
                       TW_MAX_ROLLOUT_VALUES);
    }
    TW_TRY(cli_checkpoint_add(&episodes->checkpoint, episode->key, (char *)episode->rows.data));
    episodes->finished++;
    if (cli_progress_is_due(&all->progress)) {
        cli_progress_draw(&all->progress, (int64_t)(episodes->finished - all->resumed),
                          (int64_t)(episodes->all.count - all->resumed));
    }
    return TW_OK;
}

static tw_status name_episode(tw_status status, const json_t *params, uint64_t seed) {
    twi_writer name = {.bytes = &(tw_bytes){0}};
    twi_print(&name, "seed %" PRIu64 "%s", seed, json_object_size(params) > 0 ? " with " : "");
    cli_put_plain(&name, params);
    if (name.status == TW_OK) {
        twi_at(status, "%.*s", (int)twi_min(name.bytes->size, 200), (char *)name.bytes->data);
    }
    tw_bytes_free(name.bytes);
    return status;
}

static tw_status play(size_t index, void *user) {
    playing *all = user;
    cli_episodes *episodes = all->episodes;
    cli_sweep_episode *episode = &episodes->all.items[index];
    if (episode->rows.data) {
        return TW_OK;
    }
    const json_t *params = cli_episode_params(episodes->design, index);
    uint64_t seed = cli_episode_seed(episodes->design, index);
    size_t values;
    tw_status status =
        twi_play_sweep_episode(episodes->plan, params, seed, &episode->rows, &values);
    twi_mutex_lock(&all->lock);
    status =
        status == TW_OK ? note_finished(all, episode, values) : name_episode(status, params, seed);
    if (status != TW_OK && !should_stop(all)) {
        twi_keep_error(status, &all->failure);
        atomic_store(&all->has_failed, true);
    }
    twi_mutex_unlock(&all->lock);
    return status;
}

tw_status cli_play_episodes(cli_episodes *episodes, uint32_t threads) {
    playing all = {.episodes = episodes, .resumed = episodes->finished};
    tw_interrupt outer;
    twi_mutex_init(&all.lock);
    cli_progress_start(&all.progress, "episodes");
    tw_set_interrupt(&(tw_interrupt){should_stop, &all}, &outer);
    tw_status status = tw_parallel(episodes->all.count, threads, play, &all);
    tw_set_interrupt(&outer, NULL);
    cli_progress_end(&all.progress);
    twi_mutex_destroy(&all.lock);
    if (all.failure.status != TW_OK) {
        return twi_restore_error(&all.failure);
    }
    if (status == TW_STOPPED) {
        return tw_fail(status, "stopped after %zu of %zu episodes%s", episodes->finished,
                       episodes->all.count,
                       episodes->checkpoint.file ? "; the same command goes on from there" : "");
    }
    return status;
}

void cli_episodes_free(cli_episodes *episodes, bool keeps_checkpoint) {
    cli_checkpoint_close(&episodes->checkpoint, keeps_checkpoint);
    for (size_t i = 0; i < episodes->all.count; i++) {
        tw_bytes_free(&episodes->all.items[i].rows);
    }
    TWI_ARRAY_FREE(NULL, &episodes->all);
}
