#include "store/catalog/buckets.h"

#include "base/platform.h"

#define SELECT_BUCKETS                                                                             \
    "SELECT serial, url, followed_from NOT NULL, followed_from != ?, began, published, stamp,"     \
    " problem FROM store_buckets"

static void take_bucket(const twi_query *query, twi_bucket_row *row) {
    *row = (twi_bucket_row){.serial = twi_int_at(query, 0),
                            .is_followed = twi_int_at(query, 2) != 0,
                            .is_elsewhere = twi_int_at(query, 3) != 0,
                            .began = twi_int_at(query, 4),
                            .published = twi_int_at(query, 5),
                            .stamp = (uint64_t)twi_int_at(query, 6)};
    twi_copy_text_at(query, 1, row->url, sizeof row->url);
    twi_copy_text_at(query, 7, row->problem, sizeof row->problem);
}

tw_status twi_list_buckets(twi_db *db, const char *folder, twi_bucket_rows *rows) {
    twi_query query = TWI_QUERY(db, SELECT_BUCKETS " ORDER BY serial", twi_text(folder));
    while (twi_next_row(&query) && (query.status = TWI_RESERVE(NULL, rows, 1)) == TW_OK) {
        take_bucket(&query, &rows->items[rows->count++]);
    }
    return twi_end_query(&query);
}

tw_status twi_find_bucket(twi_db *db, const char *folder, twi_bucket_row *row) {
    twi_query query =
        TWI_QUERY(db, SELECT_BUCKETS " WHERE url = ?", twi_text(folder), twi_text(row->url));
    row->serial = 0;
    if (twi_next_row(&query)) {
        take_bucket(&query, row);
    }
    return twi_end_query(&query);
}

tw_status twi_follows_any_bucket(twi_db *db, void *follows) {
    twi_query query = TWI_QUERY(db, "SELECT 1 FROM store_buckets WHERE followed_from NOT NULL");
    *(bool *)follows = twi_next_row(&query);
    return twi_end_query(&query);
}

tw_status twi_insert_bucket(twi_db *db, twi_bucket_row *row) {
    TW_TRY(TWI_EXECUTE(db, "INSERT INTO store_buckets (url, began) VALUES (?, ?)",
                       twi_text(row->url), twi_int(row->began)));
    row->serial = sqlite3_last_insert_rowid(db->handle);
    return TW_OK;
}

tw_status twi_stage_following(tw_bytes *staged, int64_t bucket, const char *folder) {
    return TWI_STAGE(staged,
                     "UPDATE store_buckets SET followed_from = ?, problem = NULL WHERE serial = ?",
                     twi_text(folder), twi_int(bucket));
}

tw_status twi_stage_caught_up(tw_bytes *staged, int64_t bucket, uint64_t stamp) {
    return TWI_STAGE(
        staged,
        "UPDATE store_buckets SET published = ?, stamp = ?, problem = NULL WHERE serial = ?",
        twi_int(twi_wall_milliseconds()), twi_int((int64_t)stamp), twi_int(bucket));
}

tw_status twi_stage_problem(tw_bytes *staged, int64_t bucket, const char *problem) {
    return TWI_STAGE(staged, "UPDATE store_buckets SET problem = ? WHERE serial = ?",
                     twi_text(problem), twi_int(bucket));
}

/* ---- Claims ---- */

tw_status twi_has_claim(twi_db *db, int64_t bucket, const char *claim, bool *has) {
    twi_query query = TWI_QUERY(db, "SELECT 1 FROM store_claims WHERE bucket = ? AND claim = ?",
                                twi_int(bucket), twi_text(claim));
    *has = twi_next_row(&query);
    return twi_end_query(&query);
}

tw_status twi_stage_claim(tw_bytes *staged, int64_t bucket, const char *claim) {
    return TWI_STAGE(staged, "INSERT INTO store_claims VALUES (?, ?)", twi_int(bucket),
                     twi_text(claim));
}

tw_status twi_stage_spent_claim(tw_bytes *staged, int64_t bucket, const char *claim) {
    return TWI_STAGE(staged, "DELETE FROM store_claims WHERE bucket = ? AND claim = ?",
                     twi_int(bucket), twi_text(claim));
}

/* ---- Objects ---- */

bool twi_next_object(twi_query *query, int64_t bucket, twi_object_row *row) {
    if (!TWI_NEXT_ROW(query, "SELECT key, content, etag FROM store_objects WHERE bucket = ?",
                      twi_int(bucket))) {
        return false;
    }
    *row = (twi_object_row){twi_text_at(query, 0), (uint64_t)twi_int_at(query, 1),
                            twi_text_at(query, 2)};
    return true;
}

tw_status twi_stage_object(tw_bytes *staged, int64_t bucket, const twi_object_row *row) {
    return TWI_STAGE(staged, "INSERT OR REPLACE INTO store_objects VALUES (?, ?, ?, ?)",
                     twi_int(bucket), twi_text(row->key), twi_int((int64_t)row->content),
                     twi_text(row->etag));
}

tw_status twi_stage_lost_object(tw_bytes *staged, int64_t bucket, const char *key) {
    return TWI_STAGE(staged, "DELETE FROM store_objects WHERE bucket = ? AND key = ?",
                     twi_int(bucket), twi_text(key));
}
