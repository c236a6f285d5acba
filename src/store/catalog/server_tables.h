/* The tables that a server keeps in the catalog, beside the store's own: commands
 * (server_commands.h), tokens (server_tokens.h), and the audit and kept replies
 * (server_requests.h). Their times are milliseconds since 1970.
 *
 * A function that writes takes a connection, so that it joins its caller's transaction. One that
 * reads takes the store, and gives rows whose text lasts only while they are visited. */
#ifndef TWI_STORE_CATALOG_SERVER_TABLES_H
#define TWI_STORE_CATALOG_SERVER_TABLES_H

#include "store/catalog/catalog.h"

enum { TWI_NAME_SIZE = 65, TWI_HASH_SIZE = 32, TWI_DAY = 24 * 60 * 60 * 1000 };

/* Creates them if need be, and forgets the commands of worlds that ended with the last process. */
tw_status twi_prepare_server_tables(tw_store *store);

/* Only creates them, within the caller's transaction. Both let twi_take_command_numbers be used. */
tw_status twi_create_server_tables(tw_store *store, twi_db *db);
tw_status twi_define_server_tables(twi_db *db); /* in a catalog that no store has open */

/* A folder lacks them until a server or an unpacked command has needed them. */
tw_status twi_has_server_tables(twi_db *db, bool *has_them);

/* The first of `count` numbers that no command has had. With 0, it tells the next. */
int64_t twi_take_command_numbers(tw_store *store, int64_t count);

/* Takes SQL and its arguments as TWI_QUERY does, and calls `visit` for each row until it fails. */
#define TWI_SERVER_ROWS(store, visit, user, sql, ...)                                              \
    twi_read_server_rows(store, visit, user, sql, (const twi_argument[]){__VA_ARGS__, {0}})
tw_status twi_read_server_rows(tw_store *store,
                               tw_status (*visit)(const twi_query *row, void *user), void *user,
                               const char *sql, const twi_argument *arguments);

#endif
