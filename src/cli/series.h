/* `trace` and `metrics`, whose replies grow with the history. A reply is set aside as it comes, in
 * a temporary file once it is large, and is then gone through a row at a time. */
#ifndef CLI_SERIES_H
#define CLI_SERIES_H

#include "cli/command.h"

cli_run cli_run_trace, cli_run_metrics;

#endif
