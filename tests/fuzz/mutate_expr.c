/* Few changes of bytes leave an expression that compiles. So most mutations here put a word in the
 * place of one of its kind, grow an operand into an expression, or add a statement. */
#include <ctype.h>
#include <stdio.h>

#include "fuzz/mutate.h"

static const char operands[] =
    "0 1 -1 3 0.5 1e308 5e-324 nan inf 9223372036854775807 4294967296 true none self 'a' mode dt n "
    "tick index entity_id distance position.x velocity.vx health.current person.age person.name "
    "person.partner person.friends person.marks[1] person.partner.position.x infected.days "
    "result.f result.i result.e sizes.b sizes.i8 sizes.i16 sizes.u16 sizes.u32 sizes.u64 "
    "sizes.f32 weather.rain weather.winds[0] here here.y cell.x empty Frozen Infected Sizes "
    "Asleep asleep.depth self.asleep.depth e e.health.current e.sizes.i8 dx here.heat c c.tree "
    "heat tree Cell Tie Follows tie.weight tie.source";
static const char operators[] = "+ - * / // % ** < <= > >= == != and or";
static const char assignments[] = "= += -= *= /= //= %=";
static const char functions[] =
    "abs sign min max clamp int floor ceil round float is_nan sqrt hypot pow atan2 exp log sin tan "
    "asin tanh len contains has alive entity random random_int chance normal exponential choice "
    "count any all sum mean argmin argmax nearest pick random_cell best_cell cell_at - not "
    "sd median quantile rank gini poisson binomial gamma beta weighted_choice each shuffled cells "
    "range linked link_between";

static const char *const calls[] = {"%s(%s)",
                                    "%s(%s, %s)",
                                    "%s(%s within %s)",
                                    "%s(%s by %s)",
                                    "%s(%s where %s > 0)",
                                    "%s(%s at %s)",
                                    "%s(%s weighted %s)",
                                    "%s(%s via Tie else %s)",
                                    "%s(%s via both(Follows))"};

static const char *const statements[] = {"despawn",
                                         "despawn pick()",
                                         "add Frozen",
                                         "remove Sizes",
                                         "remove Asleep from pick()",
                                         "add Asleep, Sizes(i8 = 1)",
                                         "spawn Person, Sizes, Position",
                                         "move by (1, 1)",
                                         "move to pick()",
                                         "link Tie to pick()",
                                         "unlink Tie from pick(via Tie)",
                                         "pick().health.current += 1",
                                         "here.heat = 2",
                                         "weather.rain += 1",
                                         "let e = pick()",
                                         "break",
                                         "for c in cells(within 1) { c.tree += 1 }",
                                         "for e in each() { e.result.i += 1 }",
                                         "while chance(0.5) { result.i += 1 }"};

/* At the start of the statement that has `at`. */
static size_t add_statement(uint8_t *data, size_t size, size_t most, size_t at,
                            const char *statement) {
    char text[64];
    while (at > 0 && !is_one_of(data[at - 1], "\n;{")) {
        at--;
    }
    snprintf(text, sizeof text, "%s;", statement);
    return splice(data, size, most, (span){at, 0}, text, strlen(text));
}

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
    if (pick(&random, 6) == 0) {
        return add_statement(data, size, most, old.start,
                             statements[pick(&random, TWI_LENGTH(statements))]);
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
