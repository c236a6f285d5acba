/* Runs without history, which take their ticks in strides. Whoever reads, sends commands or stops
 * them meanwhile sees only whole ticks, and a tick that fails leaves what single ticks would. */
#include "base/platform.h"
#include "service/client.h"
#include "tickwood/history.h"
#include "tickwood/tick.h"

TW_COMPONENT(Age, (int32_t, ticks));
TW_COMPONENT(Receipt, (int32_t, serial));
TW_SPARSE_COMPONENT(Mood, (int32_t, ticks));

enum { ROWS = 2 * TW_CHUNK_ROWS + 100, CLIENTS = 3, TURNS = 15, LAST_TICK = 60 };

TW_PROCESSOR(grow_older, (write, Age, age)) {
    for (size_t i = 0; i < count; i++) {
        age[i].ticks++;
    }
}

TW_PROCESSOR(brood, (write, Mood, mood), (read, Age, age)) {
    for (size_t i = 0; i < count; i++) {
        mood[i].ticks = age[i].ticks;
    }
}

static tw_status skip_a_year(tw_world *world, int64_t tick TW_I_UNUSED, void *user TW_I_UNUSED) {
    tw_get_mut(world, 1, Age)->ticks++;
    return TW_OK;
}

static tw_status add_hook(tw_world *world) {
    return tw_add_hook(world, TW_PRE_TICK, skip_a_year, NULL);
}

static tw_status keep_history(tw_world *world) {
    return tw_set_history(world, 2 * LAST_TICK);
}

/* If set, what the world does to itself in the middle of a stride, before it fails at LAST_TICK. */
static tw_status (*twist)(tw_world *world);
static int64_t ticks_kept; /* by the world itself, as it fails */

TW_WORLD_PROCESSOR(meddle) {
    if (twist && tw_tick(world) == LAST_TICK) {
        int64_t first, last;
        ticks_kept = tw_history_range(world, &first, &last) ? last - first + 1 : 0;
        return tw_fail(TW_FAILED, "as planned");
    }
    return twist && tw_tick(world) == LAST_TICK - 10 ? twist(world) : TW_OK;
}

static tw_status populate(tw_world *world) {
    TW_TRY(tw_spawn_copies(world, ROWS / 2, NULL, (tw_value[]){TW_DEFAULT(Age)}, 1));
    return tw_spawn_copies(world, ROWS / 2, NULL, (tw_value[]){TW_DEFAULT(Age), TW_DEFAULT(Mood)},
                           2);
}

static const tw_native_model town = {
    .name = "town",
    .description = "grows older",
    .components = (const tw_type *const[]){TW_TYPE(Age), TW_TYPE(Mood), TW_TYPE(Receipt), NULL},
    .processors = (const tw_native_processor[]){{TW_PROCESSOR_OF(grow_older), 10, false},
                                                {TW_PROCESSOR_OF(brood), 20, false},
                                                {TW_PROCESSOR_OF(meddle), 30, false},
                                                {0}},
    .populate = populate,
};

static void open_town(client *judge, char *folder) {
    assert_non_null(mkdtemp(folder));
    tw_service_options options = {.models = (const tw_native_model *const[]){&town},
                                  .model_count = 1};
    assert_ok(tw_service_open(folder, &options, &judge->service));
}

static const char endless_run[] =
    "{\"num_steps\": 1000000000, \"background\": true, \"threads\": 2}";

/* Returns the tick that it read. */
static json_int_t read_whole_tick(client *self) {
    ask(self, "", "GET", NULL, "/worlds/w/count?where=age.ticks==tick%%20and%%20mood.ticks==tick");
    if (number_of(self, "count") != ROWS / 2) {
        surprise(self, "half a tick");
    }
    return number_of(self, "tick");
}

static void *act(void *user) {
    client *self = user;
    json_int_t last = 0;
    for (int turn = 0; turn < TURNS; turn++) {
        json_int_t tick = read_whole_tick(self);
        if (tick < last) {
            surprise(self, "time went back");
        }
        last = tick;
        ask(self, "", "POST",
            "{\"type\": \"spawn\", \"payload\": {\"components\": [{\"Receipt\": {}}]}}",
            "/worlds/w/commands");
        if (turn % CLIENTS == (int)self->number) {
            ask(self, "", "POST", NULL, "/worlds/w/stop");
            ask(self, "busy", "POST", endless_run, "/worlds/w/run");
        }
    }
    return NULL;
}

TEST(readers_commands_and_stops_meet_only_whole_ticks) {
    static client judge, clients[CLIENTS];
    char folder[] = "/tmp/tickwood-strides-XXXXXX";
    twist = NULL;
    open_town(&judge, folder);
    assert_answers(&judge, "POST", "{\"name\": \"w\", \"model\": \"town\", \"history\": \"none\"}",
                   "/worlds");
    assert_answers(&judge, "POST", NULL, "/worlds/w/step");
    assert_answers(&judge, "POST", endless_run, "/worlds/w/run");

    twi_thread threads[CLIENTS];
    for (unsigned i = 0; i < CLIENTS; i++) {
        clients[i] = (client){.service = judge.service, .number = i};
        assert_int_equal(twi_start_thread(&threads[i], NULL, act, &clients[i]), 0);
    }
    for (unsigned i = 0; i < CLIENTS; i++) {
        twi_join_thread(threads[i]);
    }
    for (unsigned i = 0; i < CLIENTS; i++) {
        assert_string_equal(clients[i].surprise, "");
        close_client(&clients[i]);
    }
    assert_answers(&judge, "POST", NULL, "/worlds/w/stop");
    assert_answers(&judge, "POST", "{\"num_steps\": 2}", "/worlds/w/run");
    read_whole_tick(&judge);
    assert_answers(&judge, "GET", NULL, "/worlds/w/count?types=Receipt");
    assert_int_equal(number_of(&judge, "count"), CLIENTS * TURNS);
    close_service(&judge, folder);
}

TEST(what_is_not_state_ends_a_stride) {
    static client judge;
    char folder[] = "/tmp/tickwood-strides-XXXXXX";
    open_town(&judge, folder);
    for (int i = 0; i < 2; i++) {
        twist = i == 0 ? add_hook : keep_history;
        char hashes[2][64];
        int64_t kept[2];
        for (int has_past = 0; has_past < 2; has_past++) {
            assert_answers(&judge, "POST",
                           has_past
                               ? "{\"name\": \"w\", \"model\": \"town\", \"history\": \"memory\"}"
                               : "{\"name\": \"w\", \"model\": \"town\", \"history\": \"none\"}",
                           "/worlds");
            assert_false(ask(&judge, "failed", "POST", "{\"num_steps\": 1000}", "/worlds/w/run"));
            kept[has_past] = ticks_kept;
            assert_answers(&judge, "GET", NULL, "/worlds/w");
            assert_int_equal(number_of(&judge, "tick"), LAST_TICK);
            (void)snprintf(hashes[has_past], sizeof hashes[0], "%s", text_of(&judge, "hash"));
            assert_answers(&judge, "DELETE", NULL, "/worlds/w");
        }
        assert_string_not_equal(hashes[0], "");
        assert_string_equal(hashes[0], hashes[1]);
        assert_int_equal(kept[0], kept[1]);
    }
    close_service(&judge, folder);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(readers_commands_and_stops_meet_only_whole_ticks),
        cmocka_unit_test(what_is_not_state_ends_a_stride),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
