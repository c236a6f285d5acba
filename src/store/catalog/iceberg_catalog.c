/* iceberg.sqlite, in the layout of Iceberg's JDBC catalog and pyiceberg's SqlCatalog. It is a file
 * of its own so that those tools never open the store's catalog. */
#include "store/iceberg/iceberg.h"

#include "store/catalog/db.h"

#define CATALOG_FILE "iceberg.sqlite"

enum { PATIENCE_MILLISECONDS = 200 }; /* with a reader, who may hold the file for hours */

static const char tables[] =
    "CREATE TABLE IF NOT EXISTS iceberg_tables ("
    " catalog_name VARCHAR(255) NOT NULL, table_namespace VARCHAR(255) NOT NULL,"
    " table_name VARCHAR(255) NOT NULL, metadata_location VARCHAR(1000),"
    " previous_metadata_location VARCHAR(1000), iceberg_type VARCHAR(5),"
    " PRIMARY KEY (catalog_name, table_namespace, table_name));"
    "CREATE TABLE IF NOT EXISTS iceberg_namespace_properties ("
    " catalog_name VARCHAR(255) NOT NULL, namespace VARCHAR(255) NOT NULL,"
    " property_key VARCHAR(255) NOT NULL, property_value VARCHAR(1000) NOT NULL,"
    " PRIMARY KEY (catalog_name, namespace, property_key));";

typedef struct entries {
    const twi_table_listing *listings;
    size_t count;
    bool is_hurried;
} entries;

#define ROW_ARGUMENTS(listing)                                                                     \
    twi_text((listing)->name_space), twi_text((listing)->name), twi_text((listing)->commit.text)

static tw_status write_rows(twi_db *db, void *user) {
    const entries *e = user;
    TW_TRY(twi_db_script(db, tables));
    for (const twi_table_listing *listing = e->listings; listing < e->listings + e->count;
         listing++) {
        if (!listing->commit.text[0]) {
            TW_TRY(TWI_EXECUTE(db,
                               "DELETE FROM iceberg_tables WHERE catalog_name = 'tickwood' AND"
                               " table_namespace = ? AND table_name = ?",
                               twi_text(listing->name_space), twi_text(listing->name)));
            continue;
        }
        TW_TRY(TWI_EXECUTE(db,
                           "INSERT OR IGNORE INTO iceberg_namespace_properties"
                           " VALUES ('tickwood', ?, 'exists', 'true')",
                           twi_text(listing->name_space)));
        TW_TRY(TWI_EXECUTE(db,
                           "INSERT OR REPLACE INTO iceberg_tables"
                           " VALUES ('tickwood', ?, ?, ?, NULL, 'TABLE')",
                           ROW_ARGUMENTS(listing)));
    }
    return TW_OK;
}

static tw_status find_row(twi_db *db, void *user) {
    const entries *e = user;
    twi_query query = TWI_QUERY(db,
                                "SELECT 1 FROM iceberg_tables WHERE catalog_name = 'tickwood' AND"
                                " table_namespace = ? AND table_name = ? AND metadata_location = ?",
                                ROW_ARGUMENTS(e->listings));
    bool found = twi_next_row(&query);
    TW_TRY(twi_end_query(&query));
    return found ? TW_OK : tw_fail(TW_CORRUPT, "it does not name the newest version");
}

static tw_status transact(const twi_disk *disk, const char *folder, bool writes,
                          twi_transaction *work, entries *e) {
    twi_path path;
    TW_TRY(twi_make_path(&path, "%s/" CATALOG_FILE, folder));
    twi_db *db = NULL;
    int flags = writes ? SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE : SQLITE_OPEN_READONLY;
    tw_status status = twi_db_open(disk, path.text, flags, &db);
    if (status == TW_OK && writes) {
        sqlite3_busy_timeout(db->handle, e->is_hurried ? 0 : PATIENCE_MILLISECONDS);
        status = twi_db_script(db, "PRAGMA synchronous = EXTRA"); /* deletes the journal durably */
    }
    if (status == TW_OK && (status = twi_db_begin(db, writes)) == TW_OK) {
        status = twi_db_end(db, work(db, e));
    }
    twi_db_close(&db);
    return status == TW_OK ? TW_OK : tw_fail(status, "%s: %s", path.text, tw_error());
}

tw_status twi_iceberg_list(const twi_disk *disk, const char *folder,
                           const twi_table_listing *listings, size_t count, bool is_hurried) {
    return transact(disk, folder, true, write_rows, &(entries){listings, count, is_hurried});
}

tw_status twi_iceberg_check_listed(const twi_disk *disk, const char *folder,
                                   const twi_table_listing *listing) {
    tw_status status = transact(disk, folder, false, find_row, &(entries){listing, 1, false});
    if (status == TW_READ_ONLY) { /* a write was cut short, and the next one will undo it */
        return TW_OK;
    }
    return status == TW_OK || status == TW_NO_MEMORY || status == TW_BUSY ? status : TW_CORRUPT;
}
