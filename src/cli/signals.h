/* Ctrl-C and its kin. The first is only noted, so that the command can cancel its work, undo the
 * tick in progress and seal the data folder. A second ends the program at once. */
#ifndef CLI_SIGNALS_H
#define CLI_SIGNALS_H

#include <signal.h>
#include <stdbool.h>

/* From now on SIGINT, SIGTERM and SIGHUP are noted. So is a closed pipe, except that a server
 * outlives the reader of its log. */
void cli_catch_signals(bool is_server);

/* The first signal that was noted, or 0. */
int cli_caught_signal(void);

/* Whether that one means "stop now": it is no closed pipe, nor the usual end of a server. */
bool cli_is_interrupted(void);

/* The first call keeps the signals from the threads that are made after it. The second sleeps
 * until one has come, and lets this thread take the next. */
void cli_hold_signals(void);
void cli_await_signal(void);

/* Dies of the signal that was noted, unless it was awaited, so that a shell's loop stops too. */
void cli_pass_on_signal(void);

#endif
