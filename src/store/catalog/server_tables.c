#include "store/catalog/server_tables.h"

#include "store/store.h"

static const char schema[] =
    /* A command waits until it has an outcome: a result, as JSON, or an error. */
    "CREATE TABLE IF NOT EXISTS service_commands("
    " number INTEGER PRIMARY KEY, id TEXT NOT NULL, world_id TEXT NOT NULL, type TEXT NOT NULL,"
    " tick INTEGER NOT NULL, priority INTEGER NOT NULL, actor TEXT NOT NULL,"
    " actor_key INTEGER NOT NULL, submitted_at INTEGER NOT NULL, payload TEXT NOT NULL);"
    "CREATE INDEX IF NOT EXISTS service_commands_by_world ON service_commands(world_id);"
    "CREATE TABLE IF NOT EXISTS service_outcomes("
    " number INTEGER PRIMARY KEY, applied_tick INTEGER, result TEXT, error TEXT);"
    /* No command of the world with a lower number still waits. */
    "CREATE TABLE IF NOT EXISTS service_queues("
    " world_id TEXT PRIMARY KEY, durable INTEGER NOT NULL, first_waiting INTEGER NOT NULL)"
    " WITHOUT ROWID;"
    "CREATE TABLE IF NOT EXISTS service_tokens("
    " key INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, hash BLOB NOT NULL,"
    " roles INTEGER NOT NULL, world_id TEXT NOT NULL, created_at INTEGER NOT NULL,"
    " expires_at INTEGER NOT NULL, commands_per_tick INTEGER NOT NULL, daily_cost INTEGER NOT NULL,"
    " max_forks INTEGER NOT NULL, max_memory INTEGER NOT NULL, daily_entity_ticks INTEGER NOT NULL,"
    " day INTEGER NOT NULL DEFAULT 0, cost INTEGER NOT NULL DEFAULT 0,"
    " entity_ticks INTEGER NOT NULL DEFAULT 0);"
    "CREATE TABLE IF NOT EXISTS service_audit("
    " number INTEGER PRIMARY KEY, time INTEGER NOT NULL, actor TEXT NOT NULL, action TEXT NOT NULL,"
    " name TEXT NOT NULL, world_id TEXT);"
    /* What requests with an idempotency key were answered. The reply is null until it is known. */
    "CREATE TABLE IF NOT EXISTS service_replies("
    " key BLOB PRIMARY KEY, time INTEGER NOT NULL, request BLOB NOT NULL, reply BLOB);"
    "CREATE INDEX IF NOT EXISTS service_replies_by_time ON service_replies(time);";

/* Worlds that were not durable ended with the last process. */
static const char sweep[] =
    "DELETE FROM service_outcomes WHERE number IN (SELECT number FROM service_commands"
    " WHERE world_id IN (SELECT world_id FROM service_queues WHERE NOT durable));"
    "DELETE FROM service_commands"
    " WHERE world_id IN (SELECT world_id FROM service_queues WHERE NOT durable);"
    "DELETE FROM service_queues WHERE NOT durable;";

tw_status twi_define_server_tables(twi_db *db) {
    return twi_db_script(db, schema);
}

tw_status twi_create_server_tables(tw_store *store, twi_db *db) {
    TW_TRY(twi_define_server_tables(db));
    twi_query query =
        TWI_QUERY(db, "SELECT max(coalesce((SELECT max(number) + 1 FROM service_commands), 1),"
                      " coalesce((SELECT max(first_waiting) FROM service_queues), 1)) AS number");
    if (twi_next_row(&query) && (query.status = twi_expect_counts(&query, 0, 0)) == TW_OK) {
        int_least64_t unset = 0;
        atomic_compare_exchange_strong(&store->next_command, &unset, twi_int_at(&query, 0));
    }
    return twi_end_query(&query);
}

static tw_status prepare(twi_db *db, void *store) {
    TW_TRY(twi_create_server_tables(store, db));
    return twi_db_script(db, sweep);
}

static tw_status commit_preparation(void *store) {
    return twi_catalog_write(store, prepare, store);
}

tw_status twi_prepare_server_tables(tw_store *store) {
    return twi_with_reserve(store, TWI_LOAN_TO_FREE, commit_preparation, store);
}

tw_status twi_has_server_tables(twi_db *db, bool *has_them) {
    twi_query table = TWI_QUERY(db, "SELECT 1 FROM sqlite_master WHERE name = 'service_replies'");
    *has_them = twi_next_row(&table);
    return twi_end_query(&table);
}

int64_t twi_take_command_numbers(tw_store *store, int64_t count) {
    return atomic_fetch_add(&store->next_command, count);
}

typedef struct reading {
    tw_status (*visit)(const twi_query *row, void *user);
    void *user;
    const char *sql;
    const twi_argument *arguments;
    bool is_read_only;
} reading;

static tw_status read_rows(twi_db *db, void *user) {
    const reading *r = user;
    if (r->is_read_only) { /* so it could not create the tables, if no server ever has */
        bool exists = false;
        TW_TRY(twi_has_server_tables(db, &exists));
        if (!exists) {
            return TW_OK;
        }
    }
    twi_query query = twi_start_query(db, r->sql, r->arguments);
    while (twi_next_row(&query)) {
        query.status = r->visit(&query, r->user);
    }
    return twi_end_query(&query);
}

tw_status twi_read_server_rows(tw_store *store,
                               tw_status (*visit)(const twi_query *row, void *user), void *user,
                               const char *sql, const twi_argument *arguments) {
    return twi_catalog_read(store, read_rows,
                            &(reading){visit, user, sql, arguments, store->options.read_only});
}
