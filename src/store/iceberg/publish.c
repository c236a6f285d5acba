/* Which files a version has, and finding those of older versions in a table's folder. */
#include "store/iceberg/iceberg.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/utf8.h"

enum { MOST_COMMITS = 100 }; /* each repeats the older snapshots, so only the newest are kept */

static tw_status describe_snapshot(const twi_version *version, const twi_table_change *change,
                                   twi_metadata *metadata) {
    twi_iceberg_snapshot snapshot = twi_iceberg_snapshot_of(version, change);
    twi_metadata_file *file =
        twi_add_metadata(metadata, TWI_PART, TWI_ICEBERG_MANIFEST, change->number);
    TW_TRY(file ? twi_iceberg_write_manifest(&snapshot, &file->bytes) : TW_NO_MEMORY);
    size_t manifest_size = file->bytes.size;
    file = twi_add_metadata(metadata, TWI_PART, TWI_ICEBERG_LIST, change->number);
    return file ? twi_iceberg_write_list(&snapshot, manifest_size, &file->bytes) : TW_NO_MEMORY;
}

tw_status twi_iceberg_describe(const twi_version *version, twi_metadata *metadata) {
    size_t size = strlen(version->location);
    if (twi_utf8_prefix(version->location, size) != size) {
        return tw_fail(TW_INVALID, "the path of an Iceberg table must be UTF-8");
    }
    for (size_t i = 0; i < version->change_count; i++) {
        if (version->changes[i].number > version->published || i + 1 == version->change_count) {
            TW_TRY(describe_snapshot(version, &version->changes[i], metadata));
        }
    }
    twi_metadata_file *file =
        twi_add_metadata(metadata, TWI_COMMIT, TWI_ICEBERG_METADATA, version->number);
    TW_TRY(file ? twi_iceberg_write_metadata(version, &file->bytes) : TW_NO_MEMORY);
    file = twi_add_metadata(metadata, TWI_HINT, "metadata/version-hint.text");
    twi_writer hint = {file ? &file->bytes : NULL, file ? TW_OK : TW_NO_MEMORY};
    if (file) {
        twi_print(&hint, "%" PRIu64, version->number);
    }
    return hint.status;
}

/* ---- The files in the folder ---- */

#define METADATA_ENDING ".metadata.json"

/* The number between that prefix and ending, or 0. */
static uint64_t number_in(const char *name, const char *prefix, const char *ending) {
    size_t skipped = strlen(prefix);
    if (strncmp(name, prefix, skipped) != 0 || name[skipped] < '1' || name[skipped] > '9') {
        return 0;
    }
    char *end = NULL;
    uint64_t number = strtoull(name + skipped, &end, 10);
    return strcmp(end, ending) == 0 ? number : 0;
}

typedef struct survey {
    uint64_t newest;
    char foreign[256]; /* metadata that is not named as ours is */
} survey;

static void survey_name(const char *name, void *context) {
    survey *found = context;
    uint64_t number = number_in(name, "v", METADATA_ENDING);
    const char *ending = strstr(name, METADATA_ENDING);
    if (number > found->newest) {
        found->newest = number;
    } else if (number == 0 && ending && strcmp(ending, METADATA_ENDING) == 0) {
        snprintf(found->foreign, sizeof found->foreign, "%s", name);
    }
}

tw_status twi_iceberg_survey(const twi_disk *disk, const char *table, uint64_t number,
                             bool *is_there) {
    survey found = {0};
    twi_path path;
    TW_TRY(twi_make_path(&path, "%s/metadata", table));
    TW_TRY(twi_list_folder(disk, path.text, survey_name, &found));
    if (found.foreign[0]) {
        return tw_fail(TW_CORRUPT, "%s/%s was written by another tool", path.text, found.foreign);
    }
    *is_there = found.newest == number;
    if (found.newest == 0) {
        return TW_OK;
    }
    tw_bytes json = {0};
    TW_TRY(twi_make_path(&path, "%s/" TWI_ICEBERG_METADATA, table, found.newest));
    tw_status status = twi_read_whole(disk, path.text, &json);
    if (status == TW_OK && (found.newest > number || !twi_iceberg_is_own_metadata(&json))) {
        status = twi_foreign_file(path.text);
    }
    tw_bytes_free(&json);
    return status;
}

typedef struct pruning {
    const twi_disk *disk;
    twi_path folder;
    uint64_t oldest;
    uint64_t newest;
    tw_status status;
} pruning;

static void prune_name(const char *name, void *context) {
    pruning *p = context;
    uint64_t commit = number_in(name, "v", METADATA_ENDING);
    uint64_t number =
        commit + number_in(name, "manifest-", ".avro") + number_in(name, "snap-", ".avro");
    bool is_needless = number < p->oldest || (commit > 0 && commit + MOST_COMMITS <= p->newest);
    twi_path path;
    if (p->status == TW_OK && number > 0 && is_needless &&
        (p->status = twi_make_path(&path, "%s/%s", p->folder.text, name)) == TW_OK) {
        p->status = twi_remove_file(p->disk, path.text);
    }
}

tw_status twi_iceberg_prune(const twi_disk *disk, const char *table, uint64_t oldest,
                            uint64_t newest, const twi_version_numbers *tags TW_I_UNUSED) {
    pruning p = {disk, .oldest = oldest, .newest = newest};
    TW_TRY(twi_make_path(&p.folder, "%s/metadata", table));
    TW_TRY(twi_list_folder(disk, p.folder.text, prune_name, &p));
    return p.status;
}
