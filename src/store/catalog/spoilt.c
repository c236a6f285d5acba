#include "store/catalog/spoilt.h"

tw_status twi_insert_mends(twi_db *db, int64_t world, int64_t tick, int64_t previous) {
    return TWI_EXECUTE(db,
                       "INSERT OR IGNORE INTO store_mends SELECT world, ?2, tbl FROM store_slices"
                       " WHERE world = ?1 AND tick IN (?2, ?3)",
                       twi_int(world), twi_int(tick), twi_int(previous));
}

tw_status twi_review_spoilt(twi_db *db) {
    TW_TRY(TWI_EXECUTE(db, "INSERT OR IGNORE INTO store_spoilt SELECT batch, 0 FROM store_mends"
                           " CROSS JOIN store_slices USING (world, tick, tbl)"
                           " WHERE batch NOT NULL"));
    return TWI_EXECUTE(db, "UPDATE store_spoilt SET is_dead = 1 WHERE NOT is_dead AND batch NOT IN"
                           " (SELECT batch FROM store_slices WHERE batch NOT NULL)");
}

bool twi_next_batch_at(twi_query *query, int64_t batch, twi_batch_facts *facts, const char **file,
                       twi_reader *index) {
    static const char sql[] =
        "SELECT is_dead, packed, b.rows, b.first_tick, b.last_tick, f.name, b.blocks"
        " FROM store_batches b JOIN store_files f ON f.serial = b.file"
        " LEFT JOIN store_spoilt ON batch = b.serial WHERE b.serial = ?";
    if (!TWI_NEXT_ROW(query, sql, twi_int(batch))) {
        return false;
    }
    *facts = (twi_batch_facts){
        TWI_SOUND,
        twi_int_at(query, 1) != 0,
        {(uint64_t)twi_int_at(query, 2), twi_int_at(query, 3), .last_tick = twi_int_at(query, 4)}};
    if (!twi_null_at(query, 0)) {
        facts->state = twi_int_at(query, 0) ? TWI_DEAD : TWI_SPOILT;
    }
    *file = twi_text_at(query, 5);
    *index = twi_sql_blob_at(query, 6);
    return true;
}

bool twi_next_spoilt_file(twi_query *query, twi_spoilt_file *file) {
    static const char sql[] =
        "SELECT f.serial, f.tbl, f.length * total(iif(is_dead, 0, b.rows)) / total(b.rows),"
        " f.size > 0, (SELECT version > 0 FROM store_tables WHERE serial = f.tbl), count(*) = "
        "total(is_dead)"
        " FROM store_files f JOIN store_batches b ON b.file = f.serial"
        " LEFT JOIN store_spoilt ON batch = b.serial WHERE f.serial IN"
        " (SELECT file FROM store_spoilt CROSS JOIN store_batches ON serial = batch)"
        " GROUP BY f.serial ORDER BY 3, f.tbl, f.serial";
    if (!TWI_NEXT_ROW(query, sql)) {
        return false;
    }
    *file = (twi_spoilt_file){twi_int_at(query, 0), twi_int_at(query, 1), twi_int_at(query, 5) != 0,
                              twi_int_at(query, 3) != 0, twi_int_at(query, 4) != 0};
    return true;
}

tw_status twi_is_file_current(twi_db *db, int64_t file, bool *is_current) {
    twi_query row =
        TWI_QUERY(db, "SELECT 1 FROM store_files WHERE serial = ? AND size > 0 AND retired IS NULL",
                  twi_int(file));
    *is_current = twi_next_row(&row);
    return twi_end_query(&row);
}

tw_status twi_find_slice(twi_db *db, const char *world_id, twi_slice *slice, bool *has_mend) {
    twi_query row =
        TWI_QUERY(db,
                  "SELECT s.world, rows, batch, first_row, m.world NOT NULL FROM store_slices s"
                  " LEFT JOIN store_mends m USING (world, tick, tbl) WHERE s.tick = ? AND s.tbl = ?"
                  " AND s.world = coalesce((SELECT serial FROM store_worlds WHERE id = ?), ?)",
                  twi_int(slice->tick), twi_int(slice->table), twi_text(world_id),
                  twi_int(world_id ? 0 : slice->world));
    if (twi_next_row(&row)) {
        row.status = twi_expect_counts(&row, 0, 3);
        *slice = (twi_slice){twi_int_at(&row, 0), slice->tick,
                             slice->table,        (size_t)twi_int_at(&row, 1),
                             twi_int_at(&row, 2), (size_t)twi_int_at(&row, 3)};
        *has_mend = twi_int_at(&row, 4) != 0;
    } else {
        slice->table = 0;
    }
    return twi_end_query(&row);
}

tw_status twi_find_any_slice(twi_db *db, const twi_slice *like, twi_slice *slice) {
    twi_query row = TWI_QUERY(db,
                              "SELECT tbl, batch, first_row FROM store_slices"
                              " WHERE world = ? AND tick = ? AND batch > 0",
                              twi_int(like->world), twi_int(like->tick));
    *slice = (twi_slice){like->world, .tick = like->tick};
    if (twi_next_row(&row)) {
        slice->table = twi_int_at(&row, 0);
        slice->batch = twi_int_at(&row, 1);
        slice->first_row = (size_t)twi_int_at(&row, 2);
    }
    return twi_end_query(&row);
}

bool twi_next_table_to_mend(twi_query *query, int64_t *table) {
    if (!TWI_NEXT_ROW(query, "SELECT DISTINCT tbl FROM store_mends")) {
        return false;
    }
    *table = twi_int_at(query, 0);
    return true;
}

bool twi_next_bare_mend(twi_query *query, int64_t table, twi_slice *slice) {
    static const char sql[] =
        "SELECT m.world, m.tick FROM store_mends m"
        " LEFT JOIN store_slices s USING (world, tick, tbl) WHERE m.tbl = ? AND s.world IS NULL"
        " ORDER BY m.world, m.tick";
    if (!TWI_NEXT_ROW(query, sql, twi_int(table))) {
        return false;
    }
    *slice = (twi_slice){twi_int_at(query, 0), twi_int_at(query, 1), .table = table};
    return true;
}

tw_status twi_find_previous_tick(twi_db *db, const twi_slice *slice, bool *is_found,
                                 int64_t *tick) {
    twi_query row = TWI_QUERY(db,
                              "SELECT tick FROM store_ticks WHERE world = ? AND tick < ? AND"
                              " whole_at NOT NULL ORDER BY tick DESC LIMIT 1",
                              twi_int(slice->world), twi_int(slice->tick));
    *is_found = twi_next_row(&row);
    *tick = *is_found ? twi_int_at(&row, 0) : 0;
    return twi_end_query(&row);
}

#define OF_SLICE " WHERE world = ? AND tick = ? AND tbl = ?"

tw_status twi_stage_mended(tw_bytes *staged, const twi_slice *slice) {
    return TWI_STAGE(staged, "DELETE FROM store_mends" OF_SLICE, twi_int(slice->world),
                     twi_int(slice->tick), twi_int(slice->table));
}

tw_status twi_stage_deleted_slice(tw_bytes *staged, const twi_slice *slice) {
    return TWI_STAGE(staged, "DELETE FROM store_slices" OF_SLICE, twi_int(slice->world),
                     twi_int(slice->tick), twi_int(slice->table));
}

tw_status twi_stage_unspoilt(tw_bytes *staged, int64_t file) {
    return TWI_STAGE(staged,
                     "DELETE FROM store_spoilt WHERE batch IN"
                     " (SELECT serial FROM store_batches WHERE file = ?)",
                     twi_int(file));
}

/* If release 0.1 began the file as a copy and never sealed it, the original goes with it. */
tw_status twi_stage_discarded(tw_bytes *staged, int64_t file) {
    static const char *const sql[] = {
        "INSERT INTO store_highest SELECT 'batch', coalesce(max(serial), 0) FROM store_batches"
        " WHERE file = ? ON CONFLICT (kind) DO UPDATE SET serial = max(serial, excluded.serial)",
        "DELETE FROM store_batches WHERE file = ?",
        "UPDATE store_files SET retired = (SELECT version FROM store_tables t WHERE t.serial = tbl)"
        " WHERE (tbl, origin) = (SELECT tbl, origin FROM store_files WHERE serial = ?)"
        " AND retired IS NULL"};
    for (size_t i = 0; i < TWI_LENGTH(sql); i++) {
        TW_TRY(TWI_STAGE(staged, sql[i], twi_int(file)));
    }
    return TW_OK;
}
