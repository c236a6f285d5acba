#include "bad_network.h"

#include <errno.h>
#include <netinet/in.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

static struct sockaddr_in loopback(uint16_t port) {
    return (struct sockaddr_in){
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
}

tw_status network_open(network *net, uint64_t seed) {
    *net = (network){.socket = socket(AF_INET, SOCK_DGRAM, 0), .rng = tw_rng_for(seed, 0)};
    struct sockaddr_in address = loopback(0);
    socklen_t size = sizeof address;
    if (net->socket < 0 || bind(net->socket, (struct sockaddr *)&address, size) != 0 ||
        getsockname(net->socket, (struct sockaddr *)&address, &size) != 0) {
        return tw_fail(TW_IO, "cannot open a UDP socket: %s", strerror(errno));
    }
    net->port = ntohs(address.sin_port);
    return TW_OK;
}

void network_close(network *net) {
    for (int i = 0; i < MOST_IN_FLIGHT; i++) {
        tw_bytes_free(&net->in_flight[i].bytes);
    }
    if (net->socket >= 0) {
        close(net->socket);
    }
}

tw_status network_send(network *net, uint16_t port, const tw_bytes *bytes) {
    if (tw_chance(&net->rng, 0.2)) {
        return TW_OK;
    }
    for (datagram *slot = net->in_flight; slot < net->in_flight + MOST_IN_FLIGHT; slot++) {
        if (slot->frames_left == 0) {
            slot->port = port;
            slot->frames_left = 2 + (int)tw_random_below(&net->rng, 5);
            slot->bytes.size = 0;
            return tw_bytes_append(&slot->bytes, bytes->data, bytes->size);
        }
    }
    return TW_OK; /* a full queue drops it, as a router's would */
}

void network_send_now(const network *net, uint16_t port, const void *bytes, size_t size) {
    struct sockaddr_in address = loopback(port);
    sendto(net->socket, bytes, size, 0, (struct sockaddr *)&address, sizeof address);
}

void network_advance(network *net) {
    for (datagram *slot = net->in_flight; slot < net->in_flight + MOST_IN_FLIGHT; slot++) {
        if (slot->frames_left > 0 && --slot->frames_left == 0) {
            network_send_now(net, slot->port, slot->bytes.data, slot->bytes.size);
        }
    }
}

size_t network_receive(const network *net, uint8_t bytes[LARGEST_DATAGRAM], uint16_t *port) {
    struct sockaddr_in address = {0};
    socklen_t size = sizeof address;
    ssize_t received = recvfrom(net->socket, bytes, LARGEST_DATAGRAM, MSG_DONTWAIT,
                                (struct sockaddr *)&address, &size);
    *port = ntohs(address.sin_port);
    return received > 0 ? (size_t)received : 0;
}
