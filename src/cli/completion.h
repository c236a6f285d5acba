/* Completion for shells. Their scripts only hand the line back to this program, which answers from
 * the table of commands, so they never go out of date. */
#ifndef CLI_COMPLETION_H
#define CLI_COMPLETION_H

#include "cli/command.h"

cli_run cli_run_completion;

#endif
