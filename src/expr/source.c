/* After its first line, a source has one entry for each text of the rule: a key, a space, the text
 * as it was given, and a newline. A newline inside a text is followed by a tab. The meanings of
 * names come last.
 *
 *     tickwood-expr 1
 *     x position.x
 *     y position.y
 *     without Infected
 *     where any(Infected within radius)
 *     do add Infected
 *     resource Params */
#include "expr/source.h"

#include "base/bytes.h"

#define FAMILY "tickwood-expr "
#define HEADING FAMILY "1\n"

static const char *const meaning_keys[TWI_MEANINGS] = {"resource", "component"};

static void put_entries(twi_writer *writer, const char *key, const char *const *texts,
                        size_t count) {
    for (size_t i = 0; i < count && texts[i]; i++) {
        twi_print(writer, "%s ", key);
        for (const char *at = texts[i]; *at; at++) {
            twi_put_u8(writer, (uint8_t)*at);
            if (*at == '\n') {
                twi_put_u8(writer, '\t');
            }
        }
        twi_put_u8(writer, '\n');
    }
}

tw_status twi_write_source(const tw_expr_rule *rule, const twi_meanings *meanings,
                           tw_bytes *source) {
    twi_writer writer = {.bytes = source};
    twi_print(&writer, HEADING);
    put_entries(&writer, "x", &rule->space.x, 1);
    put_entries(&writer, "y", &rule->space.y, 1);
    put_entries(&writer, "width", &rule->space.width, 1);
    put_entries(&writer, "height", &rule->space.height, 1);
    put_entries(&writer, "declarations", &rule->space.declarations, 1);
    put_entries(&writer, "with", rule->with, rule->with_count);
    put_entries(&writer, "without", rule->without, rule->without_count);
    put_entries(&writer, "order", &rule->order, 1);
    put_entries(&writer, "where", &rule->where, 1);
    put_entries(&writer, "do", rule->statements, rule->statement_count);
    for (size_t i = 0; i < TWI_MEANINGS; i++) {
        put_entries(&writer, meaning_keys[i], meanings->types[i].items, meanings->types[i].count);
    }
    twi_put_u8(&writer, 0);
    return writer.status;
}

bool tw_expr_is_source(const char *source) {
    return source && strncmp(source, FAMILY, strlen(FAMILY)) == 0;
}

typedef struct reader {
    const char *at;
    const char **next_pointer;
    char *next_text;
} reader;

/* The text of the next entry, if it has that key. */
static const char *take_entry(reader *r, const char *key) {
    size_t size = strlen(key);
    if (strncmp(r->at, key, size) != 0 || r->at[size] != ' ') {
        return NULL;
    }
    const char *text = r->next_text;
    for (r->at += size + 1; *r->at && (r->at[0] != '\n' || r->at[1] == '\t');) {
        *r->next_text++ = *r->at;
        r->at += *r->at == '\n' ? 2 : 1;
    }
    r->at += *r->at == '\n';
    *r->next_text++ = '\0';
    return text;
}

static const char **take_entries(reader *r, const char *key, size_t *count) {
    const char **texts = r->next_pointer;
    for (const char *text; (text = take_entry(r, key)); ++*count) {
        *r->next_pointer++ = text;
    }
    return texts;
}

tw_status twi_read_source(const char *name, const char *source, tw_bytes *storage,
                          tw_expr_rule *rule, twi_meanings *meanings) {
    if (!name || !storage || storage->size > 0 || !rule) {
        return tw_fail(TW_INVALID, "reading a source needs a name, empty storage and a rule");
    }
    if (!tw_expr_is_source(source)) {
        return tw_fail(TW_NOT_FOUND, "processor \"%s\" is not written as expressions", name);
    }
    if (strncmp(source, HEADING, strlen(HEADING)) != 0) {
        return tw_fail(TW_UNSUPPORTED, "processor \"%s\" needs a newer version of Tickwood", name);
    }
    size_t lines = 0;
    for (const char *at = source; *at; at++) {
        lines += *at == '\n';
    }
    twi_writer writer = {.bytes = storage};
    void *space =
        twi_put_space(&writer, lines * sizeof(char *) + strlen(source) + strlen(name) + 2);
    if (!space) {
        return writer.status;
    }
    char *own_name = (char *)space + lines * sizeof(char *);
    memcpy(own_name, name, strlen(name) + 1);
    reader r = {source + strlen(HEADING), space, own_name + strlen(name) + 1};
    *rule = (tw_expr_rule){.name = own_name};
    rule->space.x = take_entry(&r, "x");
    rule->space.y = take_entry(&r, "y");
    rule->space.width = take_entry(&r, "width");
    rule->space.height = take_entry(&r, "height");
    rule->space.declarations = take_entry(&r, "declarations");
    rule->with = take_entries(&r, "with", &rule->with_count);
    rule->without = take_entries(&r, "without", &rule->without_count);
    rule->order = take_entry(&r, "order");
    rule->where = take_entry(&r, "where");
    rule->statements = take_entries(&r, "do", &rule->statement_count);
    *meanings = (twi_meanings){0};
    for (size_t i = 0; i < TWI_MEANINGS; i++) {
        meanings->types[i].items = take_entries(&r, meaning_keys[i], &meanings->types[i].count);
    }
    return *r.at ? tw_fail(TW_CORRUPT, "the source of processor \"%s\" is damaged", name) : TW_OK;
}

tw_status tw_expr_read_source(const char *name, const char *source, tw_bytes *storage,
                              tw_expr_rule *rule) {
    twi_meanings meanings;
    return twi_read_source(name, source, storage, rule, &meanings);
}
