/* A server's routes, called as tw_service_call calls a service's, on libcurl. */
#ifndef TWI_HTTP_CLIENT_H
#define TWI_HTTP_CLIENT_H

#include "store/s3/url.h"
#include "tickwood/service.h"

typedef struct twi_client twi_client;

/* `url` is http or https, and may have a path, for a server behind a proxy. Nothing is sent yet.
 * The proxy that the environment names is used, unless the host leads to loopback. */
tw_status twi_client_open(const char *url, twi_client **client);

/* Clears the pointer. A NULL client is ignored. */
void twi_client_close(twi_client **client);

const char *twi_client_url(const twi_client *client);

/* Fills the reply's status and body, and unless the status is 200, fails with the server's code and
 * sentence. A server that cannot be reached, or that goes away, is TW_IO. While it waits, it calls
 * `progress` ten times a second with zeros; returning false hangs up. `as_owner` and
 * `idempotency_key` are not sent. */
tw_status twi_client_call(twi_client *client, const tw_request *request, tw_reply *reply);

#endif
