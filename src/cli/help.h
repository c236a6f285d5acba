/* The help, as --help prints it and as a man page, made from the table of commands. */
#ifndef CLI_HELP_H
#define CLI_HELP_H

#include <stdio.h>

#include "cli/args.h"

/* What the help and the man page both say. */
#define CLI_PURPOSE "Runs simulations and keeps every tick, to be queried, forked or replayed."
#define CLI_FIRST_RUN                                                                              \
    "world create flock --model boids\nrun flock --steps 100\nquery flock --tick 50 --limit 5"
#define CLI_EXIT_STATUSES "0 done, 1 failed or found a difference, 2 wrong usage."

/* The help of the command, or of the group, or of the whole program. */
void cli_print_help(FILE *stream, const cli_args *args);

/* The lines that follow a complaint about usage. */
void cli_print_usage_hint(const cli_args *args);

cli_run cli_run_manual;

#endif
