/* Telling whether a host is this machine's own loopback. A server trusts such a name in a request,
 * and a client keeps the token or keys that it sends there away from any proxy. */
#ifndef TWI_STORE_S3_LOOPBACK_H
#define TWI_STORE_S3_LOOPBACK_H

#include <stdbool.h>
#include <sys/socket.h>

/* 127.0.0.0/8, also when mapped into IPv6, and ::1. */
bool twi_is_loopback_address(const struct sockaddr *address);

/* By its spelling alone, so that nobody's name server has a say: such an address, in brackets if it
 * is IPv6, or localhost or a name under it, in any case. */
bool twi_is_loopback_name(const char *host);

/* That, or any host that the system resolves to loopback, or to 0.0.0.0 or ::, which lead there. */
bool twi_leads_to_loopback(const char *host);

#endif
