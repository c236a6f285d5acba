#include "model/model_text.h"

#include "model/yaml_read.h"
#include "tickwood/json.h"

/* Fills `text` with UTF-8, and a terminator that is not counted. */
static tw_status decode(const void *bytes, size_t size, tw_bytes *text) {
    TW_TRY(tw_to_utf8(bytes, size, NULL, text));
    twi_writer writer = {.bytes = text};
    twi_put_u8(&writer, 0);
    TW_TRY(writer.status);
    text->size--;
    return TW_OK;
}

/* A slash begins a comment, which JSON's reader has the better words for. */
static bool is_json(const char *text) {
    char first = text[strspn(text, " \t\r\n")];
    return first == '{' || first == '[' || first == '/';
}

tw_status twi_parse_model_text(const void *bytes, size_t size, json_t **file) {
    tw_bytes utf8 = {0};
    *file = NULL;
    tw_status status = decode(bytes, size, &utf8);
    if (status == TW_OK) {
        const char *text = (const char *)utf8.data;
        status = is_json(text) ? twi_json_parse(text, utf8.size, file)
                               : twi_yaml_parse(text, utf8.size, file);
    }
    tw_bytes_free(&utf8);
    return status;
}

twi_text_place twi_model_text_place(const void *bytes, size_t size, const char *path,
                                    const twi_error *error) {
    tw_bytes utf8 = {0};
    twi_text_place within = {error->line, error->column}, found = {0, 0};
    if (decode(bytes, size, &utf8) == TW_OK) {
        const char *text = (const char *)utf8.data;
        found = is_json(text) ? twi_json_place(text, utf8.size, path, within)
                              : twi_yaml_place(text, utf8.size, path, within);
    }
    tw_bytes_free(&utf8);
    return found;
}
