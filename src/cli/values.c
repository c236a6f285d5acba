#include "cli/values.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <strings.h>

#include "base/error.h"
#include "base/number.h"
#include "cli/files.h"
#include "format/json_read.h"
#include "format/json_write.h"
#include "format/values.h"
#include "model/files.h"
#include "tickwood/rollout.h"

typedef struct unit {
    const char *suffixes; /* separated by | */
    uint64_t scale;
} unit;

static const unit no_units[] = {{"", 1}, {0}};
static const unit time_units[] = {{"|s", 1},    {"m", 60},     {"h", 3600},
                                  {"d", 86400}, {"w", 604800}, {0}};
static const unit size_units[] = {{"|B", 1},
                                  {"k|K|KiB", UINT64_C(1) << 10},
                                  {"m|M|MiB", UINT64_C(1) << 20},
                                  {"g|G|GiB", UINT64_C(1) << 30},
                                  {"t|T|TiB", UINT64_C(1) << 40},
                                  {0}};

static bool is_among(const char *word, const char *choices) {
    for (;; choices++) {
        size_t length = strcspn(choices, "|");
        if (length == strlen(word) && memcmp(word, choices, length) == 0) {
            return true;
        }
        choices += length;
        if (!*choices) {
            return false;
        }
    }
}

/* Reads digits, which underscores may group, and moves past them. */
static bool take_digits(const char **text, uint64_t *value) {
    const char *start = *text;
    for (*value = 0; isdigit((unsigned char)**text); ++*text) {
        uint64_t digit = (uint64_t)(**text - '0');
        if (*value > (UINT64_MAX - digit) / 10) {
            return false;
        }
        *value = *value * 10 + digit;
        *text += (*text)[1] == '_' && isdigit((unsigned char)(*text)[2]);
    }
    return *text != start;
}

static bool is_in_range(cli_kind kind, cli_whole value) {
    switch (kind) {
    case CLI_INTEGER:
        return value.magnitude <= INT64_MAX;
    case CLI_TICK:
        return value.magnitude <= (value.is_negative ? 1 : INT64_MAX);
    case CLI_UNSIGNED:
        return !value.is_negative;
    case CLI_PORT:
        return !value.is_negative && value.magnitude <= UINT16_MAX;
    default:
        return !value.is_negative && value.magnitude > 0 && value.magnitude <= INT64_MAX;
    }
}

cli_whole cli_whole_value(cli_kind kind, const char *text) {
    if (kind == CLI_TICK && strcmp(text, "start") == 0) {
        text = "-1";
    }
    cli_whole value = {.is_negative = *text == '-'};
    text += value.is_negative;
    if (!take_digits(&text, &value.magnitude)) {
        return value;
    }
    const unit *units = kind == CLI_SIZE       ? size_units
                        : kind == CLI_DURATION ? time_units
                                               : no_units;
    for (; units->suffixes; units++) {
        if (is_among(text, units->suffixes) && value.magnitude <= UINT64_MAX / units->scale) {
            value.magnitude *= units->scale;
            value.is_valid = is_in_range(kind, value);
        }
    }
    return value;
}

/* Checks a list of seeds and ranges, and writes each seed if there is a writer. */
static bool put_seeds(twi_writer *writer, const char *text) {
    uint64_t room = TW_MAX_EPISODES;
    do {
        uint64_t first;
        if (!take_digits(&text, &first)) {
            return false;
        }
        uint64_t last = first;
        if (strncmp(text, "..", 2) == 0) {
            text += 2;
            if (!take_digits(&text, &last)) {
                return false;
            }
        }
        if (last < first || last - first >= room) {
            return false;
        }
        room -= last - first + 1;
        for (uint64_t i = 0; writer && i <= last - first; i++) {
            twi_put_json_comma(writer);
            twi_print(writer, "%" PRIu64, first + i);
        }
    } while (*text++ == ',');
    return text[-1] == '\0';
}

static bool is_number(const char *text) {
    char *end;
    return isfinite(strtod(text, &end)) && end != text && !*end;
}

/* What the text should have been, or NULL if it is that. */
static const char *wanted_instead(const cli_option *option, const char *text) {
    static const char *const wholes[] = {
        [CLI_INTEGER] = "a whole number",
        [CLI_UNSIGNED] = "a whole number from 0 on",
        [CLI_POSITIVE] = "a whole number from 1 on",
        [CLI_PORT] = "a port from 0 to 65535",
        [CLI_TICK] = "a tick from 0 on, or start",
        [CLI_SIZE] = "a size such as 512M or 8G",
        [CLI_DURATION] = "a duration such as 90s, 30m, 12h or 7d",
    };
    if (option->kind < TWI_LENGTH(wholes) && wholes[option->kind]) {
        return cli_whole_value(option->kind, text).is_valid ? NULL : wholes[option->kind];
    }
    switch (option->kind) {
    case CLI_CHOICE:
        return is_among(text, option->placeholder) ? NULL : option->placeholder;
    case CLI_NUMBER:
        return is_number(text) ? NULL : "a number";
    case CLI_SETTING:
        return text[0] != '=' && strchr(text, '=') ? NULL : option->placeholder;
    case CLI_SEEDS:
        return put_seeds(NULL, text) ? NULL : "at most a million seeds, such as 1..200 or 3,5,8";
    default:
        return NULL;
    }
}

static bool names_file(cli_kind kind, const char *text) {
    const char *ending = strrchr(text, '.');
    if (kind == CLI_MODEL) {
        return strchr(text, '/') ||
               (ending && twi_is_among(ending, strlen(ending), " .json .yaml .yml "));
    }
    return kind == CLI_PATH || (kind == CLI_JSON && (text[0] == '@' || strcmp(text, "-") == 0));
}

tw_status cli_check_value(const cli_option *option, const char *text) {
    /* An empty word is most often a shell variable that was not set. A header may be blank. */
    if (!*text && option->kind != CLI_FLAG && strcmp(option->name, "--ignore") != 0) {
        return tw_fail(TW_INVALID, "%s is empty", option->name);
    }
    if (!names_file(option->kind, text) && twi_utf8_prefix(text, strlen(text)) < strlen(text)) {
        return tw_fail(TW_INVALID, "%s is not UTF-8", option->name);
    }
    const char *wanted = wanted_instead(option, text);
    return wanted ? tw_fail(TW_INVALID, "%s takes %s, not '%s'", option->name, wanted, text)
                  : TW_OK;
}

/* `what` names the JSON in an error. */
static tw_status put_json(twi_writer *writer, const char *what, const void *text, size_t size) {
    TW_TRY(writer->status);
    return twi_at(tw_clean_json(text, size, writer->bytes), "%s", what);
}

static tw_status put_file(twi_writer *writer, cli_kind kind, const char *path,
                          const char *encoding) {
    tw_bytes file = {0};
    tw_status status = cli_read_text(path, encoding, &file);
    if (status == TW_OK) {
        const char *name = cli_input_name(path);
        status = kind == CLI_MODEL
                     ? twi_at(twi_put_whole_model(writer, file.data, file.size, path), "%s", name)
                     : put_json(writer, name, file.data, file.size);
    }
    tw_bytes_free(&file);
    return status;
}

/* The model knows each parameter's type, and reads numbers from text. */
static tw_status put_setting(twi_writer *writer, const char *text) {
    const char *value = strchr(text, '=') + 1;
    twi_put_json_comma(writer);
    twi_put_json_text(writer, text, (size_t)(value - 1 - text), TWI_JSON_REPLY);
    twi_put_literal(writer, ":");
    if (value[0] == '[') {
        return put_json(writer, text, value, strlen(value));
    }
    twi_put_json_string(writer, value);
    return writer->status;
}

static void put_words(twi_writer *writer, const char *text) {
    while (*(text += strspn(text, ", "))) {
        size_t length = strcspn(text, ", ");
        twi_put_json_comma(writer);
        twi_put_json_text(writer, text, length, TWI_JSON_REPLY);
        text += length;
    }
}

tw_status cli_put_value(twi_writer *writer, const cli_option *option, const char *text,
                        const char *encoding) {
    if (names_file(option->kind, text)) {
        return put_file(writer, option->kind, text + (option->kind == CLI_JSON && text[0] == '@'),
                        encoding);
    }
    char number[TWI_NUMBER_TEXT];
    cli_whole whole = cli_whole_value(option->kind, text);
    switch (option->kind) {
    case CLI_TEXT:
    case CLI_CHOICE:
    case CLI_MODEL:
        twi_put_json_string(writer, text);
        break;
    case CLI_FLAG:
        twi_put_literal(writer, "true");
        break;
    case CLI_NUMBER:
        twi_put(writer, number, twi_format_f64(strtod(text, NULL), number));
        break;
    case CLI_SETTING:
        return put_setting(writer, text);
    case CLI_SEEDS:
        twi_put_literal(writer, "[");
        put_seeds(writer, text);
        twi_put_literal(writer, "]");
        break;
    case CLI_WORDS:
        put_words(writer, text);
        break;
    case CLI_JSON:
        return put_json(writer, option->name, text, strlen(text));
    default:
        twi_print(writer, "%s%" PRIu64, whole.is_negative ? "-" : "", whole.magnitude);
    }
    return writer->status;
}

tw_status cli_parse_value(const cli_option *option, const char *text, const char *encoding,
                          json_t **value) {
    twi_writer json = {.bytes = &(tw_bytes){0}};
    *value = NULL;
    tw_status status = cli_put_value(&json, option, text, encoding);
    if (status == TW_OK) {
        status = twi_json_parse((const char *)json.bytes->data, json.bytes->size, value);
    }
    tw_bytes_free(json.bytes);
    return status;
}
