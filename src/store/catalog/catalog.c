/* The catalog is the truth: bytes in a data file count only once a row here names them. */
#include <inttypes.h>
#include <stdio.h>

#include "store/id.h"
#include "store/store.h"

enum { APPLICATION_ID = 0x54574f44 }; /* "TWOD" */
enum { FEW_PAGES = 256, MANY_PAGES = 16384 };

static const char worlds_schema[] =
    "CREATE TABLE store_folder (id TEXT NOT NULL, path TEXT NOT NULL);\n"
    "CREATE TABLE store_worlds (\n"
    "  serial INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, name TEXT,\n"
    "  removed INTEGER NOT NULL DEFAULT 0,\n"
    "  parent INTEGER, forked_at INTEGER NOT NULL,\n"
    "  base INTEGER, -- the ancestor that had tick forked_at when this world was added\n"
    "  backend INTEGER NOT NULL, space TEXT NOT NULL, every INTEGER NOT NULL,\n"
    "  started INTEGER NOT NULL DEFAULT 0,\n"
    "  first_tick INTEGER NOT NULL, last_tick INTEGER NOT NULL,\n"
    "  entities INTEGER NOT NULL, hash INTEGER NOT NULL); -- of the present\n"
    "CREATE UNIQUE INDEX store_names ON store_worlds (name) WHERE NOT removed;\n"
    "CREATE TABLE store_notes (world INTEGER PRIMARY KEY, note TEXT NOT NULL);\n"
    "CREATE TABLE store_ticks (\n"
    "  world INTEGER, tick INTEGER, hash INTEGER NOT NULL, is_start INTEGER NOT NULL,\n"
    "  whole_at INTEGER, -- the last tick with a whole remainder; NULL if it has no rows\n"
    "  record BLOB NOT NULL, -- remainder, commands, checksum\n"
    "  PRIMARY KEY (world, tick)) WITHOUT ROWID;\n"
    "CREATE TABLE store_edits ( -- saved state, in parts: what changed before the tick ran\n"
    "  world INTEGER, tick INTEGER, part INTEGER, bytes BLOB NOT NULL,\n"
    "  PRIMARY KEY (world, tick, part));\n";

static const char tables_schema[] =
    "CREATE TABLE store_tables (\n"
    "  serial INTEGER PRIMARY KEY, space TEXT NOT NULL, name TEXT NOT NULL,\n"
    "  backend INTEGER NOT NULL, uuid TEXT NOT NULL, layout TEXT NOT NULL,\n"
    "  version INTEGER NOT NULL DEFAULT 0, milliseconds INTEGER NOT NULL DEFAULT 0,\n"
    "  published INTEGER NOT NULL DEFAULT 0, -- the version that other tools see\n"
    "  UNIQUE (space, name, backend));\n"
    "CREATE INDEX store_unpublished ON store_tables (serial) WHERE published < version;\n"
    "CREATE TABLE store_files (\n"
    "  serial INTEGER PRIMARY KEY, tbl INTEGER NOT NULL, number INTEGER NOT NULL,\n"
    "  name TEXT NOT NULL,\n"
    "  origin INTEGER NOT NULL, -- the first of the files that this one is a longer copy of\n"
    "  length INTEGER NOT NULL DEFAULT 0, -- without the footer\n"
    "  blocks INTEGER NOT NULL DEFAULT 0,\n"
    "  size INTEGER, -- NULL until it is sealed; 0 if it was too damaged to be\n"
    "  checksum INTEGER, rows INTEGER, first_tick INTEGER, last_tick INTEGER,\n"
    "  retired INTEGER, -- the first version without it\n"
    "  UNIQUE (tbl, number));\n"
    "CREATE INDEX store_unsealed ON store_files (serial) WHERE size IS NULL;\n"
    "CREATE TABLE store_batches (\n"
    "  serial INTEGER PRIMARY KEY, file INTEGER NOT NULL, rows INTEGER NOT NULL,\n"
    "  first_tick INTEGER NOT NULL, last_tick INTEGER NOT NULL, packed INTEGER NOT NULL,\n"
    "  blocks BLOB NOT NULL);\n"
    "CREATE INDEX store_file_batches ON store_batches (file);\n"
    "CREATE TABLE store_slices ( -- a tick's active rows in one table\n"
    "  world INTEGER, tick INTEGER, tbl INTEGER, rows INTEGER NOT NULL,\n"
    "  batch INTEGER, first_row INTEGER, -- NULL while they are in the journal\n"
    "  PRIMARY KEY (world, tick, tbl)) WITHOUT ROWID;\n"
    "CREATE TABLE store_journal (\n"
    "  tbl INTEGER, world INTEGER, tick INTEGER, run TEXT NOT NULL,\n"
    "  active INTEGER NOT NULL, rows INTEGER NOT NULL, cells BLOB NOT NULL,\n"
    "  PRIMARY KEY (tbl, world, tick));\n";

static tw_status take_reader(tw_store *store, twi_db **db) {
    twi_catalog *catalog = &store->catalog;
    twi_mutex_lock(&catalog->idle_mutex);
    *db = catalog->idle_count ? catalog->idle[--catalog->idle_count] : NULL;
    twi_mutex_unlock(&catalog->idle_mutex);
    return *db ? TW_OK : twi_db_open(&store->disk, catalog->path.text, SQLITE_OPEN_READONLY, db);
}

tw_status twi_catalog_read(tw_store *store, twi_transaction *work, void *user) {
    twi_catalog *catalog = &store->catalog;
    twi_db *db = NULL;
    TW_TRY(take_reader(store, &db));
    tw_status status = twi_db_transact(db, false, work, user);
    twi_mutex_lock(&catalog->idle_mutex);
    if (catalog->idle_count < TWI_IDLE_READERS) {
        catalog->idle[catalog->idle_count++] = db;
        db = NULL;
    }
    twi_mutex_unlock(&catalog->idle_mutex);
    twi_db_close(&db);
    return status;
}

tw_status twi_catalog_write(tw_store *store, twi_transaction *work, void *user) {
    twi_catalog *catalog = &store->catalog;
    if (!catalog->writer) {
        return tw_fail(TW_READ_ONLY, "%s was opened only for reading", store->folder.text);
    }
    twi_mutex_lock(&catalog->write_mutex);
    tw_status status = twi_db_transact(catalog->writer, true, work, user);
    twi_mutex_unlock(&catalog->write_mutex);
    return status;
}

typedef struct opening {
    tw_store *store;
    bool is_new;
    bool has_moved;
} opening;

static tw_status inspect(twi_db *db, void *user) {
    opening *o = user;
    twi_query query =
        TWI_QUERY(db, "SELECT application_id, user_version, (SELECT count(*) FROM "
                      "sqlite_master) FROM pragma_application_id, pragma_user_version");
    twi_next_row(&query);
    int64_t application = twi_int_at(&query, 0), version = twi_int_at(&query, 1);
    o->is_new = twi_int_at(&query, 2) == 0;
    TW_TRY(twi_end_query(&query));
    if (o->is_new) {
        return TW_OK;
    }
    if (application != APPLICATION_ID) {
        return tw_fail(TW_CORRUPT, "%s is not a Tickwood catalog", o->store->catalog.path.text);
    }
    if (version > TW_STORE_VERSION) {
        return tw_fail(TW_UNSUPPORTED,
                       "%s has format version %" PRId64 ", and Tickwood " TW_VERSION
                       " reads up to version %d: use a newer Tickwood",
                       o->store->folder.text, version, TW_STORE_VERSION);
    }
    query = TWI_QUERY(db, "SELECT id, path FROM store_folder");
    if (twi_next_row(&query)) {
        twi_copy_text_at(&query, 0, o->store->id.text, sizeof o->store->id.text);
        o->has_moved = strcmp(twi_text_at(&query, 1), o->store->folder.text) != 0;
    }
    return twi_end_query(&query);
}

static tw_status write_marks(twi_db *db, void *user TW_I_UNUSED) {
    char marks[96];
    snprintf(marks, sizeof marks, "PRAGMA application_id = %d; PRAGMA user_version = %d",
             APPLICATION_ID, TW_STORE_VERSION);
    return twi_db_script(db, marks);
}

tw_status twi_void_failed_commit(tw_store *store) {
    return twi_catalog_write(store, write_marks, NULL);
}

static tw_status create(twi_db *db, void *user) {
    tw_store *store = user;
    TW_TRY(write_marks(db, NULL));
    TW_TRY(twi_db_script(db, worlds_schema));
    TW_TRY(twi_db_script(db, tables_schema));
    tw_make_id(&store->id);
    return TWI_EXECUTE(db, "INSERT INTO store_folder VALUES (?, ?)", twi_text(store->id.text),
                       twi_text(store->folder.text));
}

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

tw_status twi_open_catalog(tw_store *store) {
    twi_catalog *catalog = &store->catalog;
    opening o = {.store = store};
    TW_TRY(twi_make_path(&catalog->path, "%s/" TWI_CATALOG_FILE, store->folder.text));
    if (store->options.read_only) {
        TW_TRY(twi_catalog_read(store, inspect, &o));
        return o.is_new ? tw_fail(TW_NOT_FOUND, "there is no store in %s", store->folder.text)
                        : TW_OK;
    }
    TW_TRY(twi_db_open(&store->disk, catalog->path.text, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE,
                       &catalog->writer));
    TW_TRY(twi_db_transact(catalog->writer, false, inspect, &o));
    TW_TRY(twi_db_script(catalog->writer, "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;"
                                          "PRAGMA secure_delete = OFF; PRAGMA journal_mode = WAL;"
                                          "PRAGMA journal_size_limit = 67108864"));
    /* A killed process may have left a commit that can be read but is not yet on the disk. */
    (void)twi_db_script(catalog->writer, "PRAGMA wal_checkpoint");
    if (o.has_moved) {
        (void)twi_catalog_write(store, note_move, store); /* or else the next opening does */
    }
    return o.is_new ? twi_catalog_write(store, create, store) : TW_OK;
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
