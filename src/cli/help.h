#ifndef CLI_HELP_H
#define CLI_HELP_H

#include <stdio.h>

#include "cli/args.h"

/* The help of the command, or of the group, or of the whole program. */
void cli_print_help(FILE *stream, const cli_args *args);

/* The lines that follow a complaint about usage. */
void cli_print_usage_hint(const cli_args *args);

#endif
