#include "store/s3/loopback.h"

#include <arpa/inet.h>
#include <netdb.h>
#include <strings.h>

#include "base/common.h"

enum { HOST_SIZE = 256, LOOPBACK_NETWORK = 127 };

/* The four bytes of an IPv4 address, plain or mapped; NULL for any other. */
static const uint8_t *ipv4_bytes(const struct sockaddr *address) {
    if (address->sa_family == AF_INET) {
        return (const uint8_t *)&((const struct sockaddr_in *)address)->sin_addr;
    }
    const struct in6_addr *six = &((const struct sockaddr_in6 *)address)->sin6_addr;
    return IN6_IS_ADDR_V4MAPPED(six) ? six->s6_addr + 12 : NULL;
}

bool twi_is_loopback_address(const struct sockaddr *address) {
    const uint8_t *four = ipv4_bytes(address);
    return four ? four[0] == LOOPBACK_NETWORK
                : IN6_IS_ADDR_LOOPBACK(&((const struct sockaddr_in6 *)address)->sin6_addr);
}

static bool is_unspecified(const struct sockaddr *address) {
    const uint8_t *four = ipv4_bytes(address);
    return four ? (four[0] | four[1] | four[2] | four[3]) == 0
                : IN6_IS_ADDR_UNSPECIFIED(&((const struct sockaddr_in6 *)address)->sin6_addr);
}

/* Without the brackets of an IPv6 address, or the dot that may end a name. Empty if too long. */
static void copy_bare(const char *host, char bare[HOST_SIZE]) {
    size_t size = strlen(host);
    if (size > 1 && host[0] == '[' && host[size - 1] == ']') {
        host++;
        size -= 2;
    } else if (size > 0 && host[size - 1] == '.') {
        size--;
    }
    size = size < HOST_SIZE ? size : 0;
    memcpy(bare, host, size);
    bare[size] = '\0';
}

bool twi_is_loopback_name(const char *host) {
    char bare[HOST_SIZE];
    copy_bare(host, bare);
    uint8_t four[4];
    if (inet_pton(AF_INET, bare, four) == 1) {
        return four[0] == LOOPBACK_NETWORK;
    }
    struct sockaddr_in6 six = {.sin6_family = AF_INET6};
    if (inet_pton(AF_INET6, bare, &six.sin6_addr) == 1) {
        return twi_is_loopback_address((struct sockaddr *)&six);
    }
    const char *dot = strrchr(bare, '.');
    return strcasecmp(dot ? dot + 1 : bare, "localhost") == 0;
}

bool twi_leads_to_loopback(const char *host) {
    if (twi_is_loopback_name(host)) {
        return true;
    }
    char bare[HOST_SIZE];
    copy_bare(host, bare);
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM}, *found;
    if (getaddrinfo(bare, NULL, &hints, &found) != 0) {
        return false;
    }
    bool leads = false;
    for (const struct addrinfo *each = found; each; each = each->ai_next) {
        leads = leads || twi_is_loopback_address(each->ai_addr) || is_unspecified(each->ai_addr);
    }
    freeaddrinfo(found);
    return leads;
}
