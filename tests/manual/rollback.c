/* The page is player 0. Player 1 takes a turn whenever the page sends a packet. */
#include <tickwood/store.h>

#include "frame.h"

TW_COMPONENT(Position, (float, x), (float, y));

typedef struct Physics {
    int32_t steps;
} Physics;

static void play_sound(void *playing, int64_t tick, int player) {
    *(int *)playing += tick >= 0 && player == 1;
}

static void fade_sound(void *playing, int64_t tick, int player) {
    *(int *)playing -= tick >= 0 && player == 1;
}

#include "definitions.inc"

enum { FRAMES = 100 };

static tw_session *remote;
static tw_bytes reply;
static bool running = true;
static int frames, draws;

TW_PROCESSOR(steer, (write, Position, p), (resource, Inputs, inputs)) {
    for (size_t i = 0; i < count; i++) {
        p[i].x += inputs->steer[0];
        p[i].y += inputs->steer[1];
    }
}

static tw_status set_up(tw_world *world) {
    TW_TRY(tw_spawn(world, NULL, TW_DEFAULT(Position)));
    return tw_add_processor(world, steer, 0);
}

static Inputs read_gamepad(int player) {
    Inputs inputs = {0};
    inputs.steer[player] = (int8_t)(frames % 3);
    return inputs;
}

static size_t receive(uint8_t *buffer) {
    size_t size = reply.size;
    reply.size = 0;
    if (size > 0) {
        memcpy(buffer, reply.data, size);
    }
    return size;
}

static void send_datagram(const void *data, size_t size) {
    Inputs inputs = read_gamepad(1);
    assert(tw_session_read(remote, 0, data, size) == TW_OK);
    assert(tw_session_step(remote, &inputs, NULL) == TW_OK);
    assert(tw_session_write(remote, 0, &reply) == TW_OK);
    running = ++frames < FRAMES;
}

static double seconds_since_last_frame(void) {
    return 1.0 / 60;
}

static void draw(double x, double y) {
    draws += x >= 0 && y >= 0;
}

static tw_status start(tw_world *world, int me, int other, tw_session **started) {
    tw_session *session;
    const uint64_t match = 7;
    TW_TRY(set_up(world));
#include "starting.inc"
    *started = session;
    return TW_OK;
}

static tw_status play(tw_world *world, tw_session *session, int me) {
    uint8_t buffer[1200];
    size_t size;
    tw_bytes packet = {0};
#include "the-frame-loop.inc"
    tw_session_info info;
    tw_read_session(session, &info);
    assert(draws == FRAMES && info.confirmed > FRAMES / 2 && info.rewinds > 0);
    return TW_OK;
}

static tw_status store_a_game(void) {
    tw_world *world;
    tw_store *store;
    tw_session *session;
    tw_session_options options = {.inputs = TW_TYPE(Inputs), .local_players = 3};
    TW_TRY(tw_create(NULL, &world));
    TW_TRY(set_up(world));
    TW_TRY(tw_store_open("data", NULL, &store));
#include "storing-a-game.inc"
    TW_TRY(tw_session_create(world, &options, &session));
    TW_TRY(tw_session_step(session, &(Inputs){.steer = {1, 2}}, NULL));
    TW_TRY(tw_session_settle(session));
    TW_TRY(tw_store_sync(store));
    uint64_t hash;
    TW_TRY(tw_store_hash(store, "match", 0, &hash));
    assert(hash == tw_hash(world));
    tw_session_destroy(&session);
    return tw_store_close(&store);
}

TW_WORLD_PROCESSOR(shoot) {
    ((Physics *)user)->steps++;
    return tw_raise(world, TW_NEW(Shot, 1));
}

/* Player 1 never answers. */
static tw_status play_alone(void) {
    tw_world *world;
    tw_session *session;
    Physics physics = {0};
    int mixer = 0;
    tw_processor processor = *TW_PROCESSOR_OF(shoot);
    processor.user = &physics;
    tw_session_options options = {.inputs = TW_TYPE(Inputs), .local_players = 1};
    TW_TRY(tw_create(NULL, &world));
    TW_TRY(tw_add_processor_from(world, &processor, 0));
#include "a-library-s-own-state.inc"
    TW_TRY(tw_session_create(world, &options, &session));
#include "sounds-scores-and-render-state.inc"
    const uint32_t silent_players = 2;
    for (int seconds_stalled = 0; seconds_stalled < 20; seconds_stalled++) {
        TW_TRY(tw_session_step(session, NULL, NULL));
#include "when-a-player-leaves.inc"
    }
    assert(tw_departed(world) == 2 && physics.steps == 20 && mixer == 20);
    tw_session_destroy(&session);
    tw_destroy(&world);
    return TW_OK;
}

static tw_status example(tw_world *world) {
    tw_world *remote_world;
    tw_session *session;
    TW_TRY(tw_create(NULL, &remote_world));
    TW_TRY(start(remote_world, 1, 0, &remote));
    TW_TRY(start(world, 0, 1, &session));
    TW_TRY(play(world, session, 0));
    tw_session_destroy(&session);
    TW_TRY(play_alone());
    return store_a_game();
}
