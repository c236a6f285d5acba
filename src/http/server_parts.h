/* What the files of the HTTP server share. Each connection has a thread, and a request's body and
 * reply are spooled whole, so the service never waits for a client. */
#ifndef TWI_HTTP_SERVER_PARTS_H
#define TWI_HTTP_SERVER_PARTS_H

#include <microhttpd.h>
#include <stdatomic.h>

#include "base/common.h"
#include "http/server.h"

enum { TWI_SERVER_PATH_SIZE = 4096 };

struct twi_server {
    tw_service *service;
    twi_server_options options;
    struct MHD_Daemon *daemon;
    bool on_loopback;
    char folder[TWI_SERVER_PATH_SIZE];
    char url[TWI_URL_SIZE];
    int address_file;     /* locked for as long as the server lives */
    atomic_int exchanges; /* requests begun and not yet answered in full */
    atomic_int calls;     /* of those, inside the service */
};

/* ---- server_address.c ---- */

tw_status twi_server_announce(twi_server *server);
void twi_server_withdraw(twi_server *server);

/* ---- server_guard.c ---- */

/* Refuses what a web page on another origin could have sent. */
tw_status twi_server_guard(const twi_server *server, struct MHD_Connection *connection,
                           const char *target);

/* ---- server_spool.c ---- */

/* Bytes kept in memory while they are few, and then in a file with no name. */
typedef struct twi_spool {
    const char *folder;
    tw_bytes bytes;
    FILE *file;
    uint64_t size;
} twi_spool;

tw_status twi_spool_write(twi_spool *spool, const void *data, size_t size);

/* Ends the writing. What is not in `bytes` can then be read from the start of `file`. */
tw_status twi_spool_rewind(twi_spool *spool);
void twi_spool_free(twi_spool *spool);

/* ---- server_exchange.c: libmicrohttpd's callbacks for one request ---- */

void *twi_exchange_begin(void *server, const char *target, struct MHD_Connection *connection);
enum MHD_Result twi_exchange_advance(void *server, struct MHD_Connection *connection,
                                     const char *path, const char *method, const char *version,
                                     const char *data, size_t *size, void **context);
void twi_exchange_end(void *server, struct MHD_Connection *connection, void **context,
                      enum MHD_RequestTerminationCode reason);

static inline const char *twi_header(struct MHD_Connection *connection, const char *name) {
    return MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);
}

#endif
