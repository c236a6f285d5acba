/* An input damages a small data folder, as a crash left it, and then uses it. Its first byte picks
 * the use. Each edit after that is a byte for the target, a byte for the row or the file, a byte
 * for the kind of value, and the value after its size. Checksums in the catalog are mended. */
#include <stdio.h>
#include <stdlib.h>

#include "fuzz/fuzz.h"
#include "store/index.h"
#include "store/rig.h"
#include "store/store.h"
#include "tickwood/report.h"

enum { NUMBER, TEXT, BLOB, NOTHING, NO_ROW, KINDS };
enum { READ, VERIFY, REPLAY, TRACE, DESCRIBE, RESUME, USES };
enum { EVERY_ROW = 192 }; /* from this on, the byte for the row means them all */
enum { MOST_COLUMNS = 160, MOST_EDITS = 4, MOST_OFFERED = 1024, TICKS = 3 };

/* The targets are the catalog's columns, and after them these kinds of file. */
static const char *const file_kinds[] = {".manifest", ".metadata.json", ".avro", "/data/0"};
static const char *const worlds[] = {"large", "small", "fork", "sparse", "unstarted"};

typedef struct column {
    char table[32];
    char name[32];
    char key[64];
} column;

static column columns[MOST_COLUMNS];
static size_t column_count;
static disk *pristine;
static ration memory = {.limit = 64 << 20};

/* ---- The folder ---- */

static void record(tw_store *store, const tw_stored_options *options, size_t movers,
                   size_t others) {
    tw_world *world;
    assert_ok(make_scene(movers, others, NULL, &world));
    assert_ok(tw_store_add(store, world, options, NULL));
    assert_ok(tw_step_with(world, &(tw_command){"push", "2"}, 1));
    assert_ok(tw_store_flush(store));
    assert_ok(tw_set(world, 1, TW_NEW(Position, .x = 3)));
    assert_ok(tw_run(world, TICKS - 1));
    assert_ok(tw_despawn(world, 1));
    assert_ok(tw_store_save(store, options->name, world));
    tw_destroy(&world);
}

static void make_folder(void) {
    disk *d = disk_create();
    tw_store *store;
    tw_world *fork;
    tw_store_options options = scene_store_options();
    assert_ok(open_on(d, &options, &store));
    record(store, &(tw_stored_options){"large", .note = "note"}, twi_lance.small_rows + 1, 0);
    record(store, &(tw_stored_options){"sparse", .record_every = 2}, 1, 1);
    record(store, &(tw_stored_options){"small", .backend = TW_ICEBERG}, 2, 2);
    assert_ok(
        tw_store_fork(store, "small", 0, NULL, &(tw_stored_options){.name = "unstarted"}, &fork));
    tw_destroy(&fork);
    assert_ok(tw_store_fork(store, "large", 1, NULL, &(tw_stored_options){.name = "fork"}, &fork));
    assert_ok(tw_step(fork));
    tw_destroy(&fork);
    assert_ok(tw_store_sync(store));
    assert_ok(twi_db_script(store->catalog.writer, "PRAGMA wal_checkpoint(TRUNCATE)"));
    pristine = disk_after_crash(d, CRASH_KEEPS, 0);
    assert_ok(tw_store_close(&store));
    disk_destroy(d);
}

/* ---- Edits ---- */

typedef struct editor {
    const twi_disk *disk;
    twi_db *db;
} editor;

/* mend(blob, context) ends the blob with its checksum; with no context, as a saved state has it. */
static void mend(sqlite3_context *context, int count TW_I_UNUSED, sqlite3_value **arguments) {
    tw_bytes blob = {0};
    twi_writer out = {.bytes = &blob};
    const void *data = sqlite3_value_blob(arguments[0]);
    twi_put(&out, data, twi_max((size_t)sqlite3_value_bytes(arguments[0]), 8) - 8);
    twi_put_checksum(&out, (uint64_t)sqlite3_value_int64(arguments[1]));
    if (sqlite3_value_type(arguments[1]) == SQLITE_NULL) {
        mend_checksum(blob.data, blob.size);
    }
    sqlite3_result_blob(context, blob.data, (int)blob.size, SQLITE_TRANSIENT);
    tw_bytes_free(&blob);
}

static void open_editor(editor *e, disk *d) {
    e->disk = disk_access(d);
    assert_ok(twi_db_open(e->disk, "/data/" TWI_CATALOG_FILE, SQLITE_OPEN_READWRITE, &e->db));
    assert_int_equal(
        sqlite3_create_function(e->db->handle, "mend", 2, SQLITE_UTF8, NULL, mend, NULL, NULL),
        SQLITE_OK);
}

static void close_editor(editor *e) {
    twi_db_close(&e->db);
}

/* `start` is a statement about the column's table, up to its WHERE. */
static sqlite3_stmt *prepare_for_row(const editor *e, const char *start, const column *c,
                                     size_t row) {
    char sql[512];
    snprintf(sql, sizeof sql,
             "%s WHERE (%s) = (SELECT %s FROM %s ORDER BY %s"
             " LIMIT 1 OFFSET %zu %% max(1, (SELECT count(*) FROM %s)))",
             start, c->key, c->key, c->table, c->key, row, c->table);
    const char *chosen = row >= EVERY_ROW ? start : sql;
    sqlite3_stmt *statement;
    assert_int_equal(sqlite3_prepare_v2(e->db->handle, chosen, -1, &statement, NULL), SQLITE_OK);
    return statement;
}

static void edit_column(const editor *e, const column *c, size_t row, int kind, twi_reader value) {
    static const char *const mendings[][2] = {
        {"store_ticks", "UPDATE store_ticks SET record = mend(record, hash)"},
        {"store_edits", "UPDATE store_edits SET bytes = mend(bytes, NULL)"},
        {"store_batches", "UPDATE store_batches SET blocks = mend(blocks, 0)"},
        {"store_journal", "UPDATE store_journal SET cells = mend(cells, rows)"}};
    char start[128];
    snprintf(start, sizeof start,
             kind == NO_ROW ? "DELETE FROM %s" : "UPDATE OR IGNORE %s SET %s = ?", c->table,
             c->name);
    sqlite3_stmt *statement = prepare_for_row(e, start, c, row);
    if (kind == NUMBER) {
        sqlite3_bind_int64(statement, 1, twi_take_zigzag(&value));
    } else if (kind == TEXT) {
        sqlite3_bind_text(statement, 1, (const char *)value.at, (int)value.left, SQLITE_STATIC);
    } else if (kind == BLOB) {
        sqlite3_bind_blob(statement, 1, value.at, (int)value.left, SQLITE_STATIC);
    }
    sqlite3_step(statement); /* a key may refuse what is not a number */
    sqlite3_finalize(statement);
    for (size_t i = 0; i < TWI_LENGTH(mendings); i++) {
        if (strcmp(c->table, mendings[i][0]) == 0) {
            assert_ok(twi_db_script(e->db, mendings[i][1]));
        }
    }
}

static void edit_file(const editor *e, disk *d, const char *kind, size_t place, twi_reader value) {
    const char *path = disk_find(d, kind, place % disk_count(d, kind));
    assert_ok(write_whole(e->disk, path, value.at, value.left));
}

static void damage(disk *d, twi_reader input) {
    editor e;
    open_editor(&e, d);
    for (int i = 0; i < MOST_EDITS; i++) {
        size_t target = twi_take_u8(&input) % (column_count + TWI_LENGTH(file_kinds));
        size_t row = twi_take_u8(&input);
        int kind = twi_take_u8(&input) % KINDS;
        twi_reader value = {.left = twi_take_varint(&input)};
        value.left = twi_min(value.left, input.left);
        value.at = twi_take(&input, value.left);
        if (input.failed) {
            break;
        }
        if (target < column_count) {
            edit_column(&e, &columns[target], row, kind, value);
        } else {
            edit_file(&e, d, file_kinds[target - column_count], row, value);
        }
    }
    close_editor(&e);
}

/* ---- Starting inputs: each value as it is ---- */

static void offer_edit(size_t use, size_t target, size_t row, int kind, tw_bytes *value) {
    tw_bytes input = {0};
    twi_writer out = {.bytes = &input};
    twi_put(&out, (uint8_t[]){(uint8_t)use, (uint8_t)target, (uint8_t)row, (uint8_t)kind}, 4);
    twi_put_sized(&out, value->data, twi_min(value->size, MOST_OFFERED));
    fuzz_offer(&input);
    tw_bytes_free(value);
}

/* True if it is a blob, of which more rows are worth offering. */
static bool offer_cell(const editor *e, size_t target, size_t row) {
    char start[128];
    snprintf(start, sizeof start, "SELECT %s FROM %s", columns[target].name, columns[target].table);
    twi_query cell = {e->db, prepare_for_row(e, start, &columns[target], row), TW_OK, false};
    if (!twi_next_row(&cell)) { /* its table is empty in this folder */
        sqlite3_finalize(cell.statement);
        assert_ok(cell.status);
        return false;
    }
    int type = sqlite3_column_type(cell.statement, 0);
    int kind = type == SQLITE_TEXT ? TEXT : type == SQLITE_BLOB ? BLOB : NUMBER;
    tw_bytes value = {0};
    if (kind == NUMBER) {
        twi_put_zigzag(&(twi_writer){.bytes = &value}, twi_int_at(&cell, 0));
    } else {
        twi_reader bytes = twi_sql_blob_at(&cell, 0);
        assert_ok(tw_bytes_append(&value, bytes.at, bytes.left));
    }
    sqlite3_finalize(cell.statement);
    offer_edit(target + row, target, row, kind, &value);
    return kind == BLOB;
}

/* Those of version 1 come first, so that the corpus goes on naming the same. */
static void list_columns(const editor *e) {
    twi_query row = TWI_QUERY(
        e->db,
        "SELECT t.name, c.name, coalesce((SELECT group_concat(name) FROM"
        " pragma_table_info(t.name) WHERE pk), 'rowid') FROM sqlite_master t,"
        " pragma_table_info(t.name) c WHERE t.type = 'table' ORDER BY t.rowid > (SELECT rowid FROM"
        " sqlite_master WHERE name = 'store_journal'), t.name, c.cid");
    for (; twi_next_row(&row); column_count++) {
        assert_true(column_count < MOST_COLUMNS);
        column *c = &columns[column_count];
        twi_copy_text_at(&row, 0, c->table, sizeof c->table);
        twi_copy_text_at(&row, 1, c->name, sizeof c->name);
        twi_copy_text_at(&row, 2, c->key, sizeof c->key);
    }
    assert_ok(twi_end_query(&row));
}

void fuzz_set_up(void) {
    make_folder();
    editor e;
    open_editor(&e, pristine);
    list_columns(&e);
    for (size_t target = 0; target < column_count; target++) {
        for (size_t row = 0; offer_cell(&e, target, row) && row < USES; row++) {
        }
    }
    for (size_t i = 0; i < TWI_LENGTH(file_kinds); i++) {
        tw_bytes file = {0};
        assert_ok(twi_read_whole(e.disk, disk_find(pristine, file_kinds[i], 0), &file));
        offer_edit(RESUME, column_count + i, 0, BLOB, &file);
    }
    close_editor(&e);
}

/* ---- Uses ---- */

/* Damage may be refused in many ways, but it never passes for a want of memory. */
static bool works(tw_status status) {
    if (status == TW_NO_MEMORY) {
        fail_msg("%s", tw_error());
    }
    return status == TW_OK;
}

static void read_ticks(tw_store *store, const char *name) {
    for (int64_t tick = 0; tick <= TICKS; tick++) {
        tw_world *past;
        if (works(tw_store_read(store, name, tick < TICKS ? tick : TW_PRESENT, &past))) {
            check_round_trip(past);
            tw_destroy(&past);
        }
    }
}

static tw_status discard(const void *bytes TW_I_UNUSED, size_t size TW_I_UNUSED,
                         void *user TW_I_UNUSED) {
    return TW_OK;
}

static void trace(tw_store *store, const char *name) {
    tw_source source;
    if (works(tw_source_stored(store, name, &source))) {
        works(tw_export(&source, &(tw_selection){.entity = 2}, TW_JSON_LINES, discard, NULL));
    }
}

static void resume(tw_store *store, const char *name) {
    tw_world *world;
    if (works(tw_store_resume(store, name, &world))) {
        works(tw_step(world));
        tw_destroy(&world);
    }
}

static void use_store(tw_store *store, int use, const char *name) {
    tw_verified verified;
    tw_divergence divergence;
    tw_bytes text = {0};
    if (use == READ) {
        read_ticks(store, name);
    } else if (use == VERIFY) {
        works(tw_store_verify(store, NULL, NULL, &verified));
    } else if (use == REPLAY) {
        works(tw_store_replay(store, name, TW_EARLIEST, TW_PRESENT, &divergence));
        works(tw_store_diff(store, name, "fork", TW_EARLIEST, TW_PRESENT, &divergence));
    } else if (use == TRACE) {
        trace(store, name);
    } else if (use == DESCRIBE) {
        works(tw_sql_views(store, &text));
        works(tw_store_note(store, name, &text));
    } else {
        resume(store, name);
    }
    tw_bytes_free(&text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    twi_reader input = {data, size, false};
    int choice = twi_take_u8(&input), use = choice % USES;
    disk *d = disk_after_crash(pristine, CRASH_KEEPS, 0);
    damage(d, input);
    tw_store_options options = scene_store_options();
    options.allocator = rationed(&memory);
    options.read_only = use != RESUME;
    tw_store *store;
    if (works(open_on(d, &options, &store))) {
        use_store(store, use, worlds[choice / USES % TWI_LENGTH(worlds)]);
        works(tw_store_close(&store));
    }
    disk_destroy(d);
    assert_int_equal(memory.used, 0);
    return 0;
}
