/* Long work: the bar on standard error, and the signals that stop it. */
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

/* From now on Ctrl-C, SIGTERM, SIGHUP and a closed pipe are only noted, so that the command can end
 * at a whole tick and seal. A second Ctrl-C ends the program at once. */
void cli_catch_signals(void);

/* The signal that was noted, or 0. */
int cli_caught_signal(void);

/* Dies of that signal, if there was one, so that a shell's loop stops too. */
void cli_pass_on_signal(void);

#endif
