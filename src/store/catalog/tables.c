#include "store/catalog/tables.h"

#define TABLE_COLUMNS                                                                              \
    "SELECT t.serial, backend, space, t.name, layout, uuid, version, published, milliseconds"
#define SELECT_TABLES TABLE_COLUMNS " FROM store_tables t"
#define SELECT_FILES                                                                               \
    TABLE_COLUMNS                                                                                  \
    ", length, blocks, size, number, f.serial, origin, f.name, checksum, rows,"                    \
    " first_tick, last_tick, coalesce(added, version * (backend <> ?1)), retired, column_sizes"    \
    " FROM store_files f JOIN store_tables t ON t.serial = tbl"                                    \
    " LEFT JOIN store_seals ON file = f.serial"
#define UNDELETED "(size IS NOT 0 OR retired IS NULL)"

tw_status twi_last_serial(twi_db *db, int64_t *serial) {
    twi_query query =
        TWI_QUERY(db, "SELECT max(coalesce((SELECT max(serial) FROM store_tables), 0),"
                      " coalesce((SELECT max(serial) FROM store_files), 0),"
                      " coalesce((SELECT serial FROM store_highest WHERE kind = 'batch'), 0),"
                      " coalesce((SELECT max(serial) FROM store_batches), 0)) AS serial");
    if (twi_next_row(&query) && (query.status = twi_expect_counts(&query, 0, 0)) == TW_OK) {
        *serial = twi_int_at(&query, 0);
    }
    return twi_end_query(&query);
}

/* ---- Tables ---- */

static bool take_table(const twi_query *query, twi_table_row *row) {
    *row = (twi_table_row){
        twi_int_at(query, 0),           twi_int_at(query, 1),           twi_text_at(query, 2),
        twi_text_at(query, 3),          twi_text_at(query, 4),          twi_text_at(query, 5),
        (uint64_t)twi_int_at(query, 6), (uint64_t)twi_int_at(query, 7), twi_int_at(query, 8)};
    return true;
}

bool twi_next_table(twi_query *query, twi_which_tables which, twi_table_row *row) {
    static const char *const sql[] = {
        [TWI_TABLES_BY_AGE] = SELECT_TABLES,
        [TWI_TABLES_BY_NAME] = SELECT_TABLES " ORDER BY space, name, backend",
        [TWI_UNSEALED_TABLES] =
            SELECT_TABLES " WHERE serial IN (SELECT tbl FROM store_journal UNION ALL SELECT tbl "
                          "FROM store_files WHERE size IS NULL)",
        [TWI_EMPTY_TABLES] =
            SELECT_TABLES " WHERE published = version AND NOT EXISTS"
                          " (SELECT 1 FROM store_files WHERE tbl = t.serial AND " UNDELETED ")",
        [TWI_UNPUBLISHED_TABLES] = SELECT_TABLES " WHERE published < version"};
    return TWI_NEXT_ROW(query, sql[which]) && take_table(query, row);
}

bool twi_next_table_at(twi_query *query, int64_t serial, twi_table_row *row) {
    return TWI_NEXT_ROW(query, SELECT_TABLES " WHERE serial = ?", twi_int(serial)) &&
           take_table(query, row);
}

bool twi_next_table_named(twi_query *query, twi_table_row *row) {
    return TWI_NEXT_ROW(query, SELECT_TABLES " WHERE space = ? AND name = ? AND backend = ?",
                        twi_text(row->space), twi_text(row->name), twi_int(row->backend)) &&
           take_table(query, row);
}

tw_status twi_stage_table(tw_bytes *staged, const twi_table_row *row) {
    return TWI_STAGE(staged,
                     "INSERT INTO store_tables (serial, space, name, backend, uuid, layout)"
                     " VALUES (?, ?, ?, ?, ?, ?)",
                     twi_int(row->serial), twi_text(row->space), twi_text(row->name),
                     twi_int(row->backend), twi_text(row->uuid), twi_text(row->layout));
}

/* ---- Data files ---- */

bool twi_next_file(twi_query *query, twi_which_files which, int64_t table, twi_file_row *row) {
    static const char *const sql[] = {
        [TWI_LAST_FILE] = SELECT_FILES " WHERE tbl = ?2 ORDER BY number DESC LIMIT 1",
        [TWI_SEALED_FILES] =
            SELECT_FILES " WHERE tbl = ?2 AND size > 0 AND retired IS NULL ORDER BY number",
        [TWI_NEEDLESS_FILES] =
            SELECT_FILES " WHERE tbl = ?2 AND size > 0 AND retired <= (SELECT oldest FROM"
                         " store_versions WHERE tbl = ?2 ORDER BY version DESC LIMIT 1)",
        [TWI_NEWEST_FILES] =
            SELECT_FILES " WHERE tbl = ?2 AND size > 0 AND retired IS NULL ORDER BY number DESC",
        [TWI_PUBLISHED_FILES] = SELECT_FILES " WHERE tbl = ?2 AND size > 0 ORDER BY number",
        [TWI_UNDELETED_FILES] = SELECT_FILES " WHERE ?2 = 0 AND " UNDELETED,
        [TWI_ALL_FILES] = SELECT_FILES " WHERE ?2 = 0 AND retired IS NULL ORDER BY f.serial"};
    if (!TWI_NEXT_ROW(query, sql[which], twi_int(TW_LANCE), twi_int(table))) {
        return false;
    }
    *row = (twi_file_row){.length = (uint64_t)twi_int_at(query, 9),
                          .blocks = (uint64_t)twi_int_at(query, 10),
                          .is_open = twi_null_at(query, 11),
                          .serial = twi_int_at(query, 13),
                          .origin = twi_int_at(query, 14),
                          .checksum = (uint64_t)twi_int_at(query, 16),
                          .data = {.size = (uint64_t)twi_int_at(query, 11),
                                   .number = (uint64_t)twi_int_at(query, 12),
                                   .rows = (uint64_t)twi_int_at(query, 17),
                                   .first_tick = twi_int_at(query, 18),
                                   .last_tick = twi_int_at(query, 19),
                                   .added = (uint64_t)twi_int_at(query, 20),
                                   .removed = (uint64_t)twi_int_at(query, 21),
                                   .column_sizes = twi_sql_blob_at(query, 22)}};
    twi_copy_text_at(query, 15, row->data.name, sizeof row->data.name);
    if (which == TWI_LAST_FILE) { /* which is about to be added to */
        query->status = twi_expect_counts(query, 9, 12);
    }
    return query->status == TW_OK && take_table(query, &row->table);
}

tw_status twi_has_sealed_files(twi_db *db, int64_t table, bool *has_files) {
    twi_query query = {.db = db};
    *has_files = twi_next_file(&query, TWI_SEALED_FILES, table, &(twi_file_row){0});
    return twi_end_query(&query);
}

tw_status twi_list_files(twi_db *db, int64_t table, twi_file_list *files) {
    twi_query query = {.db = db};
    twi_file_row row;
    while (twi_next_file(&query, TWI_SEALED_FILES, table, &row) &&
           (query.status = TWI_RESERVE(NULL, files, 1)) == TW_OK) {
        files->items[files->count++] = row.data;
    }
    return twi_end_query(&query);
}

tw_status twi_stage_file(tw_bytes *staged, const twi_file_row *row) {
    return TWI_STAGE(
        staged,
        "INSERT INTO store_files (serial, tbl, number, name, origin) VALUES (?, ?, ?, ?, ?)",
        twi_int(row->serial), twi_int(row->table.serial), twi_int((int64_t)row->data.number),
        twi_text(row->data.name), twi_int(row->origin));
}

tw_status twi_stage_length(tw_bytes *staged, const twi_file_row *row) {
    return TWI_STAGE(staged, "UPDATE store_files SET length = ?, blocks = ? WHERE serial = ?",
                     twi_int((int64_t)row->length), twi_int((int64_t)row->blocks),
                     twi_int(row->serial));
}

tw_status twi_stage_seal(tw_bytes *staged, const twi_file_row *row) {
    TW_TRY(TWI_STAGE(staged,
                     "INSERT OR REPLACE INTO store_seals SELECT ?, version, ? FROM store_tables "
                     "WHERE serial = ?",
                     twi_int(row->serial),
                     twi_sql_blob(row->data.column_sizes.at, row->data.column_sizes.left),
                     twi_int(row->table.serial)));
    TW_TRY(
        TWI_STAGE(staged,
                  "UPDATE store_files SET retired = (SELECT version FROM store_tables WHERE"
                  " serial = ?1) WHERE tbl = ?1 AND origin = ?2 AND size > 0 AND retired IS NULL",
                  twi_int(row->table.serial), twi_int(row->origin)));
    return TWI_STAGE(staged,
                     "UPDATE store_files SET size = ?, checksum = ?, rows = ?, first_tick = ?,"
                     " last_tick = ? WHERE serial = ?",
                     twi_int((int64_t)row->data.size), twi_int((int64_t)row->checksum),
                     twi_int((int64_t)row->data.rows), twi_int(row->data.first_tick),
                     twi_int(row->data.last_tick), twi_int(row->serial));
}

tw_status twi_stage_abandoned(tw_bytes *staged, int64_t file) {
    return TWI_STAGE(staged, "UPDATE store_files SET size = 0 WHERE serial = ?", twi_int(file));
}

/* The row of a table's last file stays, without a size, so that its number is not used again. */
tw_status twi_stage_deleted(tw_bytes *staged, int64_t file) {
    TW_TRY(TWI_STAGE(staged, "DELETE FROM store_seals WHERE file = ?", twi_int(file)));
    TW_TRY(twi_stage_abandoned(staged, file));
    return TWI_STAGE(
        staged,
        "DELETE FROM store_files WHERE tbl = (SELECT tbl FROM store_files WHERE serial = ?1)"
        " AND size = 0 AND retired NOT NULL AND number < (SELECT max(number) FROM store_files"
        " WHERE tbl = (SELECT tbl FROM store_files WHERE serial = ?1))",
        twi_int(file));
}

/* ---- Batches ---- */

bool twi_next_batch(twi_query *query, int64_t file, twi_batch_row *row) {
    if (!TWI_NEXT_ROW(query,
                      "SELECT serial, rows, first_tick, last_tick, blocks FROM store_batches"
                      " WHERE file = ? ORDER BY serial",
                      twi_int(file))) {
        return false;
    }
    *row = (twi_batch_row){
        twi_int_at(query, 0),
        {(uint64_t)twi_int_at(query, 1), twi_int_at(query, 2), .last_tick = twi_int_at(query, 3)},
        twi_sql_blob_at(query, 4)};
    return true;
}

tw_status twi_stage_batch_row(tw_bytes *staged, int64_t file, const twi_batch_row *row,
                              bool is_packed) {
    return TWI_STAGE(staged, "INSERT INTO store_batches VALUES (?, ?, ?, ?, ?, ?, ?)",
                     twi_int(row->serial), twi_int(file), twi_int((int64_t)row->batch.rows),
                     twi_int(row->batch.first_tick), twi_int(row->batch.last_tick),
                     twi_int(is_packed), twi_sql_blob(row->index.at, row->index.left));
}

tw_status twi_stage_batch_move(tw_bytes *staged, int64_t file, const twi_batch_row *row) {
    return TWI_STAGE(staged, "UPDATE store_batches SET file = ?, blocks = ? WHERE serial = ?",
                     twi_int(file), twi_sql_blob(row->index.at, row->index.left),
                     twi_int(row->serial));
}
