/* Printing. Text from a world or a server reaches the user only through these functions, which
 * write control characters, and those that reorder a line, as \u001b. */
#ifndef CLI_TERMINAL_H
#define CLI_TERMINAL_H

#include <stdio.h>

#include "base/bytes.h"

/* Appends the text as one line, and returns how many columns of a terminal it takes. */
size_t cli_put_escaped(twi_writer *writer, const char *text, size_t size);

/* Prints the text, keeping its newlines and tabs. Valid JSON keeps its meaning. */
void cli_print_escaped(FILE *stream, const char *text, size_t size);

/* A line of results, and a line on standard error. */
void cli_say(const char *format, ...) TW_PRINTF(1, 2);
void cli_warn(const char *format, ...) TW_PRINTF(1, 2);

/* Prints what was written as results, with a newline, and frees it. */
tw_status cli_finish_line(twi_writer *writer);

/* CSV or SQL, which have no escapes of their own: exact, unless it goes to a terminal. */
void cli_print_data(const char *text, size_t size, bool is_terminal);

/* Fails if anything could not be written to standard output. */
tw_status cli_check_output(void);

bool cli_is_terminal(FILE *stream);

/* Columns; 80 if it is not a terminal. */
int cli_terminal_width(FILE *stream);

/* "s" unless there is one. */
static inline const char *cli_plural(long long count) {
    return count == 1 ? "" : "s";
}

#endif
