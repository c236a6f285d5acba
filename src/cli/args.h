/* The words of a command line, checked against the table of commands. */
#ifndef CLI_ARGS_H
#define CLI_ARGS_H

#include "base/memory.h"
#include "cli/command.h"

typedef TWI_ARRAY(const char *) cli_texts;

typedef struct cli_arg {
    const cli_option *option;
    cli_texts texts; /* each value that it was given; "" for a flag */
} cli_arg;

typedef struct cli_args {
    const cli_command *command; /* NULL if the words named none, or only a group */
    const char *group;          /* the first word, if it names a group */
    bool wants_help;
    TWI_ARRAY(cli_arg) given;
} cli_args;

/* Takes what main does. A failure is wrong usage, and leaves in `args` what was understood. */
tw_status cli_parse(int count, char **words, cli_args *args);
void cli_args_free(cli_args *args);

/* One of the command's options or operands, or a common option; or NULL. */
const cli_option *cli_find_option(const cli_args *args, const char *name);

/* The value of an option or an operand as it was typed, or NULL. */
const char *cli_given(const cli_args *args, const char *name);

/* That, or else the option's variable in the environment. */
const char *cli_setting(const cli_args *args, const char *name);

/* The value of an option that takes a whole number from 0 on, a size or a duration. */
uint64_t cli_amount(const cli_args *args, const char *name, uint64_t otherwise);

/* All the values of an option that repeats. They belong to `args`. */
cli_texts cli_all_given(const cli_args *args, const char *name);

#endif
