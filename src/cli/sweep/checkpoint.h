/* A sweep's finished episodes, in a file that outlives a kill. Its first line says which sweep it
 * belongs to. Each of the others is an episode's key, the hash of its rows, and those rows. */
#ifndef CLI_SWEEP_CHECKPOINT_H
#define CLI_SWEEP_CHECKPOINT_H

#include <stdio.h>

#include "base/common.h"

typedef struct cli_checkpoint {
    const char *path;
    FILE *file; /* NULL if the sweep has no checkpoint */
    size_t episodes;
} cli_checkpoint;

typedef tw_status cli_take_finished(void *user, uint64_t key, const char *rows);

/* Makes or opens the file, locks it, and hands over the episodes that it has. Close it even after a
 * failure. */
tw_status cli_checkpoint_open(cli_checkpoint *checkpoint, const char *path, uint64_t sweep,
                              cli_take_finished *take, void *user);
tw_status cli_checkpoint_add(cli_checkpoint *checkpoint, uint64_t key, const char *rows);

/* Removes the file if it is not to be kept, or has no episode. */
void cli_checkpoint_close(cli_checkpoint *checkpoint, bool keep);

#endif
