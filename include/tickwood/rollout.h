/* Rollouts: many futures of one world, each on a fork with a seed of its own, run in parallel.
 * An episode is exactly tw_fork with that seed, tw_set_params, and then steps. Results do not
 * depend on the number of threads. */
#ifndef TICKWOOD_ROLLOUT_H
#define TICKWOOD_ROLLOUT_H

#include "model.h"

TW_BEGIN_C

enum {
    TW_MAX_EPISODES = 1000000,
    TW_MAX_ROLLOUT_VALUES = 50000000 /* rows times columns */
};

/* Zero means the default throughout. */
typedef struct tw_rollout_options {
    const uint64_t *seeds; /* an episode each */
    size_t seed_count;
    int64_t steps; /* the most that an episode takes; at least 1 */
    /* Ends an episode once it holds after a step. It counts pending changes, and so does the last
     * row of every episode that has it. */
    const char *until;
    const char *params;        /* a JSON object, as for tw_set_params; see tw_warn_of_params */
    const tw_metrics *metrics; /* the model's */
    int64_t every;    /* measure after every so many steps (1), and after an episode's last */
    uint32_t threads; /* one per CPU */
    /* Called before each step of each episode, on any thread and on several at once. A failure,
     * such as TW_STOPPED or TW_QUOTA, ends the whole rollout with that status. */
    tw_status (*before_step)(const tw_world *episode, void *user);
    void *user;
    uint64_t reserved[4];
} tw_rollout_options;

typedef struct tw_episode {
    uint64_t seed;
    int64_t steps; /* that it took */
    bool reached;  /* `until` ended it */
    uint64_t hash; /* tw_hash at its end */
    size_t row_count;
    const int64_t *ticks; /* for each row, the tick that had just run */
    const double *values; /* row after row, a value per metric */
} tw_episode;

typedef struct tw_rollout tw_rollout;

/* Runs all the episodes from `world`, a live one or a snapshot, which needs its host. If some fail,
 * the message names the seed of the first. The calling thread's interrupt stops them all. */
TW_API tw_status tw_rollout_run(const tw_world *world, const tw_rollout_options *options,
                                tw_rollout **rollout);

/* Clears the pointer. A NULL rollout is ignored. */
TW_API void tw_rollout_destroy(tw_rollout **rollout);

/* In the order of the seeds, and NULL past the end. Both live as long as the rollout, and so must
 * metrics that were passed in. */
TW_API const tw_episode *tw_rollout_episode(const tw_rollout *rollout, size_t index);
TW_API const tw_metrics *tw_rollout_metrics(const tw_rollout *rollout);

/* Appends {"metrics": ["alive"], "episodes": [{seed, steps, reached, hash}], "rows": [{"seed": 1,
 * "tick": 0, "alive": 9}]}. A hash is 16 hex digits. A metric that is NaN, such as the mean of
 * nothing, is null. */
TW_API tw_status tw_rollout_json(const tw_rollout *rollout, tw_bytes *json);

TW_END_C
#endif
