#include "format/json_place.h"

#include <stdlib.h>

#include "base/error.h"
#include "format/json_read.h"

/* A value in well-formed JSON. `start` is where its key begins, if it has one. */
typedef struct place {
    const char *text;
    size_t size, start, value;
} place;

static size_t skip_spaces(const place *in, size_t at) {
    while (at < in->size && strchr(" \t\r\n", in->text[at])) {
        at++;
    }
    return at;
}

/* Where the next item of a list or an object starts, or the size if there is none. */
static size_t next_item(const place *in, size_t at) {
    for (int depth = 0; at < in->size && depth >= 0;) {
        char c = in->text[at];
        if (c == ',' && depth == 0) {
            return skip_spaces(in, at + 1);
        }
        depth += (c == '[' || c == '{') - (c == ']' || c == '}');
        at = c == '"' ? twi_skip_json_string(in->text, in->size, at) : at + 1;
    }
    return in->size;
}

/* Moves to the member or the item that the first step of a path names, if there is one. */
static bool enter(place *in, const char *path) {
    char bracket = in->value < in->size ? in->text[in->value] : ' ';
    size_t at = bracket == '{' || bracket == '[' ? skip_spaces(in, in->value + 1) : in->size;
    for (size_t index = 0; at < in->size; index++, at = next_item(in, at)) {
        size_t end = bracket == '{' ? twi_skip_json_string(in->text, in->size, at) : at;
        if (bracket == '{' ? end > at + 1 && twi_follow_path(path, in->text + at + 1, end - at - 2)
                           : index == strtoul(path + 1, NULL, 10)) {
            in->start = at;
            in->value = bracket == '{' ? skip_spaces(in, skip_spaces(in, end) + 1) : at;
            return true;
        }
    }
    return false;
}

/* The bytes that one character of a string is written with. */
static size_t size_of_character(const char *at) {
    if (at[0] == '\\' && at[1] == 'u') {
        bool is_half_of_pair = strchr("dD", at[2]) && strchr("89abAB", at[3]);
        return is_half_of_pair ? 12 : 6;
    }
    size_t size = at[0] == '\\' ? 2 : 1;
    while ((at[size] & 0xc0) == 0x80) {
        size++;
    }
    return size;
}

/* Where a place in the value of the string that opens at `quote` is written. */
static size_t find_in_string(const char *text, size_t quote, twi_text_place wanted) {
    size_t at = quote + 1;
    twi_text_place now = {1, 1};
    while (text[at] != '"' && (now.line < wanted.line || now.column < wanted.column)) {
        bool ends_line = text[at] == '\\' && text[at + 1] == 'n';
        now.line += ends_line;
        now.column = ends_line ? 1 : now.column + 1;
        at += size_of_character(text + at);
    }
    return at;
}

twi_text_place twi_json_place(const char *text, size_t size, const char *path,
                              twi_text_place within) {
    place in = {text, size, 0, 0};
    in.value = skip_spaces(&in, 0);
    while (*path == '/' && enter(&in, path)) {
        path += 1 + strcspn(path + 1, "/");
    }
    if (in.start == 0) {
        return (twi_text_place){0, 0};
    }
    /* A list of one text may be written as that text alone. */
    bool is_at_end = !path[0] || strcmp(path, "/0") == 0;
    bool is_within = within.line > 0 && is_at_end && in.value < size && text[in.value] == '"';
    size_t end = is_within ? find_in_string(text, in.value, within) : in.start;
    twi_text_place found = {1, 1};
    for (size_t at = 0; at < end; at++) {
        bool ends_line = text[at] == '\n' || (text[at] == '\r' && text[at + 1] != '\n');
        found.line += ends_line;
        found.column = ends_line ? 1 : found.column + ((text[at] & 0xc0) != 0x80);
    }
    return found;
}

tw_status twi_json_parse_text_member(const char *text, size_t size, const char *path,
                                     json_t **member) {
    place in = {text, size, 0, 0};
    *member = NULL;
    if (!enter(&in, path) || in.value >= size || text[in.value] != '"') {
        return TW_OK;
    }
    return twi_json_parse(text + in.value, twi_skip_json_string(text, size, in.value) - in.value,
                          member);
}
