/* The commands that run a world, and those that check what it did. */
#ifndef CLI_RUNNING_H
#define CLI_RUNNING_H

#include "cli/command.h"

cli_show cli_show_run, cli_show_stopped, cli_show_replay, cli_show_diff;

#endif
