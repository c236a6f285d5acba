/* The help as a man page, in roff. */
#include <ctype.h>

#include "cli/help.h"

static void print_escaped(const char *text, size_t length) {
    static const char special[] = "\\-'`";
    static const char *const escapes[] = {"\\e", "\\-", "\\(aq", "\\(ga"};
    fputs("\\&", stdout); /* so that a leading dot is not a request */
    for (size_t i = 0; i < length; i++) {
        const char *found = strchr(special, text[i]);
        if (found) {
            fputs(escapes[found - special], stdout);
        } else {
            putchar(text[i]);
        }
    }
}

static void print_text(const char *before, const char *text, const char *after) {
    fputs(before, stdout);
    print_escaped(text, strlen(text));
    fputs(after, stdout);
}

static void print_options(const cli_option *options) {
    const cli_option *option;
    CLI_EACH(option, options) {
        print_text(cli_is_operand(option) ? ".TP\n\\fI" : ".TP\n\\fB", option->name, "\\fR");
        if (option->placeholder) {
            print_text(" \\fI", option->placeholder, "\\fR");
        }
        puts(option->repeats ? "..." : "");
        print_text("", option->help, "\n");
        if (option->variable) {
            print_text("(or $", option->variable, ")\n");
        }
        if (option->is_required && !cli_is_operand(option)) {
            puts("(required)");
        }
    }
}

static void print_examples(const char *lines) {
    puts(".PP\n.RS\n.EX");
    while (*lines) {
        size_t length = strcspn(lines, "\n");
        fputs("tickwood ", stdout);
        print_escaped(lines, length);
        putchar('\n');
        lines += length + (lines[length] == '\n');
    }
    puts(".EE\n.RE");
}

static void print_command(const cli_command *command) {
    if (command->section) {
        fputs(".SH ", stdout);
        for (const char *letter = command->section; *letter; letter++) {
            putchar(toupper(*letter));
        }
        putchar('\n');
    }
    print_text(".SS tickwood ", command->name, "");
    const cli_option *option;
    CLI_EACH(option, command->options) {
        if (cli_is_operand(option)) {
            printf(option->is_required ? " %s" : " [%s]", option->name);
        }
    }
    printf("\n%c", toupper(command->summary[0]));
    print_text("", command->summary + 1, ".\n");
    if (command->details) {
        print_text("", command->details, "\n");
    }
    print_options(command->options);
    print_examples(command->examples);
}

tw_status cli_run_manual(cli_session *session) {
    (void)session;
    printf(".TH TICKWOOD 1 \"\" \"Tickwood %s\"\n", tw_version());
    puts(".SH NAME\ntickwood \\- run, store, query, fork and replay simulations\n"
         ".SH SYNOPSIS\n\\fBtickwood\\fR \\fICOMMAND\\fR [\\fIoptions\\fR]\n"
         ".SH DESCRIPTION\n" CLI_PURPOSE);
    print_examples(CLI_FIRST_RUN);
    puts(".SH OPTIONS\nThese may come before or after any command.");
    print_options(cli_common_options);
    const cli_command *command;
    CLI_EACH(command, cli_commands) {
        print_command(command);
    }
    puts(".SH EXIT STATUS\n" CLI_EXIT_STATUSES);
    return TW_OK;
}
