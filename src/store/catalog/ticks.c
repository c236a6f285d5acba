#include "store/catalog/ticks.h"

#include <inttypes.h>

#include "store/index.h"

enum { PART_SIZE = 16 << 20 }; /* SQLite holds at most 1 GB in a row */

#define SELECT_TICKS "SELECT world, tick, hash, is_start, whole_at, record FROM store_ticks"

static tw_status stage_row(tw_bytes *staged, const char *sql, const twi_tick_row *row,
                           tw_bytes *record) {
    twi_writer out = {.bytes = record};
    record->size = 0;
    twi_put_sized(&out, row->remainder.at, row->remainder.left);
    twi_put(&out, row->commands.at, row->commands.left);
    twi_put_checksum(&out, row->hash);
    TW_TRY(out.status);
    return TWI_STAGE(staged, sql, twi_int(row->world), twi_int(row->tick),
                     twi_int((int64_t)row->hash), twi_int(row->is_start),
                     twi_int_or_null(row->whole_at, row->has_rows),
                     twi_sql_blob(record->data, record->size));
}

tw_status twi_stage_tick_row(tw_bytes *staged, const twi_tick_row *row, tw_bytes *record) {
    return stage_row(staged, "INSERT INTO store_ticks VALUES (?, ?, ?, ?, ?, ?)", row, record);
}

tw_status twi_stage_rewritten_tick(tw_bytes *staged, const twi_tick_row *row, tw_bytes *record) {
    return stage_row(staged, "REPLACE INTO store_ticks VALUES (?, ?, ?, ?, ?, ?)", row, record);
}

static bool take_tick(const twi_query *query, twi_tick_row *row) {
    *row = (twi_tick_row){.world = twi_int_at(query, 0),
                          .tick = twi_int_at(query, 1),
                          .hash = (uint64_t)twi_int_at(query, 2),
                          .is_start = twi_int_at(query, 3) != 0,
                          .has_rows = !twi_null_at(query, 4),
                          .whole_at = twi_int_at(query, 4)};
    twi_reader record = twi_sql_blob_at(query, 5);
    record.failed = !twi_take_checksum(&record, row->hash);
    row->remainder.at = twi_take_sized(&record, &row->remainder.left);
    row->commands = record;
    row->is_damaged = record.failed || (record.left > 0 && record.at[record.left - 1] != '\0');
    return true;
}

bool twi_next_tick(twi_query *query, twi_which_ticks which, int64_t world, int64_t tick,
                   twi_tick_row *row) {
    static const char *const sql[] = {
        [TWI_ALL_TICKS] = SELECT_TICKS " WHERE ?2 = 0 ORDER BY world, tick",
        [TWI_ONE_TICK] = SELECT_TICKS " WHERE world = ? AND tick = ?",
        [TWI_TICK_CHAIN] = SELECT_TICKS " WHERE world = ?1 AND tick BETWEEN (SELECT whole_at"
                                        " FROM store_ticks WHERE world = ?1 AND tick = ?2) AND ?2"
                                        " AND whole_at NOT NULL ORDER BY tick"};
    return TWI_NEXT_ROW(query, sql[which], twi_int(world), twi_int(tick)) && take_tick(query, row);
}

bool twi_next_tick_between(twi_query *query, int64_t world, int64_t first, int64_t last,
                           twi_tick_row *row) {
    return TWI_NEXT_ROW(query,
                        SELECT_TICKS " WHERE world = ? AND tick BETWEEN ? AND ? ORDER BY tick",
                        twi_int(world), twi_int(first), twi_int(last)) &&
           take_tick(query, row);
}

tw_status twi_last_full_tick(twi_db *db, int64_t world, int64_t tick, int64_t *full) {
    twi_query row = TWI_QUERY(db,
                              "SELECT tick FROM store_ticks WHERE world = ? AND tick <= ? AND"
                              " whole_at NOT NULL ORDER BY tick DESC LIMIT 1",
                              twi_int(world), twi_int(tick));
    bool found = twi_next_row(&row);
    *full = found ? twi_int_at(&row, 0) : 0;
    TW_TRY(twi_end_query(&row));
    return found ? TW_OK : tw_fail(TW_CORRUPT, "the catalog has lost tick %" PRId64, tick);
}

tw_status twi_skip_equal_ticks(twi_db *db, int64_t a, int64_t b, int64_t last, int64_t *tick) {
    twi_query row = TWI_QUERY(
        db,
        "SELECT a.tick FROM store_ticks a JOIN store_ticks b ON b.tick = a.tick WHERE ?1 <> ?2"
        " AND a.world = ?1 AND b.world = ?2 AND a.tick BETWEEN ?3 AND ?4 AND a.hash <> b.hash"
        " ORDER BY a.tick LIMIT 1",
        twi_int(a), twi_int(b), twi_int(*tick), twi_int(last));
    *tick = twi_next_row(&row) ? twi_int_at(&row, 0) : last + 1;
    return twi_end_query(&row);
}

tw_status twi_stage_saved_edits(tw_bytes *staged, int64_t world, int64_t tick,
                                const tw_bytes *edits) {
    TW_TRY(TWI_STAGE(staged, "DELETE FROM store_edits WHERE world = ? AND tick = ?", twi_int(world),
                     twi_int(tick)));
    for (size_t done = 0; done < edits->size; done += PART_SIZE) {
        TW_TRY(TWI_STAGE(staged, "INSERT INTO store_edits VALUES (?, ?, ?, ?)", twi_int(world),
                         twi_int(tick), twi_int((int64_t)(done / PART_SIZE)),
                         twi_sql_blob(edits->data + done, twi_min(PART_SIZE, edits->size - done))));
    }
    return TW_OK;
}

tw_status twi_read_edits(twi_db *db, int64_t world, int64_t tick, tw_bytes *edits) {
    twi_query part =
        TWI_QUERY(db, "SELECT bytes FROM store_edits WHERE world = ? AND tick = ? ORDER BY part",
                  twi_int(world), twi_int(tick));
    while (twi_next_row(&part)) {
        twi_reader bytes = twi_sql_blob_at(&part, 0);
        part.status = tw_bytes_append(edits, bytes.at, bytes.left);
    }
    return twi_end_query(&part);
}

tw_status twi_skip_bare_ticks(twi_db *db, int64_t world, int64_t last, int64_t *tick) {
    twi_query row = TWI_QUERY(
        db,
        "SELECT min(?3, coalesce((SELECT min(tick) FROM store_ticks WHERE world = ?1 AND tick >= "
        "?2),"
        " ?3), coalesce((SELECT min(tick) FROM store_edits WHERE world = ?1 AND tick >= ?2), ?3))",
        twi_int(world), twi_int(*tick), twi_int(last + 1));
    *tick = twi_next_row(&row) ? twi_int_at(&row, 0) : last + 1;
    return twi_end_query(&row);
}

bool twi_next_edited_tick(twi_query *query, int64_t *world, int64_t *tick) {
    if (!TWI_NEXT_ROW(query, "SELECT DISTINCT world, tick FROM store_edits")) {
        return false;
    }
    *world = twi_int_at(query, 0);
    *tick = twi_int_at(query, 1);
    return true;
}

bool twi_next_edited_between(twi_query *query, int64_t world, int64_t first, int64_t last,
                             int64_t *tick) {
    if (!TWI_NEXT_ROW(query,
                      "SELECT tick FROM store_edits WHERE world = ? AND tick BETWEEN ? AND ?",
                      twi_int(world), twi_int(first), twi_int(last))) {
        return false;
    }
    *tick = twi_int_at(query, 0);
    return true;
}
