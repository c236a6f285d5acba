/* The memory and the messages of a compilation. */
#include <stdarg.h>
#include <stdio.h>

#include "base/error.h"
#include "expr/syntax.h"

enum { CONTEXT_BYTES = 60 }; /* of the line, quoted on either side of the caret */

void *twi_draft_alloc(twi_draft *draft, twi_expr_arena *arena, size_t size) {
    void *memory = draft->status == TW_OK ? twi_alloc(&arena->allocator, twi_max(size, 1)) : NULL;
    twi_draft_note(draft, memory ? TW_OK : TW_NO_MEMORY);
    return memory;
}

const char *twi_draft_copy(twi_draft *draft, twi_expr_arena *arena, const char *text, size_t size) {
    char *copy = twi_draft_alloc(draft, arena, size + 1);
    return copy ? memcpy(copy, text, size) : "";
}

static bool continues_character(char byte) {
    return (byte & 0xc0) == 0x80;
}

static int count_characters(const char *from, const char *to) {
    int count = 0;
    for (; from < to; from++) {
        count += !continues_character(*from);
    }
    return count;
}

int twi_line_of(const twi_spot *spot) {
    int line = 1;
    for (const char *at = spot->text; (at = memchr(at, '\n', (size_t)(spot->at - at))); at++) {
        line++;
    }
    return line;
}

/* Where a quotation from the spot on ends: with the line, or before a character past the context.
 */
static const char *end_of_quote(const twi_spot *spot) {
    const char *to = spot->at + twi_min(strcspn(spot->at, "\r\n"), CONTEXT_BYTES);
    while (to > spot->at && continues_character(*to)) {
        to--;
    }
    return to;
}

/* Tabs would move the caret, and other controls could drive a terminal. */
static void copy_printable(char *quoted, const char *from, const char *to) {
    for (const char *at = from; at < to; at++) {
        quoted[at - from] = (char)((unsigned char)*at < ' ' || *at == 0x7f ? ' ' : *at);
    }
}

static const char *mark_of_cut(const char *to) {
    return *to && *to != '\r' && *to != '\n' ? "..." : "";
}

const char *twi_quote_from(twi_draft *draft, twi_expr_arena *arena, const twi_spot *spot) {
    char quoted[CONTEXT_BYTES + sizeof "..."];
    const char *to = end_of_quote(spot);
    copy_printable(quoted, spot->at, to);
    snprintf(quoted + (to - spot->at), sizeof "...", "%s", mark_of_cut(to));
    return twi_draft_copy(draft, arena, quoted, strlen(quoted));
}

static void fail_at(twi_draft *draft, tw_status status, const twi_spot *spot, const char *problem) {
    if (draft->status != TW_OK) {
        return;
    }
    int line = twi_line_of(spot);
    const char *line_start = spot->at;
    while (line_start > spot->text && line_start[-1] != '\n') {
        line_start--;
    }
    int column = count_characters(line_start, spot->at) + 1;
    const char *from = spot->at - twi_min((size_t)(spot->at - line_start), CONTEXT_BYTES);
    const char *to = end_of_quote(spot);
    while (from < spot->at && continues_character(*from)) {
        from++;
    }
    char quoted[2 * CONTEXT_BYTES + 1] = {0};
    copy_printable(quoted, from, to);
    const char *lead = from > line_start ? "  ..." : "  ";
    draft->status = tw_fail(status, "%sline %d, column %d: %s\n%s%s%s\n%*s", spot->label, line,
                            column, problem, lead, quoted, mark_of_cut(to),
                            (int)strlen(lead) + count_characters(from, spot->at) + 1, "^");
    twi_last_error()->line = (size_t)line;
    twi_last_error()->column = (size_t)column;
    if (spot->item) {
        twi_in_member(twi_in_item(status, spot->item - 1), "do");
    }
    static const char *const keys[] = {"x", "y", "width", "height", "capacity"};
    for (size_t i = 0; i < TWI_LENGTH(keys); i++) {
        twi_in_member(status, spot->text == draft->space[i] ? keys[i] : NULL);
    }
}

void twi_complain(twi_draft *draft, const twi_spot *spot, const char *format, ...) {
    char problem[TW_MAX_ERROR / 2];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(problem, sizeof problem, format, arguments);
    va_end(arguments);
    fail_at(draft, TW_INVALID, spot, problem);
}

void twi_complain_of_limit(twi_draft *draft, const twi_spot *spot, int limit, const char *what) {
    char problem[128];
    snprintf(problem, sizeof problem, "past the limit of %d %s", limit, what);
    fail_at(draft, TW_LIMIT, spot, problem);
}

void twi_complain_of_name(twi_draft *draft, const twi_spot *spot, const char *problem,
                          const char *name, const char *nearest) {
    if (nearest) {
        twi_complain(draft, spot, "%s \"%.100s\"; did you mean \"%s\"?", problem, name, nearest);
    } else {
        twi_complain(draft, spot, "%s \"%.100s\"", problem, name);
    }
}
