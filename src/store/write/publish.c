/* Many tables are published together, step by step, so that each step can end with one sync. */
#include "store/write/publish.h"

#include <errno.h>
#include <stdio.h>

#include "base/error.h"
#include "store/bucket/follower.h"
#include "store/id.h"

enum { MOST_TOGETHER = 1024 };

/* A table that is being published. */
typedef struct candidate {
    int64_t serial;
    int64_t backend;
    char space[TW_MAX_NAME + 1];
    char name[TWI_TABLE_NAME];
    twi_path path;
    uint64_t number;
    uint64_t oldest;
    char commit[TWI_METADATA_NAME];
    char hint[TWI_METADATA_NAME]; /* may be empty */
    bool is_committed;            /* by an earlier try */
    bool has_dropped_out;
} candidate;

typedef struct publication {
    twi_table_writer *writer;
    const twi_disk *disk;
    twi_db *db;
    twi_syncs syncs;
    TWI_ARRAY(candidate) candidates;
    bool *is_put_off;
    twi_error refusal; /* the first */
} publication;

tw_status twi_load_version(const tw_store *store, twi_db *db, const twi_table_row *table,
                           twi_loaded_version *loaded) {
    *loaded = (twi_loaded_version){0};
    TW_TRY(twi_table_path(store, table, &loaded->path));
    if (!twi_is_id(table->uuid)) {
        return tw_fail(TW_CORRUPT, "the catalog has lost the UUID of table %s", table->name);
    }
    TW_TRY(twi_location_of(loaded->path.text, &loaded->location));
    TW_TRY(twi_parse_layout(table->layout, &loaded->layout));
    TW_TRY(twi_read_version_rows(db, table, &loaded->rows));
    loaded->version = (twi_version){.location = loaded->location.text,
                                    .uuid = table->uuid,
                                    .schema = &loaded->layout.schema,
                                    .number = table->version,
                                    .published = table->published,
                                    .changes = loaded->rows.changes.items,
                                    .change_count = loaded->rows.changes.count,
                                    .files = loaded->rows.files.items,
                                    .file_count = loaded->rows.files.count};
    return TW_OK;
}

void twi_free_version(twi_loaded_version *loaded) {
    twi_free_version_rows(&loaded->rows);
    twi_free_layout(&loaded->layout);
}

/* Surveys the table's folder, and describes its version unless `metadata` is NULL. */
static tw_status prepare(const tw_store *store, twi_db *db, const twi_table_row *table,
                         candidate *c, twi_metadata *metadata) {
    const twi_backend *backend = twi_backend_of(table->backend);
    twi_loaded_version loaded;
    tw_status status = twi_load_version(store, db, table, &loaded);
    *c = (candidate){table->serial, table->backend, .path = loaded.path, .number = table->version,
                     .oldest = loaded.rows.oldest};
    snprintf(c->space, sizeof c->space, "%s", table->space);
    snprintf(c->name, sizeof c->name, "%s", table->name);
    if (status == TW_OK) {
        status = backend->survey(&store->disk, c->path.text, c->number, &c->is_committed);
    }
    if (status == TW_OK && metadata) {
        status = backend->describe(&loaded.version, metadata);
    }
    for (size_t i = 0; status == TW_OK && metadata && i < metadata->count; i++) {
        const twi_metadata_file *file = &metadata->items[i];
        if (file->role != TWI_PART) {
            memcpy(file->role == TWI_HINT ? c->hint : c->commit, file->name, sizeof file->name);
        }
    }
    twi_free_version(&loaded);
    return status;
}

static tw_status path_of(const candidate *c, const char *name, twi_path *path) {
    return twi_make_path(path, "%s/%s", c->path.text, name);
}

static tw_status make_listing(const candidate *c, twi_table_listing *listing) {
    twi_path path;
    listing->name_space = c->space;
    listing->name = c->name;
    TW_TRY(path_of(c, c->commit, &path));
    return twi_location_of(path.text, &listing->commit);
}

/* ---- Drafts ---- */

static tw_status folder_of(const candidate *c, twi_path *folder) {
    return twi_make_path(folder, "%s/%.*s", c->path.text, (int)strcspn(c->commit, "/"), c->commit);
}

/* Readers ignore a hidden file. */
static tw_status draft_of(const candidate *c, twi_metadata_role role, twi_path *draft) {
    twi_path folder;
    TW_TRY(folder_of(c, &folder));
    return twi_make_path(draft, "%s/%s", folder.text, role == TWI_HINT ? ".hint" : ".draft");
}

/* A part that an earlier try has committed is written over with the same bytes, and never emptied.
 * A draft that a crash left may be linked to a published name, so it is removed first. */
static tw_status write_file(publication *p, const candidate *c, const twi_metadata_file *wanted) {
    twi_path path;
    if (wanted->role == TWI_PART) {
        TW_TRY(path_of(c, wanted->name, &path));
    } else {
        TW_TRY(draft_of(c, wanted->role, &path));
        TW_TRY(twi_remove_file(p->disk, path.text));
    }
    twi_file file;
    TW_TRY(twi_file_open(&file, p->disk, path.text, TWI_OPEN_WRITE));
    tw_status status = twi_write_ending(&file, 0, &wanted->bytes);
    if (status == TW_OK) {
        status = twi_sync_soon(&p->syncs, &file);
    }
    twi_file_close(&file);
    return status;
}

static tw_status write_files(publication *p, const candidate *c, const twi_metadata *metadata,
                             bool is_first) {
    twi_path path;
    bool is_new = false;
    TW_TRY(folder_of(c, &path));
    TW_TRY(twi_ensure_folder(p->disk, path.text, &is_new));
    if (is_new || is_first) { /* an earlier try may have made it, and crashed */
        TW_TRY(twi_sync_name_soon(&p->syncs, path.text));
    }
    for (size_t i = 0; i < metadata->count; i++) {
        TW_TRY(write_file(p, c, &metadata->items[i]));
    }
    if (metadata->items[0].role == TWI_PART) {
        TW_TRY(path_of(c, metadata->items[0].name, &path));
        TW_TRY(twi_sync_name_soon(&p->syncs, path.text));
    }
    return TW_OK;
}

static tw_status write_drafts(publication *p, candidate *c) {
    twi_metadata metadata = {0};
    twi_query query = {.db = p->db};
    twi_table_row table;
    if (twi_next_table_at(&query, c->serial, &table)) {
        query.status = prepare(p->writer->store, p->db, &table, c, &metadata);
        if (query.status == TW_OK) {
            query.status = write_files(p, c, &metadata, table.published == 0);
        }
    }
    twi_free_metadata(&metadata);
    return twi_end_query(&query);
}

/* ---- Putting them in place ---- */

static tw_status place_draft(publication *p, const candidate *c, twi_metadata_role role) {
    const twi_files *files = &p->disk->files;
    twi_path draft, path;
    TW_TRY(draft_of(c, role, &draft));
    TW_TRY(path_of(c, role == TWI_HINT ? c->hint : c->commit, &path));
    bool replaces = role == TWI_HINT || c->is_committed;
    int error = (replaces ? files->rename : files->link)(files->user, draft.text, path.text);
    TW_TRY(twi_remove_file(p->disk, draft.text));
    if (error == EEXIST) {
        return twi_foreign_file(path.text);
    }
    TW_TRY(twi_file_status(error, "create", path.text));
    return twi_sync_name_soon(&p->syncs, path.text);
}

static tw_status place_commit(publication *p, candidate *c) {
    return place_draft(p, c, TWI_COMMIT);
}

static tw_status place_hint(publication *p, candidate *c) {
    return c->hint[0] ? place_draft(p, c, TWI_HINT) : TW_OK;
}

/* ---- Deleting ---- */

tw_status twi_find_tags(const tw_store *store, const twi_table_row *table,
                        twi_version_numbers *tags) {
    twi_path path;
    TW_TRY(twi_table_path(store, table, &path));
    const twi_backend *backend = twi_backend_of(table->backend);
    return backend->find_tags ? backend->find_tags(&store->disk, path.text, tags) : TW_OK;
}

bool twi_is_tagged(const twi_data_file *file, const twi_version_numbers *tags) {
    for (size_t i = 0; i < tags->count; i++) {
        if (twi_is_in_version(file, tags->items[i])) {
            return true;
        }
    }
    return false;
}

static tw_status remove_needless(publication *p, const candidate *c,
                                 const twi_version_numbers *tags) {
    tw_store *store = p->writer->store;
    twi_query files = {.db = p->db};
    twi_file_row file;
    while (twi_next_file(&files, TWI_NEEDLESS_FILES, c->serial, &file)) {
        twi_path path;
        if (!twi_is_tagged(&file.data, tags) &&
            twi_data_path(store, &file.table, file.data.name, &path) == TW_OK &&
            twi_remove_file(p->disk, path.text) == TW_OK) {
            files.status = twi_stage_deleted(&p->writer->staged, file.serial);
        }
    }
    return twi_end_query(&files);
}

/* While a tag cannot be read, nothing is deleted. What is left waits for the next version. */
static tw_status tidy(publication *p, candidate *c) {
    twi_table_row table = {c->serial, c->backend, c->space, .name = c->name};
    twi_version_numbers tags = {0};
    tw_status status = TW_OK;
    if (twi_find_tags(p->writer->store, &table, &tags) == TW_OK &&
        twi_backend_of(c->backend)->prune(p->disk, c->path.text, c->oldest, c->number, &tags) ==
            TW_OK) {
        status = remove_needless(p, c, &tags);
    }
    TWI_ARRAY_FREE(NULL, &tags);
    TW_TRY(status);
    return twi_stage_published(&p->writer->staged, c->serial);
}

/* ---- All together ---- */

/* Fails only for want of memory, which may have ended SQLite's transaction. */
static tw_status note_outcome(publication *p, candidate *c, tw_status status) {
    c->has_dropped_out = status != TW_OK;
    if (status == TW_BUSY) {
        *p->is_put_off = true;
    } else if (status != TW_OK && p->refusal.status == TW_OK) {
        twi_keep_error(status, &p->refusal);
    }
    return status == TW_NO_MEMORY ? status : TW_OK;
}

static tw_status take_step(publication *p, tw_status (*step)(publication *, candidate *)) {
    twi_expect_syncs(&p->syncs, p->candidates.count);
    for (size_t i = 0; i < p->candidates.count; i++) {
        candidate *c = &p->candidates.items[i];
        if (!c->has_dropped_out) {
            TW_TRY(note_outcome(p, c, step(p, c)));
        }
    }
    return twi_finish_syncs(&p->syncs);
}

static tw_status list_in_catalog(publication *p, int64_t backend) {
    TWI_ARRAY(twi_table_listing) listings = {0};
    TW_TRY(TWI_RESERVE(NULL, &listings, p->candidates.count));
    tw_status status = TW_OK;
    for (size_t i = 0; status == TW_OK && i < p->candidates.count; i++) {
        const candidate *c = &p->candidates.items[i];
        if (!c->has_dropped_out && c->backend == backend) {
            status = make_listing(c, &listings.items[listings.count++]);
        }
    }
    if (status == TW_OK && listings.count > 0) {
        status = twi_backend_of(backend)->list(p->disk, p->writer->store->folder.text,
                                               listings.items, listings.count, *p->is_put_off);
    }
    TWI_ARRAY_FREE(NULL, &listings);
    for (size_t i = 0; i < p->candidates.count; i++) {
        candidate *c = &p->candidates.items[i];
        if (!c->has_dropped_out && c->backend == backend) {
            TW_TRY(note_outcome(p, c, status));
        }
    }
    return TW_OK;
}

static tw_status publish_together(publication *p) {
    TW_TRY(take_step(p, write_drafts));
    TW_TRY(take_step(p, place_commit));
    TW_TRY(take_step(p, place_hint));
    for (int64_t backend = 0; backend < TWI_BACKENDS; backend++) {
        if (twi_backend_of(backend) && twi_backend_of(backend)->list) {
            TW_TRY(list_in_catalog(p, backend));
        }
    }
    TW_TRY(take_step(p, tidy));
    p->candidates.count = 0;
    return TW_OK;
}

static tw_status add_candidate(publication *p, int64_t serial) {
    TW_TRY(TWI_RESERVE(NULL, &p->candidates, 1));
    p->candidates.items[p->candidates.count++] = (candidate){.serial = serial};
    return p->candidates.count == MOST_TOGETHER ? publish_together(p) : TW_OK;
}

static tw_status publish_owed(twi_db *db, void *user) {
    publication *p = user;
    twi_query tables = {.db = p->db = db};
    for (twi_table_row table; twi_next_table(&tables, TWI_UNPUBLISHED_TABLES, &table);) {
        tables.status = add_candidate(p, table.serial);
    }
    TW_TRY(twi_end_query(&tables));
    return p->candidates.count > 0 ? publish_together(p) : TW_OK;
}

tw_status twi_publish_all(twi_table_writer *writer, bool *is_put_off) {
    tw_store *store = writer->store;
    TW_TRY(twi_expect_in_place(store));
    publication p = {writer, &store->disk, .syncs = {.anchor = &store->lock}};
    p.is_put_off = is_put_off;
    tw_status status = twi_catalog_read(store, publish_owed, &p);
    TWI_ARRAY_FREE(NULL, &p.candidates);
    TW_TRY(status);
    TW_TRY(twi_commit(writer, NULL, NULL));
    twi_tell_follower(store);
    return twi_restore_error(&p.refusal);
}

/* ---- Checking ---- */

static tw_status compare_all(const tw_store *store, const candidate *c,
                             const twi_metadata *metadata) {
    for (size_t i = 0; i < metadata->count; i++) {
        const twi_metadata_file *file = &metadata->items[i];
        twi_path path;
        TW_TRY(path_of(c, file->name, &path));
        TW_TRY(twi_expect_file(&store->disk, path.text, file->bytes.data, file->bytes.size));
    }
    const twi_backend *backend = twi_backend_of(c->backend);
    if (!backend->check_listed) {
        return TW_OK;
    }
    twi_table_listing listing;
    TW_TRY(make_listing(c, &listing));
    return backend->check_listed(&store->disk, store->folder.text, &listing);
}

tw_status twi_check_published(const tw_store *store, twi_db *db, const twi_table_row *table) {
    candidate c;
    if (table->published < table->version) {
        return prepare(store, db, table, &c, NULL);
    }
    twi_metadata metadata = {0};
    tw_status status = prepare(store, db, table, &c, &metadata);
    if (status == TW_OK) {
        status = compare_all(store, &c, &metadata);
    }
    twi_free_metadata(&metadata);
    return status;
}
