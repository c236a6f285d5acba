/* A browser on this machine can reach loopback on behalf of any page. It says whose behalf in
 * Origin and Sec-Fetch-Site, and a page that has pointed its own name here still shows in Host. */
#ifndef TWI_HTTP_GUARD_H
#define TWI_HTTP_GUARD_H

#include <microhttpd.h>

#include "http/server.h"

/* Refuses what a web page on another origin could have sent. */
tw_status twi_guard_request(const twi_server_options *options, bool on_loopback,
                            struct MHD_Connection *connection, const char *target);

static inline const char *twi_header(struct MHD_Connection *connection, const char *name) {
    return MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);
}

#endif
