/* A sweep's design: the parameters and the seed of each of its episodes, from --set, --vary,
 * --design and --seeds. */
#ifndef CLI_SWEEP_DESIGN_H
#define CLI_SWEEP_DESIGN_H

#include "cli/args.h"
#include "tickwood/world.h"

/* Episodes are in the order of the combinations, and within one in the order of the seeds. */
typedef struct cli_design {
    /* Objects that have the same keys, which are parameters as the model spells them, with values
     * of their types. */
    json_t *combinations;
    TWI_ARRAY(uint64_t) seeds;
    bool has_own_seeds; /* each combination has the one seed at its place */
} cli_design;

/* `world` was started from the model with its defaults. Free the design even after a failure. */
tw_status cli_read_design(const cli_args *args, const tw_world *world, cli_design *design);
void cli_design_free(cli_design *design);

size_t cli_episode_count(const cli_design *design);
const json_t *cli_episode_params(const cli_design *design, size_t episode);
uint64_t cli_episode_seed(const cli_design *design, size_t episode);

#endif
