/* Neither libcurl's account of a failure nor the server's goes into a message, since those quote
 * the host, the region and the key's id. */
#include "store/s3/request.h"

#include <curl/curl.h>
#include <stdio.h>
#include <strings.h>

#include "base/platform.h"
#include "store/s3/url.h"
#include "tickwood/interrupt.h"

enum {
    POLL_MILLISECONDS = 50,
    FIRST_PAUSE_MILLISECONDS = 100, /* before the second try; each later one doubles */
    TRIES = 5,
    HURRIED_TRIES = 2,
    SILENCE_SECONDS = 20,
    HURRIED_SILENCE_SECONDS = 3,
    SILENT_TRY = 3, /* what a try counts as if it ends in silence */
    SHORT_MESSAGE = 1 << 16,
    BUFFER_SIZE = 512 << 10
};

static const uint64_t millisecond = 1000000;

/* ---- Clients ---- */

static tw_status examine_endpoint(twi_s3 *s3) {
    twi_url_facts facts;
    TW_TRY(twi_examine_url(s3->settings->endpoint, &facts));
    if (!facts.is_web || facts.has_extras) {
        return tw_fail(TW_INVALID, "AWS_ENDPOINT_URL_S3 or AWS_ENDPOINT_URL is not an address such "
                                   "as http://127.0.0.1:9000, without a user or a query");
    }
    s3->is_loopback = facts.is_loopback;
    return TW_OK;
}

tw_status twi_open_s3(twi_s3 *s3, const char *url, const twi_s3_settings *settings) {
    *s3 = (twi_s3){.settings = settings};
    TW_TRY(twi_parse_s3_location(url, &s3->location));
    if (curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK) {
        return tw_fail(TW_IO, "libcurl cannot start");
    }
    s3->transfers = curl_multi_init();
    if (!s3->transfers) {
        curl_global_cleanup();
        return twi_no_memory();
    }
    if (settings->endpoint[0]) {
        TW_TRY(examine_endpoint(s3));
    }
    twi_writer address = {.bytes = &s3->address};
    twi_put_s3_address(&address, settings, s3->location.bucket);
    return address.status;
}

void twi_close_s3(twi_s3 *s3) {
    if (s3->transfers) {
        curl_multi_cleanup(s3->transfers);
        curl_global_cleanup();
        s3->transfers = NULL;
    }
    tw_bytes_free(&s3->address);
}

/* ---- XML, as far as S3's replies need ---- */

/* Appends one character of an element's text, and gives the number of bytes that it took. */
static size_t unescape(const char *xml, char *text) {
    static const char *const entities[][2] = {{"&quot;", "\""}, {"&#34;", "\""}, {"&amp;", "&"}};
    for (size_t i = 0; *xml == '&' && i < TWI_LENGTH(entities); i++) {
        if (strncmp(xml, entities[i][0], strlen(entities[i][0])) == 0) {
            *text = entities[i][1][0];
            return strlen(entities[i][0]);
        }
    }
    *text = *xml;
    return 1;
}

const char *twi_take_xml(const char *xml, const char *name, char *text, size_t room) {
    char opening[64];
    snprintf(opening, sizeof opening, "<%s>", name);
    text[0] = '\0';
    xml = xml ? strstr(xml, opening) : NULL;
    if (!xml) {
        return NULL;
    }
    xml += strlen(opening);
    size_t size = 0;
    while ((unsigned char)*xml >= ' ' && *xml != '<' && size + 1 < room) {
        xml += unescape(xml, &text[size++]);
    }
    text[size] = '\0';
    return *xml == '<' ? xml : NULL;
}

/* ---- One try ---- */

typedef struct exchange {
    twi_s3 *s3;
    twi_s3_request *request;
    CURL *curl;
    struct curl_slist *headers;
    tw_bytes text;
    tw_bytes *reply;
    tw_status status; /* of the callback that failed */
    CURLcode result;
    long http_status;
    char code[48]; /* S3's name for the error, if the reply is one */
} exchange;

static tw_status fail_as(const exchange *x, tw_status status, const char *reason) {
    const twi_s3_request *request = x->request;
    bool reads = strcmp(request->method, "GET") == 0 || strcmp(request->method, "HEAD") == 0;
    return tw_fail(status, "cannot %s %s/%s: %s", reads ? "read" : "write", x->s3->location.url,
                   request->key ? request->key : "", reason);
}

static size_t on_body(char *data, size_t one, size_t count, void *user) {
    exchange *x = user;
    size_t size = one * count;
    x->s3->received += size;
    if (size > twi_max(x->request->most, SHORT_MESSAGE) - x->reply->size) {
        x->status = fail_as(x, TW_CORRUPT, "it is longer than it should be");
    } else {
        x->status = tw_bytes_append(x->reply, data, size);
    }
    return x->status == TW_OK ? size : 0;
}

static void take_label(const char *line, size_t size, const char *name, twi_s3_label *label) {
    size_t start = strlen(name);
    if (size < start || strncasecmp(line, name, start) != 0) {
        return;
    }
    size_t length = 0;
    for (size_t i = start; i < size && length + 1 < sizeof label->text; i++) {
        if (line[i] > ' ') {
            label->text[length++] = line[i];
        }
    }
    label->text[length] = '\0';
}

static size_t on_header(char *line, size_t one, size_t size, void *user) {
    twi_s3_request *request = user;
    take_label(line, size, "ETag:", &request->etag);
    take_label(line, size, TWI_S3_MARK_HEADER ":", &request->mark);
    return one * size;
}

/* The text for an option, good until the next; NULL without memory. */
static const char *join(exchange *x, const char *start, const char *middle, const char *end) {
    twi_writer out = {.bytes = &x->text};
    x->text.size = 0;
    twi_print(&out, "%s%s%s", start, middle, end);
    return out.status == TW_OK ? (const char *)x->text.data : NULL;
}

static tw_status add_header(exchange *x, const char *name, const char *value) {
    if (!value || !*value) {
        return TW_OK;
    }
    const char *line = join(x, name, ": ", value);
    struct curl_slist *longer = line ? curl_slist_append(x->headers, line) : NULL;
    if (!longer) {
        return twi_no_memory();
    }
    x->headers = longer;
    return TW_OK;
}

static tw_status set_text(exchange *x, CURLoption option, const char *text) {
    CURLcode result = text ? curl_easy_setopt(x->curl, option, text) : CURLE_OUT_OF_MEMORY;
    if (result == CURLE_OUT_OF_MEMORY) {
        return twi_no_memory();
    }
    return result == CURLE_OK ? TW_OK : fail_as(x, TW_UNSUPPORTED, curl_easy_strerror(result));
}

static tw_status set_target(exchange *x) {
    const twi_s3_request *request = x->request;
    twi_writer url = {.bytes = &x->text};
    x->text.size = 0;
    twi_print(&url, "%s/", (const char *)x->s3->address.data);
    if (request->key) {
        twi_print(&url, "%s%s", x->s3->location.prefix, request->key);
    }
    if (request->query) {
        twi_print(&url, "?%s", request->query);
    }
    TW_TRY(url.status);
    TW_TRY(set_text(x, CURLOPT_URL, (const char *)x->text.data));
    if (x->s3->is_loopback) {
        TW_TRY(set_text(x, CURLOPT_PROXY, ""));
    }
    return set_text(x, CURLOPT_CUSTOMREQUEST, request->method);
}

/* The signature leaves the body out. A checksum of it is among the headers, which it covers. */
static tw_status set_keys(exchange *x) {
    const twi_s3_settings *settings = x->s3->settings;
    TW_TRY(set_text(x, CURLOPT_AWS_SIGV4, join(x, "aws:amz:", settings->region, ":s3")));
    TW_TRY(set_text(x, CURLOPT_USERNAME, settings->key_id));
    TW_TRY(set_text(x, CURLOPT_PASSWORD, settings->secret));
    if (settings->ca_bundle[0]) {
        TW_TRY(set_text(x, CURLOPT_CAINFO, settings->ca_bundle));
    }
    TW_TRY(add_header(x, "x-amz-content-sha256", "UNSIGNED-PAYLOAD"));
    return add_header(x, "x-amz-security-token", settings->session_token);
}

static tw_status prepare(exchange *x) {
    CURL *curl = x->curl;
    twi_s3_request *request = x->request;
    TW_TRY(set_target(x));
    TW_TRY(set_keys(x));
    TW_TRY(set_text(x, CURLOPT_USERAGENT, "tickwood/" TW_VERSION));
    for (size_t i = 0; i < TWI_S3_HEADERS; i++) {
        TW_TRY(add_header(x, request->headers[i].name, request->headers[i].value));
    }
    if (strcmp(request->method, "PUT") == 0 || strcmp(request->method, "POST") == 0) {
        TW_TRY(add_header(x, "content-type", "application/octet-stream"));
        curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)request->body_size);
        curl_easy_setopt(curl, CURLOPT_POSTFIELDS, request->body ? request->body : "");
    } else if (strcmp(request->method, "HEAD") == 0) {
        curl_easy_setopt(curl, CURLOPT_NOBODY, 1L);
    }
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, x->headers);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_BUFFERSIZE, (long)BUFFER_SIZE);
    curl_easy_setopt(curl, CURLOPT_UPLOAD_BUFFERSIZE, (long)BUFFER_SIZE);
    curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, on_header);
    curl_easy_setopt(curl, CURLOPT_HEADERDATA, request);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_body);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, x);
    return TW_OK;
}

static uint64_t bytes_sent(const exchange *x) {
    curl_off_t sent = 0;
    curl_easy_getinfo(x->curl, CURLINFO_SIZE_UPLOAD_T, &sent);
    return (uint64_t)sent;
}

/* A transfer may take as long as it likes, while bytes keep moving. */
static tw_status await_reply(exchange *x) {
    CURLM *transfers = x->s3->transfers;
    uint64_t moved = 0, last_heard = twi_nanoseconds();
    int running = 1;
    while (curl_multi_perform(transfers, &running) == CURLM_OK && running) {
        uint64_t seconds = x->s3->is_hurried ? HURRIED_SILENCE_SECONDS : SILENCE_SECONDS;
        if (bytes_sent(x) + x->reply->size != moved) {
            moved = bytes_sent(x) + x->reply->size;
            last_heard = twi_nanoseconds();
        } else if (twi_nanoseconds() - last_heard > seconds * 1000 * millisecond) {
            x->result = CURLE_OPERATION_TIMEDOUT;
            return TW_OK;
        }
        TW_TRY(tw_check_interrupt());
        curl_multi_poll(transfers, NULL, 0, POLL_MILLISECONDS, NULL);
    }
    int others = 0;
    const CURLMsg *end = curl_multi_info_read(transfers, &others);
    x->result = end ? end->data.result : CURLE_FAILED_INIT;
    return x->result == CURLE_OUT_OF_MEMORY ? twi_no_memory() : x->status;
}

/* The end of an upload in parts may fail after its 200 has been sent. */
static void find_code(exchange *x) {
    x->code[0] = '\0';
    if (x->http_status >= 300 || strcmp(x->request->method, "POST") == 0) {
        const char *error = strstr((const char *)x->reply->data, "<Error>");
        twi_take_xml(error, "Code", x->code, sizeof x->code);
        x->code[strspn(x->code, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ")] = '\0';
        if (error && !x->code[0]) {
            strcpy(x->code, "UnknownError");
        }
    }
}

/* Fails only for reasons of this side. What the other side did is left in the exchange. */
static tw_status try_once(exchange *x) {
    x->reply->size = 0;
    x->request->etag = x->request->mark = (twi_s3_label){""};
    if (curl_multi_add_handle(x->s3->transfers, x->curl) != CURLM_OK) {
        return twi_no_memory();
    }
    tw_status status = await_reply(x);
    curl_easy_getinfo(x->curl, CURLINFO_RESPONSE_CODE, &x->http_status);
    x->s3->requests++;
    x->s3->sent += bytes_sent(x);
    curl_multi_remove_handle(x->s3->transfers, x->curl);
    TW_TRY(status);
    TW_TRY(tw_bytes_append(x->reply, "", 1));
    x->reply->size--;
    find_code(x);
    return TW_OK;
}

/* ---- What came of it ---- */

static bool has_code(const exchange *x, const char *code) {
    return strcmp(x->code, code) == 0;
}

/* A server that refuses an upload may hang up as soon as it has said why. */
static bool was_answered(const exchange *x) {
    return x->result == CURLE_OK || x->http_status >= 300;
}

static bool lacks_trust(const exchange *x) {
    return x->result == CURLE_PEER_FAILED_VERIFICATION || x->result == CURLE_SSL_CACERT_BADFILE;
}

static bool may_pass(const exchange *x) {
    if (!was_answered(x)) {
        return !lacks_trust(x);
    }
    if (x->http_status < 300) {
        return x->code[0] && !has_code(x, "PreconditionFailed");
    }
    return x->http_status == 409 || x->http_status == 429 || has_code(x, "RequestTimeout") ||
           (x->http_status >= 500 && x->http_status != 501);
}

static const char *advice_for(const exchange *x) {
    if (x->http_status == 301 || has_code(x, "AuthorizationHeaderMalformed")) {
        return "; is AWS_REGION the bucket's region?";
    }
    if (has_code(x, "RequestTimeTooSkewed")) {
        return "; is this machine's clock right?";
    }
    if (x->http_status == 403 || has_code(x, "ExpiredToken") || has_code(x, "InvalidToken")) {
        return "; check AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_SESSION_TOKEN";
    }
    return "";
}

static tw_status judge(const exchange *x) {
    if (!was_answered(x)) {
        return tw_fail(TW_IO, "cannot reach %s: %s%s", x->s3->location.url,
                       curl_easy_strerror(x->result),
                       lacks_trust(x) ? "; AWS_CA_BUNDLE names the certificates to trust" : "");
    }
    if (x->http_status / 100 == 2 && !x->code[0]) {
        return TW_OK;
    }
    if (has_code(x, "NoSuchBucket")) {
        return tw_fail(TW_INVALID, "there is no bucket \"%s\", and Tickwood creates none",
                       x->s3->location.bucket);
    }
    if (x->http_status == 412 || has_code(x, "PreconditionFailed")) {
        return fail_as(x, TW_EXISTS, "someone else has written it");
    }
    if (x->http_status == 404) {
        return fail_as(x, TW_NOT_FOUND, "it is not there");
    }
    char reason[256];
    snprintf(reason, sizeof reason, "the bucket answered %ld%s%s%s", x->http_status,
             x->code[0] ? " " : "", x->code, advice_for(x));
    return fail_as(x, x->http_status == 403 ? TW_FORBIDDEN : TW_IO, reason);
}

/* The clock's last digits keep many writers from all coming back at once. */
static tw_status pause_after(int failures) {
    uint64_t longest = (FIRST_PAUSE_MILLISECONDS * millisecond) << (failures - 1);
    uint64_t now = twi_nanoseconds(), end = now + longest / 2 + now % (longest / 2);
    for (; now < end; now = twi_nanoseconds()) {
        TW_TRY(tw_check_interrupt());
        twi_sleep(twi_min(end - now, POLL_MILLISECONDS * millisecond));
    }
    return TW_OK;
}

static tw_status keep_trying(exchange *x) {
    TW_TRY(tw_check_interrupt());
    TW_TRY(prepare(x));
    for (int failures = 0;;) {
        TW_TRY(try_once(x));
        failures += x->result == CURLE_OPERATION_TIMEDOUT ? SILENT_TRY : 1;
        if (!may_pass(x) || failures >= (x->s3->is_hurried ? HURRIED_TRIES : TRIES)) {
            return judge(x);
        }
        TW_TRY(pause_after(failures));
    }
}

tw_status twi_send_to_s3(twi_s3 *s3, twi_s3_request *request) {
    tw_bytes unwanted = {0};
    exchange x = {s3, request, curl_easy_init(),
                  .reply = request->reply ? request->reply : &unwanted};
    tw_status status = x.curl ? keep_trying(&x) : twi_no_memory();
    curl_easy_cleanup(x.curl);
    curl_slist_free_all(x.headers);
    tw_bytes_free(&x.text);
    tw_bytes_free(&unwanted);
    return status;
}
