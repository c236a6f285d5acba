/* The commands that change a world, and those that tell what became of a change. */
#ifndef CLI_CHANGES_H
#define CLI_CHANGES_H

#include "cli/command.h"

cli_run cli_run_upload;
cli_show cli_show_imported, cli_show_queued, cli_show_ingested, cli_show_history, cli_show_outcome;

#endif
