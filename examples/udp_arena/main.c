/* The arena game between three processes, over UDP with lag and loss. `play` starts them all.
 *
 *     example_udp_arena host          player 0: prints its port, and relays between the others
 *     example_udp_arena guest PORT    player 1, from the start until it leaves
 *     example_udp_arena late PORT     player 2, whom the host plays until this one joins
 *     example_udp_arena alone         all three with no network, to compare with
 *
 * A datagram is the sender's player number and then a packet or a saved session. The number alone
 * asks to join or, from the host, says goodbye. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include <tickwood/arena.h>

#include "bad_network.h"

enum { HOST, GUEST, LATE, PLAYERS, EVERYONE = (1 << PLAYERS) - 1 };
enum { TICKS = 600, GUEST_LEAVES = 450 };
enum { INPUT_DELAY = 1, FRAMES_A_SECOND = 250, PATIENCE = 60 * FRAMES_A_SECOND };

typedef struct game {
    uint8_t me;
    bool alone;
    tw_world *world;
    tw_session *session; /* NULL while waiting to join */
    network net;
    uint16_t ports[PLAYERS]; /* 0 for a player that this process does not talk to */
    tw_bytes welcome;        /* the host's answer to the late player */
    tw_bytes packet;
    int silent_frames;
    bool over;
} game;

/* Stands in for a gamepad: each player holds some buttons for a while. */
static Inputs read_buttons(int64_t tick) {
    Inputs inputs = {{0}};
    for (uint32_t player = 0; player < PLAYERS; player++) {
        tw_rng rng = tw_rng_for(player + 1, (uint64_t)tick / (9 + player));
        inputs.buttons[player] = (uint8_t)tw_random_below(&rng, 2 * TW_ARENA_FIRE);
    }
    return inputs;
}

static void invite(int64_t tick, const tw_world *state, void *user) {
    (void)state, (void)user;
    if (tick == TICKS / 4) {
        printf("a third player may join\n");
    }
}

static tw_session_options options_for(const game *g) {
    uint32_t host_plays = g->alone ? EVERYONE : 1 << HOST | 1 << LATE;
    return (tw_session_options){
        .inputs = TW_TYPE(Inputs),
        .players = PLAYERS,
        .local_players = g->me == HOST ? host_plays : 1u << g->me,
        .input_delay = INPUT_DELAY,
        /* Each match has a new port. A real game's lobby would draw a number. */
        .match = g->me == HOST ? g->net.port : g->ports[HOST],
        .on_confirm = g->me == HOST && !g->alone ? invite : NULL,
    };
}

static tw_status meet(game *g) {
    return g->me == HOST ? tw_session_set_peer(g->session, GUEST, 1 << GUEST)
                         : tw_session_set_peer(g->session, HOST, EVERYONE & ~(1u << g->me));
}

static tw_status start(game *g) {
    TW_TRY(tw_create(&(tw_world_options){.seed = 7}, &g->world));
    Params params = {.dt = 0.05, .enemies = 40, .players = PLAYERS};
    TW_TRY(tw_start_native(g->world, &tw_arena_model, &params));
    if (g->me == LATE) {
        return TW_OK;
    }
    tw_session_options options = options_for(g);
    TW_TRY(tw_session_create(g->world, &options, &g->session));
    return meet(g);
}

/* The first request hands the player over. The answer may be lost, so it is kept. */
static tw_status welcome(game *g) {
    if (g->welcome.size == 0) {
        TW_TRY(tw_session_set_local(g->session, 1 << HOST));
        TW_TRY(tw_session_set_peer(g->session, LATE, 1 << LATE));
        TW_TRY(tw_bytes_append(&g->welcome, &g->me, 1));
        TW_TRY(tw_session_save(g->session, &g->welcome));
    }
    return network_send(&g->net, g->ports[LATE], &g->welcome);
}

static tw_status join(game *g, const uint8_t *bytes, size_t size) {
    tw_session_options options = options_for(g);
    TW_TRY(tw_session_join(g->world, &options, bytes, size, &g->session));
    printf("joined at tick %" PRId64 "\n", tw_tick(g->world));
    return meet(g);
}

static tw_status take(game *g, uint8_t sender, const uint8_t *bytes, size_t size) {
    if (size == 0 && sender == HOST) {
        g->over = true;
        return TW_OK;
    }
    if (size == 0) {
        return sender == LATE ? welcome(g) : TW_OK;
    }
    tw_status status =
        g->session ? tw_session_read(g->session, sender, bytes, size) : join(g, bytes, size);
    if (status == TW_FORBIDDEN && g->me == GUEST) { /* the host has heard that it is leaving */
        g->over = true;
        return TW_OK;
    }
    return status == TW_CORRUPT ? TW_OK : status; /* such as a second copy of the welcome */
}

static tw_status receive(game *g) {
    static uint8_t bytes[LARGEST_DATAGRAM];
    uint16_t port;
    for (size_t size; (size = network_receive(&g->net, bytes, &port)) > 0;) {
        uint8_t sender = bytes[0];
        if (g->me == HOST && sender != HOST && sender < PLAYERS && g->ports[sender] == 0) {
            g->ports[sender] = port;
        }
        if (sender < PLAYERS && g->ports[sender] == port) {
            g->silent_frames = 0;
            TW_TRY(take(g, sender, bytes + 1, size - 1));
        }
    }
    return TW_OK;
}

static tw_status send_packets(game *g) {
    for (uint32_t player = 0; player < PLAYERS; player++) {
        if (g->ports[player] != 0) {
            g->packet.size = 0;
            TW_TRY(tw_bytes_append(&g->packet, &g->me, 1));
            TW_TRY(g->session ? tw_session_write(g->session, player, &g->packet) : TW_OK);
            TW_TRY(network_send(&g->net, g->ports[player], &g->packet));
        }
    }
    network_advance(&g->net);
    return TW_OK;
}

/* At half time the host waits for the third player. */
static tw_status advance(game *g) {
    int64_t tick = tw_tick(g->world);
    bool waiting = g->me == HOST && !g->alone && g->ports[LATE] == 0 && tick == TICKS / 2;
    if (tick == GUEST_LEAVES && (g->me == GUEST || g->alone)) {
        /* Its packets now tell the others, who agree on the tick from which it is gone. */
        TW_TRY(tw_session_drop(g->session, 1 << GUEST));
        waiting = !g->alone;
    }
    Inputs inputs = read_buttons(tick + INPUT_DELAY);
    return tick == TICKS || waiting ? tw_session_settle(g->session)
                                    : tw_session_step(g->session, &inputs, NULL);
}

static bool agrees_on_the_end(const game *g, uint32_t peer) {
    tw_peer_info info;
    return g->session && tw_read_peer(g->session, peer, &info) == TW_OK &&
           info.checked == TICKS - 1;
}

static tw_status play_frame(game *g) {
    TW_TRY(receive(g));
    if (g->over) {
        return TW_OK;
    }
    TW_TRY(g->session ? advance(g) : TW_OK);
    TW_TRY(send_packets(g));
    if (agrees_on_the_end(g, LATE)) {
        network_send_now(&g->net, g->ports[GUEST], &g->me, 1);
        network_send_now(&g->net, g->ports[LATE], &g->me, 1);
        g->over = true;
    }
    g->over |= ++g->silent_frames > PATIENCE;
    nanosleep(&(struct timespec){.tv_nsec = 1000000000 / FRAMES_A_SECOND}, NULL);
    return TW_OK;
}

static tw_status play(game *g) {
    TW_TRY(network_open(&g->net, g->me));
    TW_TRY(start(g));
    if (g->me == HOST && !g->alone) {
        printf("port %u\n", g->net.port);
    }
    while (g->alone ? tw_tick(g->world) < TICKS : !g->over) {
        TW_TRY(g->alone ? advance(g) : play_frame(g));
    }
    if (g->me == GUEST && tw_tick(g->world) == GUEST_LEAVES) {
        printf("left at tick %d\n", GUEST_LEAVES);
        return TW_OK;
    }
    uint64_t hash;
    if (!g->session || tw_session_hash(g->session, TICKS - 1, &hash) != TW_OK) {
        return tw_fail(TW_IO, "the others fell silent");
    }
    tw_session_info info;
    tw_read_session(g->session, &info);
    printf("hash %016" PRIx64 " after %" PRIu64 " rewinds\n", hash, info.rewinds);
    return TW_OK;
}

static bool read_arguments(int argc, char **argv, game *g) {
    const char *role = argc > 1 ? argv[1] : "";
    g->alone = strcmp(role, "alone") == 0;
    g->me = strcmp(role, "guest") == 0 ? GUEST : strcmp(role, "late") == 0 ? LATE : HOST;
    if (g->me == HOST) {
        return argc == 2 && (g->alone || strcmp(role, "host") == 0);
    }
    long port = argc == 3 ? strtol(argv[2], NULL, 10) : 0;
    g->ports[HOST] = (uint16_t)port;
    return port > 0 && port <= UINT16_MAX;
}

int main(int argc, char **argv) {
    game g = {0};
    if (!read_arguments(argc, argv, &g)) {
        fprintf(stderr, "usage: %s host | guest PORT | late PORT | alone\n", argv[0]);
        return 2;
    }
    setvbuf(stdout, NULL, _IOLBF, 0);
    tw_status status = play(&g);
    if (status != TW_OK) {
        fprintf(stderr, "%s\n", tw_error());
    }
    tw_session_destroy(&g.session);
    tw_destroy(&g.world);
    tw_bytes_free(&g.welcome);
    tw_bytes_free(&g.packet);
    network_close(&g.net);
    return status != TW_OK;
}
