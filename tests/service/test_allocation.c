/* One script of requests is played again and again on an empty folder. In play n, each request has
 * its nth allocation refused. It must succeed, or answer 507 and succeed when it is sent again; and
 * every reply, hashes and histories included, must be that of a play in which nothing was refused.
 *
 * To save time n grows in ever larger steps, unless TICKWOOD_EVERY_ALLOCATION is set. If it is
 * "ours", SQLite's allocations are still only sampled. */
#include <jansson.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/common.h"
#include "store/scratch.h"
#include "support/check.h"
#include "support/shortage.h"
#include "tickwood/service.h"

#define MODEL                                                                                      \
    "{'params': {'n': 2}, 'components': {'P': {'x': 'f64', 't': 'text'}},"                         \
    " 'spawn': {'count': 'n', 'with': 'P'}, 'processors': {'name': 'm', 'do': 'p.x += 1'},"        \
    " 'metrics': {'x': 'sum(p.x)'}}"
#define BATCH                                                                                      \
    "{'commands': [{'type': 'define_component', 'payload': {'name': 'Q', 'fields': {}}},"          \
    " {'type': 'spawn', 'payload': {'components': ['Q', {'P': {'t': 'hi'}}]}}]}"

/* JSON has ' in place of ". In a target, %s is the id in the reply before. */
static const struct {
    const char *method, *target, *body;
} script[] = {
    {"OPEN", NULL, NULL},
    {"POST", "/worlds", "{'name': 'w', 'model': " MODEL "}"},
    {"POST", "/worlds/w/commands/batch", BATCH},
    {"POST", "/worlds/w/commands", "{'type': 'despawn', 'payload': {'entity_id': 1}}"},
    {"DELETE", "/worlds/w/commands/%s", NULL},
    {"POST", "/worlds/w/step", NULL},
    {"POST", "/worlds/w/fork", "{'name': 'm', 'history': 'memory', 'params': {'n': 3}}"},
    {"POST", "/worlds/m/trajectories", "{'trajectory_id': 'a', 'tags': ['b']}"},
    {"POST", "/worlds/m/step", NULL},
    {"GET", "/worlds/m/trajectories", NULL},
    {"GET", "/worlds/m/history", NULL},
    {"POST", "/worlds/w/import", "p__x,p__t\n5,five\n"},
    {"POST", "/worlds/w/fork", "{'name': 'f', 'tick': 0}"},
    {"DELETE", "/worlds/f", NULL},
    {"POST", "/tokens", "{'name': 'kept', 'roles': ['viewer']}"},
    {"POST", "/tokens", "{'name': 'gone', 'roles': ['explorer'], 'world': 'w'}"},
    {"DELETE", "/tokens/gone", NULL},
    {"POST", "/worlds/w/commands", "{'type': 'despawn', 'payload': {'entity_id': 2}}"},
    {"CLOSE", NULL, NULL},
    {"OPEN", NULL, NULL},
    {"POST", "/worlds/w/step", NULL},
    {"POST", "/worlds/w/rollout", "{'seeds': [1], 'num_steps': 1, 'threads': 1}"},
    {"GET", "/worlds/w/metrics", NULL},
    {"GET", "/worlds/w/entities/3/trace", NULL},
    {"GET", "/worlds/w/state?tick=0", NULL},
    {"GET", "/worlds/w/model", NULL},
    {"GET", "/worlds/w/history", NULL},
    {"GET", "/worlds", NULL},
    {"GET", "/tokens", NULL},
    {"GET", "/audit", NULL},
    {"CLOSE", NULL, NULL},
};

/* Nothing here crashes, and waiting for the disk would take most of the time. SQLite calls these
 * too. */
int fsync(int fd TW_I_UNUSED) {
    return 0;
}

int fdatasync(int fildes TW_I_UNUSED) {
    return 0;
}

typedef struct player {
    char folder[256];
    bool has_keys; /* for idempotency */
    tw_service *service;
    tw_reply reply;
    char last_id[64];
    json_t *expected[TWI_LENGTH(script)];
} player;

static tw_status send_line(player *p, size_t line) {
    if (strcmp(script[line].method, "OPEN") == 0) {
        return tw_service_open(p->folder, NULL, &p->service);
    }
    if (strcmp(script[line].method, "CLOSE") == 0) {
        return tw_service_close(&p->service);
    }
    char target[128], key[24], body[512] = {0};
    snprintf(target, sizeof target, script[line].target, p->last_id);
    snprintf(key, sizeof key, "%zu", line);
    for (size_t i = 0; script[line].body && script[line].body[i]; i++) {
        body[i] = (char)(script[line].body[i] == '\'' ? '"' : script[line].body[i]);
    }
    tw_request request = {.method = script[line].method,
                          .target = target,
                          .as_owner = true,
                          .idempotency_key = p->has_keys ? key : NULL,
                          .body = body,
                          .body_size = strlen(body)};
    tw_reply_free(&p->reply); /* so that its memory is allocated anew */
    return tw_service_call(p->service, &request, &p->reply);
}

/* Ids, times and secrets differ from play to play. */
static void forget_what_varies(json_t *value) {
    static const char *const keys[] = {"created_at", "submitted_at", "time", "seconds", "token"};
    const char *key;
    size_t index;
    json_t *inner;
    for (size_t i = 0; i < TWI_LENGTH(keys); i++) {
        json_object_del(value, keys[i]);
    }
    if (json_string_length(value) == 36) {
        json_string_set(value, "an id");
    }
    json_object_foreach(value, key, inner) {
        forget_what_varies(inner);
    }
    json_array_foreach(value, index, inner) {
        forget_what_varies(inner);
    }
}

static void check_reply(player *p, size_t line, long nth) {
    json_t *reply = json_loadb((const char *)p->reply.body.data, p->reply.body.size, 0, NULL);
    const char *id = json_string_value(json_object_get(reply, "id"));
    snprintf(p->last_id, sizeof p->last_id, "%s", id ? id : "");
    forget_what_varies(reply);
    if (!p->expected[line]) {
        p->expected[line] = json_incref(reply);
    }
    if (!json_equal(reply, p->expected[line])) {
        fail_msg("%s %s with allocation %ld refused gave\n%s\nand not\n%s", script[line].method,
                 script[line].target, nth, json_dumps(reply, 0), json_dumps(p->expected[line], 0));
    }
    json_decref(reply);
}

/* A step can fail after its tick has run. It says so, or a retry with its key does; it is then not
 * run again, and the replies that follow check the tick. */
static bool has_run_anyway(tw_status status) {
    return (status == TW_NO_MEMORY && strstr(tw_error(), "ticks before it")) ||
           (status == TW_NO_MEMORY && strstr(tw_error(), "the world ran")) ||
           (status == TW_STOPPED && strstr(tw_error(), "began and did not finish"));
}

/* Tells whether anything was refused. */
static bool play(player *p, shortage_source source, long nth) {
    bool was_refused = false;
    for (size_t line = 0; line < TWI_LENGTH(script); line++) {
        const char *target = script[line].target;
        shortage_begin(source, nth, false);
        tw_status status = send_line(p, line);
        was_refused |= shortage_end();
        if (status == TW_NO_MEMORY && !has_run_anyway(status)) {
            assert_true(!target || p->reply.status == 507);
            status = send_line(p, line);
        }
        if (status != TW_OK && !has_run_anyway(status)) {
            fail_msg("%s %s with allocation %ld refused: %s", script[line].method,
                     target ? target : "", nth, tw_error());
        }
        if (status == TW_OK && target) {
            check_reply(p, line, nth);
        }
    }
    assert_int_equal(remove_tree(p->folder), 0);
    return was_refused;
}

/* Each step is longer than the last by about one part in `fineness`. */
static void play_all(const char *scratch, shortage_source source, bool has_keys, long fineness) {
    player p = {.has_keys = has_keys};
    snprintf(p.folder, sizeof p.folder, "%s/data", scratch);
    assert_false(play(&p, source, LONG_MAX));
    const char *every = getenv("TICKWOOD_EVERY_ALLOCATION");
    bool is_thorough = every && (source == SHORTAGE_OURS || strcmp(every, "ours") != 0);
    long nth = 0;
    while (play(&p, source, nth)) {
        nth += is_thorough ? 1 : 1 + nth / fineness;
    }
    assert_true(nth > 50);
    tw_reply_free(&p.reply);
    for (size_t line = 0; line < TWI_LENGTH(script); line++) {
        json_decref(p.expected[line]);
    }
}

static void a_request_without_memory_changes_nothing(void **state) {
    play_all(*state, SHORTAGE_OURS, false, 8);
}

static void one_with_a_key_is_carried_out_once(void **state) {
    play_all(*state, SHORTAGE_OURS, true, 2);
}

static void so_is_one_in_which_sqlite_has_no_memory(void **state) {
    play_all(*state, SHORTAGE_SQLITE, true, 1);
}

int main(void) {
    shortage_install(NULL);
    const struct CMUnitTest tests[] = {
        IN_SCRATCH(a_request_without_memory_changes_nothing),
        IN_SCRATCH(one_with_a_key_is_carried_out_once),
        IN_SCRATCH(so_is_one_in_which_sqlite_has_no_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
