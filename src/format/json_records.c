#include "format/json_records.h"

#include "base/error.h"

typedef struct record_reader {
    const char *text;
    size_t size, at;
    size_t line, column; /* of `at`, from 1 */
    twi_take_record *take;
    void *user;
} record_reader;

static bool is_one_of(char c, const char *choices) {
    return c != '\0' && strchr(choices, c);
}

static void move_to(record_reader *r, size_t end) {
    for (; r->at < end; r->at++) {
        bool ends_line = r->text[r->at] == '\n';
        r->line += ends_line;
        r->column = ends_line ? 1 : r->column + ((r->text[r->at] & 0xc0) != 0x80);
    }
}

/* Passes over spaces, and the byte order marks that joining files leaves. False at the end. */
static bool skip_blanks(record_reader *r) {
    while (r->at < r->size) {
        bool is_mark = r->size - r->at >= 3 && memcmp(r->text + r->at, "\xef\xbb\xbf", 3) == 0;
        if (!is_mark && !is_one_of(r->text[r->at], " \t\r\n")) {
            return true;
        }
        move_to(r, r->at + (is_mark ? 3 : 1));
    }
    return false;
}

static bool skip_if(record_reader *r, char wanted) {
    bool is_there = skip_blanks(r) && r->text[r->at] == wanted;
    move_to(r, r->at + is_there);
    return is_there;
}

/* Anything without brackets is no record, so it only has to reach the parser or `take` to be
 * refused. */
static size_t record_end(const record_reader *r) {
    if (r->text[r->at] == '{' || r->text[r->at] == '[') {
        return twi_skip_json_brackets(r->text, r->size, r->at);
    }
    size_t end = r->text[r->at] == '"' ? twi_skip_json_string(r->text, r->size, r->at) : r->at + 1;
    while (end < r->size && !is_one_of(r->text[end], ",]\n")) {
        end++;
    }
    return end;
}

static tw_status read_record(record_reader *r) {
    size_t end = record_end(r), line = r->line;
    json_t *record;
    tw_status status = twi_json_parse_from(line, r->column, r->text + r->at, end - r->at, &record);
    if (status != TW_OK) {
        /* A record that was cut short shows only where the next one begins. */
        return twi_last_error()->line == line ? status
                                              : twi_at(status, "in the record from line %zu", line);
    }
    status = r->take(r->user, record, line);
    json_decref(record);
    move_to(r, end);
    return status;
}

static tw_status read_list(record_reader *r) {
    size_t first_line = r->line;
    if (skip_if(r, ']')) {
        return TW_OK;
    }
    while (skip_blanks(r)) {
        if (r->text[r->at] == ']') {
            return tw_fail(TW_INVALID,
                           "line %zu, column %zu: JSON allows no comma after the last item",
                           r->line, r->column);
        }
        TW_TRY(read_record(r));
        if (skip_if(r, ']')) {
            return TW_OK;
        }
        if (!skip_if(r, ',') && r->at < r->size) {
            return tw_fail(TW_INVALID, "line %zu, column %zu: the list needs a comma or ] here",
                           r->line, r->column);
        }
    }
    return tw_fail(TW_INVALID, "the list from line %zu has no ] at its end; is the file cut short?",
                   first_line);
}

tw_status twi_json_each_record(const char *text, size_t size, twi_take_record *take, void *user) {
    record_reader r = {text, size, 0, 1, 1, take, user};
    while (skip_blanks(&r)) {
        if (skip_if(&r, ',')) {
            return tw_fail(
                TW_INVALID,
                "line %zu: records need no comma between them, unless [ and ] make them a list",
                r.line);
        }
        TW_TRY(skip_if(&r, '[') ? read_list(&r) : read_record(&r));
    }
    return TW_OK;
}
