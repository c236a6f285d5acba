/* The bar on standard error that shows how far long work has come. */
#ifndef CLI_PROGRESS_H
#define CLI_PROGRESS_H

#include "base/common.h"

typedef struct cli_progress {
    const char *unit; /* NULL if there is to be no bar */
    uint64_t started, next_update;
    bool is_drawn;
} cli_progress;

/* There is a bar only on a terminal, and only once the work has taken a noticeable time. */
void cli_progress_start(cli_progress *progress, const char *unit);
bool cli_progress_is_due(const cli_progress *progress);

/* `total` is 0 if unknown. */
void cli_progress_draw(cli_progress *progress, int64_t done, int64_t total);
void cli_progress_end(cli_progress *progress);

/* Rubs the bar out until it is next drawn, to make way for a line. */
void cli_progress_clear(cli_progress *progress);

#endif
