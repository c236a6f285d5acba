#include "http/client.h"

#include <curl/curl.h>
#include <jansson.h>
#include <stdlib.h>
#include <strings.h>

#include "base/error.h"

enum { CONNECT_SECONDS = 10, POLL_MILLISECONDS = 100, MOST_ERROR_BYTES = 1 << 16 };

struct twi_client {
    CURLM *transfers; /* keeps the connection between calls */
    tw_bytes url;     /* without a slash at the end, or a password */
    bool is_loopback;
};

typedef struct transfer {
    CURL *curl;
    const tw_request *request;
    tw_reply *reply;
    tw_status status; /* of the callback that failed */
    tw_bytes url;
    struct curl_slist header;
    char error[CURL_ERROR_SIZE];
} transfer;

const char *twi_client_url(const twi_client *client) {
    return (const char *)client->url.data;
}

static tw_status set_url(twi_client *client, const char *text) {
    twi_url_facts facts;
    TW_TRY(twi_examine_url(text, &facts));
    client->is_loopback = facts.is_loopback;
    if (facts.has_extras) {
        return tw_fail(TW_INVALID, "a server's address has no user, password, query or fragment");
    }
    if (!facts.is_web) {
        return tw_fail(TW_INVALID, "'%s' is not an address such as http://127.0.0.1:8000", text);
    }
    size_t length = strlen(text);
    while (text[length - 1] == '/') {
        length--;
    }
    twi_writer writer = {.bytes = &client->url};
    twi_print(&writer, "%.*s", (int)length, text);
    return writer.status;
}

tw_status twi_client_open(const char *url, twi_client **client) {
    if (curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK) {
        return tw_fail(TW_IO, "libcurl cannot start");
    }
    *client = twi_alloc_zeroed(NULL, sizeof **client);
    if (!*client) {
        curl_global_cleanup();
        return twi_no_memory();
    }
    (*client)->transfers = curl_multi_init();
    tw_status status = (*client)->transfers ? set_url(*client, url) : twi_no_memory();
    if (status != TW_OK) {
        twi_client_close(client);
    }
    return status;
}

void twi_client_close(twi_client **client) {
    if (*client) {
        curl_multi_cleanup((*client)->transfers);
        tw_bytes_free(&(*client)->url);
        twi_free(NULL, *client, sizeof **client);
        *client = NULL;
        curl_global_cleanup();
    }
}

static size_t send_piece(char *buffer, size_t one, size_t capacity, void *user) {
    transfer *call = user;
    size_t size = 0;
    call->status = call->request->read(call->request->user, buffer, one * capacity, &size);
    return call->status == TW_OK ? size : CURL_READFUNC_ABORT;
}

static int http_status(const transfer *call) {
    long status = 0;
    curl_easy_getinfo(call->curl, CURLINFO_RESPONSE_CODE, &status);
    return (int)status;
}

static size_t receive_piece(char *data, size_t one, size_t count, void *user) {
    transfer *call = user;
    size_t size = one * count;
    bool is_success = http_status(call) == 200;
    if (is_success && call->request->write) {
        call->status = call->request->write(call->request->user, data, size);
    } else if (is_success || call->reply->body.size < MOST_ERROR_BYTES) {
        call->status = tw_bytes_append(&call->reply->body, data, size);
    }
    return call->status == TW_OK ? size : 0;
}

static tw_status check_token(const char *token) {
    for (const char *c = token; c && *c; c++) {
        if (*c <= ' ' || *c > '~') {
            return tw_fail(TW_UNAUTHORIZED, "the token has a character that no token has");
        }
    }
    return TW_OK;
}

static size_t on_header(char *line, size_t one, size_t size, void *user) {
    static const char name[] = "Tickwood-Warning: ";
    tw_reply *reply = user;
    size_t start = strlen(name);
    if (!reply->warning && size >= start + 2 && strncasecmp(line, name, start) == 0) {
        reply->warning = strndup(line + start, size - start - 2); /* without the line's end */
    }
    return one * size;
}

static void set_options(const twi_client *client, transfer *call) {
    CURL *curl = call->curl;
    const tw_request *request = call->request;
    curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, request->method);
    curl_easy_setopt(curl, CURLOPT_PATH_AS_IS, 1L);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "tickwood/" TW_VERSION);
    curl_easy_setopt(curl, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_SECONDS);
    curl_easy_setopt(curl, CURLOPT_TCP_KEEPALIVE, 1L); /* a run may be silent for hours */
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, call->error);
    curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, on_header);
    curl_easy_setopt(curl, CURLOPT_HEADERDATA, call->reply);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, receive_piece);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, call);
    if (client->is_loopback) {
        curl_easy_setopt(curl, CURLOPT_PROXY, ""); /* $http_proxy must not get the token */
    }
    if (request->read) {
        call->header.data = "Content-Type: application/octet-stream";
        curl_easy_setopt(curl, CURLOPT_POST, 1L);
        curl_easy_setopt(curl, CURLOPT_READFUNCTION, send_piece);
        curl_easy_setopt(curl, CURLOPT_READDATA, call);
    } else if (strcmp(request->method, "POST") == 0) {
        call->header.data = "Content-Type: application/json";
        curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)request->body_size);
        curl_easy_setopt(curl, CURLOPT_POSTFIELDS, request->body ? request->body : "");
    }
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, call->header.data ? &call->header : NULL);
}

static tw_status await_reply(const twi_client *client, transfer *call) {
    const tw_request *request = call->request;
    int running = 1;
    while (curl_multi_perform(client->transfers, &running) == CURLM_OK && running) {
        curl_multi_poll(client->transfers, NULL, 0, POLL_MILLISECONDS, NULL);
        if (request->progress && !request->progress(request->user, 0, 0)) {
            return tw_fail(TW_STOPPED, "stopped without waiting for the server's reply");
        }
    }
    TW_TRY(call->status);
    int others = 0;
    const CURLMsg *end = curl_multi_info_read(client->transfers, &others);
    CURLcode result = end ? end->data.result : CURLE_FAILED_INIT;
    /* A server that refuses an upload may hang up as soon as it has said why. */
    if (result == CURLE_OK || (http_status(call) >= 400 && call->reply->body.size > 0)) {
        return TW_OK;
    }
    return tw_fail(TW_IO, "no whole reply from the server at %s: %s", twi_client_url(client),
                   call->error[0] ? call->error : curl_easy_strerror(result));
}

static tw_status status_named(const char *code) {
#define STATUS(constant, name, sentence) constant,
    static const tw_status statuses[] = {TW_STATUSES(STATUS)};
    for (size_t i = 1; i < TWI_LENGTH(statuses); i++) {
        if (strcmp(code, tw_status_name(statuses[i])) == 0) {
            return statuses[i];
        }
    }
    return TW_FAILED;
}

static tw_status refusal(const twi_client *client, const tw_reply *reply) {
    json_t *error = json_loads((const char *)reply->body.data, 0, NULL);
    const char *detail = json_string_value(json_object_get(error, "detail"));
    const char *code = json_string_value(json_object_get(error, "code"));
    tw_status status = detail && code
                           ? tw_set_error(status_named(code), detail)
                           : tw_fail(TW_IO, "%s answered with status %d, and not as Tickwood does",
                                     twi_client_url(client), reply->status);
    const char *pointer = json_string_value(json_object_get(error, "pointer"));
    snprintf(twi_last_error()->path, sizeof twi_last_error()->path, "%s", pointer ? pointer : "");
    twi_last_error()->line = (size_t)json_integer_value(json_object_get(error, "line"));
    twi_last_error()->column = (size_t)json_integer_value(json_object_get(error, "column"));
    json_decref(error);
    return status;
}

static tw_status exchange(const twi_client *client, transfer *call) {
    twi_writer writer = {.bytes = &call->url};
    twi_print(&writer, "%s%s", twi_client_url(client), call->request->target);
    TW_TRY(writer.status);
    TW_TRY(check_token(call->request->token));
    set_options(client, call);
    if (curl_easy_setopt(call->curl, CURLOPT_URL, call->url.data) != CURLE_OK ||
        curl_easy_setopt(call->curl, CURLOPT_XOAUTH2_BEARER, call->request->token) != CURLE_OK ||
        curl_multi_add_handle(client->transfers, call->curl) != CURLM_OK) {
        return twi_no_memory();
    }
    tw_status status = await_reply(client, call);
    call->reply->status = http_status(call);
    curl_multi_remove_handle(client->transfers, call->curl);
    TW_TRY(status);

    TW_TRY(tw_bytes_append(&call->reply->body, "", 1));
    call->reply->body.size--;
    return call->reply->status == 200 ? TW_OK : refusal(client, call->reply);
}

tw_status twi_client_call(twi_client *client, const tw_request *request, tw_reply *reply) {
    transfer call = {.curl = curl_easy_init(), .request = request, .reply = reply};
    if (!call.curl) {
        return twi_no_memory();
    }
    reply->status = 0;
    reply->body.size = 0;
    free(reply->warning);
    reply->warning = NULL;
    tw_status status = exchange(client, &call);
    curl_easy_cleanup(call.curl);
    tw_bytes_free(&call.url);
    return status;
}
