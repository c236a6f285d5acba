/* The commands that start a server: `serve`, and `view` if it finds none to link to. */
#ifndef CLI_SERVE_H
#define CLI_SERVE_H

#include "cli/command.h"

cli_run cli_run_serve, cli_run_view;

#endif
