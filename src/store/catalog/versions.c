#include "store/catalog/versions.h"

#include "base/platform.h"

/* What release 0.1 published has no rows until the table's next version is made. An older Lance
 * version, which a tag may hold, could have had any of its files. */
static tw_status stage_rows_of_release_1(tw_bytes *staged, int64_t table) {
    TW_TRY(TWI_STAGE(staged,
                     "INSERT OR IGNORE INTO store_seals SELECT f.serial, version * (backend <> ?2),"
                     " x'' FROM store_tables t CROSS JOIN store_files f ON tbl = t.serial"
                     " WHERE t.serial = ?1 AND size > 0"
                     " AND NOT EXISTS (SELECT 1 FROM store_versions WHERE tbl = ?1)",
                     twi_int(table), twi_int(TW_LANCE)));
    return TWI_STAGE(staged,
                     "INSERT OR IGNORE INTO store_versions SELECT serial, version, milliseconds,"
                     " ?2, version FROM store_tables WHERE serial = ?1 AND version > 0",
                     twi_int(table), twi_int(TWI_RESTATE));
}

/* The oldest that is kept is the one that was the newest TWI_KEPT_MILLISECONDS ago. A table with
 * no files keeps none, as gc may have deleted its folder. */
tw_status twi_stage_version(tw_bytes *staged, int64_t table, twi_table_operation operation) {
    int64_t now = twi_wall_milliseconds();
    TW_TRY(stage_rows_of_release_1(staged, table));
    TW_TRY(TWI_STAGE(staged,
                     "UPDATE store_tables SET version = version + 1,"
                     " milliseconds = max(milliseconds, ?) WHERE serial = ?",
                     twi_int(now), twi_int(table)));
    return TWI_STAGE(staged,
                     "INSERT INTO store_versions SELECT serial, version, milliseconds, ?2,"
                     " coalesce((SELECT max(iif(v.milliseconds <= ?3, v.version, v.oldest))"
                     " FROM store_versions v WHERE tbl = ?1 AND EXISTS"
                     " (SELECT 1 FROM store_files WHERE tbl = ?1 AND size > 0)), version)"
                     " FROM store_tables WHERE serial = ?1",
                     twi_int(table), twi_int(operation), twi_int(now - TWI_KEPT_MILLISECONDS));
}

tw_status twi_stage_retired(tw_bytes *staged, int64_t file) {
    return TWI_STAGE(staged,
                     "UPDATE store_files SET retired = (SELECT version FROM store_tables t"
                     " WHERE t.serial = tbl) WHERE serial = ?",
                     twi_int(file));
}

tw_status twi_stage_expiry(tw_bytes *staged, int64_t table) {
    return TWI_STAGE(staged,
                     "UPDATE store_versions SET oldest = version WHERE tbl = ?1"
                     " AND version = (SELECT version FROM store_tables WHERE serial = ?1)",
                     twi_int(table));
}

bool twi_next_table_with_past(twi_query *query, int64_t *table) {
    static const char sql[] =
        "SELECT tbl FROM store_files WHERE retired NOT NULL AND size > 0"
        " UNION SELECT tbl FROM store_versions GROUP BY tbl HAVING count(*) > 1"
        " UNION SELECT serial FROM store_tables WHERE version > 1"
        " AND serial NOT IN (SELECT tbl FROM store_versions)";
    if (!TWI_NEXT_ROW(query, sql)) {
        return false;
    }
    *table = twi_int_at(query, 0);
    return true;
}

tw_status twi_stage_overdue_versions(twi_db *db, tw_bytes *staged) {
    twi_query query =
        TWI_QUERY(db,
                  "SELECT DISTINCT f.tbl FROM store_files f INDEXED BY store_retired"
                  " CROSS JOIN store_versions v ON (v.tbl, v.version) = (f.tbl, retired)"
                  " WHERE retired NOT NULL AND milliseconds <= ? AND retired > (SELECT oldest"
                  " FROM store_versions WHERE tbl = f.tbl ORDER BY version DESC LIMIT 1)",
                  twi_int(twi_wall_milliseconds() - TWI_KEPT_MILLISECONDS));
    while (twi_next_row(&query)) {
        query.status = twi_stage_version(staged, twi_int_at(&query, 0), TWI_REPLACE);
    }
    return twi_end_query(&query);
}

tw_status twi_stage_published(tw_bytes *staged, int64_t table) {
    TW_TRY(TWI_STAGE(staged,
                     "DELETE FROM store_versions WHERE tbl = ?1 AND version < (SELECT oldest"
                     " FROM store_versions WHERE tbl = ?1 ORDER BY version DESC LIMIT 1)",
                     twi_int(table)));
    return TWI_STAGE(staged, "UPDATE store_tables SET published = version WHERE serial = ?",
                     twi_int(table));
}

static tw_status add_change(twi_version_rows *rows, uint64_t number, int64_t milliseconds,
                            int64_t operation) {
    if (operation < TWI_RESTATE || operation > TWI_OVERWRITE) {
        return tw_fail(TW_CORRUPT, "the catalog gives a version an unknown operation");
    }
    TW_TRY(TWI_RESERVE(NULL, &rows->changes, 1));
    rows->changes.items[rows->changes.count++] =
        (twi_table_change){number, milliseconds, (twi_table_operation)operation};
    return TW_OK;
}

static tw_status read_changes(twi_db *db, const twi_table_row *table, twi_version_rows *rows) {
    twi_query query = TWI_QUERY(
        db,
        "SELECT v.version, v.milliseconds, v.operation, n.oldest FROM store_versions n"
        " CROSS JOIN store_versions v ON v.tbl = n.tbl WHERE n.tbl = ?1 AND n.version = ?2"
        " AND v.version BETWEEN max(n.oldest, ?2 - ?3 + 1) AND ?2 ORDER BY v.version",
        twi_int(table->serial), twi_int((int64_t)table->version), twi_int(TWI_MOST_CHANGES));
    rows->oldest = table->version;
    while (twi_next_row(&query)) {
        rows->oldest = (uint64_t)twi_int_at(&query, 3);
        query.status = add_change(rows, (uint64_t)twi_int_at(&query, 0), twi_int_at(&query, 1),
                                  twi_int_at(&query, 2));
    }
    TW_TRY(twi_end_query(&query));
    if (rows->changes.count == 0) {
        return add_change(rows, table->version, table->milliseconds, TWI_RESTATE);
    }
    return TW_OK;
}

static tw_status add_file(twi_version_rows *rows, const twi_data_file *file) {
    TW_TRY(TWI_RESERVE(NULL, &rows->files, 1));
    rows->files.items[rows->files.count++] = *file;
    return tw_bytes_append(&rows->column_sizes, file->column_sizes.at, file->column_sizes.left);
}

tw_status twi_read_version_rows(twi_db *db, const twi_table_row *table, twi_version_rows *rows) {
    TW_TRY(read_changes(db, table, rows));
    TW_TRY(twi_append_copies(&rows->column_sizes, 0, 0));
    twi_query query = {.db = db};
    for (twi_file_row row; twi_next_file(&query, TWI_PUBLISHED_FILES, table->serial, &row);) {
        if (row.data.removed == 0 || row.data.removed > rows->changes.items[0].number) {
            query.status = add_file(rows, &row.data);
        }
    }
    TW_TRY(twi_end_query(&query));
    const uint8_t *sizes = rows->column_sizes.data;
    for (size_t i = 0; i < rows->files.count; i++) {
        rows->files.items[i].column_sizes.at = sizes;
        sizes += rows->files.items[i].column_sizes.left;
    }
    return TW_OK;
}

void twi_free_version_rows(twi_version_rows *rows) {
    TWI_ARRAY_FREE(NULL, &rows->changes);
    TWI_ARRAY_FREE(NULL, &rows->files);
    tw_bytes_free(&rows->column_sizes);
}
