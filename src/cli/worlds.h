/* The commands about models and worlds. */
#ifndef CLI_WORLDS_H
#define CLI_WORLDS_H

#include "cli/command.h"

cli_run cli_run_create;
cli_show cli_show_status, cli_show_models, cli_show_worlds, cli_show_created, cli_show_forked,
    cli_show_inspected, cli_show_removed, cli_show_model;

#endif
