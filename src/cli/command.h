/* The table of commands and options. Parsing, help and requests are all driven by it, so a command
 * that is one route needs only a row in commands.c and a function that prints the reply. */
#ifndef CLI_COMMAND_H
#define CLI_COMMAND_H

#include <jansson.h>

#include "base/common.h"

typedef struct cli_session cli_session;

/* A cli_show prints a route's reply. A cli_run does a command that is more than one request. */
typedef tw_status cli_show(cli_session *session, const json_t *reply);
typedef tw_status cli_run(cli_session *session);

typedef enum cli_kind {
    CLI_TEXT,
    CLI_FLAG,     /* takes no value */
    CLI_CHOICE,   /* one of the words of its placeholder, which | separates */
    CLI_PATH,     /* of a file or a folder, so it need not be UTF-8 */
    CLI_INTEGER,  /* a whole number */
    CLI_UNSIGNED, /* from 0 */
    CLI_POSITIVE, /* from 1 */
    CLI_PORT,
    CLI_NUMBER,
    CLI_TICK,     /* from -1, or "start" */
    CLI_SIZE,     /* bytes, such as 512M */
    CLI_DURATION, /* seconds, such as 12h */
    CLI_SETTING,  /* KEY=VALUE */
    CLI_SEEDS,    /* such as 1..200, or 3,5,8 */
    CLI_WORDS,    /* a list: with commas, with spaces after the operands, or by repeating */
    CLI_MODEL,    /* a name, or a model file */
    CLI_JSON      /* JSON, or @FILE, or - for standard input */
} cli_kind;

/* An option, or an operand. Operands come first in a command's list. */
typedef struct cli_option {
    const char *name;        /* "--tick"; an operand's is in capitals */
    const char *placeholder; /* of an option's value */
    cli_kind kind;
    const char *key; /* in the route's body or query; NULL if the route does not take it there */
    const char *help;
    bool is_required;
    bool repeats;
    const char *variable; /* of the environment, that stands in for it */
} cli_option;

/* What a command does with the data folder, if it runs in process. One whose route is a GET opens
 * it only for reading, unless this says otherwise. */
typedef enum cli_folder_use {
    CLI_NEEDS_FOLDER, /* it fails if there is none */
    CLI_READS_FOLDER, /* likewise, and it only reads, though its route is a POST */
    CLI_SPENDS_QUOTA, /* likewise, and it only reads, unless a token's spending must be stored */
    CLI_READS_IF_DRY, /* likewise, and it only reads if it is given --dry-run */
    CLI_SEALS_FOLDER, /* likewise, and it seals the tables if it can, or else only reads */
    CLI_MAKES_FOLDER,
    CLI_FILLS_FOLDER, /* likewise, but a new one stays only if it has gained a world */
    CLI_NO_FOLDER     /* it does without, if there is none */
} cli_folder_use;

typedef struct cli_command {
    const char *section; /* the heading in the help that this command starts, or NULL */
    const char *name;    /* one word or two */
    const char *summary;
    const char *details;       /* may be NULL */
    const char *examples;      /* a line each, without the program's name */
    const cli_option *options; /* ends with a row of zeros; may be NULL */

    const char *route; /* "GET /worlds/{W}", where braces name an operand */
    cli_folder_use folder_use;
    const char *unit;    /* what its progress bar counts, if it has one */
    const char *verdict; /* a key of the reply which, if false, makes the exit status 1 */
    bool is_run;         /* on a server, its progress is asked for and stopping it is a request */

    cli_show *show; /* without this, the reply is a list and `columns` are shown */
    const char *columns;
    cli_run *run; /* replaces the plain call of the route */
} cli_command;

/* Both end with a row of zeros. */
extern const cli_command cli_commands[];
extern const cli_option cli_common_options[];

static inline bool cli_is_operand(const cli_option *option) {
    return option->name[0] != '-';
}

/* Whether the command is one of a group, such as "world". */
static inline bool cli_is_in_group(const cli_command *command, const char *group) {
    size_t length = strlen(group);
    return strncmp(command->name, group, length) == 0 && command->name[length] == ' ';
}

#define CLI_EACH(item, list) for ((item) = (list); (item) && (item)->name; (item)++)

#endif
