#include "store/collect/litter.h"

#include <stdio.h>

#include "base/hash.h"
#include "store/write/publish.h"

enum { DEEPEST = 6 }; /* so that a link to a parent folder ends */

/* ---- Listing ---- */

/* Names, each with its terminator. They are gathered first, so that they can then be deleted. */
static void add_name(const char *name, void *names) {
    twi_put(names, name, strlen(name) + 1);
}

typedef tw_status path_visitor(const char *path, const char *name, void *user);

/* What is no folder, or cannot be listed, has no entries. */
static tw_status each_entry(const twi_disk *disk, const char *folder, path_visitor *visit,
                            void *user) {
    tw_bytes names = {0};
    twi_writer out = {.bytes = &names};
    (void)disk->files.list(disk->files.user, folder, add_name, &out);
    tw_status status = out.status;
    for (size_t at = 0; status == TW_OK && at < names.size;) {
        const char *name = (const char *)names.data + at;
        twi_path path;
        at += strlen(name) + 1;
        if (strcmp(name, ".") != 0 && strcmp(name, "..") != 0 &&
            twi_make_path(&path, "%s/%s", folder, name) == TW_OK) {
            status = visit(path.text, name, user);
        }
    }
    tw_bytes_free(&names);
    return status;
}

typedef struct measure {
    const twi_disk *disk;
    int depth;
    size_t entries;
    uint64_t bytes;
} measure;

static tw_status measure_entry(const char *path, const char *name TW_I_UNUSED, void *user) {
    measure *outer = user, inner = {outer->disk, .depth = outer->depth + 1};
    const twi_files *files = &outer->disk->files;
    twi_file_facts facts = {0};
    if (inner.depth <= DEEPEST) {
        (void)each_entry(inner.disk, path, measure_entry, &inner);
    }
    if (inner.entries == 0) {
        (void)files->inspect(files->user, path, &facts);
    }
    outer->entries++;
    outer->bytes += inner.bytes + facts.size;
    return TW_OK;
}

uint64_t twi_measure_path(const twi_disk *disk, const char *path) {
    measure all = {.disk = disk};
    (void)measure_entry(path, NULL, &all);
    return all.bytes;
}

/* ---- Strays ---- */

typedef struct sweep {
    tw_store *store;
    bool deletes;
    twi_map known; /* the hashes of the paths of the catalog's files and tables */
    uint64_t bytes;
} sweep;

static uint64_t key_of(const char *path) {
    return twi_hash_string(path) | 1;
}

/* A write that failed may have left bytes past those that were committed. */
static tw_status cut_tail(const twi_disk *disk, const char *path, uint64_t length) {
    twi_file_facts facts = {0};
    twi_file file;
    if (disk->files.inspect(disk->files.user, path, &facts) != 0 || facts.size <= length) {
        return TW_OK;
    }
    TW_TRY(twi_file_open(&file, disk, path, TWI_OPEN_WRITE));
    tw_status status = twi_file_truncate(&file, length);
    twi_file_close(&file);
    return status;
}

static tw_status add_known(sweep *s, const twi_file_row *file) {
    twi_path path;
    TW_TRY(twi_data_path(s->store, &file->table, file->data.name, &path));
    if (s->deletes && file->is_open) {
        TW_TRY(cut_tail(&s->store->disk, path.text, file->length));
    }
    return twi_map_insert(&s->known, key_of(path.text)) ? TW_OK : TW_NO_MEMORY;
}

static tw_status add_known_table(sweep *s, const twi_table_row *table) {
    twi_path path;
    TW_TRY(twi_table_path(s->store, table, &path));
    return twi_map_insert(&s->known, key_of(path.text)) ? TW_OK : TW_NO_MEMORY;
}

static tw_status list_known(twi_db *db, void *user) {
    twi_query tables = {.db = db};
    for (twi_table_row table; twi_next_table(&tables, TWI_TABLES_BY_AGE, &table);) {
        tables.status = add_known_table(user, &table);
    }
    TW_TRY(twi_end_query(&tables));
    twi_query files = {.db = db};
    for (twi_file_row file; twi_next_file(&files, TWI_UNDELETED_FILES, 0, &file);) {
        files.status = add_known(user, &file);
    }
    return twi_end_query(&files);
}

static bool is_named_by(const tw_store *store, const char *name) {
    size_t digits = strspn(name, "0123456789");
    for (int64_t kind = 0; kind < TWI_BACKENDS && digits > 0; kind++) {
        char ending[64];
        if (twi_backend_of(kind)) {
            snprintf(ending, sizeof ending, "-%s%s", store->id.text + 24,
                     twi_backend_of(kind)->file_ending);
            if (strcmp(name + digits, ending) == 0) {
                return true;
            }
        }
    }
    return false;
}

static tw_status sweep_file(const char *path, const char *name, void *user) {
    sweep *s = user;
    if (!is_named_by(s->store, name) || twi_map_find(&s->known, key_of(path))) {
        return TW_OK;
    }
    s->bytes += twi_measure_path(&s->store->disk, path);
    return s->deletes ? twi_remove_file(&s->store->disk, path) : TW_OK;
}

static tw_status refuse_all_but_data(const char *path TW_I_UNUSED, const char *name,
                                     void *user TW_I_UNUSED) {
    return strcmp(name, "data") == 0 ? TW_OK : TW_EXISTS;
}

/* A crash may have left a table that the catalog never heard of. That has no metadata, unlike
 * someone's copy of a table. A folder is removed only if it is empty. */
static tw_status sweep_table(const char *path, const char *name, void *user) {
    sweep *s = user;
    twi_path data;
    uint64_t before = s->bytes;
    if (strncmp(name, "a_", 2) != 0 && strncmp(name, "sparse_s", 8) != 0) {
        return TW_OK;
    }
    if (!twi_map_find(&s->known, key_of(path)) &&
        each_entry(&s->store->disk, path, refuse_all_but_data, NULL) != TW_OK) {
        return TW_OK;
    }
    TW_TRY(twi_make_path(&data, "%s/data", path));
    TW_TRY(each_entry(&s->store->disk, data.text, sweep_file, s));
    if (s->deletes && s->bytes > before && twi_remove_file(&s->store->disk, data.text) == TW_OK) {
        (void)twi_remove_file(&s->store->disk, path);
    }
    return TW_OK;
}

static tw_status sweep_namespace(const char *path, const char *name, void *user) {
    sweep *s = user;
    return name[0] == '.' ? TW_OK : each_entry(&s->store->disk, path, sweep_table, s);
}

static tw_status sweep_folder(sweep *s) {
    tw_status status = twi_catalog_read(s->store, list_known, s);
    if (status == TW_OK) {
        status = each_entry(&s->store->disk, s->store->folder.text, sweep_namespace, s);
    }
    twi_map_free(&s->known);
    return status;
}

tw_status twi_measure_strays(tw_store *store, uint64_t *bytes) {
    sweep s = {.store = store};
    TW_TRY(sweep_folder(&s));
    *bytes = s.bytes;
    return TW_OK;
}

tw_status twi_delete_strays(twi_table_writer *writer) {
    TW_TRY(twi_expect_in_place(writer->store));
    TW_TRY(twi_end_doubt(writer));
    return sweep_folder(&(sweep){writer->store, .deletes = true});
}

/* ---- Old versions ---- */

typedef struct retired_sizes {
    tw_store *store;
    uint64_t tagged;
    uint64_t untagged;
} retired_sizes;

/* While a tag cannot be read, no file is deleted. */
static tw_status add_retired(twi_db *db, retired_sizes *sizes, const twi_table_row *table) {
    twi_version_numbers tags = {0};
    bool is_unsure = twi_find_tags(sizes->store, table, &tags) != TW_OK;
    twi_query files = {.db = db};
    for (twi_file_row file; twi_next_file(&files, TWI_PUBLISHED_FILES, table->serial, &file);) {
        if (file.data.removed) {
            bool is_held = is_unsure || twi_is_tagged(&file.data, &tags);
            *(is_held ? &sizes->tagged : &sizes->untagged) += file.data.size;
        }
    }
    TWI_ARRAY_FREE(NULL, &tags);
    return twi_end_query(&files);
}

static tw_status add_all_retired(twi_db *db, void *sizes) {
    twi_query tables = {.db = db};
    for (twi_table_row table; twi_next_table(&tables, TWI_TABLES_BY_AGE, &table);) {
        tables.status = add_retired(db, sizes, &table);
    }
    return twi_end_query(&tables);
}

tw_status twi_measure_retired(tw_store *store, uint64_t *tagged, uint64_t *untagged) {
    retired_sizes sizes = {.store = store};
    TW_TRY(twi_catalog_read(store, add_all_retired, &sizes));
    *tagged = sizes.tagged;
    *untagged = sizes.untagged;
    return TW_OK;
}

/* ---- Empty tables ---- */

static tw_status remove_entry(const char *path, const char *name TW_I_UNUSED, void *store) {
    return twi_remove_file(&((tw_store *)store)->disk, path);
}

static tw_status empty_subfolder(const char *path, const char *name, void *user) {
    tw_store *store = user;
    if (strcmp(name, "_versions") == 0 || strcmp(name, "metadata") == 0) {
        TW_TRY(each_entry(&store->disk, path, remove_entry, store));
    } else if (strcmp(name, "data") != 0) {
        return TW_OK;
    }
    (void)twi_remove_file(&store->disk, path);
    return TW_OK;
}

static tw_status is_left_alone(tw_store *store, const twi_table_row *table, const char *path,
                               bool *is_alone) {
    twi_version_numbers tags = {0};
    tw_status status =
        twi_backend_of(table->backend)->survey(&store->disk, path, table->version, &(bool){false});
    if (status == TW_OK) {
        status = twi_find_tags(store, table, &tags);
    }
    *is_alone = status == TW_OK && tags.count == 0;
    TWI_ARRAY_FREE(NULL, &tags);
    return status == TW_NO_MEMORY ? status : TW_OK;
}

tw_status twi_remove_table_folder(tw_store *store, const twi_table_row *table) {
    const twi_files *files = &store->disk.files;
    twi_path path;
    bool is_alone = false;
    TW_TRY(twi_table_path(store, table, &path));
    if (files->inspect(files->user, path.text, &(twi_file_facts){0}) != 0) {
        return TW_OK;
    }
    TW_TRY(is_left_alone(store, table, path.text, &is_alone));
    const twi_backend *backend = twi_backend_of(table->backend);
    tw_status status = TW_OK;
    if (is_alone && backend->list && table->version > 0) {
        twi_table_listing unlisted = {.name_space = table->space, .name = table->name};
        status = backend->list(&store->disk, store->folder.text, &unlisted, 1, false);
    }
    if (!is_alone || status != TW_OK) {
        return status == TW_BUSY ? TW_OK : status;
    }
    TW_TRY(each_entry(&store->disk, path.text, empty_subfolder, store));
    (void)twi_remove_file(&store->disk, path.text);
    *strrchr(path.text, '/') = '\0'; /* its namespace, if it was the last there */
    (void)twi_remove_file(&store->disk, path.text);
    return TW_OK;
}
