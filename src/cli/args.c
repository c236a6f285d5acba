#include "cli/args.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/utf8.h"
#include "cli/values.h"

enum { MOST_NAME = 64, MOST_OPTIONS = 64 };

/* The leading dash hands operands over in their order, whatever POSIXLY_CORRECT says. The digits
 * and the point are there so that a negative number arrives whole. */
static const char short_options[] = "-:h::.::0::1::2::3::4::5::6::7::8::9::";

typedef struct parser {
    cli_args *args;
    struct option known[MOST_OPTIONS + 1]; /* grows once the command is named */
    size_t known_count;
    size_t operands;         /* given so far */
    const cli_option *words; /* the option just before, if it takes any number of words */
} parser;

static const cli_option *own_options(const cli_args *args) {
    return args->command ? args->command->options : NULL;
}

static cli_arg *find_given(const cli_args *args, const char *name) {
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
    cli_arg *arg = find_given(args, option->name);
    if (arg && !option->repeats && option->kind != CLI_FLAG) {
        return tw_fail(TW_INVALID, "%s is given twice", option->name);
    }
    TW_TRY(cli_check_value(option, text));
    if (!arg) {
        TW_TRY(TWI_RESERVE(NULL, &args->given, 1));
        arg = &args->given.items[args->given.count++];
        *arg = (cli_arg){.option = option};
    }
    TW_TRY(TWI_RESERVE(NULL, &arg->texts, 1));
    arg->texts.items[arg->texts.count++] = text;
    return TW_OK;
}

/* Tells getopt_long of them. A flag may have a value there, so that we can refuse it by name. */
static void declare_options(parser *line, const cli_option *options) {
    const cli_option *option;
    CLI_EACH(option, options) {
        if (!cli_is_operand(option) && line->known_count < MOST_OPTIONS) {
            line->known[line->known_count++] = (struct option){
                .name = option->name + 2,
                .has_arg = option->kind == CLI_FLAG ? optional_argument : required_argument};
        }
    }
}

static tw_status unknown_option(const cli_args *args, const char *name, const char *nearest) {
    const char *owner = args->command ? args->command->name : "tickwood";
    if (nearest) {
        return tw_fail(TW_INVALID, "%s has no option %s; did you mean %s?", owner, name, nearest);
    }
    return tw_fail(TW_INVALID, "%s has no option %s%s", owner, name,
                   args->command ? "" : "; a command's own options come after it");
}

/* `value` is what getopt_long found for the option in `word`, or NULL. It also takes abbreviations,
 * which a later release's options could make ambiguous, so the name is looked up as typed. */
static tw_status take_option(parser *line, const char *word, const char *value) {
    char name[MOST_NAME];
    snprintf(name, sizeof name, "%.*s", (int)twi_min(strcspn(word, "="), MOST_NAME), word);
    twi_nearest nearest = {.wanted = strcmp(name, "-h") == 0 ? "--help" : name};
    const cli_option *option = find_option(line->args, nearest.wanted, &nearest);
    if (!option) {
        return unknown_option(line->args, name, nearest.best);
    }
    line->words = option->kind == CLI_WORDS ? option : NULL;
    if (option->kind == CLI_FLAG) {
        return value ? tw_fail(TW_INVALID, "%s takes no value", name) : add(line->args, option, "");
    }
    /* In `--name --tick 3`, the name was forgotten. */
    if (!value || (!strchr(word, '=') && strncmp(value, "--", 2) == 0)) {
        return tw_fail(TW_INVALID, "%s needs a value: %s %s", name, name, option->placeholder);
    }
    return add(line->args, option, value);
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
        TW_TRY(take_command_word(args, word));
        declare_options(line, own_options(args));
        return TW_OK;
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
    parser line = {.args = args};
    declare_options(&line, cli_common_options);
    optind = 0; /* start afresh: completion parses a second line */
    int at = 1, code;
    for (; (code = getopt_long(count, words, short_options, line.known, NULL)) != -1; at = optind) {
        if (code == 1 || code == '.' || (code >= '0' && code <= '9')) {
            TW_TRY(take_word(&line, words[at]));
        } else {
            TW_TRY(take_option(&line, words[at], code == ':' ? NULL : optarg));
        }
    }
    for (at = optind; at < count; at++) { /* those after `--` */
        TW_TRY(take_word(&line, words[at]));
    }
    args->wants_help |= find_given(args, "--help") != NULL;
    return args->wants_help ? TW_OK : check_complete(args);
}

void cli_args_free(cli_args *args) {
    for (size_t i = 0; i < args->given.count; i++) {
        TWI_ARRAY_FREE(NULL, &args->given.items[i].texts);
    }
    TWI_ARRAY_FREE(NULL, &args->given);
}

const cli_option *cli_find_option(const cli_args *args, const char *name) {
    return find_option(args, name, NULL);
}

const char *cli_given(const cli_args *args, const char *name) {
    cli_texts texts = cli_all_given(args, name);
    return texts.count > 0 ? texts.items[0] : NULL;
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
    return arg ? cli_whole_value(arg->option->kind, arg->texts.items[0]).magnitude : otherwise;
}

cli_texts cli_all_given(const cli_args *args, const char *name) {
    const cli_arg *arg = find_given(args, name);
    return arg ? arg->texts : (cli_texts){0};
}
