/* Parses JSON with Jansson, within limits, and reads the members of its objects. */
#include <ctype.h>
#include <errno.h>

#include "base/error.h"
#include "format/json_write.h"
#include "format/values.h"
#include "tickwood/json.h"

enum { FLAGS = JSON_DECODE_ANY | JSON_REJECT_DUPLICATES };

size_t twi_skip_json_string(const char *text, size_t size, size_t at) {
    for (at++; at < size && text[at] != '"'; at++) {
        at += text[at] == '\\';
    }
    return twi_min(at + 1, size);
}

size_t twi_skip_json_brackets(const char *text, size_t size, size_t at) {
    int depth = 0;
    do {
        char c = text[at];
        depth += (c == '[' || c == '{') - (c == ']' || c == '}');
        at = c == '"' ? twi_skip_json_string(text, size, at) : at + 1;
    } while (at < size && depth > 0);
    return at;
}

/* Once parsed, the two bytes of an empty object take some 200. */
static tw_status check_structure(const char *text, size_t size) {
    int depth = 0, containers = 0;
    for (size_t at = 0; at < size && depth <= TW_MAX_JSON_DEPTH;) {
        char c = text[at];
        bool opens = c == '[' || c == '{';
        containers += opens;
        depth += opens - (c == ']' || c == '}');
        at = c == '"' ? twi_skip_json_string(text, size, at) : at + 1;
    }
    if (depth > TW_MAX_JSON_DEPTH) {
        return tw_fail(TW_LIMIT, "JSON may nest at most %d deep", TW_MAX_JSON_DEPTH);
    }
    if (containers > TW_MAX_JSON_CONTAINERS) {
        return tw_fail(TW_LIMIT, "JSON may hold at most %d lists and objects",
                       TW_MAX_JSON_CONTAINERS);
    }
    return TW_OK;
}

static bool is_huge_integer(const char *text, size_t size) {
    bool negative;
    uint64_t magnitude;
    for (size_t i = 1; i < size; i++) {
        if (text[i] < '0' || text[i] > '9') {
            return false;
        }
    }
    twi_parsed outcome = twi_parse_whole(text, size, TWI_NO_POINT, &negative, &magnitude);
    return outcome == TWI_OUT_OF_RANGE ||
           (outcome == TWI_PARSED && magnitude > (uint64_t)INT64_MAX + negative);
}

bool twi_json_is_huge(const json_t *value) {
    const char *text = json_string_value(value);
    size_t size = json_string_length(value);
    return size > 1 && text[size - 1] == '\0' && is_huge_integer(text, size - 1);
}

/* Copies the text, with each huge integer as a string of its digits and then `ending`. If that is
 * NULL, it becomes a 0 that is padded to its width. */
static void replace_huge_integers(twi_writer *writer, const char *text, size_t size,
                                  const char *ending) {
    writer->bytes->size = 0;
    for (size_t at = 0, end; at < size; at = end) {
        end = text[at] == '"' ? twi_skip_json_string(text, size, at) : at;
        while (text[at] != '"' && end < size && text[end] && strchr("0123456789+-.eE", text[end])) {
            end++;
        }
        end = twi_max(end, at + 1);
        if (!is_huge_integer(text + at, end - at)) {
            twi_put(writer, text + at, end - at);
        } else if (ending) {
            twi_print(writer, "\"%.*s%s\"", (int)(end - at), text + at, ending);
        } else {
            twi_print(writer, "%*d", (int)(end - at), 0);
        }
    }
}

tw_status twi_quote_huge_integers(const char *text, tw_bytes *quoted) {
    twi_writer writer = {.bytes = quoted};
    replace_huge_integers(&writer, text, strlen(text), "");
    return twi_end_json(&writer, 0);
}

/* Jansson's own words for these common slips do not say what to change. The token that it could not
 * take ends at `end`. */
static const char *advice(const char *text, size_t size, size_t end) {
    static const char *const hints[][2] = {
        {"/", "; JSON has no comments"},
        {"#", "; JSON has no comments"},
        {"NaN", "; JSON has no such number: write \"NaN\" in quotes, or null"},
        {"Infinity", "; JSON has no such number: write \"Infinity\" in quotes"},
        {"`", "; remove the Markdown fence around the JSON"},
        {"'", "; JSON needs double quotes"},
        {"\xe2\x80\x9c", "; JSON needs straight quotes"},
        {"\xe2\x80\x9d", "; JSON needs straight quotes"},
        {"\xc2\xa0", "; that is a no-break space, not an ordinary one"},
    };
    for (size_t i = 0; i < TWI_LENGTH(hints); i++) {
        size_t length = strlen(hints[i][0]);
        if (end >= length && memcmp(text + end - length, hints[i][0], length) == 0) {
            return hints[i][1];
        }
    }
    size_t before = end - 1, after = end;
    while (before > 0 && strchr(" \t\r\n", text[before - 1])) {
        before--;
    }
    if (strchr("]}", text[end - 1])) {
        return before > 0 && text[before - 1] == ',' ? "; JSON allows no comma after the last item"
                                                     : "";
    }
    while (after < size && (isalnum((unsigned char)text[after]) || strchr("_ ", text[after]))) {
        after++;
    }
    return text[end - 1] != '"' && after < size && text[after] == ':' ? "; keys need double quotes"
                                                                      : "";
}

static tw_status fail_syntax(const json_error_t *error, size_t line, size_t column,
                             const char *text, size_t size) {
    enum json_error_code code = json_error_code(error);
    column = (size_t)error->column + (error->line == 1 ? column - 1 : 0);
    line += (size_t)error->line - 1;
    size_t end = (size_t)error->position;
    bool has_token =
        (code == json_error_invalid_syntax || code == json_error_end_of_input_expected) &&
        end > 0 && end <= size;
    if (code == json_error_null_character) {
        tw_fail(TW_INVALID, "line %zu, column %zu: text may not hold \\u0000", line, column);
    } else {
        tw_fail(TW_INVALID, "line %zu, column %zu is not valid JSON: %s%s", line, column,
                error->text, has_token ? advice(text, size, end) : "");
    }
    twi_last_error()->line = line;
    twi_last_error()->column = column;
    return twi_because(TW_INVALID, TWI_CAUSE_SYNTAX);
}

/* Jansson reports most refusals of memory as slips of syntax, or not at all. */
static tw_status load(const char *text, size_t size, size_t flags, json_error_t *error,
                      json_t **value) {
    errno = 0;
    *value = json_loadb(size ? text : "", size, flags, error);
    if (!*value && (errno == ENOMEM || !error->text[0] ||
                    json_error_code(error) == json_error_out_of_memory)) {
        return twi_no_memory();
    }
    return *value ? TW_OK : TW_INVALID;
}

/* The first pass judges the text, with every column where it was. Only the second allows the zero
 * bytes that mark huge integers. */
static tw_status load_with_huge_integers(const char *text, size_t size, json_error_t *error,
                                         json_t **value) {
    tw_bytes copy = {0};
    twi_writer writer = {.bytes = &copy};
    replace_huge_integers(&writer, text, size, NULL);
    if (writer.status == TW_OK) {
        writer.status = load((const char *)copy.data, copy.size, FLAGS, error, value);
    }
    if (writer.status == TW_OK) {
        json_decref(*value);
        *value = NULL;
        replace_huge_integers(&writer, text, size, "\\u0000");
    }
    if (writer.status == TW_OK) {
        writer.status =
            load((const char *)copy.data, copy.size, FLAGS | JSON_ALLOW_NUL, error, value);
    }
    tw_bytes_free(&copy);
    return writer.status;
}

tw_status twi_json_parse_from(size_t line, size_t column, const char *text, size_t size,
                              json_t **value) {
    *value = NULL;
    if (size > TW_MAX_JSON_SIZE) {
        return tw_fail(TW_LIMIT, "JSON may be at most %d bytes long", TW_MAX_JSON_SIZE);
    }
    TW_TRY(check_structure(text, size));
    json_error_t error;
    tw_status status = load(text, size, FLAGS, &error, value);
    if (status == TW_INVALID && json_error_code(&error) == json_error_numeric_overflow) {
        status = load_with_huge_integers(text, size, &error, value);
    }
    return status == TW_INVALID ? fail_syntax(&error, line, column, text, size) : status;
}

tw_status twi_json_parse(const char *text, size_t size, json_t **value) {
    return twi_json_parse_from(1, 1, text, size, value);
}

tw_status twi_json_parse_object(const char *text, const char *what, json_t **object) {
    text = text ? text : "{}";
    TW_TRY(twi_at(twi_json_parse(text, strlen(text), object), "%s", what));
    if (json_is_object(*object)) {
        return TW_OK;
    }
    tw_fail(TW_INVALID, "%s must be an object, not %s", what, twi_json_kind(*object));
    json_decref(*object);
    *object = NULL;
    return TW_INVALID;
}

static tw_status parse_file(const void *bytes, size_t size, json_t **value) {
    tw_bytes text = {0};
    *value = NULL;
    tw_status status = tw_to_utf8(bytes, size, NULL, &text);
    if (status == TW_OK) {
        status = text.size > 0 ? twi_json_parse((const char *)text.data, text.size, value)
                               : tw_fail(TW_INVALID, "the file is empty");
    }
    tw_bytes_free(&text);
    return status;
}

tw_status tw_clean_json(const void *bytes, size_t size, tw_bytes *json) {
    json_t *value;
    TW_TRY(parse_file(bytes, size, &value));
    twi_writer writer = {.bytes = json};
    size_t start = json->size;
    twi_put_json(&writer, value);
    json_decref(value);
    return twi_end_json(&writer, start);
}

static const char *const kinds[] = {
    [JSON_OBJECT] = "an object", [JSON_ARRAY] = "a list",  [JSON_STRING] = "text",
    [JSON_INTEGER] = "a number", [JSON_REAL] = "a number", [JSON_TRUE] = "true",
    [JSON_FALSE] = "false",      [JSON_NULL] = "null"};

static json_type type_of(const json_t *value) {
    return twi_json_is_huge(value) ? JSON_INTEGER : json_typeof(value);
}

const char *twi_json_kind(const json_t *value) {
    return value ? kinds[type_of(value)] : "nothing";
}

static tw_status fail_unknown_key(const char *key, const char *const *known) {
    twi_nearest nearest = {.wanted = key};
    for (const char *const *name = known; *name; name++) {
        twi_nearest_offer(&nearest, *name);
    }
    twi_fail_unknown(TW_INVALID, "key", &nearest);
    for (const char *const *name = known; !nearest.best && *name; name++) {
        tw_fail(TW_INVALID, "%s%s %s", tw_error(), name == known ? " here, only" : ",", *name);
    }
    return twi_in_member(TW_INVALID, key);
}

tw_status twi_json_check_keys(const json_t *object, const char *const *known) {
    if (!json_is_object(object)) {
        return tw_fail(TW_INVALID, "expected an object, not %s", twi_json_kind(object));
    }
    TWI_JSON_EACH(object, member) {
        const char *key = json_object_iter_key(member);
        const char *const *name = known;
        while (*name && strcmp(*name, key) != 0) {
            name++;
        }
        if (!*name) {
            return fail_unknown_key(key, known);
        }
    }
    return TW_OK;
}

static tw_status find_member(const json_t *object, const char *key, bool required,
                             const json_t **member) {
    *member = json_object_get(object, key);
    if (json_is_null(*member)) {
        *member = NULL;
    }
    if (!*member && required) {
        return twi_in_member(tw_fail(TW_INVALID, "\"%s\" is missing", key), key);
    }
    return TW_OK;
}

static tw_status find_typed(const json_t *object, const char *key, bool required, json_type type,
                            const json_t **found) {
    const json_t *member;
    TW_TRY(find_member(object, key, required, &member));
    if (member && type_of(member) != type) {
        tw_fail(TW_INVALID, "\"%s\" must be %s, not %s", key, kinds[type], twi_json_kind(member));
        return twi_in_member(TW_INVALID, key);
    }
    *found = member ? member : *found;
    return TW_OK;
}

tw_status twi_json_text(const json_t *object, const char *key, bool required, const char **text) {
    const json_t *member = NULL;
    TW_TRY(find_typed(object, key, required, JSON_STRING, &member));
    *text = member ? json_string_value(member) : *text;
    return TW_OK;
}

tw_status twi_json_list(const json_t *object, const char *key, bool required, const json_t **list) {
    return find_typed(object, key, required, JSON_ARRAY, list);
}

tw_status twi_json_object(const json_t *object, const char *key, bool required,
                          const json_t **inner) {
    return find_typed(object, key, required, JSON_OBJECT, inner);
}

tw_status twi_json_item(const json_t *object, const char *key, bool required, tw_kind kind,
                        void *item) {
    const json_t *member;
    TW_TRY(find_member(object, key, required, &member));
    return member ? twi_at_member(twi_item_from_json(member, kind, item), key) : TW_OK;
}
