#include "http/exchange.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

#include "base/platform.h"
#include "http/guard.h"
#include "http/spool.h"

enum {
    /* A client that is still sending would miss a refusal, so this much is read and dropped. */
    MOST_DRAINED = 64 << 20,
    CLIENT_CHECK_NANOSECONDS = 50000000,
    HEARTBEAT_MILLISECONDS = 1000
};

typedef struct exchange {
    twi_server *server;
    struct MHD_Connection *connection;
    tw_request request;
    tw_reply reply; /* a status before the call means that the request was refused */
    twi_spool in, out;
    uint64_t body_limit, drained;
    uint64_t began, checked; /* nanoseconds */
    size_t events_sent;      /* bytes of reply.body, which buffers the event stream */
    char method[16];
    char target[];
} exchange;

void *twi_exchange_begin(void *server, const char *target, struct MHD_Connection *connection) {
    size_t size = strlen(target) + 1;
    exchange *e = calloc(1, sizeof *e + size);
    if (e) {
        e->server = server;
        e->connection = connection;
        e->in.folder = e->out.folder = e->server->folder;
        e->began = e->checked = twi_nanoseconds();
        memcpy(e->target, target, size);
        e->server->exchanges++;
    }
    return e;
}

/* ---- Calling the service ---- */

static tw_status read_body(void *user, void *buffer, size_t capacity, size_t *size) {
    FILE *file = ((exchange *)user)->in.file;
    *size = fread(buffer, 1, capacity, file);
    return ferror(file) ? tw_fail(TW_IO, "cannot read the spooled body") : TW_OK;
}

static tw_status write_reply(void *user, const void *data, size_t size) {
    return twi_spool_write(&((exchange *)user)->out, data, size);
}

static bool is_client_there(void *user, int64_t done, int64_t total) {
    (void)done, (void)total;
    exchange *e = user;
    uint64_t now = twi_nanoseconds();
    if (now - e->checked < CLIENT_CHECK_NANOSECONDS) {
        return true;
    }
    e->checked = now;
    char byte;
    int socket =
        MHD_get_connection_info(e->connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    ssize_t size = recv(socket, &byte, 1, MSG_PEEK | MSG_DONTWAIT);
    return size > 0 || (size < 0 && (errno == EAGAIN || errno == EINTR));
}

static void describe_request(exchange *e, const char *method) {
    (void)snprintf(e->method, sizeof e->method, "%s", method);
    const char *authorization = twi_header(e->connection, "Authorization");
    bool is_bearer = authorization && strncasecmp(authorization, "Bearer ", 7) == 0;
    e->request = (tw_request){
        .method = strcmp(method, "HEAD") == 0 ? "GET" : e->method,
        .target = e->target,
        .token = is_bearer ? authorization + 7 + strspn(authorization + 7, " ") : NULL,
        .as_owner = !authorization && e->server->options.no_auth,
        .idempotency_key = twi_header(e->connection, "Idempotency-Key"),
        .last_event_id = twi_header(e->connection, "Last-Event-ID"),
        .write = write_reply,
        .progress = is_client_there,
        .user = e,
    };
}

static void call_service(exchange *e) {
    tw_status status = twi_spool_rewind(&e->in); /* first, as it may move the bytes to the file */
    e->request.body = e->in.bytes.data;
    e->request.body_size = e->in.bytes.size;
    e->request.read = e->in.file ? read_body : NULL;
    if (status == TW_OK) {
        e->server->calls++;
        if (tw_service_call(e->server->service, &e->request, &e->reply) == TW_OK) {
            status = twi_spool_rewind(&e->out);
        }
        e->server->calls--;
    }
    if (status != TW_OK) {
        tw_reply_error(&e->reply, status);
    }
    twi_spool_free(&e->in);
}

/* ---- Replying ---- */

/* The connection's timeout is for a client that does not read, so it rests while we wait. */
static tw_status await_events(exchange *e, tw_bytes *text) {
    MHD_set_connection_option(e->connection, MHD_CONNECTION_OPTION_TIMEOUT, 0u);
    tw_status status = tw_events_next(e->reply.events, HEARTBEAT_MILLISECONDS, text);
    MHD_set_connection_option(e->connection, MHD_CONNECTION_OPTION_TIMEOUT,
                              (unsigned)e->server->options.timeout);
    /* Only a write finds out that a client has gone, so silence is filled with comments. */
    return status == TW_OK && text->size == 0 ? tw_bytes_append(text, ":\n\n", 3) : status;
}

static ssize_t next_events(void *user, uint64_t position, char *buffer, size_t capacity) {
    (void)position;
    exchange *e = user;
    tw_bytes *text = &e->reply.body;
    if (e->events_sent == text->size) {
        e->events_sent = text->size = 0;
        if (await_events(e, text) != TW_OK) {
            return MHD_CONTENT_READER_END_OF_STREAM;
        }
    }
    size_t size = twi_min(capacity, text->size - e->events_sent);
    memcpy(buffer, text->data + e->events_sent, size);
    e->events_sent += size;
    return (ssize_t)size;
}

static struct MHD_Response *make_response(exchange *e) {
    if (e->reply.events) {
        return MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, 16384, next_events, e, NULL);
    }
    if (e->reply.status == 200 && e->out.file) {
        int file = dup(fileno(e->out.file));
        return file < 0 ? NULL : MHD_create_response_from_fd64(e->out.size, file);
    }
    tw_bytes *body = e->reply.status == 200 ? &e->out.bytes : &e->reply.body;
    return MHD_create_response_from_buffer(body->size, body->data, MHD_RESPMEM_PERSISTENT);
}

static void add_headers(struct MHD_Response *response, const tw_reply *reply) {
    MHD_add_response_header(response, "Content-Type", reply->content_type);
    MHD_add_response_header(response, "Cache-Control", "no-store");
    MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
    if (strncmp(reply->content_type, "text/html", 9) == 0) {
        MHD_add_response_header(
            response, "Content-Security-Policy",
            "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src "
            "'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
            "require-trusted-types-for 'script'; trusted-types 'none'");
    }
    if (reply->warning) {
        MHD_add_response_header(response, "Tickwood-Warning", reply->warning);
    }
    if (reply->events) {
        MHD_add_response_header(response, "X-Accel-Buffering", "no");
    }
    if (reply->status == 401) {
        MHD_add_response_header(response, "WWW-Authenticate", "Bearer");
    } else if (reply->status == 405) {
        MHD_add_response_header(response, "Allow", reply->allow);
    } else if (reply->status == 429) {
        char seconds[24];
        (void)snprintf(seconds, sizeof seconds, "%" PRId64, reply->retry_after);
        MHD_add_response_header(response, "Retry-After", seconds);
    }
}

static enum MHD_Result respond(exchange *e) {
    struct MHD_Response *response = make_response(e);
    if (!response) {
        return MHD_NO;
    }
    add_headers(response, &e->reply);
    enum MHD_Result result = MHD_queue_response(e->connection, (unsigned)e->reply.status, response);
    MHD_destroy_response(response);
    return result;
}

/* ---- Receiving ---- */

static void refuse_body(exchange *e) {
    tw_reply_error(&e->reply, tw_fail(TW_LIMIT, "the body is over the limit of %" PRIu64 " bytes",
                                      e->body_limit));
    e->reply.status = 413;
}

static enum MHD_Result admit(exchange *e, const char *method) {
    describe_request(e, method);
    const char *length_text = twi_header(e->connection, "Content-Length");
    uint64_t length = length_text ? strtoull(length_text, NULL, 10) : 0;
    tw_status status =
        twi_guard_request(&e->server->options, e->server->on_loopback, e->connection, e->target);
    if (status != TW_OK) {
        tw_reply_error(&e->reply, status);
    } else if (tw_service_admit(e->server->service, &e->request, &e->body_limit, &e->reply) ==
                   TW_OK &&
               length > e->body_limit) {
        refuse_body(e);
    }
    bool is_waiting = twi_header(e->connection, "Expect") != NULL;
    return e->reply.status != 0 && (is_waiting || length > MOST_DRAINED) ? respond(e) : MHD_YES;
}

static enum MHD_Result receive(exchange *e, const char *data, size_t size) {
    if (e->reply.status == 0 && size > e->body_limit - e->in.size) {
        refuse_body(e);
    }
    if (e->reply.status != 0) {
        twi_spool_free(&e->in);
        e->drained += size;
        return e->drained > MOST_DRAINED ? MHD_NO : MHD_YES;
    }
    tw_status status = twi_spool_write(&e->in, data, size);
    if (status != TW_OK) {
        tw_reply_error(&e->reply, status);
    }
    return MHD_YES;
}

enum MHD_Result twi_exchange_advance(void *server, struct MHD_Connection *connection,
                                     const char *path, const char *method, const char *version,
                                     const char *data, size_t *size, void **context) {
    (void)server, (void)connection, (void)path, (void)version;
    exchange *e = *context;
    if (!e) {
        return MHD_NO;
    }
    if (!e->request.method) {
        return admit(e, method);
    }
    if (*size > 0) {
        size_t received = *size;
        *size = 0;
        return receive(e, data, received);
    }
    if (e->reply.status == 0) {
        call_service(e);
    }
    return respond(e);
}

/* ---- Logging ---- */

/* Leaves only visible ASCII, and hides a token that was put where a name belongs. */
static const char *made_safe(char *text) {
    for (char *at = text; *at; at++) {
        if (*at <= ' ' || *at > '~') {
            *at = '?';
        }
        size_t digits = strncmp(at, "tw_", 3) == 0 ? strspn(at + 3, "0123456789abcdef") : 0;
        if (digits >= 32) {
            memset(at + 3, '*', digits);
        }
    }
    return text;
}

static void log_exchange(exchange *e) {
    int64_t now = twi_wall_milliseconds();
    time_t seconds = (time_t)(now / 1000);
    struct tm utc;
    char date[24];
    (void)strftime(date, sizeof date, "%Y-%m-%dT%H:%M:%S", gmtime_r(&seconds, &utc));
    e->target[twi_min(strcspn(e->target, "?"), 256)] = '\0';
    uint64_t size = e->reply.status == 200 ? e->out.size : e->reply.body.size;
    (void)fprintf(e->server->options.log, "%s.%03ldZ %s %s %s %d %" PRIu64 "B %" PRIu64 "us\n",
                  date, (long)(now % 1000), e->reply.actor[0] ? e->reply.actor : "-",
                  e->method[0] ? made_safe(e->method) : "-", made_safe(e->target), e->reply.status,
                  size, (twi_nanoseconds() - e->began) / 1000);
    (void)fflush(e->server->options.log);
}

void twi_exchange_end(void *server, struct MHD_Connection *connection, void **context,
                      enum MHD_RequestTerminationCode reason) {
    (void)server, (void)connection, (void)reason;
    exchange *e = *context;
    if (!e) {
        return;
    }
    if (e->server->options.log) {
        log_exchange(e);
    }
    twi_spool_free(&e->in);
    twi_spool_free(&e->out);
    tw_reply_free(&e->reply);
    e->server->exchanges--;
    free(e);
    *context = NULL;
}
