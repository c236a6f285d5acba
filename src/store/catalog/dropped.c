#include "store/catalog/dropped.h"

#include "store/catalog/server_commands.h"
#include "store/catalog/worlds.h"

tw_status twi_find_gap(twi_db *db, int64_t world, int64_t tick, twi_tick_span *gap) {
    twi_query row = TWI_QUERY(db,
                              "SELECT first_tick, last_tick FROM store_gaps WHERE world = ?"
                              " AND last_tick >= ? ORDER BY last_tick LIMIT 1",
                              twi_int(world), twi_int(tick));
    *gap = (twi_tick_span){INT64_MAX, INT64_MAX};
    if (twi_next_row(&row) && (row.status = twi_expect_counts(&row, 0, 1)) == TW_OK) {
        *gap = (twi_tick_span){twi_int_at(&row, 0), twi_int_at(&row, 1)};
    }
    return twi_end_query(&row);
}

tw_status twi_insert_gap(twi_db *db, int64_t world, twi_tick_span gap) {
    TW_TRY(TWI_EXECUTE(db, "DELETE FROM store_gaps WHERE world = ? AND last_tick BETWEEN ? AND ?",
                       twi_int(world), twi_int(gap.first), twi_int(gap.last)));
    return TWI_EXECUTE(db, "INSERT INTO store_gaps VALUES (?, ?, ?)", twi_int(world),
                       twi_int(gap.first), twi_int(gap.last));
}

tw_status twi_count_dropped(twi_db *db, int64_t world) {
    /* `line` is the world and its ancestors, each with the ticks that the world reads from it. */
    static const char sql[] =
        "WITH RECURSIVE line (world, parent, since, until) AS ("
        "  SELECT serial, parent, forked_at, last_tick FROM store_worlds WHERE serial = ?"
        "  UNION ALL SELECT w.serial, w.parent, w.forked_at, min(until, since - 1)"
        "  FROM line JOIN store_worlds w ON w.serial = line.parent AND w.serial < line.world)"
        " SELECT (SELECT min(since) FROM line), first_tick, min(last_tick, until)"
        " FROM line JOIN store_gaps USING (world) WHERE first_tick <= until ORDER BY first_tick";
    int64_t began_at = 0, first_kept = 0, count = 0;
    twi_query gaps = TWI_QUERY(db, sql, twi_int(world));
    while (twi_next_row(&gaps) && (gaps.status = twi_expect_counts(&gaps, 0, 2)) == TW_OK) {
        if (count == 0) {
            began_at = first_kept = twi_int_at(&gaps, 0);
        }
        if (twi_int_at(&gaps, 1) == first_kept) {
            first_kept = twi_int_at(&gaps, 2) + 1;
        }
        count += twi_int_at(&gaps, 2) - twi_int_at(&gaps, 1) + 1;
    }
    TW_TRY(twi_end_query(&gaps));
    if (count == 0) {
        return TW_OK;
    }
    TW_TRY(TWI_EXECUTE(db, "UPDATE store_worlds SET first_tick = ? WHERE serial = ?",
                       twi_int(first_kept), twi_int(world)));
    return TWI_EXECUTE(db, "INSERT OR REPLACE INTO store_thinned VALUES (?, ?, ?)", twi_int(world),
                       twi_int(began_at), twi_int(count));
}

/* ---- Thinnings ---- */

tw_status twi_insert_thinning(twi_db *db, const twi_thinning *thinning) {
    twi_argument world = twi_int(thinning->world), last = twi_int(thinning->last_tick);
    TW_TRY(TWI_EXECUTE(db,
                       "DELETE FROM store_thinnings WHERE world = ?1 AND last_tick <= ?2 AND"
                       " (?3 = 0 OR (every > 0 AND ?3 % every = 0))",
                       world, last, twi_int(thinning->every)));
    return TWI_EXECUTE(db, "INSERT INTO store_thinnings VALUES (?, ?, ?)", world, last,
                       twi_int(thinning->every));
}

bool twi_next_thinning(twi_query *query, int64_t world, twi_thinning *thinning) {
    if (!TWI_NEXT_ROW(query, "SELECT last_tick, abs(every) FROM store_thinnings WHERE world = ?",
                      twi_int(world))) {
        return false;
    }
    *thinning = (twi_thinning){world, twi_int_at(query, 0), twi_int_at(query, 1)};
    return (query->status = twi_expect_counts(query, 0, 1)) == TW_OK;
}

/* ---- Deleting ---- */

#define IN_SPAN " WHERE world = ?1 AND tick BETWEEN ?2 AND ?3"

static tw_status run_on_span(twi_db *db, const char *const *sql, size_t count, int64_t world,
                             twi_tick_span span) {
    for (size_t i = 0; i < count; i++) {
        TW_TRY(TWI_EXECUTE(db, sql[i], twi_int(world), twi_int(span.first), twi_int(span.last)));
    }
    return TW_OK;
}

tw_status twi_delete_ticks(twi_db *db, int64_t world, twi_tick_span span) {
    static const char *const sql[] = {
        "INSERT OR IGNORE INTO store_spoilt SELECT batch, 0 FROM store_slices" IN_SPAN
        " AND batch NOT NULL",
        "DELETE FROM store_journal WHERE (tbl, world, tick) IN"
        " (SELECT tbl, world, tick FROM store_slices" IN_SPAN " AND batch IS NULL)",
        "DELETE FROM store_slices" IN_SPAN, "DELETE FROM store_mends" IN_SPAN,
        "DELETE FROM store_ticks" IN_SPAN};
    return run_on_span(db, sql, TWI_LENGTH(sql), world, span);
}

tw_status twi_delete_inputs(twi_db *db, int64_t world, twi_tick_span span) {
    static const char *const sql[] = {"DELETE FROM store_edits" IN_SPAN,
                                      "DELETE FROM store_ticks" IN_SPAN " AND whole_at IS NULL"};
    return run_on_span(db, sql, TWI_LENGTH(sql), world, span);
}

tw_status twi_delete_world(twi_db *db, int64_t world) {
    static const char *const sql[] = {
        "DELETE FROM store_edits WHERE world = ?",     "DELETE FROM store_notes WHERE world = ?",
        "DELETE FROM store_gaps WHERE world = ?",      "DELETE FROM store_thinned WHERE world = ?",
        "DELETE FROM store_thinnings WHERE world = ?", "DELETE FROM store_worlds WHERE serial = ?"};
    twi_stored stored;
    TW_TRY(twi_world_by_serial(db, world, &stored));
    TW_TRY(twi_forget_commands(db, stored.info.id.text));
    TW_TRY(TWI_EXECUTE(db,
                       "INSERT INTO store_highest VALUES ('world', ?1)"
                       " ON CONFLICT (kind) DO UPDATE SET serial = max(serial, ?1)",
                       twi_int(world)));
    for (size_t i = 0; i < TWI_LENGTH(sql); i++) {
        TW_TRY(TWI_EXECUTE(db, sql[i], twi_int(world)));
    }
    return TW_OK;
}

/* ---- Measuring ---- */

tw_status twi_measure_ticks(twi_db *db, int64_t world, twi_tick_span span, uint64_t *bytes) {
    /* The numbers are what a row costs besides its blob, roughly. */
    twi_query row =
        TWI_QUERY(db,
                  "SELECT (SELECT total(length(record) + 28) FROM store_ticks" IN_SPAN ")"
                  " + (SELECT total(length(bytes) + 28) FROM store_edits" IN_SPAN ")"
                  " + (SELECT total(20 + coalesce(length(cells) + 70, 0)) FROM store_slices"
                  "    LEFT JOIN store_journal USING (tbl, world, tick)" IN_SPAN ")",
                  twi_int(world), twi_int(span.first), twi_int(span.last));
    *bytes = twi_next_row(&row) ? (uint64_t)twi_int_at(&row, 0) : 0;
    return twi_end_query(&row);
}

tw_status twi_count_own_dropped(twi_db *db, int64_t world, uint64_t *count) {
    twi_query row =
        TWI_QUERY(db, "SELECT total(last_tick - first_tick + 1) FROM store_gaps WHERE world = ?",
                  twi_int(world));
    *count = twi_next_row(&row) ? (uint64_t)twi_int_at(&row, 0) : 0;
    return twi_end_query(&row);
}

bool twi_next_batch_share(twi_query *query, int64_t world, twi_tick_span span, int64_t *batch,
                          uint64_t *rows) {
    if (!TWI_NEXT_ROW(query,
                      "SELECT batch, total(max(rows, 1)) FROM store_slices" IN_SPAN
                      " AND batch > 0 GROUP BY batch",
                      twi_int(world), twi_int(span.first), twi_int(span.last))) {
        return false;
    }
    *batch = twi_int_at(query, 0);
    *rows = (uint64_t)twi_int_at(query, 1);
    return true;
}
