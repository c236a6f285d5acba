/* The tickwood program: a thin client of the service's routes. commands.c is the place to start. */
#include <locale.h>

#include "cli/help.h"
#include "cli/session.h"
#include "cli/signals.h"
#include "cli/terminal.h"

static tw_status run_command(cli_session *session) {
    const cli_command *command = session->args->command;
    if (command->route) {
        cli_catch_signals(false);
    }
    return command->run ? command->run(session) : cli_run_route(session, command->show);
}

static tw_status run(cli_session *session) {
    const cli_args *args = session->args;
    if (cli_given(args, "--version")) {
        printf("tickwood %s\n", tw_version());
    } else if (args->wants_help) {
        cli_print_help(stdout, args);
    } else if (!args->command) {
        cli_print_help(stderr, args);
        session->exit_status = CLI_MISUSED;
    } else {
        TW_TRY(run_command(session));
    }
    fflush(stdout);
    return cli_check_output();
}

static void report(cli_session *session, tw_status status) {
    /* A reader that has seen enough, such as head, is no cause for complaint. */
    if (status == TW_OK || cli_caught_signal() == SIGPIPE) {
        return;
    }
    cli_warn("%s", tw_error());
    if (session->exit_status == CLI_MISUSED) {
        cli_print_usage_hint(session->args);
    } else {
        session->exit_status = CLI_FAILED;
    }
}

int main(int argc, char **argv) {
    setlocale(LC_CTYPE, "C.UTF-8"); /* for the widths of characters */
    cli_args args = {0};
    cli_session session = {.args = &args};
    tw_status status = cli_parse(argc, argv, &args);
    report(&session, status == TW_OK ? run(&session) : cli_misuse(&session, status));
    report(&session, cli_session_close(&session));
    cli_args_free(&args);
    cli_pass_on_signal();
    return session.exit_status;
}
