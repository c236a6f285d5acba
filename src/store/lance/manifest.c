/* Version V of a table is _versions/K.manifest, where K is 2^64 - 1 - V in 20 digits: a u32 length,
 * a message that lists the schema and one fragment per data file, and a 16-byte ending. */
#include <inttypes.h>
#include <stdlib.h>

#include "format/json_read.h"
#include "store/lance/lance.h"
#include "store/lance/proto.h"

#define MANIFEST "_versions/%020" PRIu64 ".manifest"

enum { DIGITS = 20, WRITER_FIELD = 13 };

static const char writer_name[] = "tickwood";

static void put_fragment(twi_writer *out, const twi_table_schema *schema, const twi_data_file *file,
                         size_t id) {
    size_t fragment = twi_proto_open(out, 2);
    twi_proto_number(out, 1, id);
    size_t entry = twi_proto_open(out, 2);
    twi_proto_text(out, 1, file->name);
    size_t list = twi_proto_open(out, 2);
    for (size_t c = 0, field = 0; c < schema->column_count; c++, field++) {
        field += schema->columns[c].form == TW_LIST; /* its column belongs to the item */
        twi_put_varint(out, field);
    }
    twi_proto_close(out, list);
    list = twi_proto_open(out, 3);
    for (size_t c = 0; c < schema->column_count; c++) {
        twi_put_varint(out, c);
    }
    twi_proto_close(out, list);
    twi_proto_number(out, 4, 2);
    twi_proto_number(out, 5, 1);
    twi_proto_number(out, 6, file->size);
    twi_proto_close(out, entry);
    twi_proto_number(out, 4, file->rows);
    twi_proto_close(out, fragment);
}

static tw_status make_manifest(const twi_version *version, tw_bytes *bytes) {
    twi_writer out = {.bytes = bytes};
    twi_put_u32(&out, 0);
    twi_lance_put_schema(&out, version->schema);
    uint64_t greatest_id = 0;
    for (size_t i = 0; i < version->file_count; i++) {
        const twi_data_file *file = &version->files[i];
        /* Readers cache by fragment id, so a file that replaces another must not take its id. */
        if (twi_is_in_version(file, version->number)) {
            greatest_id = file->number;
            put_fragment(&out, version->schema, file, file->number);
        }
    }
    uint64_t milliseconds = (uint64_t)version->changes[version->change_count - 1].milliseconds;
    twi_proto_number(&out, 3, version->number);
    size_t time = twi_proto_open(&out, 7);
    twi_proto_number(&out, 1, milliseconds / 1000);
    twi_proto_number(&out, 2, milliseconds % 1000 * 1000000);
    twi_proto_close(&out, time);
    twi_proto_number(&out, 11, greatest_id);
    /* The format's version, not the release's, so that a later release writes the same bytes. */
    twi_proto_pair(&out, WRITER_FIELD, writer_name, "1.0.0");
    twi_proto_pair(&out, 15, "lance", "2.1");
    uint32_t size = (uint32_t)(bytes->size - sizeof size);
    twi_put_u64(&out, 0);
    twi_put_u16(&out, 0);
    twi_put_u16(&out, 1);
    twi_put(&out, "LANC", 4);
    TW_TRY(out.status);
    memcpy(bytes->data, &size, sizeof size);
    return TW_OK;
}

tw_status twi_lance_describe(const twi_version *version, twi_metadata *metadata) {
    twi_metadata_file *file =
        twi_add_metadata(metadata, TWI_COMMIT, MANIFEST, UINT64_MAX - version->number);
    return file ? make_manifest(version, &file->bytes) : TW_NO_MEMORY;
}

/* ---- The manifests in the folder ---- */

/* 0 unless it is a manifest's name. */
static uint64_t number_in(const char *name) {
    if (strspn(name, "0123456789") != DIGITS || strcmp(name + DIGITS, ".manifest") != 0) {
        return 0;
    }
    return UINT64_MAX - strtoull(name, NULL, 10);
}

static void note_newest(const char *name, void *context) {
    uint64_t *newest = context, number = number_in(name);
    *newest = number > *newest ? number : *newest;
}

static bool is_own_manifest(const tw_bytes *bytes) {
    twi_reader file = {bytes->data, bytes->size, false};
    size_t size = twi_take_u32(&file);
    file.left = twi_min(size, file.left);
    twi_reader name = twi_proto_find(twi_proto_find(file, WRITER_FIELD), 1);
    return name.left == strlen(writer_name) && memcmp(name.at, writer_name, name.left) == 0;
}

tw_status twi_lance_survey(const twi_disk *disk, const char *table, uint64_t number,
                           bool *is_there) {
    uint64_t newest = 0;
    twi_path path;
    TW_TRY(twi_make_path(&path, "%s/_versions", table));
    TW_TRY(twi_list_folder(disk, path.text, note_newest, &newest));
    *is_there = newest == number;
    if (newest == 0) {
        return TW_OK;
    }
    tw_bytes bytes = {0};
    TW_TRY(twi_make_path(&path, "%s/" MANIFEST, table, UINT64_MAX - newest));
    tw_status status = twi_read_whole(disk, path.text, &bytes);
    if (status == TW_OK && (newest > number || !is_own_manifest(&bytes))) {
        status = twi_foreign_file(path.text);
    }
    tw_bytes_free(&bytes);
    return status;
}

typedef struct pruning {
    const twi_disk *disk;
    twi_path folder;
    uint64_t oldest;
    const twi_version_numbers *tags;
    tw_status status;
} pruning;

static void prune_name(const char *name, void *context) {
    pruning *p = context;
    uint64_t number = number_in(name);
    bool is_needless = number > 0 && number < p->oldest;
    for (size_t i = 0; i < p->tags->count; i++) {
        is_needless &= p->tags->items[i] != number;
    }
    twi_path path;
    if (p->status == TW_OK && is_needless &&
        (p->status = twi_make_path(&path, "%s/%s", p->folder.text, name)) == TW_OK) {
        p->status = twi_remove_file(p->disk, path.text);
    }
}

tw_status twi_lance_prune(const twi_disk *disk, const char *table, uint64_t oldest,
                          uint64_t newest TW_I_UNUSED, const twi_version_numbers *tags) {
    pruning p = {disk, .oldest = oldest, .tags = tags};
    TW_TRY(twi_make_path(&p.folder, "%s/_versions", table));
    TW_TRY(twi_list_folder(disk, p.folder.text, prune_name, &p));
    return p.status;
}

/* ---- Tags, and the versions that branches start from: a small JSON file each ---- */

typedef struct tag_search {
    const twi_disk *disk;
    twi_path folder;
    const char *key;
    twi_version_numbers *tags;
    tw_bytes text;
    tw_status status;
} tag_search;

static tw_status read_tag(tag_search *s, const char *name) {
    twi_path path;
    json_t *tag = NULL;
    TW_TRY(twi_make_path(&path, "%s/%s", s->folder.text, name));
    TW_TRY(twi_read_whole(s->disk, path.text, &s->text));
    TW_TRY(TWI_RESERVE(NULL, s->tags, 1));
    tw_status status = twi_json_parse((const char *)s->text.data, s->text.size, &tag);
    json_int_t number = json_integer_value(json_object_get(tag, s->key));
    json_decref(tag);
    if (number <= 0) {
        return status == TW_NO_MEMORY ? status
                                      : tw_fail(TW_CORRUPT, "%s names no version", path.text);
    }
    s->tags->items[s->tags->count++] = (uint64_t)number;
    return TW_OK;
}

static void note_tag(const char *name, void *context) {
    tag_search *s = context;
    const char *ending = strrchr(name, '.');
    if (s->status == TW_OK && ending && strcmp(ending, ".json") == 0) {
        s->status = read_tag(s, name);
    }
}

static tw_status search_folder(tag_search *s, const char *table, const char *folder,
                               const char *key) {
    s->key = key;
    TW_TRY(twi_make_path(&s->folder, "%s/_refs/%s", table, folder));
    TW_TRY(twi_list_folder(s->disk, s->folder.text, note_tag, s));
    return s->status;
}

tw_status twi_lance_find_tags(const twi_disk *disk, const char *table, twi_version_numbers *tags) {
    tag_search s = {disk, .tags = tags};
    tw_status status = search_folder(&s, table, "tags", "version");
    if (status == TW_OK) {
        status = search_folder(&s, table, "branches", "parentVersion");
    }
    tw_bytes_free(&s.text);
    return status;
}
