/* Playing a sweep's episodes on threads, apart from those that its checkpoint already has. */
#ifndef CLI_SWEEP_EPISODES_H
#define CLI_SWEEP_EPISODES_H

#include "cli/sweep/checkpoint.h"
#include "cli/sweep/design.h"
#include "model/sweep.h"

typedef struct cli_sweep_episode {
    uint64_t key;  /* a hash of its parameters and its seed */
    tw_bytes rows; /* as twi_play_sweep_episode gives them; empty until it is finished */
} cli_sweep_episode;

/* Set the first two, and leave the rest zero. */
typedef struct cli_episodes {
    const twi_sweep_plan *plan;
    const cli_design *design;
    TWI_ARRAY(cli_sweep_episode) all;
    size_t finished;
    cli_checkpoint checkpoint;
} cli_episodes;

/* Lists them. `checkpoint` is a path or NULL, and `identity` tells this sweep from others. */
tw_status cli_prepare_episodes(cli_episodes *episodes, const char *checkpoint, uint64_t identity);

/* The first failure, or a signal, stops them all. `threads` is 0 for one per CPU. */
tw_status cli_play_episodes(cli_episodes *episodes, uint32_t threads);

void cli_episodes_free(cli_episodes *episodes, bool keeps_checkpoint);

#endif
