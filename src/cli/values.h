/* The values that options take: checking them as typed, and writing them as a route wants them. */
#ifndef CLI_VALUES_H
#define CLI_VALUES_H

#include "base/bytes.h"
#include "cli/command.h"

/* Fails with a sentence that names the option, the value and what was wanted. */
tw_status cli_check_value(const cli_option *option, const char *text);

/* Wide enough for both a priority and a seed. */
typedef struct cli_whole {
    uint64_t magnitude;
    bool is_negative;
    bool is_valid;
} cli_whole;

cli_whole cli_whole_value(cli_kind kind, const char *text);

/* Writes a checked value as JSON, reading the file if it names one. A CLI_SETTING gives a member of
 * an object, and CLI_WORDS the items of a list. */
tw_status cli_put_value(twi_writer *writer, const cli_option *option, const char *text,
                        const char *encoding);

/* The same, parsed, for an option that gives one value. The caller releases it. */
tw_status cli_parse_value(const cli_option *option, const char *text, const char *encoding,
                          json_t **value);

#endif
