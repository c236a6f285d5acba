/* Finds a value in JSON text without parsing it. A parsed value has no position, and a server never
 * sees a model's file, so this is how an error's path becomes a line. */
#include <stdlib.h>

#include "format/json_read.h"
#include "tickwood/json.h"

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

/* Whether a step of a path, with its ~0 and ~1, spells the key that opens at `key`. */
static bool is_key(const char *step, const char *key, const char *end) {
    for (key++; *step && *step != '/' && key < end; step++, key++) {
        bool is_escape = step[0] == '~' && step[1];
        step += is_escape;
        if (*key != (!is_escape ? *step : *step == '0' ? '~' : '/')) {
            return false;
        }
    }
    return key + 1 == end && (!*step || *step == '/');
}

/* Moves to the member or the item that a step names, if there is one. */
static bool enter(place *in, const char *step) {
    char bracket = in->value < in->size ? in->text[in->value] : ' ';
    size_t at = bracket == '{' || bracket == '[' ? skip_spaces(in, in->value + 1) : in->size;
    for (size_t index = 0; at < in->size; index++, at = next_item(in, at)) {
        size_t end = bracket == '{' ? twi_skip_json_string(in->text, in->size, at) : at;
        if (bracket == '{' ? is_key(step, in->text + at, in->text + end)
                           : index == strtoul(step, NULL, 10)) {
            in->start = at;
            in->value = bracket == '{' ? skip_spaces(in, skip_spaces(in, end) + 1) : at;
            return true;
        }
    }
    return false;
}

static size_t find_line(const char *text, size_t size, const char *path) {
    place in = {text, size, 0, 0};
    in.value = skip_spaces(&in, 0);
    while (*path++ == '/' && enter(&in, path)) {
        path += strcspn(path, "/");
    }
    size_t line = in.start > 0;
    for (size_t at = 0; at < in.start; at++) {
        line += text[at] == '\n' || (text[at] == '\r' && text[at + 1] != '\n');
    }
    return line;
}

tw_status twi_json_parse_text_member(const char *text, size_t size, const char *key,
                                     json_t **member) {
    place in = {text, size, 0, 0};
    *member = NULL;
    if (!enter(&in, key) || in.value >= size || text[in.value] != '"') {
        return TW_OK;
    }
    return twi_json_parse(text + in.value, twi_skip_json_string(text, size, in.value) - in.value,
                          member);
}

size_t twi_json_line(const void *file, size_t size, const char *path) {
    tw_bytes text = {0};
    bool is_text = tw_to_utf8(file, size, NULL, &text) == TW_OK && text.size > 0;
    size_t line = is_text ? find_line((const char *)text.data, text.size, path) : 0;
    tw_bytes_free(&text);
    return line;
}
