#ifndef CLI_CHART_H
#define CLI_CHART_H

#include <jansson.h>

/* Draws one column of the rows against their ticks, a few lines high. It draws nothing unless at
 * least two rows have a finite value there. */
void cli_print_chart(const json_t *rows, const char *column);

#endif
