/* An input is a few requests, with a line of "---" between them. Each is a line of
 * "METHOD TARGET [TOKEN [IDEMPOTENCY_KEY]]", and then its body. With no token it is the owner's,
 * and "new" is the token that was last created. The service starts with one durable world, "w".
 *
 * "DAMAGE TABLE COLUMN" is not a request: it restarts the service with the body in that column of
 * the service's own records. */
#define _XOPEN_SOURCE 700 /* NOLINT(bugprone-reserved-identifier): for nftw */

#include <ftw.h>
#include <jansson.h>
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "fuzz/fuzz.h"
#include "tickwood/service.h"

enum { MOST_REQUESTS = 8, MOST_PROGRESS = 8 };

static const char first_world[] =
    "{\"name\": \"w\", \"model\": {\"params\": {\"dt\": 0.5}, \"components\": {\"Frozen\": {},"
    " \"Position\": {\"x\": \"f64\", \"y\": \"f32\"}, \"Person\": {\"name\": \"text\","
    " \"age\": \"u8\", \"friends\": \"entity[]\", \"marks\": \"i16[2]\"}},"
    " \"spawn\": [{\"count\": 3, \"with\": [\"Position\", \"Person\"]}],"
    " \"processors\": [{\"name\": \"move\", \"do\": \"position.x += dt\"}],"
    " \"metrics\": {\"far\": \"max(position.x)\"}}}";

static char folder[64];
static tw_service *service;
static bool is_damaged;
static char new_token[TW_TOKEN_SIZE];

static int64_t fixed_clock(void *user TW_I_UNUSED) {
    return 1700000000000;
}

static void post(const char *target, const char *body) {
    tw_reply reply = {0};
    tw_request request = {"POST", target, .as_owner = true, .body = body,
                          .body_size = strlen(body)};
    assert_ok(tw_service_call(service, &request, &reply));
    tw_reply_free(&reply);
}

static tw_status open_service(void) {
    tw_service_options options = {.limits = {.memory = 2 << 20}, .clock = fixed_clock};
    return tw_service_open(folder, &options, &service);
}

static void start_service(void) {
    const char *parent = access("/dev/shm", W_OK) == 0 ? "/dev/shm" : "/tmp"; /* syncs are slow */
    snprintf(folder, sizeof folder, "%s/tickwood-fuzz-XXXXXX", parent);
    assert_non_null(mkdtemp(folder));
    assert_ok(open_service());
    post("/worlds", first_world);
    post("/worlds/w/run", "{\"num_steps\": 2}");
    new_token[0] = '\0';
    is_damaged = false;
}

static int remove_path(const char *path, const struct stat *info TW_I_UNUSED, int kind TW_I_UNUSED,
                       struct FTW *walk TW_I_UNUSED) {
    return remove(path);
}

static void stop_service(void) {
    assert_ok(tw_service_close(&service));
    if (folder[0]) {
        assert_int_equal(nftw(folder, remove_path, 8, FTW_DEPTH | FTW_PHYS), 0);
        folder[0] = '\0';
    }
}

void fuzz_set_up(void) {
    assert_int_equal(atexit(stop_service), 0);
}

/* A request may rightly ask for years of work, so this client soon goes away. */
static bool keep_waiting(void *calls, int64_t done TW_I_UNUSED, int64_t total TW_I_UNUSED) {
    return ++*(int *)calls < MOST_PROGRESS;
}

static void check_json(const tw_reply *reply) {
    json_error_t error;
    json_t *json = json_loadb((const char *)reply->body.data, reply->body.size,
                              JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, &error);
    if (!json) {
        fail_msg("%s in %s", error.text, (const char *)reply->body.data);
    }
    assert_true(reply->status == 200 || json_string_length(json_object_get(json, "detail")) > 0);
    const char *token = json_string_value(json_object_get(json, "token"));
    if (token) {
        snprintf(new_token, sizeof new_token, "%s", token);
    }
    json_decref(json);
}

static void check_reply(tw_status status, const tw_reply *reply) {
    assert_int_equal(status == TW_OK, reply->status == 200);
    if (is_damaged) {
        return; /* records are given back as they were found */
    }
    if (reply->status == 500) {
        fail_msg("%s", (const char *)reply->body.data);
    }
    if (reply->events) {
        tw_bytes text = {0};
        assert_ok(tw_events_next(reply->events, 0, &text));
        tw_bytes_free(&text);
    } else if (strcmp(reply->content_type, "application/json") == 0) {
        check_json(reply);
    }
}

static void damage(char *line, const char *value) {
    const char *table = next_part(&line, " ");
    if (!line || (strncmp(table, "service_", 8) != 0 && strcmp(table, "store_notes") != 0)) {
        return;
    }
    is_damaged = true;
    assert_ok(tw_service_close(&service));
    char *path = sqlite3_mprintf("%s/catalog.sqlite", folder);
    char *sql = sqlite3_mprintf("UPDATE \"%w\" SET \"%w\" = %Q", table, line, value);
    sqlite3 *db;
    assert_int_equal(sqlite3_open(path, &db), SQLITE_OK);
    sqlite3_exec(db, sql, NULL, NULL, NULL); /* there may be no such column */
    sqlite3_close(db);
    sqlite3_free(sql);
    sqlite3_free(path);
    assert_int_not_equal(open_service(), TW_NO_MEMORY);
}

/* True if it may have changed something. */
static bool send_request(char *line, const char *body) {
    int calls = 0;
    tw_request request = {
        .method = next_part(&line, " "), .progress = keep_waiting, .user = &calls};
    request.target = line ? next_part(&line, " ") : "";
    const char *token = next_part(&line, " ");
    request.token = token && strcmp(token, "new") == 0 ? new_token : token;
    request.as_owner = !token;
    request.idempotency_key = line;
    request.body_size = body ? strlen(body) : 0;
    uint8_t *copy = exact_copy(body, request.body_size);
    request.body = copy;
    tw_reply reply = {0};
    tw_status status = tw_service_call(service, &request, &reply);
    check_reply(status, &reply);
    tw_reply_free(&reply);
    free(copy);
    return strcmp(request.method, "GET") != 0 && (status == TW_OK || calls > 0);
}

/* Starting the service is slow, so one that is as it started serves the next input too. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (!service) {
        start_service();
    }
    char *text = text_copy(data, size), *rest = text;
    bool changed = false;
    for (int i = 0; service && rest && i < MOST_REQUESTS; i++) {
        char *body = next_part(&rest, "\n---\n"), *line = next_part(&body, "\n");
        if (strncmp(line, "DAMAGE ", 7) == 0) {
            damage(line + 7, body);
        } else {
            changed |= send_request(line, body);
        }
    }
    if (changed || is_damaged) {
        stop_service();
    }
    free(text);
    return 0;
}
