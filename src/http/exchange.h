/* An exchange is one request and its reply. On its connection's own thread it is admitted, its body
 * is received, the service is called, and the reply is sent and logged. */
#ifndef TWI_HTTP_EXCHANGE_H
#define TWI_HTTP_EXCHANGE_H

#include <microhttpd.h>
#include <stdatomic.h>

#include "http/server.h"

/* What a server's exchanges share. */
struct twi_server {
    tw_service *service;
    int folder; /* held open, so that it is still the data folder if someone renames it */
    twi_server_options options;
    struct MHD_Daemon *daemon;
    bool on_loopback;
    char url[TWI_URL_SIZE];
    int address_file;     /* locked for as long as the server lives */
    atomic_int exchanges; /* begun and not yet answered in full */
    atomic_int calls;     /* of those, inside the service */
};

/* libmicrohttpd's callbacks. */
void *twi_exchange_begin(void *server, const char *target, struct MHD_Connection *connection);
enum MHD_Result twi_exchange_advance(void *server, struct MHD_Connection *connection,
                                     const char *path, const char *method, const char *version,
                                     const char *data, size_t *size, void **context);
void twi_exchange_end(void *server, struct MHD_Connection *connection, void **context,
                      enum MHD_RequestTerminationCode reason);

#endif
