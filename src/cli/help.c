#include "cli/help.h"

#include <ctype.h>

enum { PAGE_WIDTH = 80, COMMAND_COLUMN = 21, OPTION_COLUMN = 27 };

/* Prints from `column` on, wrapping to `indent`, and ends the line. */
static void print_wrapped(FILE *stream, const char *text, int column, int indent) {
    for (bool is_first = true; *text; is_first = false) {
        int length = (int)strcspn(text, " ");
        if (!is_first && column + 1 + length > PAGE_WIDTH) {
            column = fprintf(stream, "\n%*s", indent, "") - 1;
        } else if (!is_first) {
            column += fprintf(stream, " ");
        }
        column += fprintf(stream, "%.*s", length, text);
        text += length + (text[length] == ' ');
    }
    fputc('\n', stream);
}

/* Finishes a line that has `used` columns with a description that starts at `column`. */
static void describe(FILE *stream, int used, int column, const char *text) {
    if (used + 2 > column) {
        fputc('\n', stream);
        used = 0;
    }
    fprintf(stream, "%*s", column - used, "");
    print_wrapped(stream, text, column, column);
}

static int print_option_name(FILE *stream, const cli_option *option) {
    if (cli_is_operand(option) && option->placeholder) {
        return fprintf(stream, "%s", option->placeholder);
    }
    return fprintf(stream, "%s%s%s%s", option->name, option->placeholder ? " " : "",
                   option->placeholder ? option->placeholder : "", option->repeats ? "..." : "");
}

static void print_options(FILE *stream, const cli_option *options) {
    const cli_option *option;
    CLI_EACH(option, options) {
        int used = fprintf(stream, "  ");
        used += print_option_name(stream, option);
        describe(stream, used, OPTION_COLUMN, option->help);
        if (option->variable) {
            fprintf(stream, "%*s(or $%s)\n", OPTION_COLUMN, "", option->variable);
        }
    }
}

static void print_synopsis(FILE *stream, const cli_command *command) {
    fprintf(stream, "Usage: tickwood %s", command->name);
    const cli_option *option;
    CLI_EACH(option, command->options) {
        if (option->is_required || cli_is_operand(option)) {
            fputs(option->is_required ? " " : " [", stream);
            print_option_name(stream, option);
            fputs(option->is_required ? "" : "]", stream);
        }
    }
    fputs(" [options]\n", stream);
}

static void print_examples(FILE *stream, const char *heading, const char *lines) {
    fprintf(stream, "\n%s:\n", heading);
    while (*lines) {
        int length = (int)strcspn(lines, "\n");
        fprintf(stream, "  tickwood %.*s\n", length, lines);
        lines += length + (lines[length] == '\n');
    }
}

static void print_command_help(FILE *stream, const cli_command *command) {
    print_synopsis(stream, command);
    fprintf(stream, "\n%c%s.\n", toupper(command->summary[0]), command->summary + 1);
    if (command->details) {
        print_wrapped(stream, command->details, 0, 0);
    }
    if (command->options) {
        fputc('\n', stream);
        print_options(stream, command->options);
    }
    print_examples(stream, "Examples", command->examples);
    fputs("\n`tickwood --help` lists the options that every command takes.\n", stream);
}

static void print_commands(FILE *stream, const char *group) {
    const cli_command *command;
    CLI_EACH(command, cli_commands) {
        if (!group && command->section) {
            fprintf(stream, "\n%s:\n", command->section);
        }
        if (!group || cli_is_in_group(command, group)) {
            describe(stream, fprintf(stream, "  %s", command->name), COMMAND_COLUMN,
                     command->summary);
        }
    }
}

void cli_print_help(FILE *stream, const cli_args *args) {
    if (args->command) {
        print_command_help(stream, args->command);
        return;
    }
    if (args->group) {
        fprintf(stream, "Usage: tickwood %s COMMAND [options]\n\n", args->group);
        print_commands(stream, args->group);
    } else {
        fputs("Usage: tickwood COMMAND [options]\n\n" CLI_PURPOSE "\n", stream);
        print_commands(stream, NULL);
        fputs("\nOptions, before or after any command:\n", stream);
        print_options(stream, cli_common_options);
        print_examples(stream, "A first run", CLI_FIRST_RUN);
        fputs("\nExit status: " CLI_EXIT_STATUSES "\n", stream);
    }
    fputs("\n`tickwood COMMAND --help` gives a command's options, with examples.\n", stream);
}

void cli_print_usage_hint(const cli_args *args) {
    const char *topic = args->command ? args->command->name : args->group;
    if (args->command) {
        print_synopsis(stderr, args->command);
    }
    fprintf(stderr, "See `tickwood %s%s--help`.\n", topic ? topic : "", topic ? " " : "");
}
