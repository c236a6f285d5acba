/* Charts of metrics, for a terminal. */
#ifndef CLI_CHART_H
#define CLI_CHART_H

#include "cli/rows.h"

/* Each of the columns but `tick` against that, unless it has fewer than two numbers. */
tw_status cli_print_charts(const cli_row_source *rows, const json_t *columns);

#endif
