/* `tickwood sweep`. It stores nothing, so it runs in this process, with no data folder or server.
 */
#ifndef CLI_SWEEP_SWEEP_H
#define CLI_SWEEP_SWEEP_H

#include "cli/command.h"

cli_run cli_run_sweep;

#endif
