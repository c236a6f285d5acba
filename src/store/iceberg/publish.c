/* Putting a version's files in place, checking them, and deleting old ones. */
#include "store/iceberg/iceberg.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/hash.h"
#include "base/utf8.h"

#define HINT "version-hint.text"
#define METADATA_ENDING ".metadata.json"

static const struct {
    const char *prefix, *ending;
} part_names[TWI_ICEBERG_PARTS] = {[TWI_ICEBERG_MANIFEST] = {"manifest-", ".avro"},
                                   [TWI_ICEBERG_LIST] = {"snap-", ".avro"},
                                   [TWI_ICEBERG_METADATA] = {"v", METADATA_ENDING}};

static tw_status part_path(const twi_version *version, int part, uint64_t number, twi_path *path) {
    return twi_make_path(path, "%s/metadata/%s%" PRIu64 "%s", version->path,
                         part_names[part].prefix, number, part_names[part].ending);
}

/* The version that a file is that part of, or 0. */
static uint64_t part_number(const char *name, int part) {
    size_t skipped = strlen(part_names[part].prefix);
    if (strncmp(name, part_names[part].prefix, skipped) != 0 || name[skipped] < '1' ||
        name[skipped] > '9') {
        return 0;
    }
    char *end = NULL;
    uint64_t number = strtoull(name + skipped, &end, 10);
    return strcmp(end, part_names[part].ending) == 0 ? number : 0;
}

/* ---- The files in memory ---- */

static tw_status make_files(const twi_version *version, twi_iceberg_files *files) {
    if (twi_utf8_prefix(version->path, strlen(version->path)) != strlen(version->path)) {
        return tw_fail(TW_INVALID, "the path of an Iceberg table must be UTF-8");
    }
    files->version = version;
    /* Readers disagree on escapes in a location, but all take a bare path as it is. */
    files->scheme = strpbrk(version->path, "#?%") ? "" : "file://";
    files->snapshot_id = (int64_t)(twi_mix(twi_hash_string(version->uuid), version->number) >> 1);
    for (size_t i = 0; i < version->file_count; i++) {
        files->rows += version->files[i].rows;
    }
    for (int part = 0; part < TWI_ICEBERG_PARTS; part++) {
        TW_TRY(part_path(version, part, version->number, &files->paths[part]));
    }
    TW_TRY(twi_iceberg_write_manifest(files));
    TW_TRY(twi_iceberg_write_list(files));
    return twi_iceberg_write_metadata(files);
}

/* ---- The files in the folder ---- */

typedef struct survey {
    twi_path folder;
    twi_path hint;
    char hint_text[24];
    TWI_ARRAY(uint64_t) numbers; /* of every part, in no order */
    uint64_t newest;             /* that has its metadata */
    char foreign[256];           /* metadata that is not named as ours is */
    tw_status status;
    tw_bytes read;
} survey;

static void note_file(const char *name, void *context) {
    survey *found = context;
    for (int part = 0; part < TWI_ICEBERG_PARTS; part++) {
        uint64_t number = part_number(name, part);
        if (number == 0) {
            continue;
        }
        if (part == TWI_ICEBERG_METADATA && number > found->newest) {
            found->newest = number;
        }
        if (TWI_RESERVE(NULL, &found->numbers, 1) == TW_OK) {
            found->numbers.items[found->numbers.count++] = number;
        } else {
            found->status = TW_NO_MEMORY;
        }
        return;
    }
    const char *ending = strstr(name, METADATA_ENDING);
    if (ending && strcmp(ending, METADATA_ENDING) == 0) {
        snprintf(found->foreign, sizeof found->foreign, "%s", name);
    }
}

/* Lists the folder, and fails if anyone else has committed to the table. */
static tw_status take_survey(const twi_version *version, survey *found) {
    TW_TRY(twi_make_path(&found->folder, "%s/metadata", version->path));
    TW_TRY(twi_make_path(&found->hint, "%s/" HINT, found->folder.text));
    snprintf(found->hint_text, sizeof found->hint_text, "%" PRIu64, version->number);
    TW_TRY(twi_list_folder(version->disk, found->folder.text, note_file, found));
    TW_TRY(found->status);
    if (found->foreign[0]) {
        return tw_fail(TW_CORRUPT, "%s/%s was written by another tool", found->folder.text,
                       found->foreign);
    }
    if (found->newest == 0) {
        return TW_OK;
    }
    twi_path path;
    TW_TRY(part_path(version, TWI_ICEBERG_METADATA, found->newest, &path));
    TW_TRY(twi_read_whole(version->disk, path.text, &found->read));
    if (found->newest > version->number || !twi_iceberg_is_own_metadata(&found->read)) {
        return tw_fail(TW_CORRUPT, "%s is damaged, or was written by another tool", path.text);
    }
    return TW_OK;
}

static tw_status remove_version(const twi_version *version, uint64_t number) {
    for (int part = TWI_ICEBERG_PARTS - 1; part >= 0; part--) {
        twi_path path;
        TW_TRY(part_path(version, part, number, &path));
        TW_TRY(twi_remove_file(version->disk, path.text));
    }
    return TW_OK;
}

static tw_status prune(const twi_version *version, survey *found) {
    if (found->numbers.count > 0) {
        qsort(found->numbers.items, found->numbers.count, sizeof(uint64_t), twi_compare_u64);
    }
    uint64_t previous = version->number;
    size_t seen = 1;
    for (size_t i = found->numbers.count; i-- > 0;) {
        uint64_t number = found->numbers.items[i];
        if (number < previous) {
            previous = number;
            if (++seen > TWI_KEPT_VERSIONS) {
                TW_TRY(remove_version(version, number));
            }
        }
    }
    return TW_OK;
}

static tw_status put_in_place(const twi_iceberg_files *files, survey *found) {
    const twi_version *version = files->version;
    TW_TRY(twi_make_folder(version->disk, found->folder.text));
    for (int part = 0; part < TWI_ICEBERG_PARTS; part++) {
        /* An earlier try may have left other bytes, if the folder has moved since. */
        bool commits = part == TWI_ICEBERG_METADATA && found->newest < version->number;
        const tw_bytes *bytes = &files->bytes[part];
        TW_TRY((commits ? twi_publish_file : twi_replace_file)(
            version->disk, files->paths[part].text, bytes->data, bytes->size));
    }
    TW_TRY(twi_replace_file(version->disk, found->hint.text, found->hint_text,
                            strlen(found->hint_text)));
    TW_TRY(twi_iceberg_register(files));
    return prune(version, found);
}

static tw_status compare_all(const twi_iceberg_files *files, survey *found) {
    for (int part = TWI_ICEBERG_PARTS - 1; part >= 0; part--) {
        TW_TRY(twi_expect_file(files->version->disk, files->paths[part].text,
                               files->bytes[part].data, files->bytes[part].size));
    }
    TW_TRY(twi_expect_file(files->version->disk, found->hint.text, found->hint_text,
                           strlen(found->hint_text)));
    return twi_iceberg_check_registered(files);
}

static tw_status with_version(const twi_version *version,
                              tw_status (*work)(const twi_iceberg_files *files, survey *found)) {
    twi_iceberg_files files = {0};
    survey found = {0};
    tw_status status = make_files(version, &files);
    if (status == TW_OK) {
        status = take_survey(version, &found);
    }
    if (status == TW_OK) {
        status = work(&files, &found);
    }
    for (int part = 0; part < TWI_ICEBERG_PARTS; part++) {
        tw_bytes_free(&files.bytes[part]);
    }
    tw_bytes_free(&found.read);
    TWI_ARRAY_FREE(NULL, &found.numbers);
    return status;
}

tw_status twi_iceberg_publish(const twi_version *version) {
    return with_version(version, put_in_place);
}

tw_status twi_iceberg_check(const twi_version *version) {
    return with_version(version, compare_all);
}
