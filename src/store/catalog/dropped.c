#include "store/catalog/dropped.h"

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
