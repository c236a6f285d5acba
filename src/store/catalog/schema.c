#include "store/catalog/schema.h"

#include <stdio.h>

#include "tickwood/store.h"

enum { APPLICATION_ID = 0x54574f44 }; /* "TWOD" */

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

static tw_status create_version_1(twi_db *db, const char *folder) {
    tw_id id;
    tw_make_id(&id);
    TW_TRY(twi_db_script(db, worlds_schema));
    TW_TRY(twi_db_script(db, tables_schema));
    return TWI_EXECUTE(db, "INSERT INTO store_folder VALUES (?, ?)", twi_text(id.text),
                       twi_text(folder));
}

/* Version 2 only adds to version 1, and means the same while its tables are empty. Each of these
 * follows CREATE TABLE. */
static const char *const tables_of_version_2[] = {
    "store_versions ( -- a table's versions that are kept; none until one follows those of 0.1\n"
    "  tbl INTEGER, version INTEGER, milliseconds INTEGER NOT NULL, operation INTEGER NOT NULL,\n"
    "  oldest INTEGER NOT NULL, -- that was still kept when this one was made\n"
    "  PRIMARY KEY (tbl, version)) WITHOUT ROWID",

    "store_seals ( -- a sealed file\n"
    "  file INTEGER PRIMARY KEY,\n"
    "  added INTEGER NOT NULL, -- the first version with it\n"
    "  column_sizes BLOB NOT NULL)",

    "store_buckets ( -- a place that was published to\n"
    "  serial INTEGER PRIMARY KEY, url TEXT NOT NULL UNIQUE,\n"
    "  followed_from TEXT, -- this folder's path when it began to follow; NULL if it does not\n"
    "  began INTEGER NOT NULL, published INTEGER NOT NULL DEFAULT 0, -- milliseconds\n"
    "  stamp INTEGER NOT NULL DEFAULT 0, -- of the catalog, as it was published\n"
    "  problem TEXT)",

    "store_claims ( -- ids that this folder wrote, or was about to write, into a bucket\n"
    "  bucket INTEGER, claim TEXT, PRIMARY KEY (bucket, claim)) WITHOUT ROWID",

    "store_objects ( -- that this folder put, or was about to put, in a bucket\n"
    "  bucket INTEGER, key TEXT, content INTEGER NOT NULL, etag TEXT NOT NULL,\n"
    "  PRIMARY KEY (bucket, key)) WITHOUT ROWID",

    "store_gaps ( -- a longest run of a world's own ticks that were dropped\n"
    "  world INTEGER, first_tick INTEGER, last_tick INTEGER,\n"
    "  PRIMARY KEY (world, last_tick)) WITHOUT ROWID",

    "store_thinned ( -- a world with gaps, its own or its ancestors'\n"
    "  world INTEGER PRIMARY KEY,\n"
    "  began_at INTEGER NOT NULL, -- its first_tick before any were dropped\n"
    "  dropped INTEGER NOT NULL)",

    "store_thinnings ( -- ticks that a world has given up, though another may still read them\n"
    "  world INTEGER, last_tick INTEGER,\n"
    "  every INTEGER, -- up to last_tick it keeps only each of these; none if 0\n"
    "  PRIMARY KEY (world, last_tick, every)) WITHOUT ROWID",

    "store_spoilt ( -- a batch with rows that are to go\n"
    "  batch INTEGER PRIMARY KEY, is_dead INTEGER NOT NULL) /* all of them are */",

    "store_mends ( -- a tick whose inactive rows in a table are to be made again\n"
    "  world INTEGER, tick INTEGER, tbl INTEGER, PRIMARY KEY (world, tick, tbl)) WITHOUT ROWID",

    "store_highest ( -- so that what gc has deleted gives nothing else its serial\n"
    "  kind TEXT PRIMARY KEY, serial INTEGER NOT NULL) WITHOUT ROWID",
};

/* Whole statements. A version 1 folder is read without them. */
static const char indexes_of_version_2[] =
    "CREATE INDEX store_retired ON store_files (retired) WHERE retired NOT NULL;\n";

/* Runs `verb` on each table's whole definition, or on its name. */
static tw_status run_for_new_tables(twi_db *db, const char *verb, bool is_whole) {
    tw_bytes sql = {0};
    twi_writer out = {.bytes = &sql};
    for (size_t i = 0; i < TWI_LENGTH(tables_of_version_2); i++) {
        const char *table = tables_of_version_2[i];
        twi_print(&out, "%s%.*s;", verb, (int)strcspn(table, is_whole ? "" : " ("), table);
    }
    tw_status status = out.status == TW_OK ? twi_db_script(db, (char *)sql.data) : out.status;
    tw_bytes_free(&sql);
    return status;
}

static tw_status create_version_2(twi_db *db, const char *folder TW_I_UNUSED) {
    TW_TRY(run_for_new_tables(db, "CREATE TABLE ", true));
    return twi_db_script(db, indexes_of_version_2);
}

static twi_migration *const steps[TW_STORE_VERSION] = {create_version_1, create_version_2};

const twi_catalog_schema twi_current_schema = {steps, TW_STORE_VERSION};

tw_status twi_stand_in_for_new_tables(twi_db *db) {
    if (db->known_version > 1) {
        return TW_OK;
    }
    twi_query row = TWI_QUERY(db, "PRAGMA user_version");
    int version = twi_next_row(&row) ? (int)twi_int_at(&row, 0) : 0;
    TW_TRY(twi_end_query(&row));
    if (version == 1 && db->known_version != 1) {
        TW_TRY(run_for_new_tables(db, "CREATE TEMP TABLE IF NOT EXISTS ", true));
    } else if (version > 1 && db->known_version == 1) { /* they would hide the real ones */
        TW_TRY(run_for_new_tables(db, "DROP TABLE IF EXISTS temp.", false));
    }
    db->known_version = version;
    return TW_OK;
}

tw_status twi_read_version(twi_db *db, const twi_catalog_schema *schema, const char *folder,
                           int *version) {
    twi_query query =
        TWI_QUERY(db, "SELECT application_id, user_version, (SELECT count(*) FROM "
                      "sqlite_master) FROM pragma_application_id, pragma_user_version");
    bool has_tables = twi_next_row(&query) && twi_int_at(&query, 2) > 0;
    bool is_ours = has_tables && twi_int_at(&query, 0) == APPLICATION_ID;
    *version = is_ours ? (int)twi_int_at(&query, 1) : 0;
    TW_TRY(twi_end_query(&query));
    if (has_tables && *version < 1) {
        return tw_fail(TW_CORRUPT, "%s/" TWI_CATALOG_FILE " is not a Tickwood catalog", folder);
    }
    if (*version > schema->version) {
        return tw_fail(TW_UNSUPPORTED,
                       "%s has format version %d, and Tickwood " TW_VERSION
                       " reads up to version %d: use a newer Tickwood",
                       folder, *version, schema->version);
    }
    return TW_OK;
}

tw_status twi_write_version(twi_db *db, int version) {
    char marks[96];
    snprintf(marks, sizeof marks, "PRAGMA application_id = %d; PRAGMA user_version = %d",
             APPLICATION_ID, version);
    return twi_db_script(db, marks);
}

tw_status twi_migrate(twi_db *db, const twi_catalog_schema *schema, const char *folder,
                      int version) {
    for (; version < schema->version; version++) {
        TW_TRY(twi_db_begin(db, true));
        tw_status status = twi_write_version(db, version + 1);
        if (status == TW_OK) {
            status = schema->steps[version](db, folder);
        }
        TW_TRY(twi_db_end(db, status));
    }
    return TW_OK;
}
