/* One SQLite connection, with prepared statements kept for reuse.
 *
 *     twi_query query = TWI_QUERY(db, "SELECT a FROM t WHERE b = ?", twi_text(b));
 *     while (twi_next_row(&query)) {
 *         sum += twi_int_at(&query, 0);
 *     }
 *     return twi_end_query(&query); */
#ifndef TWI_STORE_CATALOG_DB_H
#define TWI_STORE_CATALOG_DB_H

#include <sqlite3.h>

#include "base/map.h"
#include "store/files/files.h"

enum { TWI_BUSY_MILLISECONDS = 10000 }; /* that a connection waits for another's lock */

typedef struct twi_db {
    sqlite3 *handle;
    twi_map statements; /* by the address of their SQL */
    twi_path path;
    bool is_in_transaction;
    tw_status last_failure;
    struct twi_guest *guest; /* in a read-only store: see guest.h */
    int known_version;       /* likewise: see twi_stand_in_for_new_tables */
} twi_db;

/* `flags` are sqlite3_open_v2's. A connection belongs to one thread at a time. */
tw_status twi_db_open(const twi_disk *disk, const char *path, int flags, twi_db **db);
void twi_db_close(twi_db **db);

/* The same, with the parameters of a SQLite URI, such as "immutable=1". */
tw_status twi_db_open_with(const twi_disk *disk, const char *path, int flags,
                           const char *parameters, twi_db **db);

/* Keeps closing from folding the log into the database, and from deleting it. */
void twi_db_leave_log(twi_db *db);

/* Runs any number of statements that take no arguments. */
tw_status twi_db_script(twi_db *db, const char *sql);

typedef tw_status twi_transaction(twi_db *db, void *user);

/* A transaction. Ending it commits if `status` is TW_OK, and otherwise rolls back and returns it.
 */
tw_status twi_db_begin(twi_db *db, bool writes);
tw_status twi_db_end(twi_db *db, tw_status status);

/* An argument of a statement. Text and bytes are not copied, and NULL text is NULL. */
typedef struct twi_argument {
    int type; /* SQLITE_INTEGER and the like; 0 ends a list */
    int64_t number;
    const void *data;
} twi_argument;

static inline twi_argument twi_int(int64_t number) {
    return (twi_argument){SQLITE_INTEGER, number, NULL};
}

static inline twi_argument twi_null(void) {
    return (twi_argument){SQLITE_NULL, 0, NULL};
}

static inline twi_argument twi_int_or_null(int64_t number, bool is_known) {
    return is_known ? twi_int(number) : twi_null();
}

static inline twi_argument twi_text(const char *text) {
    return text ? (twi_argument){SQLITE_TEXT, (int64_t)strlen(text), text} : twi_null();
}

static inline twi_argument twi_sql_blob(const void *data, size_t size) {
    return (twi_argument){SQLITE_BLOB, (int64_t)size, size ? data : ""};
}

/* It remembers its first failure, and then has no rows. */
typedef struct twi_query {
    twi_db *db;
    sqlite3_stmt *statement;
    tw_status status;
    bool done;
} twi_query;

/* Both take the SQL and then its arguments. The SQL is a string constant, by whose address the
 * statement is found again, so a query cannot be open twice at once. A broken constraint is
 * TW_EXISTS. */
#define TWI_QUERY(db, ...) TWI_I_QUERY(twi_start_query, db, __VA_ARGS__, {0, 0, NULL})
#define TWI_EXECUTE(db, ...) TWI_I_QUERY(twi_execute, db, __VA_ARGS__, {0, 0, NULL})
#define TWI_I_QUERY(function, db, sql, ...) function(db, sql, (const twi_argument[]){__VA_ARGS__})

twi_query twi_start_query(twi_db *db, const char *sql, const twi_argument *arguments);
tw_status twi_execute(twi_db *db, const char *sql, const twi_argument *arguments);
bool twi_next_row(twi_query *query);

/* twi_next_row for a query that began as {db}: the first call starts it with this SQL. */
#define TWI_NEXT_ROW(query, ...) TWI_I_QUERY(twi_advance_query, query, __VA_ARGS__, {0, 0, NULL})
bool twi_advance_query(twi_query *query, const char *sql, const twi_argument *arguments);

/* Every query must be ended. Returns its status, which the caller may also have set. */
tw_status twi_end_query(twi_query *query);

/* Columns count from 0. Text, which is "" for NULL, and bytes last until the next row. */
int64_t twi_int_at(const twi_query *query, int column);
bool twi_null_at(const twi_query *query, int column);
const char *twi_text_at(const twi_query *query, int column);
twi_reader twi_sql_blob_at(const twi_query *query, int column);

/* TW_CORRUPT unless the columns `first` to `last` could be ticks, counts or serials, and so can be
 * added and subtracted without overflow. */
tw_status twi_expect_counts(const twi_query *query, int first, int last);

/* Copies text, cut to `size` with its terminator. */
void twi_copy_text_at(const twi_query *query, int column, char *text, size_t size);

/* Statements kept, with copies of their arguments, to be run later in one short transaction. */
#define TWI_STAGE(staged, ...) TWI_I_QUERY(twi_stage_statement, staged, __VA_ARGS__, {0, 0, NULL})
tw_status twi_stage_statement(tw_bytes *staged, const char *sql, const twi_argument *arguments);
tw_status twi_run_staged(twi_db *db, const tw_bytes *staged);

#endif
