/* The connections to a store's catalog: one that writes, and a pool of those that read. */
#include "store/store.h"

enum { FEW_PAGES = 256, MANY_PAGES = 16384 };

tw_status twi_begin_read(tw_store *store, twi_db **db) {
    twi_catalog *catalog = &store->catalog;
    twi_mutex_lock(&catalog->idle_mutex);
    *db = catalog->idle_count ? catalog->idle[--catalog->idle_count] : NULL;
    twi_mutex_unlock(&catalog->idle_mutex);
    if (!*db) {
        TW_TRY(twi_db_open(&store->disk, catalog->path.text, SQLITE_OPEN_READONLY, db));
    }
    tw_status status = twi_db_begin(*db, false);
    return status == TW_OK ? TW_OK : twi_end_read(store, *db, status);
}

tw_status twi_end_read(tw_store *store, twi_db *db, tw_status status) {
    twi_catalog *catalog = &store->catalog;
    status = twi_db_end(db, status);
    twi_mutex_lock(&catalog->idle_mutex);
    if (catalog->idle_count < TWI_IDLE_READERS) {
        catalog->idle[catalog->idle_count++] = db;
        db = NULL;
    }
    twi_mutex_unlock(&catalog->idle_mutex);
    twi_db_close(&db);
    return status;
}

tw_status twi_begin_write(tw_store *store, twi_db **db) {
    TW_TRY(twi_expect_writable(store));
    twi_mutex_lock(&store->catalog.write_mutex);
    *db = store->catalog.writer;
    tw_status status = twi_db_begin(*db, true);
    return status == TW_OK ? TW_OK : twi_end_write(store, status);
}

tw_status twi_end_write(tw_store *store, tw_status status) {
    status = twi_db_end(store->catalog.writer, status);
    twi_mutex_unlock(&store->catalog.write_mutex);
    return status;
}

tw_status twi_catalog_read(tw_store *store, twi_transaction *work, void *user) {
    twi_db *db = NULL;
    TW_TRY(twi_begin_read(store, &db));
    return twi_end_read(store, db, work(db, user));
}

tw_status twi_catalog_write(tw_store *store, twi_transaction *work, void *user) {
    return twi_commit_staged(store, &(tw_bytes){0}, work, user);
}

tw_status twi_commit_staged(tw_store *store, const tw_bytes *staged, twi_transaction *also,
                            void *user) {
    twi_db *db = NULL;
    TW_TRY(twi_begin_write(store, &db));
    tw_status status = twi_run_staged(db, staged);
    return twi_end_write(store, status == TW_OK && also ? also(db, user) : status);
}

tw_status twi_void_failed_commit(tw_store *store) {
    twi_db *db = NULL;
    TW_TRY(twi_begin_write(store, &db));
    return twi_end_write(store, twi_write_version(db, store->catalog.schema->version));
}

/* Tables whose metadata holds absolute paths are owed a new version. */
static tw_status note_move(twi_db *db, void *user) {
    tw_store *store = user;
    for (int64_t kind = 0; kind < TWI_BACKENDS; kind++) {
        if (twi_backend_of(kind) && twi_backend_of(kind)->absolute_paths) {
            TW_TRY(TWI_EXECUTE(db,
                               "UPDATE store_tables SET version = version + 1, milliseconds = "
                               "max(milliseconds, ?) WHERE backend = ? AND version > 0",
                               twi_int(twi_wall_milliseconds()), twi_int(kind)));
        }
    }
    return TWI_EXECUTE(db, "UPDATE store_folder SET path = ?", twi_text(store->folder.text));
}

static tw_status check_without_migrating(twi_db *db, void *user) {
    const tw_store *store = user;
    int version = 0;
    TW_TRY(twi_read_version(db, store->catalog.schema, store->folder.text, &version));
    if (version == 0) {
        return tw_fail(TW_NOT_FOUND, "there is no store in %s", store->folder.text);
    }
    if (version < store->catalog.schema->version) {
        return tw_fail(TW_READ_ONLY,
                       "%s has format version %d: open it once for writing, to bring it up to date",
                       store->folder.text, version);
    }
    return TW_OK;
}

tw_status twi_open_catalog(tw_store *store) {
    twi_catalog *catalog = &store->catalog;
    TW_TRY(twi_make_path(&catalog->path, "%s/" TWI_CATALOG_FILE, store->folder.text));
    if (store->options.read_only) {
        return twi_catalog_read(store, check_without_migrating, store);
    }
    int version = 0;
    TW_TRY(twi_db_open(&store->disk, catalog->path.text, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE,
                       &catalog->writer));
    TW_TRY(twi_read_version(catalog->writer, catalog->schema, store->folder.text, &version));
    TW_TRY(twi_db_script(catalog->writer, "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;"
                                          "PRAGMA secure_delete = OFF; PRAGMA journal_mode = WAL;"
                                          "PRAGMA journal_size_limit = 67108864"));
    /* A killed process may have left a commit that can be read but is not yet on the disk. */
    (void)twi_db_script(catalog->writer, "PRAGMA wal_checkpoint");
    TW_TRY(twi_migrate(catalog->writer, catalog->schema, store->folder.text, version));

    twi_query row = TWI_QUERY(catalog->writer, "SELECT id, path FROM store_folder");
    bool has_moved = false;
    if (twi_next_row(&row)) {
        twi_copy_text_at(&row, 0, store->id.text, sizeof store->id.text);
        has_moved = strcmp(twi_text_at(&row, 1), store->folder.text) != 0;
    }
    TW_TRY(twi_end_query(&row));
    if (has_moved) {
        (void)twi_catalog_write(store, note_move, store); /* or else the next opening does */
    }
    return TW_OK;
}

tw_status twi_check_catalog(twi_db *db) {
    twi_query row = TWI_QUERY(db, "PRAGMA integrity_check(1)");
    if (twi_next_row(&row) && strcmp(twi_text_at(&row, 0), "ok") != 0) {
        row.status = tw_fail(TW_CORRUPT, "%s", twi_text_at(&row, 0));
    }
    return twi_end_query(&row);
}

/* A vacuum costs what is left, in time and memory, so it is for a catalog that is mostly empty. */
void twi_shrink_catalog(tw_store *store) {
    twi_db *db = store->catalog.writer;
    twi_query query = TWI_QUERY(db, "SELECT freelist_count, page_count - freelist_count"
                                    " FROM pragma_freelist_count, pragma_page_count");
    twi_next_row(&query);
    int64_t spare = twi_int_at(&query, 0), used = twi_int_at(&query, 1);
    if (twi_end_query(&query) == TW_OK && spare > FEW_PAGES && spare > used && used < MANY_PAGES) {
        (void)twi_db_script(db, "VACUUM");
    }
}

/* The writer closes last, as only it can fold the log into the database. */
void twi_close_catalog(tw_store *store) {
    twi_catalog *catalog = &store->catalog;
    while (catalog->idle_count > 0) {
        twi_db_close(&catalog->idle[--catalog->idle_count]);
    }
    twi_db_close(&catalog->writer);
}
