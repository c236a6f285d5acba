/* Builds JSON values from libyaml's events.
 *
 * Rules are full of YAML's own marks, such as `!`, `#`, `:` and `,`. Where YAML would quietly make
 * a rule into something that its writer did not mean, this refuses it and says what to write. */
#include "model/yaml_read.h"

#include <stdio.h>
#include <yaml.h>

#include "base/error.h"
#include "model/yaml_scalar.h"
#include "tickwood/json.h"

#define QUOTE_IT "put the text in quotes, or write it as a block under |"
#define NO_BREAK_SPACE "\xc2\xa0"

typedef struct reader {
    yaml_parser_t parser;
    yaml_event_t event; /* the latest */
    const char *text;
    size_t size;
    json_t *anchors;          /* by name: [value, bytes, containers, depth] */
    size_t bytes, containers; /* so far, with aliases written out */
    size_t deepest;           /* level reached within the node being read */
    twi_text_place within;    /* a place being sought, within its text */
    twi_text_place found;     /* that place in the file, or the nearest so far */
} reader;

/* Where a node is. `path` is the rest of the path being sought, or NULL off that path. */
typedef struct position {
    const char *key, *path;
    size_t depth;
    bool is_in_brackets;
} position;

static twi_text_place place_of(yaml_mark_t mark) {
    return (twi_text_place){mark.line + 1, mark.column + 1};
}

static tw_status fail_at(yaml_mark_t mark, const char *problem, const char *advice) {
    tw_fail(TW_INVALID, "line %zu, column %zu: %s%s%s", mark.line + 1, mark.column + 1, problem,
            advice ? "; " : "", advice ? advice : "");
    twi_last_error()->line = mark.line + 1;
    twi_last_error()->column = mark.column + 1;
    return twi_because(TW_INVALID, TWI_CAUSE_SYNTAX);
}

static bool starts_character(char byte) {
    return (byte & 0xc0) != 0x80;
}

static bool ends_line(const char *at) {
    return at[0] == '\n' || (at[0] == '\r' && at[1] != '\n');
}

/* A mark counts characters, and not bytes. */
static const char *text_at(const reader *in, yaml_mark_t mark) {
    const char *at = in->text;
    for (size_t left = mark.index; *at && (left > 0 || !starts_character(*at)); at++) {
        left -= starts_character(*at);
    }
    return at;
}

static tw_status fail_syntax(const reader *in) {
    const yaml_parser_t *parser = &in->parser;
    if (parser->error == YAML_MEMORY_ERROR) {
        return twi_no_memory();
    }
    yaml_mark_t mark = parser->problem_mark;
    for (size_t i = 0; parser->error == YAML_READER_ERROR && i < parser->problem_offset; i++) {
        mark.line += ends_line(in->text + i);
        mark.column = ends_line(in->text + i) ? 0 : mark.column + starts_character(in->text[i]);
    }
    char problem[256];
    int size = snprintf(problem, sizeof problem, "not valid YAML: %s", parser->problem);
    if (parser->context && parser->context_mark.line != mark.line) {
        snprintf(problem + size, sizeof problem - (size_t)size, " (%s from line %zu)",
                 parser->context, parser->context_mark.line + 1);
    }
    char found = parser->error == YAML_READER_ERROR ? '\0' : *text_at(in, mark);
    if (found == '\t') {
        return fail_at(mark, problem, "indent with spaces, and not tabs");
    }
    if (strstr(in->text, NO_BREAK_SPACE)) {
        return fail_at(mark, problem, "the file has no-break spaces, which YAML takes for letters");
    }
    if (found == '`') {
        return fail_at(mark, problem, "remove the Markdown fence around the YAML");
    }
    if (found && strchr(":?{}[]", found)) {
        return fail_at(mark, problem, "check the indentation, or if this is in a rule, " QUOTE_IT);
    }
    return fail_at(mark, problem, NULL);
}

static tw_status advance(reader *in) {
    yaml_event_delete(&in->event);
    return yaml_parser_parse(&in->parser, &in->event) ? TW_OK : fail_syntax(in);
}

/* ---- Scalars ---- */

static size_t count_of(const char *text, char wanted) {
    size_t count = 0;
    for (; *text; text++) {
        count += *text == wanted;
    }
    return count;
}

/* Outside a block, YAML joins lines, so that a rule's comment would swallow the lines after it. */
static bool hides_lines(const yaml_event_t *event, const position *where) {
    yaml_scalar_style_t style = event->data.scalar.style;
    size_t first = event->start_mark.line + (style == YAML_FOLDED_SCALAR_STYLE);
    size_t last = event->end_mark.line - (event->end_mark.column == 0);
    return style != YAML_LITERAL_SCALAR_STYLE && last > first &&
           strchr((const char *)event->data.scalar.value, '#') &&
           strcmp(where->key, "description") != 0;
}

static tw_status check_scalar(const yaml_event_t *event, const position *where) {
    const char *text = (const char *)event->data.scalar.value;
    if (strlen(text) < event->data.scalar.length) {
        return fail_at(event->start_mark, "text may not hold \\0", NULL);
    }
    if (event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE && where->is_in_brackets &&
        count_of(text, '(') > count_of(text, ')')) {
        return fail_at(event->end_mark, "inside { } or [ ], YAML ends the text here", QUOTE_IT);
    }
    if (hides_lines(event, where)) {
        return fail_at(event->start_mark, "YAML joins these lines, so a # would hide all the rest",
                       "write them as a block under |");
    }
    return TW_OK;
}

static bool is_blank(char byte) {
    return strchr(" \t\r\n\"'\\", byte) != NULL;
}

static const char *next_line(const char *at) {
    while (*at && !ends_line(at)) {
        at++;
    }
    return at + (*at != '\0');
}

/* Quoting, indenting and folding change only blanks. So a place in a scalar's value comes after
 * as many other bytes in the file as it does in the value. */
static twi_text_place place_in_scalar(const reader *in) {
    const yaml_event_t *event = &in->event;
    yaml_scalar_style_t style = event->data.scalar.style;
    const char *value = (const char *)event->data.scalar.value;
    size_t before = 0;
    twi_text_place now = {1, 1};
    for (; *value && (now.line < in->within.line || now.column < in->within.column); value++) {
        before += !is_blank(*value);
        now.column = *value == '\n' ? 1 : now.column + starts_character(value[1]);
        now.line += *value == '\n';
    }
    const char *at = text_at(in, event->start_mark), *end = text_at(in, event->end_mark);
    twi_text_place found = place_of(event->start_mark);
    while (at < end && strchr("&!", *at)) { /* an anchor or a tag */
        size_t size = strcspn(at, " \t\r\n");
        size += strspn(at + size, " \t");
        at += size;
        found.column += size;
    }
    if (style == YAML_LITERAL_SCALAR_STYLE || style == YAML_FOLDED_SCALAR_STYLE) {
        at = next_line(at);
        found = (twi_text_place){found.line + 1, 1};
    } else if (style != YAML_PLAIN_SCALAR_STYLE) {
        at++;
        found.column++;
    }
    /* The end of a line or of the text is just after the byte before it. */
    bool is_at_end = *value == '\n' || *value == '\0';
    const char *passed = *value == '"' || *value == '\'' ? " \t\r\n" : " \t\r\n\"'\\";
    for (; at < end && (before > 0 || (!is_at_end && strchr(passed, *at))); at++) {
        bool is_escape = style == YAML_DOUBLE_QUOTED_SCALAR_STYLE && at[0] == '\\';
        before += is_escape && strchr("nrt", at[1]); /* its letter is not in the value */
        before -= !is_blank(*at);
        found.column = ends_line(at) ? 1 : found.column + starts_character(at[1]);
        found.line += ends_line(at);
    }
    return found;
}

static tw_status read_scalar(reader *in, const position *where, json_t **value) {
    const yaml_event_t *event = &in->event;
    const char *text = (const char *)event->data.scalar.value;
    const char *tag = (const char *)event->data.scalar.tag;
    TW_TRY(check_scalar(event, where));
    in->bytes += event->data.scalar.length + 1;
    /* A list of one text may be written as that text alone. */
    if (where->path && (!where->path[0] || strcmp(where->path, "/0") == 0) && in->within.line > 0) {
        in->found = place_in_scalar(in);
    }
    bool is_text =
        tag ? strcmp(tag, YAML_STR_TAG) == 0 : event->data.scalar.style != YAML_PLAIN_SCALAR_STYLE;
    if (is_text) {
        *value = json_string_nocheck(text);
        return *value ? TW_OK : twi_no_memory();
    }
    tw_status status = twi_yaml_resolve(text, value);
    if (status != TW_OK) {
        twi_last_error()->line = event->start_mark.line + 1;
        twi_last_error()->column = event->start_mark.column + 1;
        return twi_at(status, "line %zu", event->start_mark.line + 1);
    }
    if (tag && strcmp(tag, YAML_FLOAT_TAG) == 0 && json_is_integer(*value)) {
        json_t *whole = *value;
        *value = json_real(json_number_value(whole));
        json_decref(whole);
    }
    return *value ? TW_OK : twi_no_memory();
}

/* ---- Lists and mappings ---- */

static tw_status read_node(reader *in, const position *where, json_t **value);

/* The position of a member or an item, whose place is noted if it is on the path being sought. */
static position enter(reader *in, const position *outer, const char *step, yaml_mark_t mark) {
    position inner = {outer->key, twi_follow_path(outer->path, step, strlen(step)),
                      outer->depth + 1, outer->is_in_brackets};
    if (inner.path) {
        in->found = place_of(mark);
    }
    return inner;
}

static tw_status read_items(reader *in, const position *where, json_t *list) {
    for (;;) {
        TW_TRY(advance(in));
        if (in->event.type == YAML_SEQUENCE_END_EVENT) {
            return TW_OK;
        }
        char step[24];
        snprintf(step, sizeof step, "%zu", json_array_size(list));
        position inner = enter(in, where, step, in->event.start_mark);
        json_t *item;
        TW_TRY(read_node(in, &inner, &item));
        if (json_array_append_new(list, item) != 0) {
            return twi_no_memory();
        }
    }
}

static tw_status read_member(reader *in, const position *where, const yaml_event_t *key_event,
                             json_t *object) {
    yaml_mark_t mark = key_event->start_mark;
    if (key_event->type != YAML_SCALAR_EVENT) {
        return fail_at(mark, "a key must be plain text", NULL);
    }
    TW_TRY(check_scalar(key_event, where));
    const char *key = (const char *)key_event->data.scalar.value;
    if (key_event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE && strchr(key, '?')) {
        return fail_at(key_event->end_mark, "YAML takes the text before \": \" for a key",
                       QUOTE_IT);
    }
    if (key_event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE && strstr(key, NO_BREAK_SPACE)) {
        return fail_at(mark, "this key has a no-break space", "make it an ordinary one");
    }
    if (json_object_get(object, key)) {
        char problem[160];
        snprintf(problem, sizeof problem, "the key \"%.100s\" is repeated", key);
        return fail_at(mark, problem, NULL);
    }
    in->bytes += strlen(key);
    position inner = enter(in, where, key, mark);
    inner.key = key;
    json_t *member;
    TW_TRY(advance(in));
    TW_TRY(read_node(in, &inner, &member));
    return json_object_set_new_nocheck(object, key, member) == 0 ? TW_OK : twi_no_memory();
}

/* Takes the latest event over from the reader, which would delete it on advancing. */
static yaml_event_t take_event(reader *in) {
    yaml_event_t event = in->event;
    in->event = (yaml_event_t){0};
    return event;
}

static tw_status read_members(reader *in, const position *where, json_t *object) {
    for (;;) {
        TW_TRY(advance(in));
        if (in->event.type == YAML_MAPPING_END_EVENT) {
            return TW_OK;
        }
        yaml_event_t key = take_event(in);
        tw_status status = read_member(in, where, &key, object);
        yaml_event_delete(&key);
        TW_TRY(status);
    }
}

static tw_status check_limits(const reader *in) {
    if (in->deepest > TW_MAX_JSON_DEPTH) {
        return tw_fail(TW_LIMIT, "YAML may nest at most %d deep", TW_MAX_JSON_DEPTH);
    }
    if (in->containers > TW_MAX_JSON_CONTAINERS || in->bytes > TW_MAX_JSON_SIZE) {
        return tw_fail(TW_LIMIT,
                       "with its aliases written out, YAML may hold at most %d bytes, and %d lists "
                       "and mappings",
                       TW_MAX_JSON_SIZE, TW_MAX_JSON_CONTAINERS);
    }
    return TW_OK;
}

static tw_status read_container(reader *in, const yaml_event_t *start, position where,
                                json_t **value) {
    in->containers++;
    in->deepest = where.depth + 1;
    TW_TRY(check_limits(in));
    bool is_list = start->type == YAML_SEQUENCE_START_EVENT;
    where.is_in_brackets = is_list ? start->data.sequence_start.style == YAML_FLOW_SEQUENCE_STYLE
                                   : start->data.mapping_start.style == YAML_FLOW_MAPPING_STYLE;
    *value = is_list ? json_array() : json_object();
    if (!*value) {
        return twi_no_memory();
    }
    return is_list ? read_items(in, &where, *value) : read_members(in, &where, *value);
}

/* ---- Anchors, aliases and tags ---- */

/* It is a copy, because a model is tidied in place. */
static tw_status read_alias(reader *in, const position *where, json_t **value) {
    const json_t *anchored =
        json_object_get(in->anchors, (const char *)in->event.data.alias.anchor);
    if (!anchored) {
        return fail_at(in->event.start_mark, "no anchor before this has the alias's name", NULL);
    }
    in->bytes += (size_t)json_integer_value(json_array_get(anchored, 1));
    in->containers += (size_t)json_integer_value(json_array_get(anchored, 2));
    in->deepest = where->depth + (size_t)json_integer_value(json_array_get(anchored, 3));
    TW_TRY(check_limits(in));
    *value = json_deep_copy(json_array_get(anchored, 0));
    return *value ? TW_OK : twi_no_memory();
}

/* The three kinds of event that have an anchor and a tag begin with them. */
static tw_status check_tag(const yaml_event_t *event) {
    static const char *const known[] = {YAML_NULL_TAG, YAML_BOOL_TAG, YAML_INT_TAG, YAML_FLOAT_TAG,
                                        YAML_STR_TAG,  YAML_SEQ_TAG,  YAML_MAP_TAG};
    const char *tag = (const char *)event->data.scalar.tag;
    for (size_t i = 0; tag && i < TWI_LENGTH(known); i++) {
        if (strcmp(tag, known[i]) == 0) {
            return TW_OK;
        }
    }
    return tag ? fail_at(event->start_mark, "YAML takes ! for a tag", "write not, or " QUOTE_IT)
               : TW_OK;
}

static tw_status read_anchorable(reader *in, const position *where, json_t **value) {
    TW_TRY(check_tag(&in->event));
    size_t bytes = in->bytes, containers = in->containers;
    bool is_scalar = in->event.type == YAML_SCALAR_EVENT;
    if (is_scalar) {
        TW_TRY(read_scalar(in, where, value));
    }
    yaml_event_t start = take_event(in);
    tw_status status = is_scalar ? TW_OK : read_container(in, &start, *where, value);
    const char *anchor = (const char *)start.data.scalar.anchor;
    if (status == TW_OK && anchor) {
        json_t *anchored = json_pack("[OIII]", *value, (json_int_t)(in->bytes - bytes),
                                     (json_int_t)(in->containers - containers),
                                     (json_int_t)(in->deepest - where->depth));
        if (json_object_set_new_nocheck(in->anchors, anchor, anchored) != 0) {
            status = twi_no_memory();
        }
    }
    yaml_event_delete(&start);
    return status;
}

/* Reads the node that the latest event begins. */
static tw_status read_node(reader *in, const position *where, json_t **value) {
    size_t deepest_beside = in->deepest;
    in->deepest = where->depth;
    *value = NULL;
    tw_status status = in->event.type == YAML_ALIAS_EVENT ? read_alias(in, where, value)
                                                          : read_anchorable(in, where, value);
    in->deepest = twi_max(in->deepest, deepest_beside);
    if (status != TW_OK) {
        json_decref(*value);
        *value = NULL;
    }
    return status;
}

/* ---- The document ---- */

static tw_status read_stream(reader *in, const char *path, json_t **value) {
    TW_TRY(advance(in)); /* the start of the stream */
    TW_TRY(advance(in));
    if (in->event.type != YAML_DOCUMENT_START_EVENT) {
        return tw_fail(TW_INVALID, "the file is empty");
    }
    TW_TRY(advance(in));
    TW_TRY(read_node(in, &(position){.key = "", .path = path}, value));
    TW_TRY(advance(in)); /* the end of the document */
    TW_TRY(advance(in));
    if (in->event.type != YAML_STREAM_END_EVENT) {
        return fail_at(in->event.start_mark, "a second document starts here",
                       "a file holds one model");
    }
    return TW_OK;
}

static tw_status parse(reader *in, const char *path, json_t **value) {
    *value = NULL;
    if (in->size > TW_MAX_JSON_SIZE) {
        return tw_fail(TW_LIMIT, "YAML may be at most %d bytes long", TW_MAX_JSON_SIZE);
    }
    in->anchors = json_object();
    if (!in->anchors || !yaml_parser_initialize(&in->parser)) {
        json_decref(in->anchors);
        return twi_no_memory();
    }
    yaml_parser_set_input_string(&in->parser, (const unsigned char *)in->text, in->size);
    tw_status status = read_stream(in, path, value);
    if (status != TW_OK) {
        json_decref(*value);
        *value = NULL;
    }
    yaml_event_delete(&in->event);
    yaml_parser_delete(&in->parser);
    json_decref(in->anchors);
    return status;
}

tw_status twi_yaml_parse(const char *text, size_t size, json_t **value) {
    return parse(&(reader){.text = text, .size = size}, NULL, value);
}

twi_text_place twi_yaml_place(const char *text, size_t size, const char *path,
                              twi_text_place within) {
    reader in = {.text = text, .size = size, .within = within};
    json_t *value;
    tw_status status = parse(&in, path, &value);
    json_decref(value);
    return status == TW_OK ? in.found : (twi_text_place){0, 0};
}
