/* A UDP socket on loopback that loses a fifth of what it sends, and holds the rest back for two to
 * six frames, which also reorders it. */
#ifndef BAD_NETWORK_H
#define BAD_NETWORK_H

#include <tickwood/tickwood.h>

enum { MOST_IN_FLIGHT = 64, LARGEST_DATAGRAM = 65507 };

typedef struct datagram {
    uint16_t port;
    int frames_left; /* 0 in a free slot */
    tw_bytes bytes;
} datagram;

typedef struct network {
    int socket;
    uint16_t port;
    tw_rng rng;
    datagram in_flight[MOST_IN_FLIGHT];
} network;

/* Binds any free port. Close the network even if this fails. */
tw_status network_open(network *net, uint64_t seed);
void network_close(network *net);

tw_status network_send(network *net, uint16_t port, const tw_bytes *bytes);

/* Sends without loss or lag. */
void network_send_now(const network *net, uint16_t port, const void *bytes, size_t size);

/* Call once a frame, to let go of what has waited long enough. */
void network_advance(network *net);

/* Returns the size of the next datagram, or 0 if none waits. */
size_t network_receive(const network *net, uint8_t bytes[LARGEST_DATAGRAM], uint16_t *port);

#endif
