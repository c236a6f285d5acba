/* A small game in which every input matters, and a network that mistreats its packets. */
#ifndef TESTS_NET_GAME_H
#define TESTS_NET_GAME_H

#include "support/check.h"

enum { SEATS = 3 };

TW_COMPONENT(Pads, (array, int8_t, steer, SEATS), (array, bool, fire, SEATS));
TW_COMPONENT(Ship, (int32_t, player), (double, x));
TW_COMPONENT(Shot, (double, x), (int32_t, life), (tw_entity, owner));

/* `options` may be NULL. A ship that fires emits its player's number, as an int32_t. */
tw_world *new_game(const tw_world_options *options);

/* What the first `players` press at a tick. Each holds an input for a few ticks. */
Pads scripted_pads(int64_t tick, uint32_t players);

/* Steps a world that has no session with the scripted inputs. */
void step_scripted(tw_world *world, uint32_t players);

typedef struct gamer {
    tw_world *world;
    tw_session *session;
} gamer;

/* Sets `inputs`, and takes no `players` for 2. */
gamer new_gamer(tw_session_options options);
void free_gamer(gamer *g);
tw_session_info info_of(const gamer *g);

/* One packet from `from`, which knows `to` as peer `to_peer`, and is known there as `from_peer`. */
tw_status send_packet(gamer *from, uint32_t to_peer, gamer *to, uint32_t from_peer);

enum { WIRE_SLOTS = 64 };

/* One direction of a link that loses, repeats, delays and so reorders. */
typedef struct wire {
    tw_rng rng;
    uint32_t most_delay; /* in frames */
    int64_t frame;
    int64_t due[WIRE_SLOTS];
    tw_bytes packets[WIRE_SLOTS]; /* a free slot's is empty */
} wire;

/* One frame: sends a packet, and delivers those that are due. */
void pump(wire *w, gamer *from, uint32_t to_peer, gamer *to, uint32_t from_peer);
void free_wire(wire *w);

/* Mends the checksum of a message that was altered, as a hostile peer would. */
void reseal(tw_bytes *message);

/* Counts allocations, and refuses the one numbered `refuse`, counting from 1. */
typedef struct meter {
    size_t calls;
    size_t refuse;
    size_t live;
} meter;

tw_allocator metered(meter *m);

#endif
