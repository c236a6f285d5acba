/* A tug of war between two sessions. One predicts wrongly, and mends it when a packet comes. */
#include <stdio.h>

#include <tickwood/tickwood.h>

TW_COMPONENT(Inputs, (array, int8_t, pull, 2));
TW_COMPONENT(Rope, (int32_t, x));

TW_WORLD_PROCESSOR(tug) {
    const Inputs *inputs = tw_resource(world, Inputs);
    Rope rope = {tw_resource(world, Rope)->x + inputs->pull[0] - inputs->pull[1]};
    TW_TRY(tw_set_resource(world, TW_VALUE(Rope, &rope)));
    return rope.x == 3 || rope.x == -3 ? tw_emit(world, &rope, sizeof rope) : TW_OK;
}

static void announce(int64_t tick, const void *event, size_t size, void *user) {
    (void)size, (void)user;
    printf("player %d wins in tick %d\n", ((const Rope *)event)->x < 0, (int)tick);
}

typedef struct peer {
    tw_world *world;
    tw_session *session;
    tw_bytes packet;
} peer;

static tw_status start(peer *self, uint32_t player) {
    TW_TRY(tw_create(NULL, &self->world));
    TW_TRY(tw_set_resource(self->world, TW_DEFAULT(Rope)));
    TW_TRY(tw_add_processor(self->world, tug, 0));
    tw_session_options options = {.inputs = TW_TYPE(Inputs), .local_players = 1u << player};
    options.on_event = player == 0 ? announce : NULL;
    TW_TRY(tw_session_create(self->world, &options, &self->session));
    return tw_session_set_peer(self->session, 0, 1u << !player);
}

static tw_status tell(peer *from, peer *to) {
    from->packet.size = 0;
    TW_TRY(tw_session_write(from->session, 0, &from->packet));
    return tw_session_read(to->session, 0, from->packet.data, from->packet.size);
}

static tw_status run(peer *a, peer *b) {
    TW_TRY(start(a, 0));
    TW_TRY(start(b, 1));
    TW_TRY(tell(a, b)); /* the handshake */
    for (int tick = 0; tick < 3; tick++) {
        TW_TRY(tw_session_step(a->session, &(Inputs){.pull[0] = 1}, NULL));
        TW_TRY(tw_session_step(b->session, &(Inputs){.pull[1] = 2}, NULL));
    }
    printf("predicted: the rope is at %d\n", tw_resource(a->world, Rope)->x);
    TW_TRY(tell(b, a));
    TW_TRY(tw_session_settle(a->session));
    printf("confirmed: the rope is at %d\n", tw_resource(a->world, Rope)->x);
    return TW_OK;
}

int main(void) {
    peer peers[2] = {{0}};
    tw_status status = run(&peers[0], &peers[1]);
    if (status != TW_OK) {
        fprintf(stderr, "%s\n", tw_error());
    }
    for (peer *each = peers; each < peers + 2; each++) {
        tw_session_destroy(&each->session);
        tw_destroy(&each->world);
        tw_bytes_free(&each->packet);
    }
    return status != TW_OK;
}
