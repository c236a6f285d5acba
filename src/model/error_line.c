/* Finds the line of a model file that an error is about. A parsed value has no position, and a
 * server never sees the file, so this follows the path that the message starts with. */
#include <stdlib.h>

#include "model/internal.h"

#define WORD_LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_"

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

static size_t first_item(const place *in, char bracket) {
    bool opens = in->value < in->size && in->text[in->value] == bracket;
    return opens ? skip_spaces(in, in->value + 1) : in->size;
}

static bool enter_member(place *in, const char *key, size_t length) {
    for (size_t at = first_item(in, '{'); at < in->size; at = next_item(in, at)) {
        size_t end = twi_skip_json_string(in->text, in->size, at);
        if (in->text[at] == '"' && end - at == length + 2 &&
            memcmp(in->text + at + 1, key, length) == 0) {
            in->start = at;
            in->value = skip_spaces(in, skip_spaces(in, end) + 1);
            return true;
        }
    }
    return false;
}

static bool enter_item(place *in, size_t index) {
    size_t at = first_item(in, '[');
    for (; index > 0 && at < in->size; index--) {
        at = next_item(in, at);
    }
    if (at < in->size) {
        in->start = in->value = at;
    }
    return at < in->size;
}

/* Follows a path such as `metrics.alive` or `spawn[1]`, and returns the rest of the message. */
static const char *follow_path(place *in, const char *message) {
    for (const char *at = message;; at++) {
        size_t length = strcspn(at, ".[:");
        if (!enter_member(in, at, length)) {
            return at;
        }
        at += length;
        if (*at == '[' && enter_item(in, strtoul(at + 1, NULL, 10))) {
            at += strcspn(at, ":");
        }
        if (*at != '.') {
            return at;
        }
    }
}

/* The rest may name a statement, or a key: in quotes, or bare as in `, where,`. */
static void narrow(place *in, const char *rest) {
    static const char statement[] = "statement ";
    const char *after_name = strstr(rest, "\", "); /* a rule's own name is not a key */
    bool is_rule =
        strncmp(rest, ": processor \"", 13) == 0 || strncmp(rest, ": spawn rule \"", 14) == 0;
    for (const char *at = is_rule && after_name ? after_name + 1 : rest; *at && *at != '\n';) {
        bool quoted = *at == '"';
        at += quoted;
        size_t length = quoted ? strcspn(at, "\"\n") : strspn(at, WORD_LETTERS);
        if (strncmp(at, statement, strlen(statement)) == 0 && enter_member(in, "do", 2)) {
            enter_item(in, strtoul(at + strlen(statement), NULL, 10) - 1);
            return;
        }
        if (length > 0 && enter_member(in, at, length)) {
            return;
        }
        at += length + (at[length] != '\0' && at[length] != '\n');
    }
}

static size_t find_line(const char *text, size_t size, const char *message) {
    place in = {text, size, 0, 0};
    in.value = skip_spaces(&in, 0);
    size_t first_word = strspn(message, WORD_LETTERS);
    if (twi_is_among(message, first_word,
                     " params components space spawn processors metrics view ")) {
        narrow(&in, follow_path(&in, message));
    } else if (strncmp(message, TWI_WHOLE_MODEL, strlen(TWI_WHOLE_MODEL)) == 0) {
        narrow(&in, message + strlen(TWI_WHOLE_MODEL));
    }
    size_t line = in.start > 0;
    for (size_t at = 0; at < in.start; at++) {
        line += text[at] == '\n' || (text[at] == '\r' && text[at + 1] != '\n');
    }
    return line;
}

size_t twi_error_line(const void *file, size_t size, const char *message) {
    tw_bytes text = {0};
    bool is_text = tw_to_utf8(file, size, NULL, &text) == TW_OK && text.size > 0;
    size_t line = is_text ? find_line((const char *)text.data, text.size, message) : 0;
    tw_bytes_free(&text);
    return line;
}
