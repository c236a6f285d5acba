/* Finds a value in JSON text without parsing it. A parsed value has no position, and a server never
 * sees a model's file, so this is how an error's path becomes a line. */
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

size_t twi_json_line(const char *text, size_t size, const char *path) {
    place in = {text, size, 0, 0};
    in.value = skip_spaces(&in, 0);
    while (*path == '/' && enter(&in, path)) {
        path += 1 + strcspn(path + 1, "/");
    }
    size_t line = in.start > 0;
    for (size_t at = 0; at < in.start; at++) {
        line += text[at] == '\n' || (text[at] == '\r' && text[at + 1] != '\n');
    }
    return line;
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
