#include "model/yaml_scalar.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/parse_number.h"

/* The schema spells each word in three ways, and no other mix of cases. */
static bool is_spelt(const char *text, const char *lower, const char *capital, const char *upper) {
    return strcmp(text, lower) == 0 || strcmp(text, capital) == 0 || strcmp(text, upper) == 0;
}

static bool is_made_of(const char *text, const char *characters) {
    return text[0] && !text[strspn(text, characters)];
}

static tw_status out_of_range(const char *text) {
    return tw_fail(TW_INVALID, "the number %.40s is too large", text);
}

static tw_status read_integer(const char *text, const char *digits, int base, json_t **value) {
    errno = 0;
    uint64_t magnitude = strtoull(digits, NULL, base);
    bool is_negative = text[0] == '-';
    if (errno == ERANGE || (is_negative && magnitude > (uint64_t)INT64_MAX + 1)) {
        return out_of_range(text);
    }
    char decimal[24];
    int size = snprintf(decimal, sizeof decimal, "%s%" PRIu64, is_negative ? "-" : "", magnitude);
    return twi_json_parse(decimal, (size_t)size, value); /* which holds a u64 of any size */
}

tw_status twi_yaml_resolve(const char *text, json_t **value) {
    const char *unsigned_text = text + (text[0] == '-' || text[0] == '+');
    if (is_made_of(unsigned_text, "0123456789")) {
        return read_integer(text, unsigned_text, 10, value);
    }
    if (strncmp(text, "0o", 2) == 0 && is_made_of(text + 2, "01234567")) {
        return read_integer(text, text + 2, 8, value);
    }
    if (strncmp(text, "0x", 2) == 0 && is_made_of(text + 2, "0123456789abcdefABCDEF")) {
        return read_integer(text, text + 2, 16, value);
    }
    double number;
    twi_parsed as_float = twi_parse_f64(text, strlen(text), '.', &number);
    if (as_float == TWI_OUT_OF_RANGE) {
        return out_of_range(text);
    }
    if (as_float == TWI_PARSED) {
        *value = json_real(number);
    } else if (!text[0] || strcmp(text, "~") == 0 || is_spelt(text, "null", "Null", "NULL")) {
        *value = json_null();
    } else if (is_spelt(text, "true", "True", "TRUE")) {
        *value = json_true();
    } else if (is_spelt(text, "false", "False", "FALSE")) {
        *value = json_false();
    } else if (is_spelt(unsigned_text, ".inf", ".Inf", ".INF")) {
        *value = json_string(text[0] == '-' ? "-Infinity" : "Infinity"); /* as json.h has them */
    } else if (is_spelt(text, ".nan", ".NaN", ".NAN")) {
        *value = json_string("NaN");
    } else {
        *value = json_string_nocheck(text);
    }
    return *value ? TW_OK : twi_no_memory();
}
