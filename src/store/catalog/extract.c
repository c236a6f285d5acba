#include "store/catalog/extract.h"

#include "base/error.h"
#include "base/hash.h"
#include "store/catalog/server_tables.h"
#include "tickwood/interrupt.h"

enum { PIECE_BYTES = 1 << 20, SPAN_TICKS = 64, MOST_COLUMNS = 16 };

/* Buckets hold these numbers, so add new ones at the end. */
typedef enum row_kind {
    WORLD_ROW,
    THINNED_ROW,
    TABLE_ROW,
    FILE_ROW,
    TICK_ROW,
    EDIT_ROW,
    SLICE_ROW,
    BATCH_ROW,
    NOTE_ROW,
    GAP_ROW,
    THINNING_ROW,
    COMMAND_ROW,
    OUTCOME_ROW,
    QUEUE_ROW,
    ROW_KINDS
} row_kind;

typedef struct row_form {
    const char *select;
    const char *insert;
} row_form;

/* A batch may come in several pieces, so a row replaces one that has its key. */
#define FORM(table, columns, values, which)                                                        \
    {                                                                                              \
        "SELECT " columns " FROM " table which,                                                    \
            "INSERT OR REPLACE INTO " table " (" columns ") VALUES (" values ")"                   \
    }
#define IN_SPAN " WHERE world = ? AND tick BETWEEN ? AND ?"
#define OF_WORLD " WHERE world_id = (SELECT id FROM store_worlds WHERE serial = ?)"

static const row_form forms[ROW_KINDS] = {
    [WORLD_ROW] = FORM("store_worlds",
                       "serial, id, name, removed, parent, forked_at, base, backend, space, every,"
                       " started, first_tick, last_tick, entities, hash",
                       "?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?", ""),
    [THINNED_ROW] = FORM("store_thinned", "world, began_at, dropped", "?, ?, ?", ""),
    [TABLE_ROW] = FORM("store_tables", "serial, space, name, backend, uuid, layout, version",
                       "?, ?, ?, ?, ?, ?, ?", " ORDER BY serial"),
    [FILE_ROW] = FORM("store_files", "serial, tbl, number, name, origin, length, size",
                      "?, ?, ?, ?, ?, ?, ?", " WHERE retired IS NULL ORDER BY serial"),

    [TICK_ROW] = FORM("store_ticks", "world, tick, hash, is_start, whole_at, record",
                      "?, ?, ?, ?, ?, ?", IN_SPAN),
    [EDIT_ROW] = FORM("store_edits", "world, tick, part, bytes", "?, ?, ?, ?", IN_SPAN),
    [SLICE_ROW] = FORM("store_slices", "world, tick, tbl, rows, batch, first_row",
                       "?, ?, ?, ?, ?, ?", IN_SPAN),
    [BATCH_ROW] =
        FORM("store_batches", "serial, file, rows, first_tick, last_tick, packed, blocks",
             "?, ?, ?, ?, ?, ?, ?", " WHERE serial IN (SELECT batch FROM store_slices" IN_SPAN ")"),

    [NOTE_ROW] = FORM("store_notes", "world, note", "?, ?", " WHERE world = ?"),
    [GAP_ROW] = FORM("store_gaps", "world, first_tick, last_tick", "?, ?, ?", " WHERE world = ?"),
    [THINNING_ROW] =
        FORM("store_thinnings", "world, last_tick, every", "?, ?, ?", " WHERE world = ?"),

    [COMMAND_ROW] = {"SELECT number, id, world_id, type, tick, priority, submitted_at, payload"
                     " FROM service_commands" OF_WORLD,
                     "INSERT OR REPLACE INTO service_commands (number, id, world_id, type, tick,"
                     " priority, submitted_at, payload, actor, actor_key)"
                     " VALUES (?, ?, ?, ?, ?, ?, ?, ?, '', 0)"},
    [OUTCOME_ROW] = FORM("service_outcomes", "number, applied_tick, result, error", "?, ?, ?, ?",
                         " WHERE number IN (SELECT number FROM service_commands" OF_WORLD ")"),
    [QUEUE_ROW] = FORM("service_queues", "world_id, durable, first_waiting", "?, ?, ?", OF_WORLD)};

/* ---- Writing ---- */

static tw_status put_values(const twi_query *row, tw_bytes *rows) {
    twi_writer out = {.bytes = rows};
    int count = sqlite3_column_count(row->statement);
    for (int i = 0; i < count; i++) {
        int type = sqlite3_column_type(row->statement, i);
        twi_put_u8(&out, (uint8_t)type);
        if (type == SQLITE_INTEGER) {
            twi_put_zigzag(&out, twi_int_at(row, i));
        } else if (type != SQLITE_NULL) {
            twi_reader value = twi_sql_blob_at(row, i);
            twi_put_sized(&out, value.at, value.left);
        }
    }
    return out.status;
}

static tw_status put_row(const twi_query *row, row_kind kind, tw_bytes *rows) {
    TW_TRY(tw_bytes_append(rows, &(uint8_t){(uint8_t)kind}, 1));
    return put_values(row, rows);
}

static tw_status stamp_rows(twi_query query, uint64_t *stamp) {
    tw_bytes row = {0};
    while (twi_next_row(&query) && (query.status = put_values(&query, &row)) == TW_OK) {
        *stamp = twi_mix(*stamp, twi_hash(row.data, row.size));
        row.size = 0;
    }
    tw_bytes_free(&row);
    return twi_end_query(&query);
}

/* A world's row follows its ticks and its edits, and a table's version its slices and batches. */
tw_status twi_stamp_catalog(twi_db *db, uint64_t *stamp) {
    *stamp = 0;
    TW_TRY(stamp_rows(TWI_QUERY(db, forms[WORLD_ROW].select), stamp));
    TW_TRY(stamp_rows(TWI_QUERY(db, forms[THINNED_ROW].select), stamp));
    TW_TRY(stamp_rows(TWI_QUERY(db, "SELECT serial, version FROM store_tables"), stamp));
    TW_TRY(stamp_rows(TWI_QUERY(db, "SELECT world, note FROM store_notes"), stamp));
    TW_TRY(stamp_rows(TWI_QUERY(db, "SELECT (SELECT count(*) FROM store_files), sum(last_tick - "
                                    "first_tick + 1) FROM store_gaps"),
                      stamp));
    bool is_served = false;
    TW_TRY(twi_has_server_tables(db, &is_served));
    if (!is_served) {
        return TW_OK;
    }
    return stamp_rows(TWI_QUERY(db, "SELECT max(number), (SELECT count(*) FROM service_outcomes)"
                                    " FROM service_commands HAVING max(number) NOT NULL"),
                      stamp);
}

tw_status twi_extract_lists(twi_db *db, tw_bytes *rows) {
    for (row_kind kind = WORLD_ROW; kind <= FILE_ROW; kind++) {
        twi_query query = TWI_QUERY(db, forms[kind].select);
        while (twi_next_row(&query)) {
            query.status = put_row(&query, kind, rows);
        }
        TW_TRY(twi_end_query(&query));
    }
    return TW_OK;
}

typedef struct extraction {
    twi_db *db;
    twi_piece_taker *take;
    void *user;
    bool is_served;
    int64_t world;
    tw_bytes rows;      /* of the piece being made */
    int64_t first_tick; /* of that piece */
    bool has_several;   /* pieces */
} extraction;

static tw_status end_piece(extraction *x) {
    if (x->rows.size > 0) {
        TW_TRY(x->take(&x->rows, x->world, x->first_tick, x->user));
    }
    x->rows.size = 0;
    x->first_tick = INT64_MAX;
    return tw_check_interrupt();
}

static tw_status add_rows(extraction *x, row_kind kind, twi_query query, int64_t first_tick) {
    while (twi_next_row(&query) && (query.status = put_row(&query, kind, &x->rows)) == TW_OK) {
        x->first_tick = first_tick < x->first_tick ? first_tick : x->first_tick;
        if (x->rows.size >= PIECE_BYTES) {
            x->has_several = true;
            query.status = end_piece(x);
        }
    }
    return twi_end_query(&query);
}

/* Moves `*tick` on to the next that has a row or edits, or else to INT64_MAX. */
static tw_status find_tick(const extraction *x, int64_t *tick) {
    twi_query row = TWI_QUERY(
        x->db,
        "SELECT min(tick) FROM (SELECT min(tick) AS tick FROM store_ticks WHERE world = ?1 AND"
        " tick >= ?2 UNION ALL SELECT min(tick) FROM store_edits WHERE world = ?1 AND tick >= ?2)",
        twi_int(x->world), twi_int(*tick));
    *tick = INT64_MAX;
    if (twi_next_row(&row) && !twi_null_at(&row, 0) &&
        (row.status = twi_expect_counts(&row, 0, 0)) == TW_OK) {
        *tick = twi_int_at(&row, 0);
    }
    return twi_end_query(&row);
}

static tw_status add_ticks(extraction *x) {
    for (int64_t tick = INT64_MIN;; tick += SPAN_TICKS) {
        TW_TRY(find_tick(x, &tick));
        if (tick == INT64_MAX) {
            return TW_OK;
        }
        for (row_kind kind = TICK_ROW; kind <= BATCH_ROW; kind++) {
            twi_query query = TWI_QUERY(x->db, forms[kind].select, twi_int(x->world), twi_int(tick),
                                        twi_int(tick + SPAN_TICKS - 1));
            TW_TRY(add_rows(x, kind, query, tick));
        }
    }
}

/* Every reader needs what follows the ticks, so in a long history it has pieces of its own. */
static tw_status extract_world(extraction *x) {
    x->has_several = false;
    TW_TRY(add_ticks(x));
    if (x->has_several) {
        TW_TRY(end_piece(x));
    }
    for (row_kind kind = NOTE_ROW; kind < (x->is_served ? ROW_KINDS : COMMAND_ROW); kind++) {
        twi_query query = TWI_QUERY(x->db, forms[kind].select, twi_int(x->world));
        TW_TRY(add_rows(x, kind, query, INT64_MIN));
    }
    return end_piece(x);
}

tw_status twi_extract_worlds(twi_db *db, twi_piece_taker *take, void *user) {
    extraction x = {db, take, user, .first_tick = INT64_MAX};
    TW_TRY(twi_has_server_tables(db, &x.is_served));
    twi_query worlds = {.db = db};
    for (twi_stored stored; twi_next_world(&worlds, true, &stored);) {
        x.world = stored.serial;
        worlds.status = extract_world(&x);
    }
    tw_bytes_free(&x.rows);
    return twi_end_query(&worlds);
}

/* ---- Loading ---- */

tw_status twi_prepare_for_extracts(twi_db *db, const char *folder) {
    TW_TRY(twi_db_script(db, "PRAGMA synchronous = OFF; PRAGMA journal_mode = MEMORY"));
    TW_TRY(twi_migrate(db, &twi_current_schema, folder, 0));
    TW_TRY(twi_define_server_tables(db));
    return twi_db_script(db, "CREATE TEMP TABLE wanted (batch INTEGER PRIMARY KEY)");
}

static tw_status nonsense(void) {
    return tw_fail(TW_CORRUPT, "it holds rows that no catalog could");
}

static twi_argument take_value(twi_reader *rows) {
    int type = twi_take_u8(rows);
    if (type == SQLITE_INTEGER) {
        return twi_int(twi_take_zigzag(rows));
    }
    if (type == SQLITE_TEXT || type == SQLITE_BLOB) {
        size_t size = 0;
        const uint8_t *data = twi_take_sized(rows, &size);
        return (twi_argument){type, (int64_t)size, size ? (const void *)data : ""};
    }
    rows->failed |= type != SQLITE_NULL;
    return twi_null();
}

static tw_status load_row(twi_db *db, twi_reader *rows) {
    size_t kind = twi_take_u8(rows), count = 0;
    if (kind >= ROW_KINDS) {
        return nonsense();
    }
    twi_argument values[MOST_COLUMNS + 1] = {{0}};
    for (const char *place = forms[kind].insert; (place = strchr(place, '?')); place++) {
        values[count++] = take_value(rows);
    }
    if (rows->failed) {
        return nonsense();
    }
    tw_status status = twi_execute(db, forms[kind].insert, values);
    int code = sqlite3_errcode(db->handle);
    return code == SQLITE_CONSTRAINT || code == SQLITE_MISMATCH ? nonsense() : status;
}

tw_status twi_load_extract(twi_db *db, twi_reader rows) {
    TW_TRY(tw_check_interrupt());
    TW_TRY(twi_db_begin(db, true));
    tw_status status = TW_OK;
    while (status == TW_OK && rows.left > 0) {
        status = load_row(db, &rows);
    }
    return twi_db_end(db, status);
}

tw_status twi_want_batches(twi_db *db, int64_t world, int64_t until) {
    return TWI_EXECUTE(db,
                       "INSERT OR IGNORE INTO wanted SELECT batch FROM store_slices"
                       " WHERE world = ? AND tick <= ? AND typeof(batch) = 'integer'",
                       twi_int(world), twi_int(until));
}

bool twi_next_wanted_batch(twi_query *query, twi_wanted_batch *batch) {
    if (!TWI_NEXT_ROW(query, "SELECT t.serial, backend, space, t.name, layout, f.serial, f.name,"
                             " b.blocks FROM wanted JOIN store_batches b ON b.serial = batch"
                             " JOIN store_files f ON f.serial = b.file"
                             " JOIN store_tables t ON t.serial = f.tbl ORDER BY f.serial")) {
        return false;
    }
    *batch = (twi_wanted_batch){{twi_int_at(query, 0), twi_int_at(query, 1), twi_text_at(query, 2),
                                 twi_text_at(query, 3), .layout = twi_text_at(query, 4)},
                                twi_int_at(query, 5),
                                twi_text_at(query, 6),
                                twi_sql_blob_at(query, 7)};
    return true;
}
