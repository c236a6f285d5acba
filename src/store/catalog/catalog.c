/* The connections to a store's catalog: one that writes, and a pool of those that read. */
#include <errno.h>

#include "store/catalog/guest.h"
#include "store/catalog/versions.h"
#include "tickwood/interrupt.h"

enum { LONG_LOG_PAGES = 1000, STEPS_BETWEEN_CHECKS = 100000 };

/* SQLite's shared index of the log is unsafe across a network. So there, the process locks the
 * whole file and keeps the index in its memory, which takes connections that could all write. */
static tw_status open_connection(const tw_store *store, int flags, twi_db **db) {
    const twi_catalog *catalog = &store->catalog;
    if (catalog->is_remote) {
        flags = (flags & SQLITE_OPEN_CREATE) | SQLITE_OPEN_READWRITE;
    }
    return twi_db_open_with(&store->disk, catalog->path.text, flags,
                            catalog->is_remote ? "vfs=unix-excl" : "", db);
}

/* `db` may be NULL. */
static void put_back(twi_catalog *catalog, twi_db *db) {
    twi_mutex_lock(&catalog->idle_mutex);
    if (db && catalog->idle_count < TWI_IDLE_READERS && sqlite3_get_autocommit(db->handle)) {
        catalog->idle[catalog->idle_count++] = db;
    } else {
        twi_close_reader(&db);
    }
    catalog->busy_count--;
    twi_mutex_unlock(&catalog->idle_mutex);
}

static tw_status prepare_reader(tw_store *store, twi_db **db) {
    if (store->options.read_only) {
        TW_TRY(twi_expect_in_place(store));
        TW_TRY(twi_enter_as_guest(store, db));
        tw_status status = twi_stand_in_for_new_tables(*db);
        return status == TW_OK ? TW_OK : twi_leave_as_guest(store, *db, status);
    }
    if (!*db) {
        TW_TRY(twi_expect_in_place(store));
        TW_TRY(open_connection(store, SQLITE_OPEN_READONLY, db));
    }
    return TW_OK;
}

tw_status twi_begin_read(tw_store *store, twi_db **db) {
    twi_catalog *catalog = &store->catalog;
    TW_TRY(twi_expect_own_process(store));
    twi_mutex_lock(&catalog->idle_mutex);
    *db = catalog->idle_count ? catalog->idle[--catalog->idle_count] : NULL;
    catalog->busy_count++;
    twi_mutex_unlock(&catalog->idle_mutex);
    tw_status status = prepare_reader(store, db);
    if (status != TW_OK) {
        put_back(catalog, *db);
        return status;
    }
    status = twi_db_begin(*db, false);
    return status == TW_OK ? TW_OK : twi_end_read(store, *db, status);
}

tw_status twi_end_read(tw_store *store, twi_db *db, tw_status status) {
    status = twi_db_end(db, status);
    if (db->guest) {
        status = twi_leave_as_guest(store, db, status);
    }
    put_back(&store->catalog, db);
    if (status == TW_CORRUPT) { /* files also go missing when the folder does */
        TW_TRY(twi_expect_in_place(store));
    }
    return status;
}

tw_status twi_begin_write(tw_store *store, twi_db **db) {
    TW_TRY(twi_expect_writable(store));
    TW_TRY(twi_expect_in_place(store));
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

/* A table whose metadata holds absolute paths is owed a new version, and its older ones are void.
 */
static tw_status stage_move(twi_db *db, tw_bytes *staged, const twi_table_row *table) {
    const twi_backend *backend = twi_backend_of(table->backend);
    bool has_files = false;
    TW_TRY(twi_has_sealed_files(db, table->serial, &has_files));
    if (!backend || !backend->absolute_paths || !has_files) {
        return TW_OK;
    }
    TW_TRY(twi_stage_version(staged, table->serial, TWI_REPLACE));
    return twi_stage_expiry(staged, table->serial);
}

static tw_status note_move(twi_db *db, void *user) {
    tw_store *store = user;
    tw_bytes staged = {0};
    twi_query tables = {.db = db};
    for (twi_table_row table; twi_next_table(&tables, TWI_TABLES_BY_AGE, &table);) {
        tables.status = stage_move(db, &staged, &table);
    }
    tw_status status = twi_end_query(&tables);
    if (status == TW_OK) {
        status = twi_run_staged(db, &staged);
    }
    tw_bytes_free(&staged);
    TW_TRY(status);
    return TWI_EXECUTE(db, "UPDATE store_folder SET path = ?", twi_text(store->folder.text));
}

tw_status twi_expect_in_place(const tw_store *store) {
    const twi_files *files = &store->disk.files;
    const twi_file_facts *opened = &store->catalog.file;
    twi_file_facts found = {0};
    int error = files->inspect(files->user, store->catalog.path.text, &found);
    if (error != ENOENT) {
        TW_TRY(twi_file_status(error, "find", store->catalog.path.text));
    }
    if (found.device != opened->device || found.number != opened->number) {
        return tw_fail(TW_IO,
                       "the data folder %s was moved, deleted or replaced while it was open: put "
                       "it back, or open it again where it now is",
                       store->folder.text);
    }
    return TW_OK;
}

static tw_status note_which_file(tw_store *store) {
    const twi_files *files = &store->disk.files;
    const char *path = store->catalog.path.text;
    return twi_file_status(files->inspect(files->user, path, &store->catalog.file), "find", path);
}

static tw_status read_folder_row(twi_db *db, tw_store *store) {
    twi_query row = TWI_QUERY(db, "SELECT id, path FROM store_folder");
    if (twi_next_row(&row)) {
        twi_copy_text_at(&row, 0, store->id.text, sizeof store->id.text);
        store->has_moved = strcmp(twi_text_at(&row, 1), store->folder.text) != 0;
    }
    return twi_end_query(&row);
}

static tw_status check_without_migrating(twi_db *db, void *user) {
    tw_store *store = user;
    int version = 0;
    TW_TRY(twi_read_version(db, store->catalog.schema, store->folder.text, &version));
    if (version == 0) {
        return tw_fail(TW_NOT_FOUND, "there is no store in %s", store->folder.text);
    }
    int reads_as = version == 1 ? 2 : version; /* thanks to twi_stand_in_for_new_tables */
    if (reads_as < store->catalog.schema->version) {
        return tw_fail(TW_READ_ONLY,
                       "%s has format version %d: open it once for writing, to bring it up to date",
                       store->folder.text, version);
    }
    return read_folder_row(db, store);
}

static void fold_log(const tw_store *store) {
    twi_file folder;
    if (twi_keep_guests_out(store, &folder)) {
        sqlite3_wal_checkpoint(store->catalog.writer->handle, NULL);
    }
    twi_let_guests_in(&folder);
}

static int after_commit(void *store, sqlite3 *handle TW_I_UNUSED, const char *name TW_I_UNUSED,
                        int log_pages) {
    if (log_pages >= LONG_LOG_PAGES && !twi_is_reserve_lent(store)) {
        fold_log(store);
    }
    return SQLITE_OK;
}

/* The first read makes the log's index, which takes room. */
static tw_status read_first(void *store) {
    return twi_db_script(((tw_store *)store)->catalog.writer, "PRAGMA schema_version");
}

tw_status twi_open_catalog(tw_store *store) {
    twi_catalog *catalog = &store->catalog;
    TW_TRY(twi_make_path(&catalog->path, "%s/" TWI_CATALOG_FILE, store->folder.text));
    const twi_files *files = &store->disk.files;
    (void)files->is_remote(files->user, store->folder.text, &catalog->is_remote);
    if (store->options.read_only) {
        TW_TRY(note_which_file(store));
        return twi_catalog_read(store, check_without_migrating, store);
    }
    int version = 0;
    TW_TRY(open_connection(store, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, &catalog->writer));
    TW_TRY(note_which_file(store));
    sqlite3_wal_hook(catalog->writer->handle, after_commit, store);
    TW_TRY(twi_with_reserve(store, TWI_LOAN_TO_OPEN, read_first, store));
    TW_TRY(twi_read_version(catalog->writer, catalog->schema, store->folder.text, &version));
    if (version == 0) { /* so that it can shrink without room for a copy of itself */
        TW_TRY(twi_db_script(catalog->writer, "PRAGMA auto_vacuum = INCREMENTAL"));
    }
    TW_TRY(twi_db_script(catalog->writer, "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;"
                                          "PRAGMA secure_delete = OFF; PRAGMA journal_mode = WAL;"
                                          "PRAGMA journal_size_limit = 67108864"));
    /* A killed process may have left a commit that can be read but is not yet on the disk. */
    fold_log(store);
    TW_TRY(twi_migrate(catalog->writer, catalog->schema, store->folder.text, version));

    TW_TRY(read_folder_row(catalog->writer, store));
    if (store->has_moved) { /* and if this fails, the next opening tries again */
        store->has_moved = twi_catalog_write(store, note_move, store) != TW_OK;
    }
    return TW_OK;
}

static int is_interrupted(void *user TW_I_UNUSED) {
    return tw_check_interrupt() != TW_OK;
}

static tw_status check_structure(twi_db *db) {
    sqlite3_progress_handler(db->handle, STEPS_BETWEEN_CHECKS, is_interrupted, NULL);
    twi_query row = TWI_QUERY(db, "PRAGMA integrity_check(1)");
    if (twi_next_row(&row) && strcmp(twi_text_at(&row, 0), "ok") != 0) {
        row.status = tw_fail(TW_CORRUPT, "%s", twi_text_at(&row, 0));
    }
    sqlite3_progress_handler(db->handle, 0, NULL, NULL);
    return twi_end_query(&row);
}

/* SQLite also calls a page damaged when it has no memory to load it, so damage must show twice. */
tw_status twi_check_catalog(twi_db *db) {
    tw_status status = check_structure(db);
    return status == TW_CORRUPT ? check_structure(db) : status;
}

/* The writer closes last, as only it can fold the log into the database. */
void twi_close_catalog(tw_store *store) {
    twi_catalog *catalog = &store->catalog;
    while (catalog->idle_count > 0) {
        twi_db **db = &catalog->idle[--catalog->idle_count];
        twi_db_leave_log(*db);
        twi_close_reader(db);
    }
    twi_file folder = {0};
    if (catalog->writer && (store->is_inherited || !twi_keep_guests_out(store, &folder))) {
        twi_db_leave_log(catalog->writer);
    }
    twi_db_close(&catalog->writer);
    twi_let_guests_in(&folder);
}
