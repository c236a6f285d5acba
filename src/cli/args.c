#include "cli/args.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/utf8.h"
#include "cli/values.h"

enum { MOST_NAME = 64 };

typedef struct parser {
    cli_args *args;
    char **next, **end;
    size_t operands;         /* given so far */
    const cli_option *words; /* the option just before, if it takes any number of words */
} parser;

static const cli_option *own_options(const cli_args *args) {
    return args->command ? args->command->options : NULL;
}

static const cli_arg *find_given(const cli_args *args, const char *name) {
    for (size_t i = 0; i < args->given.count; i++) {
        if (strcmp(args->given.items[i].option->name, name) == 0) {
            return &args->given.items[i];
        }
    }
    return NULL;
}

static const cli_option *find_option(const cli_args *args, const char *name, twi_nearest *nearest) {
    const cli_option *lists[] = {own_options(args), cli_common_options};
    for (size_t i = 0; i < TWI_LENGTH(lists); i++) {
        const cli_option *option;
        CLI_EACH(option, lists[i]) {
            if (strcmp(option->name, name) == 0) {
                return option;
            }
            if (nearest && !cli_is_operand(option)) {
                twi_nearest_offer(nearest, option->name);
            }
        }
    }
    return NULL;
}

static tw_status add(cli_args *args, const cli_option *option, const char *text) {
    if (!option->repeats && option->kind != CLI_FLAG && find_given(args, option->name)) {
        return tw_fail(TW_INVALID, "%s is given twice", option->name);
    }
    TW_TRY(cli_check_value(option, text));
    TW_TRY(TWI_RESERVE(NULL, &args->given, 1));
    args->given.items[args->given.count++] = (cli_arg){option, text};
    return TW_OK;
}

static tw_status unknown_option(const cli_args *args, const char *name, const char *nearest) {
    const char *owner = args->command ? args->command->name : "tickwood";
    if (nearest) {
        return tw_fail(TW_INVALID, "%s has no option %s; did you mean %s?", owner, name, nearest);
    }
    return tw_fail(TW_INVALID, "%s has no option %s%s", owner, name,
                   args->command ? "" : "; a command's own options come after it");
}

static tw_status take_option(parser *line, const char *word) {
    char name[MOST_NAME];
    size_t length = strcspn(word, "=");
    snprintf(name, sizeof name, "%.*s", (int)twi_min(length, MOST_NAME), word);
    twi_nearest nearest = {.wanted = strcmp(name, "-h") == 0 ? "--help" : name};
    const cli_option *option = find_option(line->args, nearest.wanted, &nearest);
    if (!option) {
        return unknown_option(line->args, name, nearest.best);
    }
    line->words = option->kind == CLI_WORDS ? option : NULL;
    const char *value = word[length] ? word + length + 1 : NULL;
    if (option->kind == CLI_FLAG) {
        return value ? tw_fail(TW_INVALID, "%s takes no value", name) : add(line->args, option, "");
    }
    /* In `--name --tick 3`, the name was forgotten. */
    if (!value && (line->next == line->end || strncmp(*line->next, "--", 2) == 0)) {
        return tw_fail(TW_INVALID, "%s needs a value: %s %s", name, name, option->placeholder);
    }
    return add(line->args, option, value ? value : *line->next++);
}

static tw_status unknown_command(const cli_args *args, const char *name, const char *word) {
    twi_nearest nearest = {.wanted = name};
    const char *in_group = NULL; /* `fork` for `world fork` */
    const cli_command *command;
    CLI_EACH(command, cli_commands) {
        const char *space = strchr(command->name, ' ');
        if (!in_group && strcmp(space ? space + 1 : command->name, word) == 0) {
            in_group = command->name;
        }
        if (!args->group || cli_is_in_group(command, args->group)) {
            twi_nearest_offer(&nearest, command->name);
        }
    }
    static const char *const groups[] = {"world", "token", "trajectory"};
    for (size_t i = 0; !args->group && i < TWI_LENGTH(groups); i++) {
        twi_nearest_offer(&nearest, groups[i]);
    }
    const char *hint = in_group ? in_group : nearest.best;
    return hint ? tw_fail(TW_INVALID, "there is no command '%s'; did you mean '%s'?", name, hint)
                : tw_fail(TW_INVALID, "there is no command '%s'", name);
}

static tw_status take_command_word(cli_args *args, const char *word) {
    if (!args->group && strcmp(word, "help") == 0) {
        args->wants_help = true;
        return TW_OK;
    }
    char name[MOST_NAME];
    snprintf(name, sizeof name, "%s%s%s", args->group ? args->group : "", args->group ? " " : "",
             word);
    const cli_command *command;
    CLI_EACH(command, cli_commands) {
        if (strcmp(command->name, name) == 0) {
            args->command = command;
            return TW_OK;
        }
        if (cli_is_in_group(command, name)) {
            args->group = word;
            return TW_OK;
        }
    }
    return unknown_command(args, name, word);
}

static tw_status take_word(parser *line, const char *word) {
    cli_args *args = line->args;
    if (!args->command) {
        return take_command_word(args, word);
    }
    const cli_option *operand = own_options(args) ? own_options(args) + line->operands : NULL;
    if (operand && operand->name && cli_is_operand(operand)) {
        line->operands++;
        return add(args, operand, word);
    }
    if (line->words) {
        return add(args, line->words, word);
    }
    return tw_fail(TW_INVALID, "%s does not expect '%s'; quote a value that has spaces",
                   args->command->name, word);
}

static bool is_option(const char *word) {
    return word[0] == '-' && word[1] && !strchr("0123456789.", word[1]);
}

static tw_status check_complete(const cli_args *args) {
    const cli_option *option;
    CLI_EACH(option, own_options(args)) {
        if (option->is_required && !find_given(args, option->name)) {
            return tw_fail(TW_INVALID, "%s needs %s: %s", args->command->name, option->name,
                           option->help);
        }
    }
    return TW_OK;
}

tw_status cli_parse(int count, char **words, cli_args *args) {
    parser line = {.args = args, .next = words, .end = words + count};
    bool options_ended = false;
    while (line.next < line.end) {
        const char *word = *line.next++;
        if (options_ended || !is_option(word)) {
            TW_TRY(take_word(&line, word));
        } else if (strcmp(word, "--") == 0) {
            options_ended = true;
        } else {
            TW_TRY(take_option(&line, word));
        }
    }
    args->wants_help |= find_given(args, "--help") != NULL;
    return args->wants_help ? TW_OK : check_complete(args);
}

void cli_args_free(cli_args *args) {
    TWI_ARRAY_FREE(NULL, &args->given);
}

const cli_option *cli_find_option(const cli_args *args, const char *name) {
    return find_option(args, name, NULL);
}

const char *cli_given(const cli_args *args, const char *name) {
    const cli_arg *arg = find_given(args, name);
    return arg ? arg->text : NULL;
}

const char *cli_setting(const cli_args *args, const char *name) {
    const char *text = cli_given(args, name);
    if (!text) {
        text = getenv(cli_find_option(args, name)->variable);
    }
    return text && *text ? text : NULL;
}

uint64_t cli_amount(const cli_args *args, const char *name, uint64_t otherwise) {
    const cli_arg *arg = find_given(args, name);
    return arg ? cli_whole_value(arg->option->kind, arg->text).magnitude : otherwise;
}

tw_status cli_all_given(const cli_args *args, const char *name, cli_texts *texts) {
    for (size_t i = 0; i < args->given.count; i++) {
        if (strcmp(args->given.items[i].option->name, name) == 0) {
            TW_TRY(TWI_RESERVE(NULL, texts, 1));
            texts->items[texts->count++] = args->given.items[i].text;
        }
    }
    return TW_OK;
}
