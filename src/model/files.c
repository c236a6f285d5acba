#include "model/files.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/error.h"
#include "model/layers.h"
#include "model/model_text.h"

/* `texts` is the JSON of the model's `files`. */
TW_COMPONENT(TickwoodFiles, (tw_text, texts));

/* ---- Where the model was read ---- */

static tw_status cannot_read(const char *path) {
    return tw_fail(errno == ENOENT ? TW_NOT_FOUND : TW_IO, "cannot read %s: %s", path,
                   strerror(errno));
}

tw_status twi_read_small_file(const char *path, tw_bytes *bytes) {
    struct stat about;
    if (stat(path, &about) != 0) {
        return cannot_read(path);
    }
    if (!S_ISREG(about.st_mode)) {
        return tw_fail(TW_INVALID, "cannot read %s: it is not a regular file", path);
    }
    if (about.st_size > TW_MAX_JSON_SIZE) {
        return tw_fail(TW_LIMIT, "%s is past the limit of %d MiB for a model and its files", path,
                       TW_MAX_JSON_SIZE >> 20);
    }
    twi_writer writer = {.bytes = bytes};
    size_t size = (size_t)about.st_size;
    uint8_t *room = twi_put_space(&writer, size + 1);
    TW_TRY(writer.status);
    FILE *file = fopen(path, "rb");
    if (!file) {
        return cannot_read(path);
    }
    bytes->size -= size + 1 - fread(room, 1, size, file);
    tw_status status = ferror(file) ? cannot_read(path) : TW_OK;
    fclose(file);
    return status;
}

static tw_status read_as_text(const char *path, json_t **text) {
    tw_bytes bytes = {0}, utf8 = {0};
    tw_status status = twi_read_small_file(path, &bytes);
    if (status == TW_OK) {
        status = tw_to_utf8(bytes.data, bytes.size, NULL, &utf8);
        if (status == TW_INVALID || (utf8.size > 0 && memchr(utf8.data, 0, utf8.size))) {
            status = tw_fail(TW_INVALID, "%s is not a text file; save it as CSV in UTF-8", path);
        }
    }
    if (status == TW_OK) {
        *text = json_stringn(utf8.size > 0 ? (const char *)utf8.data : "", utf8.size);
        status = *text ? TW_OK : twi_no_memory();
    }
    tw_bytes_free(&bytes);
    tw_bytes_free(&utf8);
    return status;
}

static tw_status read_beside(const char *model_path, const char *path, json_t **text) {
    const char *slash = path[0] == '/' ? NULL : strrchr(model_path, '/');
    tw_bytes whole = {0};
    twi_writer writer = {.bytes = &whole};
    twi_print(&writer, "%.*s%s", slash ? (int)(slash + 1 - model_path) : 0, model_path, path);
    tw_status status = writer.status;
    if (status == TW_OK) {
        status = read_as_text((const char *)whole.data, text);
    }
    tw_bytes_free(&whole);
    return status;
}

/* What is wrong with the model itself is left for its start to report. */
static tw_status inline_file(json_t *model, const json_t *part, const char *model_path) {
    const json_t *named = json_object_get(part, "file");
    const char *path = twi_json_is_text(named) ? json_string_value(named) : "";
    json_t *files = json_object_get(model, "files"), *text = NULL;
    if (!*path || (files && !json_is_object(files)) || json_object_get(files, path)) {
        return TW_OK;
    }
    if (!files) {
        files = json_object();
        if (json_object_set_new(model, "files", files) != 0) {
            return twi_no_memory();
        }
    }
    TW_TRY(twi_in_member(read_beside(model_path, path, &text), "file"));
    return json_object_set_new(files, path, text) == 0 ? TW_OK : twi_no_memory();
}

tw_status twi_inline_files(json_t *model, const char *model_path) {
    const json_t *layers = json_object_get(model, "layers");
    TWI_JSON_EACH(layers, member) {
        const char *name = json_object_iter_key(member);
        tw_status status = inline_file(model, json_object_iter_value(member), model_path);
        TW_TRY(twi_at_layer(status, name));
    }
    const json_t *spawn = json_object_get(model, "spawn");
    TW_TRY(twi_at_member(inline_file(model, spawn, model_path), "spawn")); /* one without a list */
    for (size_t i = 0; i < json_array_size(spawn); i++) {
        tw_status status = inline_file(model, json_array_get(spawn, i), model_path);
        TW_TRY(twi_in_member(twi_in_item(twi_at(status, "spawn[%zu]", i), i), "spawn"));
    }
    return TW_OK;
}

tw_status twi_put_whole_model(twi_writer *writer, const void *bytes, size_t size,
                              const char *path) {
    json_t *model;
    TW_TRY(twi_parse_model_text(bytes, size, &model));
    tw_status status = twi_inline_files(model, path);
    if (status == TW_OK) {
        twi_put_json(writer, model);
        status = writer->status;
    }
    json_decref(model);
    return status;
}

/* ---- Where it is started ---- */

tw_status twi_model_file_text(const json_t *files, const json_t *part, const char **path,
                              const char **text, size_t *size) {
    TW_TRY(twi_json_text(part, "file", true, path));
    const json_t *found = json_object_get(files, *path);
    if (!twi_json_is_text(found)) {
        tw_fail(TW_INVALID,
                "the text of \"%.200s\" is not among the model's \"files\"; it is put there when "
                "the model is read from a path",
                *path);
        return twi_in_member(TW_INVALID, "file");
    }
    *text = json_string_value(found);
    *size = json_string_length(found);
    return TW_OK;
}

tw_status twi_store_files(tw_world *world, const json_t *files) {
    if (json_object_size(files) == 0) {
        return TW_OK;
    }
    TWI_JSON_EACH(files, member) {
        const char *text;
        TW_TRY(twi_at_member(twi_json_text(files, json_object_iter_key(member), true, &text),
                             "files"));
    }
    TickwoodFiles kept = {0};
    TW_TRY(twi_at_member(twi_json_to_text(world, files, &kept.texts), "files"));
    return tw_set_resource(world, TW_VALUE(TickwoodFiles, &kept));
}

void twi_put_files(twi_writer *writer, const tw_world *world) {
    const TickwoodFiles *kept = tw_resource(world, TickwoodFiles);
    if (kept) {
        twi_put_raw(writer, "files", tw_text_string(&kept->texts));
    }
}
