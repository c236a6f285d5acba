/* Showing what the data folder takes, and what gc and thinning gave back. */
#ifndef CLI_DISK_H
#define CLI_DISK_H

#include "cli/command.h"

cli_show cli_show_space, cli_show_collected;
cli_run cli_run_thin;

#endif
