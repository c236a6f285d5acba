/* The service over HTTP, on libmicrohttpd: listening, starting and stopping. */
#ifndef TWI_HTTP_SERVER_H
#define TWI_HTTP_SERVER_H

#include <stdio.h>

#include "http/address.h"

typedef struct twi_server twi_server;

/* Zero means the default, except for the port. */
typedef struct twi_server_options {
    const char *host; /* the address to listen on: 127.0.0.1 */
    uint16_t port;    /* 0 takes any that is free */
    bool no_auth;     /* a request without a token acts as the owner; only on loopback */
    /* Names by which a reverse proxy's clients know the server. Loopback names always pass. */
    const char *const *allowed_hosts;
    size_t allowed_host_count;
    uint32_t connections; /* open at once: 256 */
    uint32_t timeout;     /* seconds that a connection may stay silent: 30 */
    FILE *log;            /* gets one line a request; NULL for none */
} twi_server_options;

/* Starts to answer on threads of its own, and leaves server.json, with the address and an owner
 * token, in `folder`, the service's data folder. The options' strings must outlive the server. */
tw_status twi_server_start(tw_service *service, const char *folder,
                           const twi_server_options *options, twi_server **server);

/* Such as "http://127.0.0.1:8000". */
const char *twi_server_url(const twi_server *server);

/* Interrupts the service, lets the requests in progress answer, removes server.json and clears the
 * pointer. The caller then closes the service, which seals it. */
void twi_server_stop(twi_server **server);

#endif
