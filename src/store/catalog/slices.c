#include "store/catalog/slices.h"

tw_status twi_stage_slice(tw_bytes *staged, const twi_slice *slice,
                          const twi_journal_row *journal) {
    if (journal) {
        TW_TRY(TWI_STAGE(staged, "INSERT INTO store_journal VALUES (?, ?, ?, ?, ?, ?, ?)",
                         twi_int(slice->table), twi_int(slice->world), twi_int(slice->tick),
                         twi_text(journal->run_id), twi_int((int64_t)slice->rows),
                         twi_int((int64_t)journal->rows),
                         twi_sql_blob(journal->cells.at, journal->cells.left)));
    }
    return TWI_STAGE(staged, "INSERT INTO store_slices VALUES (?, ?, ?, ?, ?, ?)",
                     twi_int(slice->world), twi_int(slice->tick), twi_int(slice->table),
                     twi_int((int64_t)slice->rows), twi_int_or_null(slice->batch, !journal),
                     twi_int_or_null(0, !journal));
}

tw_status twi_stage_packed(tw_bytes *staged, const twi_slice *slice) {
    return TWI_STAGE(staged,
                     "INSERT INTO store_slices VALUES (?1, ?2, ?3, ?4, ?5, ?6)"
                     " ON CONFLICT DO UPDATE SET batch = ?5, first_row = ?6",
                     twi_int(slice->world), twi_int(slice->tick), twi_int(slice->table),
                     twi_int((int64_t)slice->rows), twi_int(slice->batch),
                     twi_int((int64_t)slice->first_row));
}

tw_status twi_stage_emptied_journal(tw_bytes *staged, int64_t table) {
    return TWI_STAGE(staged, "DELETE FROM store_journal WHERE tbl = ?", twi_int(table));
}

/* Each query below begins with these eight columns. */
static bool take_slice(const twi_query *query, twi_slice *slice, twi_journal_row *journal) {
    *slice = (twi_slice){twi_int_at(query, 0), twi_int_at(query, 1),
                         twi_int_at(query, 2), (size_t)twi_int_at(query, 3),
                         twi_int_at(query, 4), (size_t)twi_int_at(query, 5)};
    *journal =
        (twi_journal_row){.rows = (size_t)twi_int_at(query, 6), .cells = twi_sql_blob_at(query, 7)};
    return true;
}

#define SLICE_COLUMNS                                                                              \
    "SELECT s.world, s.tick, s.tbl, s.rows, s.batch, s.first_row, j.rows, j.cells,"
#define WITH_JOURNAL                                                                               \
    " LEFT JOIN store_journal j ON (j.tbl, j.world, j.tick) = (s.tbl, s.world, s.tick)"

bool twi_next_source(twi_query *query, int64_t world, int64_t tick, int64_t table, size_t rows,
                     twi_slice_source *source) {
    static const char sql[] =
        SLICE_COLUMNS " t.backend, t.space, t.name, t.layout, f.name, f.origin, b.blocks,"
                      " NOT b.packed AND b.first_tick = s.tick"
                      " FROM store_slices s JOIN store_tables t ON t.serial = s.tbl"
                      " LEFT JOIN store_batches b ON b.serial = s.batch"
                      " LEFT JOIN store_files f ON f.serial = b.file" WITH_JOURNAL
                      " WHERE s.world = ? AND s.tick = ? AND s.tbl BETWEEN ? AND ? AND s.rows >= ?";
    if (!TWI_NEXT_ROW(query, sql, twi_int(world), twi_int(tick), twi_int(table),
                      twi_int(table ? table : INT64_MAX), twi_int((int64_t)rows))) {
        return false;
    }
    *source = (twi_slice_source){.table = {twi_int_at(query, 2), twi_int_at(query, 8),
                                           twi_text_at(query, 9), twi_text_at(query, 10),
                                           .layout = twi_text_at(query, 11)},
                                 .file = twi_text_at(query, 12),
                                 .origin = twi_int_at(query, 13),
                                 .index = twi_sql_blob_at(query, 14),
                                 .is_own_batch = twi_int_at(query, 15) != 0};
    return take_slice(query, &source->slice, &source->journal);
}

bool twi_next_slice_between(twi_query *query, int64_t world, int64_t first, int64_t last,
                            twi_slice *slice) {
    static const char sql[] =
        "SELECT tick, tbl, rows, batch, first_row FROM store_slices"
        " WHERE world = ? AND tick BETWEEN ? AND ? AND rows > 0 ORDER BY tick";
    if (!TWI_NEXT_ROW(query, sql, twi_int(world), twi_int(first), twi_int(last))) {
        return false;
    }
    *slice = (twi_slice){world,
                         twi_int_at(query, 0),
                         twi_int_at(query, 1),
                         (size_t)twi_int_at(query, 2),
                         twi_int_at(query, 3),
                         (size_t)twi_int_at(query, 4)};
    return true;
}

bool twi_next_slice(twi_query *query, twi_slice *slice, twi_journal_row *journal,
                    int64_t *serves_until) {
    static const char sql[] = SLICE_COLUMNS
        " min(w.last_tick, s.tick + w.every - 1 - (s.tick + 1) % w.every) FROM store_slices s"
        " JOIN store_worlds w ON w.serial = s.world" WITH_JOURNAL " ORDER BY s.world, s.tick";
    if (!TWI_NEXT_ROW(query, sql)) {
        return false;
    }
    *serves_until = twi_int_at(query, 8);
    return take_slice(query, slice, journal);
}

bool twi_next_in_journal(twi_query *query, int64_t table, twi_slice *slice,
                         twi_journal_row *journal) {
    static const char sql[] =
        "SELECT j.world, j.tick, j.tbl, j.active, 0, 0, j.rows, j.cells, w.id, j.run"
        " FROM store_journal j JOIN store_worlds w ON w.serial = j.world"
        " WHERE j.tbl = ? ORDER BY j.world, j.tick";
    if (!TWI_NEXT_ROW(query, sql, twi_int(table))) {
        return false;
    }
    take_slice(query, slice, journal);
    journal->world_id = twi_text_at(query, 8);
    journal->run_id = twi_text_at(query, 9);
    return true;
}

tw_status twi_measure_journal(twi_db *db, int64_t table, uint64_t *rows, uint64_t *bytes) {
    twi_query query =
        TWI_QUERY(db, "SELECT sum(rows), sum(length(cells)) FROM store_journal WHERE tbl = ?",
                  twi_int(table));
    if (twi_next_row(&query)) {
        *rows = (uint64_t)twi_int_at(&query, 0);
        *bytes = (uint64_t)twi_int_at(&query, 1);
    }
    return twi_end_query(&query);
}
