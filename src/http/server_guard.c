/* A browser on this machine can reach loopback on behalf of any page. It says whose behalf in
 * Origin and Sec-Fetch-Site, and a page that has pointed its own name here still shows in Host. */
#include <arpa/inet.h>
#include <strings.h>

#include "http/server_parts.h"

enum { NAME_SIZE = 256 };

/* "[::1]:8000" gives "[::1]". */
static const char *without_port(const char *authority, char name[NAME_SIZE]) {
    size_t size = authority[0] == '[' ? strcspn(authority, "]") + 1 : strcspn(authority, ":");
    (void)snprintf(name, NAME_SIZE, "%.*s", (int)twi_min(size, NAME_SIZE - 1), authority);
    return name;
}

static bool is_loopback_name(const char *name) {
    struct in_addr address;
    return strcasecmp(name, "localhost") == 0 || strcmp(name, "[::1]") == 0 ||
           (inet_pton(AF_INET, name, &address) == 1 && ntohl(address.s_addr) >> 24 == 127);
}

static bool is_listed(const twi_server *server, const char *authority) {
    char name[NAME_SIZE];
    without_port(authority, name);
    for (size_t i = 0; i < server->options.allowed_host_count; i++) {
        const char *allowed = server->options.allowed_hosts[i];
        if (strcasecmp(allowed, name) == 0 || strcasecmp(allowed, authority) == 0) {
            return true;
        }
    }
    return false;
}

/* Off loopback the server cannot know its own names, and every request needs a token anyway. */
static bool is_own_host(const twi_server *server, const char *host) {
    char name[NAME_SIZE];
    return (!server->on_loopback && server->options.allowed_host_count == 0) ||
           is_loopback_name(without_port(host, name)) || is_listed(server, host);
}

static bool is_own_origin(const twi_server *server, const char *origin, const char *host) {
    const char *separator = strstr(origin, "://");
    return separator &&
           ((host && strcasecmp(separator + 3, host) == 0) || is_listed(server, separator + 3));
}

tw_status twi_server_guard(const twi_server *server, struct MHD_Connection *connection,
                           const char *target) {
    const char *host = twi_header(connection, "Host");
    if (host && !is_own_host(server, host)) {
        return tw_fail(TW_FORBIDDEN, "this server does not answer to the host name \"%.100s\"",
                       host);
    }
    const char *origin = twi_header(connection, "Origin");
    const char *site = twi_header(connection, "Sec-Fetch-Site");
    bool is_foreign = (origin && !is_own_origin(server, origin, host)) ||
                      (site && strcmp(site, "same-origin") != 0 && strcmp(site, "none") != 0);
    bool is_link_to_viewer = !origin && strncmp(target, "/ui/", 4) == 0;
    if (is_foreign && !is_link_to_viewer) {
        return tw_fail(TW_FORBIDDEN, "requests from a web page on another origin are refused");
    }
    return TW_OK;
}
