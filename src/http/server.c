#include "http/server.h"

#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/common.h"
#include "base/platform.h"
#include "http/exchange.h"
#include "store/s3/loopback.h"

enum {
    /* For a request's address and headers: room for a long expression in a query. It is cleared for
     * each request, which at 256 KiB took half the time of reading an entity. */
    CONNECTION_MEMORY = 96 << 10,
    STACK_SIZE = 8 << 20,
    GRACE_MILLISECONDS = 2000 /* for clients to take their last replies */
};

static void write_url(twi_server *server, int listener) {
    struct sockaddr_storage address;
    socklen_t size = sizeof address;
    char host[256] = "", port[8] = "";
    (void)getsockname(listener, (struct sockaddr *)&address, &size);
    (void)getnameinfo((struct sockaddr *)&address, size, host, sizeof host, port, sizeof port,
                      NI_NUMERICHOST | NI_NUMERICSERV);
    const char *reachable = strcmp(host, "0.0.0.0") == 0 ? "127.0.0.1"
                            : strcmp(host, "::") == 0    ? "::1"
                                                         : host;
    (void)snprintf(server->url, sizeof server->url,
                   strchr(reachable, ':') ? "http://[%s]:%s" : "http://%s:%s", reachable, port);
}

static tw_status listen_at(twi_server *server, const struct addrinfo *address, int *listener) {
    const twi_server_options *options = &server->options;
    server->on_loopback = twi_is_loopback_address(address->ai_addr);
    if (options->no_auth && (!server->on_loopback || options->allowed_host_count > 0)) {
        return tw_fail(TW_INVALID,
                       "tokens can be waived only on loopback, with no other host names");
    }
    int yes = 1;
    *listener = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (*listener < 0 || setsockopt(*listener, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes) != 0 ||
        bind(*listener, address->ai_addr, address->ai_addrlen) != 0 ||
        listen(*listener, SOMAXCONN) != 0) {
        tw_fail(TW_IO, "cannot listen on %s port %u: %s", options->host, options->port,
                strerror(errno));
        if (*listener >= 0) {
            close(*listener);
        }
        return TW_IO;
    }
    write_url(server, *listener);
    return TW_OK;
}

static tw_status open_listener(twi_server *server, int *listener) {
    char port[8];
    (void)snprintf(port, sizeof port, "%u", server->options.port);
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV}, *found;
    int error = getaddrinfo(server->options.host, port, &hints, &found);
    if (error != 0) {
        return tw_fail(TW_INVALID, "cannot listen on \"%s\": %s", server->options.host,
                       gai_strerror(error));
    }
    tw_status status = listen_at(server, found, listener);
    freeaddrinfo(found);
    return status;
}

static tw_status start_daemon(twi_server *server) {
    int listener = -1;
    TW_TRY(open_listener(server, &listener));
    /* clang-format off */
    server->daemon = MHD_start_daemon(
        MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC,
        0, NULL, NULL, twi_exchange_advance, server,
        MHD_OPTION_LISTEN_SOCKET, listener,
        MHD_OPTION_URI_LOG_CALLBACK, twi_exchange_begin, server,
        MHD_OPTION_NOTIFY_COMPLETED, twi_exchange_end, server,
        MHD_OPTION_CONNECTION_LIMIT, (unsigned)server->options.connections,
        MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)server->options.timeout,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)CONNECTION_MEMORY,
        MHD_OPTION_THREAD_STACK_SIZE, (size_t)STACK_SIZE,
        MHD_OPTION_END);
    /* clang-format on */
    return server->daemon ? TW_OK : tw_fail(TW_IO, "cannot start the server at %s", server->url);
}

tw_status twi_server_start(tw_service *service, const char *folder,
                           const twi_server_options *options, twi_server **server) {
    twi_server *made = calloc(1, sizeof *made);
    if (!made) {
        return twi_no_memory();
    }
    *made = (twi_server){.service = service, .options = *options};
    made->options.host = options->host ? options->host : "127.0.0.1";
    made->options.connections = options->connections ? options->connections : 256;
    made->options.timeout = options->timeout ? options->timeout : 30;

    made->folder = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (made->folder < 0) {
        tw_status status = tw_fail(TW_IO, "cannot open %s: %s", folder, strerror(errno));
        free(made);
        return status;
    }
    tw_status status = start_daemon(made);
    if (status == TW_OK && (status = twi_announce_address(service, made->folder, made->url,
                                                          &made->address_file)) != TW_OK) {
        MHD_stop_daemon(made->daemon);
    }
    if (status != TW_OK) {
        close(made->folder);
        free(made);
        return status;
    }
    *server = made;
    return TW_OK;
}

const char *twi_server_url(const twi_server *server) {
    return server->url;
}

static void await_replies(twi_server *server) {
    for (int waited = 0; server->exchanges > 0 && waited < GRACE_MILLISECONDS;) {
        twi_sleep(10000000);
        waited += server->calls > 0 ? 0 : 10;
    }
}

void twi_server_stop(twi_server **server) {
    twi_server *stopping = *server;
    if (!stopping) {
        return;
    }
    int listener = MHD_quiesce_daemon(stopping->daemon);
    tw_service_interrupt(stopping->service);
    await_replies(stopping);
    MHD_stop_daemon(stopping->daemon);
    if (listener >= 0) {
        close(listener);
    }
    twi_withdraw_address(stopping->folder, stopping->address_file);
    close(stopping->folder);
    free(stopping);
    *server = NULL;
}
