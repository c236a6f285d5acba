/* The commands about models and worlds. */
#ifndef CLI_WORLDS_H
#define CLI_WORLDS_H

#include "cli/command.h"

cli_run cli_run_create;
cli_show cli_show_status, cli_show_models, cli_show_worlds, cli_show_created, cli_show_forked,
    cli_show_inspected, cli_show_removed, cli_show_unpacked, cli_show_model;

/* An error in a model has a path under /model/. Only this side has the file, so this puts its name
 * and the line before the message, and passes `status` on. `path` may be NULL, or a model's name.
 */
tw_status cli_place_in_model(tw_status status, const char *path, const char *encoding);

#endif
