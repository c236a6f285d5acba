#include "http/guard.h"

#include <strings.h>

#include "base/common.h"
#include "store/s3/loopback.h"

enum { NAME_SIZE = 256 };

/* "[::1]:8000" gives "[::1]". */
static const char *without_port(const char *authority, char name[NAME_SIZE]) {
    size_t size = authority[0] == '[' ? strcspn(authority, "]") + 1 : strcspn(authority, ":");
    (void)snprintf(name, NAME_SIZE, "%.*s", (int)twi_min(size, NAME_SIZE - 1), authority);
    return name;
}

static bool is_listed(const twi_server_options *options, const char *authority) {
    char name[NAME_SIZE];
    without_port(authority, name);
    for (size_t i = 0; i < options->allowed_host_count; i++) {
        const char *allowed = options->allowed_hosts[i];
        if (strcasecmp(allowed, name) == 0 || strcasecmp(allowed, authority) == 0) {
            return true;
        }
    }
    return false;
}

static bool is_own_origin(const twi_server_options *options, const char *origin, const char *host) {
    const char *separator = strstr(origin, "://");
    return separator &&
           ((host && strcasecmp(separator + 3, host) == 0) || is_listed(options, separator + 3));
}

tw_status twi_guard_request(const twi_server_options *options, bool on_loopback,
                            struct MHD_Connection *connection, const char *target) {
    const char *host = twi_header(connection, "Host");
    char name[NAME_SIZE];
    /* Off loopback the server cannot know its own names, and every request needs a token anyway. */
    bool knows_names = on_loopback || options->allowed_host_count > 0;
    if (host && knows_names && !twi_is_loopback_name(without_port(host, name)) &&
        !is_listed(options, host)) {
        return tw_fail(TW_FORBIDDEN, "this server does not answer to the host name \"%.100s\"",
                       host);
    }
    const char *origin = twi_header(connection, "Origin");
    const char *site = twi_header(connection, "Sec-Fetch-Site");
    bool is_foreign = (origin && !is_own_origin(options, origin, host)) ||
                      (site && strcmp(site, "same-origin") != 0 && strcmp(site, "none") != 0);
    bool is_link_to_viewer = !origin && strncmp(target, "/ui/", 4) == 0;
    if (is_foreign && !is_link_to_viewer) {
        return tw_fail(TW_FORBIDDEN, "requests from a web page on another origin are refused");
    }
    return TW_OK;
}
