/* Several clients at once, at random, on a service with more worlds than fit in its memory. Every
 * command that was acknowledged must be applied exactly once, be withdrawn, or still wait. */
#include "base/platform.h"
#include "service/client.h"
#include "service/service.h"

TW_COMPONENT(Ballast, (array, double, weights, 24));
TW_COMPONENT(Age, (int32_t, ticks));
TW_COMPONENT(Receipt, (int32_t, serial));

enum { WORLDS = 10, ROWS = TW_CHUNK_ROWS + 100, MEMORY = 3 << 20, CLIENTS = 4, TURNS = 70 };

TW_PROCESSOR(grow_older, (write, Age, age)) {
    for (size_t i = 0; i < count; i++) {
        age[i].ticks++;
    }
}

/* As the bundled models do. Scratch memory is not stored, and is no reason to stay loaded. */
TW_WORLD_PROCESSOR(scribble) {
    const tw_allocator *scratch;
    TW_TRY(tw_open_scratch(world, &scratch));
    return tw_scratch_array(scratch, char, 1000) ? TW_OK : TW_NO_MEMORY;
}

static tw_status populate(tw_world *world) {
    return tw_spawn_copies(world, ROWS, NULL, (tw_value[]){TW_DEFAULT(Ballast), TW_DEFAULT(Age)},
                           2);
}

static const tw_native_model ledger = {
    .name = "ledger",
    .description = "keeps a receipt of each command",
    .components = (const tw_type *const[]){TW_TYPE(Ballast), TW_TYPE(Age), TW_TYPE(Receipt), NULL},
    .processors = (const tw_native_processor[]){{TW_PROCESSOR_OF(grow_older), 10, false},
                                                {TW_PROCESSOR_OF(scribble), 20, false},
                                                {0}},
    .populate = populate,
};

typedef struct sent {
    char id[64];
    unsigned world;
    int serial;
    bool is_acknowledged, is_withdrawn;
} sent;

/* What each client has sent, by its number. */
static struct outbox {
    sent commands[TURNS];
    size_t count;
} outboxes[CLIENTS];

static void submit(client *self, unsigned world) {
    struct outbox *outbox = &outboxes[self->number];
    sent *command = &outbox->commands[outbox->count++];
    *command = (sent){.world = world, .serial = (int)(self->number * TURNS + outbox->count)};
    char body[200];
    (void)snprintf(
        body, sizeof body,
        "{\"type\": \"spawn\", \"payload\": {\"components\": [{\"Receipt\": {\"serial\": %d}}]}%s}",
        command->serial, tw_chance(&self->rng, 0.2) ? ", \"tick\": 1000000000" : "");
    command->is_acknowledged =
        ask(self, "no_memory stopped", "POST", body, "/worlds/w%u/commands", world);
    (void)snprintf(command->id, sizeof command->id, "%s", text_of(self, "id"));
}

static void withdraw(client *self) {
    struct outbox *outbox = &outboxes[self->number];
    sent *command = outbox->count > 0 ? &outbox->commands[outbox->count - 1] : NULL;
    if (command && command->is_acknowledged) {
        command->is_withdrawn |= ask(self, "no_memory stopped mismatch", "DELETE", NULL,
                                     "/worlds/w%u/commands/%s", command->world, command->id);
    }
}

/* Each ballast is as old as the world, at whichever tick it is read. */
static void read_tick(client *self, unsigned world) {
    if (!ask(self, "no_memory stopped", "GET", NULL, "/worlds/w%u", world)) {
        return;
    }
    int tick = (int)tw_random_below(&self->rng, (uint32_t)number_of(self, "tick"));
    if (ask(self, "no_memory stopped", "GET", NULL, "/worlds/w%u/count?tick=%d&where=age.ticks==%d",
            world, tick, tick + 1) &&
        number_of(self, "count") != ROWS) {
        surprise(self, "a past tick is wrong");
    }
}

static void read_pages(client *self, unsigned world) {
    if (!ask(self, "no_memory stopped", "GET", NULL, "/worlds/w%u/components?types=Age&limit=2",
             world)) {
        return;
    }
    json_int_t tick = number_of(self, "tick");
    char cursor[100];
    (void)snprintf(cursor, sizeof cursor, "%s", text_of(self, "next"));
    if (ask(self, "no_memory stopped", "GET", NULL,
            "/worlds/w%u/components?types=Age&limit=2&cursor=%s", world, cursor) &&
        number_of(self, "tick") != tick) {
        surprise(self, "the second page is of another tick");
    }
}

static void listen_to(client *self, unsigned world) {
    tw_bytes text = {0};
    if (ask(self, "no_memory stopped", "GET", NULL, "/worlds/w%u/events", world) &&
        (tw_events_next(self->reply.events, 1, &text) != TW_OK || text.size == 0)) {
        surprise(self, "the stream does not start with the present");
    }
    tw_bytes_free(&text);
    tw_reply_free(&self->reply);
}

/* The fork is removed while it runs. */
static void fork_and_remove(client *self, unsigned world, int turn) {
    char body[64];
    (void)snprintf(body, sizeof body, "{\"name\": \"f%u-%d\"}", self->number, turn);
    if (ask(self, "no_memory stopped", "POST", body, "/worlds/w%u/fork", world)) {
        ask(self, "no_memory stopped", "POST", "{\"num_steps\": 20, \"background\": true}",
            "/worlds/f%u-%d/run", self->number, turn);
        ask(self, "", "DELETE", NULL, "/worlds/f%u-%d", self->number, turn);
    }
}

static void take_turn(client *self, int turn) {
    unsigned world = tw_random_below(&self->rng, tw_chance(&self->rng, 0.5) ? 2 : WORLDS);
    switch (tw_random_below(&self->rng, 12)) {
    case 0:
        withdraw(self);
        break;
    case 1:
        ask(self, "no_memory busy stopped", "POST", NULL, "/worlds/w%u/step", world);
        break;
    case 2:
        ask(self, "no_memory busy stopped", "POST", "{\"num_steps\": 3, \"threads\": 2}",
            "/worlds/w%u/run", world);
        break;
    case 3:
        ask(self, "no_memory busy stopped", "POST", "{\"num_steps\": 8, \"background\": true}",
            "/worlds/w%u/run", world);
        break;
    case 4:
        ask(self, "", "POST", turn % 2 ? "{\"all\": true}" : NULL, "/worlds/w%u/stop", world);
        break;
    case 5:
        read_tick(self, world);
        break;
    case 6:
        read_pages(self, world);
        break;
    case 7:
        listen_to(self, world);
        break;
    case 8:
        fork_and_remove(self, world, turn);
        break;
    default:
        submit(self, world);
    }
}

static void *act(void *user) {
    for (int turn = 0; turn < TURNS; turn++) {
        take_turn(user, turn);
    }
    return NULL;
}

static void open_service(client *judge, const char *folder) {
    tw_service_options options = {.models = (const tw_native_model *const[]){&ledger},
                                  .model_count = 1,
                                  .limits.memory = MEMORY};
    assert_ok(tw_service_open(folder, &options, &judge->service));
}

/* Returns how many were applied. */
static size_t check_commands(client *judge, const struct outbox *sender, unsigned world) {
    size_t applied = 0;
    for (const sent *command = sender->commands; command < sender->commands + sender->count;
         command++) {
        if (command->world != world) {
            continue;
        }
        bool is_applied = false;
        if (command->is_acknowledged) {
            assert_answers(judge, "GET", NULL, "/worlds/w%u/commands/%s", world, command->id);
            is_applied = !command->is_withdrawn && number_of(judge, "tick") < 1000000000;
            assert_string_equal(text_of(judge, "status"), is_applied              ? "applied"
                                                          : command->is_withdrawn ? "withdrawn"
                                                                                  : "pending");
        }
        assert_answers(judge, "GET", NULL, "/worlds/w%u/count?where=receipt.serial==%d", world,
                       command->serial);
        assert_int_equal(number_of(judge, "count"), is_applied);
        applied += is_applied;
    }
    return applied;
}

TEST(no_command_is_lost_or_doubled_while_worlds_come_and_go) {
    static client judge, clients[CLIENTS];
    char folder[] = "/tmp/tickwood-pressure-XXXXXX";
    assert_non_null(mkdtemp(folder));
    open_service(&judge, folder);
    for (unsigned world = 0; world < WORLDS; world++) {
        char body[64];
        (void)snprintf(body, sizeof body, "{\"name\": \"w%u\", \"model\": \"ledger\"}", world);
        assert_answers(&judge, "POST", body, "/worlds");
        assert_answers(&judge, "POST", NULL, "/worlds/w%u/step", world);
    }

    twi_thread threads[CLIENTS];
    for (unsigned i = 0; i < CLIENTS; i++) {
        clients[i] = (client){.service = judge.service, .number = i, .rng = tw_rng_for(5, i)};
        assert_int_equal(twi_start_thread(&threads[i], NULL, act, &clients[i]), 0);
    }
    for (unsigned i = 0; i < CLIENTS; i++) {
        twi_join_thread(threads[i]);
    }
    for (unsigned i = 0; i < CLIENTS; i++) {
        assert_string_equal(clients[i].surprise, "");
        assert_true(clients[i].successes > TURNS / 2);
    }
    assert_true(judge.service->idle.unloads > WORLDS);

    assert_ok(tw_service_close(&judge.service));
    open_service(&judge, folder);
    size_t applied = 0;
    for (unsigned world = 0; world < WORLDS; world++) {
        assert_answers(&judge, "POST", NULL, "/worlds/w%u/step", world);
        for (unsigned i = 0; i < CLIENTS; i++) {
            applied += check_commands(&judge, &outboxes[i], world);
        }
        assert_answers(&judge, "POST", NULL, "/worlds/w%u/replay", world);
        assert_true(json_is_true(json_object_get(judge.json, "ok")));
    }
    assert_true(applied > CLIENTS * TURNS / 10);

    for (unsigned i = 0; i < CLIENTS; i++) {
        close_client(&clients[i]);
    }
    close_service(&judge, folder);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_command_is_lost_or_doubled_while_worlds_come_and_go),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
