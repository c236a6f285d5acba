/* Such an item is an import, and its keys are the import's options. */
#include "model/tables.h"

#include "base/error.h"
#include "base/utf8.h"
#include "model/files.h"
#include "model/rules.h"
#include "table/import/overwrite.h"

static const char *const table_keys[] = {
    "description", "file",      "with",          "map",     "ignore", "decimal",   "delimiter",
    "header_row",  "no_header", "keep_last_row", "network", "key",    "add_nodes", NULL};

typedef struct table_item {
    tw_import_options options;
    twi_texts texts; /* of `with`, `ignore` and `map` */
    json_t *map;     /* a list of HEADER=COLUMN */
    tw_import *import;
} table_item;

static tw_status read_character(const json_t *json, const char *key, char *character) {
    const char *text = NULL;
    TW_TRY(twi_json_text(json, key, false, &text));
    if (!text) {
        return TW_OK;
    }
    text = strcmp(text, "tab") == 0 ? "\t" : strcmp(text, "space") == 0 ? " " : text;
    *character = text[0];
    if (strlen(text) != 1) {
        return twi_in_member(tw_fail(TW_INVALID, "\"%s\" must be one character", key), key);
    }
    return TW_OK;
}

static tw_status read_map(const json_t *json, table_item *item) {
    const json_t *map = NULL;
    TW_TRY(twi_json_object(json, "map", false, &map));
    TW_TRY(TWI_RESERVE(NULL, &item->texts, json_object_size(map)));
    TWI_JSON_EACH(map, member) {
        const char *header = json_object_iter_key(member), *column;
        TW_TRY(twi_in_member(twi_json_text(map, header, true, &column), "map"));
        json_t *choice = json_sprintf("%s=%s", header, column);
        if (json_array_append_new(item->map, choice) != 0) {
            return twi_no_memory();
        }
        item->texts.items[item->texts.count++] = json_string_value(choice);
    }
    item->options.map_count = json_object_size(map);
    return TW_OK;
}

static tw_status read_table_item(const json_t *json, table_item *item) {
    tw_import_options *options = &item->options;
    TW_TRY(twi_json_check_keys(json, table_keys));
    TW_TRY(twi_read_texts(json, "with", &item->texts, &options->with_count));
    TW_TRY(twi_read_texts(json, "ignore", &item->texts, &options->ignore_count));
    TW_TRY(read_map(json, item));
    options->with = item->texts.items;
    options->ignore = options->with + options->with_count;
    options->map = options->ignore + options->ignore_count;
    TW_TRY(read_character(json, "decimal", &options->decimal));
    TW_TRY(read_character(json, "delimiter", &options->delimiter));
    TW_TRY(twi_json_item(json, "header_row", false, TW_U32, &options->header_row));
    TW_TRY(twi_json_item(json, "no_header", false, TW_BOOL, &options->no_header));
    TW_TRY(twi_json_item(json, "keep_last_row", false, TW_BOOL, &options->keep_last_row));
    TW_TRY(twi_json_item(json, "add_nodes", false, TW_BOOL, &options->add_nodes));
    TW_TRY(twi_json_text(json, "network", options->add_nodes, &options->network));
    return twi_json_text(json, "key", options->network != NULL, &options->key);
}

static tw_status import_text(tw_import *import, tw_world *world, const char *text, size_t size) {
    TW_TRY(tw_import_feed(import, text, size));
    TW_TRY(tw_import_finish(import));
    return tw_import_apply(import, world);
}

static bool ends_with_key(const char *text, size_t size) {
    for (const char *const *key = table_keys; *key; key++) {
        size_t length = strlen(*key);
        if (size >= length && memcmp(text + size - length, *key, length) == 0 &&
            (size == length || text[size - length - 1] == ' ')) {
            return true;
        }
    }
    return false;
}

/* The importer advises keyword arguments, so its add_nodes=True becomes add_nodes: true. */
static tw_status advise_keys(tw_status status) {
    if (status != TW_INVALID) {
        return status;
    }
    char text[2 * TW_MAX_ERROR];
    size_t size = 0;
    for (const char *at = tw_error(); *at; at++) {
        if (*at != '=' || !ends_with_key(text, size)) {
            text[size++] = *at;
        } else if (at[1] && !strchr(" ,;:", at[1])) { /* a value follows */
            text[size++] = ':';
            text[size++] = ' ';
            if (strncmp(at, "=True", 5) == 0) {
                text[size++] = twi_lower(*++at);
            }
        }
    }
    return tw_fail(status, "%.*s", (int)size, text);
}

static tw_status spawn_item(tw_world *world, const json_t *files, const json_t *json,
                            table_item *item) {
    const char *path, *text;
    size_t size;
    TW_TRY(read_table_item(json, item));
    TW_TRY(twi_model_file_text(files, json, &path, &text, &size));
    TW_TRY(advise_keys(twi_import_create_with_keywords(world, &item->options, &item->import)));
    tw_status status = advise_keys(import_text(item->import, world, text, size));
    return twi_in_member(twi_at(status, "%.200s", path), "file");
}

tw_status twi_spawn_from_table(tw_world *world, const json_t *files, const json_t *json) {
    table_item item = {.map = json_array()};
    tw_status status = item.map ? spawn_item(world, files, json, &item) : twi_no_memory();
    tw_import_destroy(&item.import);
    TWI_ARRAY_FREE(NULL, &item.texts);
    json_decref(item.map);
    return status;
}
