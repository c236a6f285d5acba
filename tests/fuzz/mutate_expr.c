/* Few changes of bytes leave an expression that compiles. So most mutations here put a word in the
 * place of one of its kind, or grow an operand into an expression. */
#include <ctype.h>
#include <stdio.h>

#include "fuzz/mutate.h"

static const char operands[] =
    "0 1 -1 3 0.5 1e308 5e-324 nan inf 9223372036854775807 4294967296 true none self 'a' mode dt n "
    "tick index entity_id distance position.x velocity.vx health.current person.age person.name "
    "person.partner person.friends person.marks[1] person.partner.position.x infected.days "
    "result.f result.i result.e sizes.b sizes.i8 sizes.i16 sizes.u16 sizes.u32 sizes.u64 "
    "sizes.f32 weather.rain weather.winds[0] here here.y cell.x empty Frozen Infected Sizes";
static const char operators[] = "+ - * / // % ** < <= > >= == != and or";
static const char assignments[] = "= += -= *= /= //= %=";
static const char functions[] =
    "abs sign min max clamp int floor ceil round float is_nan sqrt hypot pow atan2 exp log sin tan "
    "asin tanh len contains has alive entity random random_int chance normal exponential choice "
    "count any all sum mean argmin argmax nearest pick random_cell best_cell cell_at - not";

static const char *const calls[] = {"%s(%s)", "%s(%s, %s)", "%s(%s within %s)", "%s(%s by %s)",
                                    "%s(%s where %s > 0)"};

typedef struct word {
    char text[64];
} word;

static word word_at(const char *at) {
    word found;
    snprintf(found.text, sizeof found.text, "%.*s", (int)strcspn(at, " "), at);
    return found;
}

static word pick_word(uint64_t *random, const char *list) {
    const char *at = list + pick(random, strlen(list));
    while (at > list && at[-1] != ' ') {
        at--;
    }
    return word_at(at);
}

static bool is_among(const word *w, const char *list) {
    for (const char *at = list; *at; at += strcspn(at, " "), at += *at == ' ') {
        if (strcmp(word_at(at).text, w->text) == 0) {
            return true;
        }
    }
    return false;
}

static int kind_of(uint8_t byte) {
    return isalnum(byte) || is_one_of(byte, "._") ? 1 : is_one_of(byte, "+-*/%<>=!") ? 2 : 0;
}

static span word_near(const uint8_t *data, size_t size, size_t at) {
    while (at < size && kind_of(data[at]) == 0) {
        at++;
    }
    size_t end = at;
    while (end < size && kind_of(data[end]) == kind_of(data[at])) {
        end++;
    }
    while (at > 0 && at < end && kind_of(data[at - 1]) == kind_of(data[at])) {
        at--;
    }
    return (span){at, end - at};
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed) {
    uint64_t random = seed;
    span old = word_near(data, size, pick(&random, size + 1));
    if (old.size == 0 || pick(&random, 4) == 0) {
        return LLVMFuzzerMutate(data, size, most);
    }
    word was, operand = pick_word(&random, operands), function = pick_word(&random, functions);
    snprintf(was.text, sizeof was.text, "%.*s", (int)old.size, (const char *)data + old.start);
    bool is_called = old.start + old.size < size && data[old.start + old.size] == '(';
    const char *kind = is_called                     ? functions
                       : is_among(&was, operators)   ? operators
                       : is_among(&was, assignments) ? assignments
                                                     : operands;
    size_t way = kind == operands ? pick(&random, 4) : 0;
    char text[4 * sizeof(word)];
    if (way < 2) {
        snprintf(text, sizeof text, "%s", pick_word(&random, kind).text);
    } else if (way == 2) {
        snprintf(text, sizeof text, "(%s %s %s)", was.text, pick_word(&random, operators).text,
                 operand.text);
    } else {
        snprintf(text, sizeof text, calls[pick(&random, TWI_LENGTH(calls))], function.text,
                 was.text, operand.text);
    }
    return splice(data, size, most, old, text, strlen(text));
}
