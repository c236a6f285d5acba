/* Nearly any change of bytes makes JSON malformed, and Jansson then refuses it before our code sees
 * it. So most mutations here replace or repeat one whole value, in JSON or in a query. */
#include "fuzz/mutate.h"

enum { LONGEST_VALUE = 1024 };

// clang-format off
static const char *const awkward[] = {
    "0", "-1", "1", "2", "255", "256", "65536", "2147483647", "2147483648", "-2147483649",
    "4294967296", "9007199254740991", "9223372036854775807", "-9223372036854775808",
    "18446744073709551615", "0.5", "-0.0", "1e39", "1e308", "5e-324", "true", "false", "null",
    "[]", "[[]]", "[null]", "[0,1]", "{}", "{\"\":{}}", "{\"type\":\"text\"}", "\"\"", "\"NaN\"",
    "\"-Infinity\"", "\"\\u0000\"", "\"\\u00e9\\n\\\"\"", "\"f32[2]\"", "\"u64[]\"", "\"text[]\"",
    "\"bool[0]\"", "\"entity\"", "\"Link\"", "\"ChildOf\"", "\"Params\"", "\"TickwoodModel\"",
    "\"Trajectory\"", "\"entity_id\"", "\"tick\"", "\"a__b\"", "\"1 // 0\"",
    "\"A_name_of_sixty_four_bytes_which_is_one_more_than_a_name_may_have\""};
// clang-format on

/* The first value, or key, that starts after `at`. */
static span next_value(const uint8_t *data, size_t size, size_t at) {
    while (at < size && !is_one_of(data[at++], ":,[{=")) {
    }
    size_t start = at + (at < size && data[at] == ' ');
    int depth = 0;
    bool quoted = false;
    for (at = start; at < size; at++) {
        if (!quoted && depth == 0 && is_one_of(data[at], ":,]}& \n")) {
            break;
        }
        quoted ^= data[at] == '"' && data[at - 1] != '\\';
        depth += quoted ? 0 : is_one_of(data[at], "[{") - is_one_of(data[at], "]}");
    }
    return (span){start, twi_min(at - start, LONGEST_VALUE)};
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed) {
    enum { BYTES, AWKWARD, COPIED, REPEATED, INSIDE, WAYS };
    uint64_t random = seed;
    size_t way = pick(&random, WAYS);
    span old = next_value(data, size, pick(&random, size + 1));
    span other = next_value(data, size, pick(&random, size + 1));
    uint8_t value[LONGEST_VALUE + 1];
    size_t length = other.size;
    memcpy(value, data + other.start, length);
    if (way == AWKWARD) {
        const char *text = awkward[pick(&random, TWI_LENGTH(awkward))];
        length = strlen(text);
        memcpy(value, text, length + 1);
    } else if (way == REPEATED) {
        memcpy(value, data + old.start, old.size);
        value[old.size] = ',';
        length = old.size + 1;
        old.size = 0;
    } else if (way == INSIDE && old.size > 0) {
        size_t quote = old.size > 2 && data[old.start] == '"';
        old = (span){old.start + quote, old.size - 2 * quote};
        memcpy(value, data + old.start, old.size);
        length = LLVMFuzzerMutate(value, old.size, twi_min(old.size + 32, LONGEST_VALUE));
    }
    return way == BYTES || old.start == size ? LLVMFuzzerMutate(data, size, most)
                                             : splice(data, size, most, old, value, length);
}
