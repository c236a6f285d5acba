#include "store/catalog/db.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/error.h"

enum { MOST_STAGED_ARGUMENTS = 15 };

static bool is_full(int error) {
    return error == ENOSPC || error == EDQUOT || error == EFBIG;
}

/* Call it straight after SQLite, with errno cleared before. */
static tw_status status_for(const twi_db *db, int code) {
    if (sqlite3_extended_errcode(db->handle) == SQLITE_IOERR_NOMEM) {
        return TW_NO_MEMORY;
    }
    switch (code & 0xff) {
    case SQLITE_NOMEM:
        return TW_NO_MEMORY;
    case SQLITE_CONSTRAINT:
        return TW_EXISTS;
    case SQLITE_FULL:
        return TW_DISK_FULL;
    case SQLITE_CORRUPT:
    case SQLITE_NOTADB:
        return TW_CORRUPT;
    case SQLITE_BUSY:
        return TW_BUSY;
    case SQLITE_READONLY:
        return TW_READ_ONLY;
    case SQLITE_INTERRUPT:
        return TW_STOPPED;
    case SQLITE_TOOBIG:
        return TW_LIMIT;
    default: /* SQLite does not always keep the system's reason */
        return is_full(errno) || is_full(sqlite3_system_errno(db->handle)) ? TW_DISK_FULL : TW_IO;
    }
}

static tw_status check(twi_db *db, int code) {
    if (code == SQLITE_OK || code == SQLITE_ROW || code == SQLITE_DONE) {
        return TW_OK;
    }
    tw_status status = db->last_failure = status_for(db, code);
    return tw_fail(status, "%s: %s", db->path.text,
                   status == TW_DISK_FULL ? "the disk is full" : sqlite3_errmsg(db->handle));
}

static tw_status make_uri(const char *path, const char *parameters, twi_path *uri) {
    char escaped[TWI_PATH_SIZE * 3];
    char *end = escaped;
    for (; *path; path++) {
        if (strchr("%?#", *path)) {
            end += sprintf(end, "%%%02x", (unsigned)*path);
        } else {
            *end++ = *path;
        }
    }
    *end = '\0';
    return twi_make_path(uri, "file:%s?%s", escaped, parameters);
}

tw_status twi_db_open(const twi_disk *disk, const char *path, int flags, twi_db **db) {
    return twi_db_open_with(disk, path, flags, "", db);
}

tw_status twi_db_open_with(const twi_disk *disk, const char *path, int flags,
                           const char *parameters, twi_db **db) {
    twi_db *made = twi_alloc_zeroed(NULL, sizeof *made);
    if (!made) {
        return TW_NO_MEMORY;
    }
    twi_path uri;
    snprintf(made->path.text, sizeof made->path.text, "%s", path);
    tw_status status = make_uri(made->path.text, parameters, &uri);
    if (status == TW_OK) {
        errno = 0;
        flags |= SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX;
        status = check(made, sqlite3_open_v2(uri.text, &made->handle, flags, disk->vfs));
    }
    if (status == TW_OK) {
        sqlite3_busy_timeout(made->handle, TWI_BUSY_MILLISECONDS);
        status = twi_db_script(made, "PRAGMA temp_store = MEMORY");
    }
    if (status != TW_OK) {
        twi_db_close(&made);
    }
    *db = made;
    return status;
}

void twi_db_close(twi_db **db) {
    twi_db *closing = *db;
    if (!closing) {
        return;
    }
    for (size_t i = 0; i < closing->statements.capacity; i++) {
        if (closing->statements.entries[i].key) {
            sqlite3_finalize(closing->statements.entries[i].pointer);
        }
    }
    twi_map_free(&closing->statements);
    sqlite3_close_v2(closing->handle);
    twi_free(NULL, closing, sizeof *closing);
    *db = NULL;
}

void twi_db_leave_log(twi_db *db) {
    sqlite3_db_config(db->handle, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
}

tw_status twi_db_script(twi_db *db, const char *sql) {
    errno = 0;
    return check(db, sqlite3_exec(db->handle, sql, NULL, NULL, NULL));
}

static int bind(sqlite3_stmt *statement, int place, const twi_argument *argument) {
    sqlite3_uint64 size = (sqlite3_uint64)argument->number;
    switch (argument->type) {
    case SQLITE_INTEGER:
        return sqlite3_bind_int64(statement, place, argument->number);
    case SQLITE_TEXT:
        return sqlite3_bind_text64(statement, place, argument->data, size, SQLITE_STATIC,
                                   SQLITE_UTF8);
    case SQLITE_BLOB:
        return sqlite3_bind_blob64(statement, place, argument->data, size, SQLITE_STATIC);
    default:
        return sqlite3_bind_null(statement, place);
    }
}

static tw_status prepare(twi_db *db, const char *sql, sqlite3_stmt **statement) {
    twi_map_entry *entry = twi_map_insert(&db->statements, (uintptr_t)sql);
    if (!entry) {
        return TW_NO_MEMORY;
    }
    *statement = entry->pointer;
    if (!*statement) {
        errno = 0;
        TW_TRY(check(db, sqlite3_prepare_v3(db->handle, sql, -1, SQLITE_PREPARE_PERSISTENT,
                                            statement, NULL)));
        entry->pointer = *statement;
    }
    return TW_OK;
}

static const char roll_back[] = "ROLLBACK";

tw_status twi_db_begin(twi_db *db, bool writes) {
    sqlite3_stmt *statement = NULL; /* made now, as there may be no memory when it is needed */
    TW_TRY(prepare(db, roll_back, &statement));
    if (!sqlite3_get_autocommit(db->handle)) { /* and even then it may have failed */
        TW_TRY(TWI_EXECUTE(db, roll_back));
    }
    TW_TRY(TWI_EXECUTE(db, writes ? "BEGIN IMMEDIATE" : "BEGIN"));
    db->is_in_transaction = true;
    return TW_OK;
}

tw_status twi_db_end(twi_db *db, tw_status status) {
    if (status == TW_OK) {
        status = TWI_EXECUTE(db, "COMMIT");
    }
    db->is_in_transaction = false;
    if (!sqlite3_get_autocommit(db->handle)) {
        twi_error cause;
        twi_keep_error(status, &cause);
        (void)TWI_EXECUTE(db, roll_back);
        return twi_restore_error(&cause);
    }
    return status;
}

twi_query twi_start_query(twi_db *db, const char *sql, const twi_argument *arguments) {
    twi_query query = {.db = db};
    if (db->is_in_transaction && sqlite3_get_autocommit(db->handle)) {
        /* SQLite rolled it back at a failure that the caller passed over. */
        query.status = tw_fail(db->last_failure ? db->last_failure : TW_IO,
                               "%s: an earlier failure ended the transaction", db->path.text);
        return query;
    }
    query.status = prepare(db, sql, &query.statement);
    for (int i = 0; query.status == TW_OK && arguments[i].type != 0; i++) {
        query.status = check(db, bind(query.statement, i + 1, &arguments[i]));
    }
    return query;
}

/* Ending a text can take memory, and twi_text_at has no way to fail. */
static int end_texts(sqlite3_stmt *statement) {
    for (int column = sqlite3_data_count(statement); column-- > 0;) {
        if (sqlite3_column_type(statement, column) == SQLITE_TEXT &&
            !sqlite3_column_text(statement, column)) {
            return SQLITE_NOMEM;
        }
    }
    return SQLITE_ROW;
}

bool twi_next_row(twi_query *query) {
    if (query->status != TW_OK || query->done) {
        return false;
    }
    errno = 0;
    int code = sqlite3_step(query->statement);
    if (code == SQLITE_ROW) {
        code = end_texts(query->statement);
    }
    query->status = check(query->db, code);
    query->done = code != SQLITE_ROW;
    return !query->done;
}

bool twi_advance_query(twi_query *query, const char *sql, const twi_argument *arguments) {
    if (!query->statement && query->status == TW_OK) {
        *query = twi_start_query(query->db, sql, arguments);
    }
    return twi_next_row(query);
}

tw_status twi_end_query(twi_query *query) {
    if (query->statement) {
        sqlite3_reset(query->statement);
        sqlite3_clear_bindings(query->statement);
    }
    return query->status;
}

tw_status twi_execute(twi_db *db, const char *sql, const twi_argument *arguments) {
    twi_query query = twi_start_query(db, sql, arguments);
    while (twi_next_row(&query)) {
    }
    return twi_end_query(&query);
}

int64_t twi_int_at(const twi_query *query, int column) {
    return sqlite3_column_int64(query->statement, column);
}

bool twi_null_at(const twi_query *query, int column) {
    return sqlite3_column_type(query->statement, column) == SQLITE_NULL;
}

const char *twi_text_at(const twi_query *query, int column) {
    const unsigned char *text = sqlite3_column_text(query->statement, column);
    return text ? (const char *)text : "";
}

twi_reader twi_sql_blob_at(const twi_query *query, int column) {
    const uint8_t *data = sqlite3_column_blob(query->statement, column);
    size_t size = data ? (size_t)sqlite3_column_bytes(query->statement, column) : 0;
    return (twi_reader){.at = data ? data : (const uint8_t *)"", .left = size};
}

tw_status twi_expect_counts(const twi_query *query, int first, int last) {
    enum { LEAST = -2 }; /* the last tick of a new world, which has none */
    for (int column = first; column <= last; column++) {
        int64_t number = twi_int_at(query, column);
        if (number < LEAST || number > INT64_MAX / 2) {
            return tw_fail(TW_CORRUPT, "%s is damaged: %s cannot be %" PRId64, query->db->path.text,
                           sqlite3_column_name(query->statement, column), number);
        }
    }
    return TW_OK;
}

void twi_copy_text_at(const twi_query *query, int column, char *text, size_t size) {
    snprintf(text, size, "%s", twi_text_at(query, column));
}

static bool has_data(const twi_argument *argument) {
    return argument->type == SQLITE_TEXT || argument->type == SQLITE_BLOB;
}

tw_status twi_stage_statement(tw_bytes *staged, const char *sql, const twi_argument *arguments) {
    twi_writer writer = {.bytes = staged};
    twi_put(&writer, &sql, sizeof sql);
    for (; arguments->type != 0; arguments++) {
        twi_put_u8(&writer, (uint8_t)arguments->type);
        twi_put_zigzag(&writer, arguments->number);
        twi_put(&writer, arguments->data, has_data(arguments) ? (size_t)arguments->number : 0);
    }
    twi_put_u8(&writer, 0);
    return writer.status;
}

tw_status twi_run_staged(twi_db *db, const tw_bytes *staged) {
    twi_reader reader = {staged->data, staged->size, false};
    while (reader.left > 0) {
        const char *sql;
        memcpy(&sql, twi_take(&reader, sizeof sql), sizeof sql);
        twi_argument arguments[MOST_STAGED_ARGUMENTS + 1];
        for (twi_argument *next = arguments; (next->type = twi_take_u8(&reader)) != 0; next++) {
            next->number = twi_take_zigzag(&reader);
            next->data = twi_take(&reader, has_data(next) ? (size_t)next->number : 0);
        }
        TW_TRY(twi_execute(db, sql, arguments));
    }
    return TW_OK;
}
