/* Version V of a table is _versions/K.manifest, where K is 2^64 - 1 - V in 20 digits: a u32 length,
 * a message that lists the schema and one fragment per data file, and a 16-byte ending. */
#include <inttypes.h>
#include <stdlib.h>

#include "store/lance/lance.h"
#include "store/lance/proto.h"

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
    uint64_t id = 0;
    for (size_t i = 0; i < version->file_count; i++) {
        /* Readers cache by fragment id, so a file that replaces another must not take its id. */
        id = version->files[i].number;
        put_fragment(&out, version->schema, &version->files[i], id);
    }
    twi_proto_number(&out, 3, version->number);
    size_t time = twi_proto_open(&out, 7);
    twi_proto_number(&out, 1, (uint64_t)version->milliseconds / 1000);
    twi_proto_number(&out, 2, (uint64_t)version->milliseconds % 1000 * 1000000);
    twi_proto_close(&out, time);
    twi_proto_number(&out, 11, id);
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

static tw_status manifest_path(const twi_version *version, uint64_t number, twi_path *path) {
    return twi_make_path(path, "%s/_versions/%020" PRIu64 ".manifest", version->path,
                         UINT64_MAX - number);
}

typedef struct survey {
    const twi_version *version;
    twi_path folder;
    uint64_t newest;
    bool prune;
} survey;

static void survey_name(const char *name, void *context) {
    survey *s = context;
    if (strspn(name, "0123456789") != DIGITS || strcmp(name + DIGITS, ".manifest") != 0) {
        return;
    }
    uint64_t number = UINT64_MAX - strtoull(name, NULL, 10);
    s->newest = number > s->newest ? number : s->newest;
    twi_path path;
    if (s->prune && number + TWI_KEPT_VERSIONS <= s->version->number &&
        manifest_path(s->version, number, &path) == TW_OK) {
        (void)twi_remove_file(s->version->disk, path.text); /* or else the next version does */
    }
}

static tw_status foreign(const twi_version *version, uint64_t number) {
    twi_path path;
    TW_TRY(manifest_path(version, number, &path));
    return tw_fail(TW_CORRUPT, "%s is damaged, or was written by another tool", path.text);
}

static tw_status take_survey(survey *s) {
    TW_TRY(twi_make_path(&s->folder, "%s/_versions", s->version->path));
    TW_TRY(twi_list_folder(s->version->disk, s->folder.text, survey_name, s));
    return s->newest > s->version->number ? foreign(s->version, s->newest) : TW_OK;
}

static tw_status expect_ours(const twi_version *version, uint64_t number) {
    twi_path path;
    TW_TRY(manifest_path(version, number, &path));
    tw_bytes bytes = {0};
    tw_status status = twi_read_whole(version->disk, path.text, &bytes);
    twi_reader file = {bytes.data, bytes.size, false};
    size_t size = twi_take_u32(&file);
    file.left = twi_min(size, file.left);
    twi_reader name = twi_proto_find(twi_proto_find(file, WRITER_FIELD), 1);
    if (status == TW_OK &&
        (name.left != strlen(writer_name) || memcmp(name.at, writer_name, name.left) != 0)) {
        status = foreign(version, number);
    }
    tw_bytes_free(&bytes);
    return status;
}

/* Gives the version's manifest to twi_publish_file or twi_expect_file. */
static tw_status with_manifest(const twi_version *version,
                               tw_status (*use)(const twi_disk *, const char *, const void *,
                                                size_t)) {
    twi_path path;
    TW_TRY(manifest_path(version, version->number, &path));
    tw_bytes bytes = {0};
    tw_status status = make_manifest(version, &bytes);
    if (status == TW_OK) {
        status = use(version->disk, path.text, bytes.data, bytes.size);
    }
    tw_bytes_free(&bytes);
    return status;
}

tw_status twi_lance_publish(const twi_version *version) {
    survey s = {.version = version};
    TW_TRY(take_survey(&s));
    TW_TRY(s.newest > 0 ? expect_ours(version, s.newest)
                        : twi_make_folder(version->disk, s.folder.text));
    TW_TRY(with_manifest(version, twi_publish_file));
    s.prune = true;
    return take_survey(&s);
}

tw_status twi_lance_check(const twi_version *version) {
    TW_TRY(take_survey(&(survey){.version = version}));
    return with_manifest(version, twi_expect_file);
}
