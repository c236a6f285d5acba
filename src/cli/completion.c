#include "cli/completion.h"

#include "cli/session.h"

enum { MOST_LINE = 4096, MOST_WORDS = 256 };

/* Where the program offers nothing, each shell falls back on the names of files. */
static const struct {
    const char *shell, *script;
} scripts[] = {
    {"bash", "_tickwood() {\n"
             "    local line=${COMP_LINE:0:COMP_POINT}\n"
             "    mapfile -t COMPREPLY < <(\"$1\" completion bash --line \"$line\" 2>/dev/null)\n"
             "}\n"
             "complete -o default -F _tickwood tickwood\n"},
    {"zsh",
     "#compdef tickwood\n"
     "_tickwood() {\n"
     "    local line=\"${words[1,CURRENT-1]} $PREFIX\"\n"
     "    local -a offers=($(\"$words[1]\" completion zsh --line \"$line\" 2>/dev/null))\n"
     "    if (($#offers)); then compadd -a offers; else _files; fi\n"
     "}\n"
     "if [[ $funcstack[1] = _tickwood ]]; then _tickwood; else compdef _tickwood tickwood; fi\n"},
    {"fish",
     "function __tickwood_offers\n"
     "    set -l line (commandline -cp | string collect)\n"
     "    tickwood completion fish --line \"$line\" 2>/dev/null | string match '*'\n"
     "end\n"
     "complete -c tickwood -n '__tickwood_offers >/dev/null' -f -a '(__tickwood_offers)'\n"}};

static void offer(const char *word, size_t length, const char *typed) {
    if (strlen(typed) <= length && strncmp(word, typed, strlen(typed)) == 0) {
        printf("%.*s\n", (int)length, word);
    }
}

static void offer_commands(const char *group, const char *typed) {
    const char *previous = "";
    const cli_command *command;
    CLI_EACH(command, cli_commands) {
        if (group && !cli_is_in_group(command, group)) {
            continue;
        }
        const char *word = command->name + (group ? strlen(group) + 1 : 0);
        size_t length = strcspn(word, " ");
        if (strncmp(word, previous, length + 1) != 0) { /* a group's commands are adjacent */
            offer(word, length, typed);
        }
        previous = word;
    }
}

static void offer_options(const cli_option *options, const char *typed) {
    const cli_option *option;
    CLI_EACH(option, options) {
        offer(option->name, strlen(option->name), typed);
    }
}

static void offer_values(const cli_option *option, const char *typed) {
    for (const char *word = option->kind == CLI_CHOICE ? option->placeholder : ""; *word;) {
        size_t length = strcspn(word, "|");
        offer(word, length, typed);
        word += length + (word[length] == '|');
    }
}

static void offer_next(const cli_args *args, const char *before, const char *typed) {
    const cli_option *own = args->command ? args->command->options : NULL;
    const cli_option *option = cli_find_option(args, before);
    if (option && !cli_is_operand(option) && option->kind != CLI_FLAG) {
        offer_values(option, typed);
    } else if (typed[0] == '-') {
        offer_options(own, typed);
        offer_options(cli_common_options, typed);
    } else if (!args->command) {
        offer_commands(args->group, typed);
    } else if (own && cli_is_operand(own) && !cli_given(args, own->name)) {
        offer_values(own, typed);
    }
}

static void complete(const char *text) {
    char line[MOST_LINE], *words[MOST_WORDS];
    if (snprintf(line, sizeof line, "%s", text) >= MOST_LINE || !strchr(line, ' ')) {
        return;
    }
    char *typed = strrchr(line, ' '), *rest;
    *typed++ = '\0';
    int count = 0;
    for (char *word = strtok_r(line, " ", &rest); word && count < MOST_WORDS;
         word = strtok_r(NULL, " ", &rest)) {
        words[count++] = word;
    }
    if (count) {
        /* An unfinished line seldom parses, but what was understood of it is enough. */
        cli_args args = {0};
        (void)cli_parse(count, words, &args);
        offer_next(&args, words[count - 1], typed);
        cli_args_free(&args);
    }
}

tw_status cli_run_completion(cli_session *session) {
    const char *line = cli_given(session->args, "--line");
    if (line) {
        complete(line);
        return TW_OK;
    }
    for (size_t i = 0; i < TWI_LENGTH(scripts); i++) {
        if (strcmp(scripts[i].shell, cli_given(session->args, "SHELL")) == 0) {
            fputs(scripts[i].script, stdout);
        }
    }
    return TW_OK;
}
