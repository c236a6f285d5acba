/* The service inside a C program, with a model of the program's own and no HTTP. */
#define _XOPEN_SOURCE 700 /* NOLINT(bugprone-reserved-identifier): for nftw */

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>

#include "support/check.h"
#include "tickwood/interrupt.h"
#include "tickwood/native.h"
#include "tickwood/service.h"
#include "tickwood/store.h"

TW_COMPONENT(Counter, (int32_t, value), (int32_t, letters));

/* What a processor must not depend on, which is how the tests make it misbehave. */
static int32_t increment;
static int64_t failing_tick, endless_tick;
static bool is_stuck;

TW_WORLD_PROCESSOR(tally) {
    (void)user;
    size_t letters;
    tw_inbox(world, &letters);
    TW_EACH(world, entity, (write, Counter, counter)) {
        counter->value += increment;
        counter->letters += (int32_t)letters;
    }
    if (tw_tick(world) == 1) {
        TW_TRY(tw_send(world, &(tw_message){.content = "from a processor"}));
        TW_TRY(tw_send_command(world,
                               &(tw_command){"spawn", "{\"components\": [{\"Counter\": {}}]}"}));
    }
    while (tw_tick(world) == endless_tick) {
        is_stuck = true;
        TW_TRY(tw_check_interrupt());
    }
    return tw_tick(world) == failing_tick ? tw_fail(TW_FAILED, "the tally broke") : TW_OK;
}

static tw_status populate(tw_world *world) {
    return tw_spawn(world, NULL, TW_DEFAULT(Counter));
}

static tw_status reset(tw_world *world, const void *arguments) {
    (void)arguments;
    return tw_set(world, 1, TW_NEW(Counter, .value = 1000));
}

/* It needs 16 MiB, and does not say that memory was the trouble. */
static tw_status hoard(tw_world *world, const void *arguments) {
    (void)arguments;
    const tw_allocator *allocator = tw_world_allocator(world);
    void *memory = allocator->allocate(allocator->user, 16 << 20, 16);
    if (!memory) {
        return tw_fail(TW_FAILED, "no luck");
    }
    allocator->release(allocator->user, memory, 16 << 20);
    return TW_OK;
}

static tw_status set_to_500(tw_world *world, int64_t tick, void *user) {
    (void)tick, (void)user;
    return tw_set(world, 1, TW_NEW(Counter, .value = 500));
}

/* A hook is not state, so no store could give it back. */
static tw_status hook(tw_world *world, const void *arguments) {
    (void)arguments;
    return tw_add_hook(world, TW_PRE_TICK, set_to_500, NULL);
}

static const tw_native_model counting = {
    .name = "counting",
    .description = "counts ticks and messages",
    .components = (const tw_type *const[]){TW_TYPE(Counter), NULL},
    .processors = (const tw_native_processor[]){{.processor = TW_PROCESSOR_OF(tally)}, {0}},
    .populate = populate,
    .actions =
        (const tw_native_action[]){
            {"reset", reset, NULL}, {"hoard", hoard, NULL}, {"hook", hook, NULL}, {0}},
};

static char folder[64];
static tw_service *service;
static tw_reply reply;

static void open_service_with(tw_service_options options) {
    options.models = (const tw_native_model *const[]){&counting};
    options.model_count = 1;
    assert_ok(tw_service_open(folder, &options, &service));
}

static void reopen_with_memory(uint64_t bytes) {
    assert_ok(tw_service_close(&service));
    open_service_with((tw_service_options){.limits.memory = bytes});
}

static tw_status call(const char *method, const char *target, const char *body) {
    tw_request request = {.method = method,
                          .target = target,
                          .as_owner = true,
                          .body = body,
                          .body_size = body ? strlen(body) : 0};
    return tw_service_call(service, &request, &reply);
}

#define assert_reply(request, words)                                                               \
    do {                                                                                           \
        assert_ok(request);                                                                        \
        if (!strstr((const char *)reply.body.data, words)) {                                       \
            fail_msg("%s is not in %s", words, (const char *)reply.body.data);                     \
        }                                                                                          \
    } while (0)

#define GET(target) call("GET", target, NULL)
#define POST(target, body) call("POST", target, body)

/* The state is the body that creates the world "w". */
static int set_up(void **state) {
    increment = 1;
    failing_tick = endless_tick = -1;
    is_stuck = false;
    (void)snprintf(folder, sizeof folder, "/tmp/tickwood-service-XXXXXX");
    assert_non_null(mkdtemp(folder));
    open_service_with((tw_service_options){0});
    assert_ok(POST("/worlds", *state));
    return 0;
}

static int remove_path(const char *path, const struct stat *info, int kind, struct FTW *walk) {
    (void)info, (void)kind, (void)walk;
    return remove(path);
}

static int tear_down(void **state) {
    (void)state;
    tw_reply_free(&reply);
    assert_ok(tw_service_close(&service));
    return nftw(folder, remove_path, 8, FTW_DEPTH | FTW_PHYS);
}

TEST(messages_and_commands_come_from_outside_and_from_processors) {
    assert_ok(
        POST("/worlds/w/commands", "{\"type\": \"message\", \"payload\": {\"content\": \"hi\"}}"));
    assert_ok(POST("/worlds/w/step", NULL));
    assert_reply(GET("/worlds/w/entities/1"), "{\"value\":1,\"letters\":1}");
    assert_ok(POST("/worlds/w/run", "{\"num_steps\": 2}"));
    assert_reply(GET("/worlds/w/entities/1"), "{\"value\":3,\"letters\":2}");
    assert_reply(GET("/worlds/w/entities/2"), "{\"value\":1,\"letters\":1}");

    assert_ok(
        POST("/worlds/w/commands", "{\"type\": \"custom\", \"payload\": {\"action\": \"reset\"}}"));
    assert_reply(POST("/worlds/w/step", NULL), "\"commands_applied\":1");
    assert_reply(GET("/worlds/w/entities/1"), "\"value\":1001");
}

TEST(a_failed_tick_changes_nothing_and_its_commands_still_wait) {
    failing_tick = 3;
    assert_ok(POST("/worlds/w/commands",
                   "{\"type\": \"despawn\", \"payload\": {\"entity_id\": 2}, \"tick\": 3}"));
    assert_fails(POST("/worlds/w/run", "{\"num_steps\": 9}"), TW_FAILED, "the tally broke");
    assert_int_equal(reply.status, 409);
    assert_reply(GET("/worlds/w/run"),
                 "\"status\":\"failed\",\"num_steps\":9,\"ticks_completed\":3");
    assert_reply(GET("/worlds/w"), "\"tick\":3,\"entity_count\":2");
    assert_reply(GET("/worlds/w/history"), "\"status\":\"pending\"");

    failing_tick = -1;
    assert_reply(POST("/worlds/w/step", NULL), "\"commands_applied\":1");
    assert_reply(GET("/worlds/w/entities/1"), "\"value\":4");
    assert_reply(GET("/worlds/w/history"), "\"status\":\"applied\",\"applied_tick\":3");
}

TEST(replay_names_the_processor_that_misbehaves) {
    assert_ok(POST("/worlds/w/commands",
                   "{\"type\": \"custom\", \"payload\": {\"action\": \"reset\"}, \"tick\": 2}"));
    assert_ok(POST("/worlds/w/run", "{\"num_steps\": 4}"));
    assert_ok(POST("/worlds/w/import", "counter__value\n7\n"));
    assert_ok(POST("/worlds/w/step", NULL));
    assert_reply(POST("/worlds/w/replay", NULL), "\"ok\":true,\"from\":-1,\"ticks_checked\":5");

    increment = 2;
    assert_ok(POST("/worlds/w/step", NULL));
    increment = 1;
    assert_ok(POST("/worlds/w/run", "{\"num_steps\": 3}"));
    assert_reply(POST("/worlds/w/replay", NULL),
                 "{\"tick\":5,\"kind\":\"field\",\"entity_id\":1,\"component\":\"Counter\","
                 "\"field\":\"value\",\"a\":\"1005\",\"b\":\"1004\",\"processor\":\"tally\"");
    assert_reply(POST("/worlds/w/replay", "{\"from\": 5}"), "\"ok\":true");
}

static bool until_seven(void *user, int64_t done, int64_t total) {
    *(int64_t *)user = total;
    return done < 7;
}

TEST(a_run_shows_progress_and_stops_at_a_whole_tick) {
    int64_t total = 0;
    const char body[] = "{\"num_steps\": 1000}";
    tw_request request = {.method = "POST",
                          .target = "/worlds/w/run",
                          .as_owner = true,
                          .body = body,
                          .body_size = strlen(body),
                          .progress = until_seven,
                          .user = &total};
    assert_reply(tw_service_call(service, &request, &reply), "\"status\":\"stopped\"");
    assert_int_equal(total, 1000);
    reopen_with_memory(0);
    assert_reply(GET("/worlds/w/entities/1"), "\"tick\":6,");
}

static bool until_stuck(void *user, int64_t done, int64_t total) {
    (void)user, (void)done, (void)total;
    return !is_stuck;
}

TEST(progress_is_asked_within_a_tick_and_can_undo_it) {
    endless_tick = 2;
    const char body[] = "{\"num_steps\": 5}";
    tw_request request = {.method = "POST",
                          .target = "/worlds/w/run",
                          .as_owner = true,
                          .body = body,
                          .body_size = strlen(body),
                          .progress = until_stuck};
    assert_reply(tw_service_call(service, &request, &reply),
                 "\"status\":\"stopped\",\"num_steps\":5,\"ticks_completed\":2");
    endless_tick = -1;
    assert_ok(POST("/worlds/w/step", NULL));
    assert_reply(GET("/worlds/w/entities/1"), "{\"value\":3,\"letters\":1}");
}

#define ACTION(name) "{\"type\": \"custom\", \"payload\": {\"action\": \"" name "\"}}"

TEST(a_shortage_that_an_action_hides_still_fails_only_the_tick) {
    reopen_with_memory(8 << 20);
    assert_ok(POST("/worlds/w/commands", ACTION("hoard")));
    assert_fails(POST("/worlds/w/step", NULL), TW_NO_MEMORY, "no luck");
    reopen_with_memory(64 << 20);
    assert_reply(POST("/worlds/w/step", NULL), "\"commands_applied\":1");
}

TEST(a_world_with_more_than_its_state_stays_loaded) {
    reopen_with_memory(8 << 20);
    assert_ok(POST("/worlds/w/commands", ACTION("hook")));
    assert_ok(POST("/worlds/w/step", NULL));
    assert_fails(POST("/worlds", "{\"model\": \"drift\", \"params\": {\"n\": 1000000}}"),
                 TW_NO_MEMORY, "all worlds together");
    assert_ok(POST("/worlds/w/step", NULL));
    assert_reply(GET("/worlds/w/entities/1"), "\"value\":501");
}

TEST(a_read_only_service_reads_beside_a_writer_and_changes_nothing) {
    assert_ok(POST("/worlds/w/run", "{\"num_steps\": 3}"));
    assert_ok(POST("/worlds/w/commands", ACTION("reset")));
    tw_service *writer = service;
    open_service_with((tw_service_options){.read_only = true});
    assert_reply(GET("/worlds/w/entities/1"), "\"value\":3");
    assert_reply(GET("/worlds/w/entities/1?tick=0"), "\"value\":1");
    assert_reply(GET("/worlds/w/commands/pending"), "\"pending_count\":1");
    assert_reply(GET("/worlds/w"), "\"durable_tick\":2");
    assert_reply(POST("/worlds/w/replay", NULL), "\"ok\":true");
    assert_reply(POST("/verify", NULL), "\"ok\":true");
    assert_reply(POST("/worlds/w/rollout", "{\"seeds\": [1], \"num_steps\": 2}"), "\"steps\":2");
    const char *const changes[] = {
        "/worlds",          "/worlds/w/step", "/worlds/w/fork", "/worlds/w/commands",
        "/worlds/w/import", "/tokens",        "/flush"};
    for (size_t i = 0; i < sizeof changes / sizeof *changes; i++) {
        assert_fails(POST(changes[i], NULL), TW_READ_ONLY, "only for reading");
    }
    assert_fails(call("DELETE", "/worlds/w", NULL), TW_READ_ONLY, "only for reading");
    assert_ok(tw_service_close(&service));
    service = writer;
    assert_reply(POST("/worlds/w/step", NULL), "\"commands_applied\":1");
}

TEST(a_read_only_service_reads_a_folder_that_no_server_has_opened) {
    char plain[80];
    (void)snprintf(plain, sizeof plain, "%s/plain", folder);
    tw_store *store;
    tw_world *world;
    assert_ok(tw_store_open(plain, NULL, &store));
    assert_ok(tw_create(NULL, &world));
    assert_ok(tw_store_add(store, world, &(tw_stored_options){.name = "mine"}, NULL));
    assert_ok(tw_run(world, 2));
    tw_destroy(&world);
    assert_ok(tw_store_close(&store));

    assert_ok(tw_service_close(&service));
    assert_ok(tw_service_open(plain, &(tw_service_options){.read_only = true}, &service));
    assert_reply(GET("/worlds/mine/state"), "\"tick\":1");
    assert_reply(GET("/worlds/mine/history"), "[]");
    assert_reply(GET("/audit"), "[]");
}

typedef struct pipes {
    const char *unread;
    tw_bytes written;
} pipes;

static tw_status read_one_byte(void *user, void *buffer, size_t capacity, size_t *size) {
    pipes *p = user;
    *size = *p->unread && capacity > 0;
    memcpy(buffer, p->unread, *size);
    p->unread += *size;
    return TW_OK;
}

static tw_status collect(void *user, const void *data, size_t size) {
    return tw_bytes_append(&((pipes *)user)->written, data, size);
}

TEST(bodies_stream_in_and_out) {
    pipes p = {.unread = "counter__value\n5\n6\n"};
    tw_request request = {.method = "POST",
                          .target = "/worlds/w/import",
                          .as_owner = true,
                          .read = read_one_byte,
                          .user = &p};
    assert_reply(tw_service_call(service, &request, &reply), "\"entity_count\":3");

    request = (tw_request){.method = "GET",
                           .target = "/worlds/w/export?now=true&columns=counter.value",
                           .as_owner = true,
                           .write = collect,
                           .user = &p};
    assert_ok(tw_service_call(service, &request, &reply));
    assert_ok(tw_bytes_append(&p.written, "", 1));
    assert_string_equal(p.written.data, "tick,entity_id,counter__value\n-1,1,0\n-1,2,5\n-1,3,6\n");
    assert_int_equal(reply.body.size, 0);
    tw_bytes_free(&p.written);
}

TEST(a_request_is_nobody_unless_it_says_otherwise) {
    char token[TW_TOKEN_SIZE], older[TW_TOKEN_SIZE];
    tw_request request = {.method = "GET", .target = "/me"};
    assert_fails(tw_service_call(service, &request, &reply), TW_UNAUTHORIZED, "needs a token");
    tw_service_owner_token(service, older);
    tw_service_owner_token(service, token);
    request.token = older;
    assert_fails(tw_service_call(service, &request, &reply), TW_UNAUTHORIZED, "not known");
    request.token = token;
    assert_reply(tw_service_call(service, &request, &reply), "\"name\":\"owner\"");
}

TEST(a_listener_that_falls_behind_skips_ahead) {
    tw_reply stream = {0};
    tw_bytes text = {0};
    assert_ok(tw_service_call(
        service, &(tw_request){.method = "GET", .target = "/worlds/w/events", .as_owner = true},
        &stream));
    assert_ok(POST("/worlds/w/run", "{\"num_steps\": 1100}"));
    assert_ok(tw_events_next(stream.events, 0, &text));
    assert_memory_equal(text.data, "id: 76\n", 7);
    assert_non_null(strstr((const char *)text.data, "id: 1099\n"));
    assert_ok(call("DELETE", "/worlds/w", NULL));
    assert_fails(tw_events_next(stream.events, 0, &text), TW_STOPPED, "ended");
    tw_bytes_free(&text);
    tw_reply_free(&stream);
}

#define WITH(test, history)                                                                        \
    {                                                                                              \
#test " (" history ")", test, set_up, tear_down,                                           \
            "{\"name\": \"w\", \"model\": \"counting\", \"history\": \"" history "\"}"             \
    }

int main(void) {
    const struct CMUnitTest tests[] = {
        WITH(messages_and_commands_come_from_outside_and_from_processors, "durable"),
        WITH(a_failed_tick_changes_nothing_and_its_commands_still_wait, "durable"),
        WITH(a_failed_tick_changes_nothing_and_its_commands_still_wait, "memory"),
        WITH(a_failed_tick_changes_nothing_and_its_commands_still_wait, "none"),
        WITH(replay_names_the_processor_that_misbehaves, "durable"),
        WITH(replay_names_the_processor_that_misbehaves, "memory"),
        WITH(a_run_shows_progress_and_stops_at_a_whole_tick, "durable"),
        WITH(progress_is_asked_within_a_tick_and_can_undo_it, "durable"),
        WITH(progress_is_asked_within_a_tick_and_can_undo_it, "none"),
        WITH(a_shortage_that_an_action_hides_still_fails_only_the_tick, "durable"),
        WITH(a_world_with_more_than_its_state_stays_loaded, "durable"),
        WITH(a_read_only_service_reads_beside_a_writer_and_changes_nothing, "durable"),
        WITH(a_read_only_service_reads_a_folder_that_no_server_has_opened, "none"),
        WITH(bodies_stream_in_and_out, "durable"),
        WITH(a_request_is_nobody_unless_it_says_otherwise, "none"),
        WITH(a_listener_that_falls_behind_skips_ahead, "none"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
