#include "game.h"
#include "base/memory.h"

#include <stdlib.h>

#include "base/hash.h"

TW_PROCESSOR(steer, (write, Ship, ship), (resource, Pads, pads)) {
    for (size_t i = 0; i < count; i++) {
        tw_rng rng = tw_rng_for(chunk->stream, chunk->entities[i]);
        ship[i].x += pads->steer[ship[i].player] * tw_uniform(&rng, 1, 2);
    }
}

TW_PROCESSOR(fly, (write, Shot, shot)) {
    for (size_t i = 0; i < count; i++) {
        if (--shot[i].life == 0) {
            tw_buffer_despawn(tw_later(chunk, i), chunk->entities[i]);
        }
    }
}

TW_WORLD_PROCESSOR(shoot) {
    for (int32_t player = 0; player < SEATS; player++) {
        tw_entity ship = (tw_entity)tw_domain(world) << (31 - tw_domain_bits(world)) | (player + 1);
        if (tw_resource(world, Pads)->fire[player]) {
            TW_TRY(tw_spawn(world, NULL, TW_NEW(Shot, tw_get(world, ship, Ship)->x, 5, ship)));
            TW_TRY(tw_emit(world, &player, sizeof player));
        }
    }
    return TW_OK;
}

tw_world *new_game(const tw_world_options *options) {
    tw_world *world;
    assert_ok(tw_create(options, &world));
    assert_ok(tw_set_resource(world, TW_DEFAULT(Pads)));
    assert_ok(tw_add_processor(world, steer, 1));
    assert_ok(tw_add_processor(world, fly, 2));
    assert_ok(tw_add_processor(world, shoot, 3));
    for (int32_t player = 0; player < SEATS; player++) {
        assert_ok(tw_spawn(world, NULL, TW_NEW(Ship, .player = player)));
    }
    return world;
}

Pads scripted_pads(int64_t tick, uint32_t players) {
    Pads pads = {{0}, {0}};
    for (uint32_t player = 0; player < players; player++) {
        tw_rng rng = tw_rng_for(player + 1, (uint64_t)tick / (7 + 4 * player));
        pads.steer[player] = (int8_t)((int)tw_random_below(&rng, 3) - 1);
        pads.fire[player] = tw_chance(&rng, 0.15);
    }
    return pads;
}

void step_scripted(tw_world *world, uint32_t players) {
    Pads pads = scripted_pads(tw_tick(world), players);
    assert_ok(tw_set_resource(world, TW_VALUE(Pads, &pads)));
    assert_ok(tw_step(world));
}

gamer new_gamer(tw_session_options options) {
    options.inputs = TW_TYPE(Pads);
    options.players = options.players > 0 ? options.players : 2;
    gamer g = {.world = new_game(NULL)};
    assert_ok(tw_session_create(g.world, &options, &g.session));
    return g;
}

void free_gamer(gamer *g) {
    tw_session_destroy(&g->session);
    tw_destroy(&g->world);
}

tw_session_info info_of(const gamer *g) {
    tw_session_info info;
    tw_read_session(g->session, &info);
    return info;
}

tw_status send_packet(gamer *from, uint32_t to_peer, gamer *to, uint32_t from_peer) {
    tw_bytes packet = {0};
    tw_status status = tw_session_write(from->session, to_peer, &packet);
    if (status == TW_OK) {
        status = tw_session_read(to->session, from_peer, packet.data, packet.size);
    }
    tw_bytes_free(&packet);
    return status;
}

void pump(wire *w, gamer *from, uint32_t to_peer, gamer *to, uint32_t from_peer) {
    bool lost = tw_chance(&w->rng, 0.15);
    const tw_bytes *sent = NULL;
    for (size_t i = 0, copies = lost ? 0 : 1 + tw_chance(&w->rng, 0.15); copies > 0; i++) {
        assert_true(i < WIRE_SLOTS);
        tw_bytes *slot = &w->packets[i];
        if (slot->size == 0) {
            assert_ok(sent ? tw_bytes_append(slot, sent->data, sent->size)
                           : tw_session_write(from->session, to_peer, slot));
            w->due[i] = w->frame + tw_random_below(&w->rng, w->most_delay + 1);
            sent = slot;
            copies--;
        }
    }
    for (size_t i = 0; i < WIRE_SLOTS; i++) {
        tw_bytes *slot = &w->packets[i];
        if (slot->size > 0 && w->due[i] <= w->frame) {
            assert_ok(tw_session_read(to->session, from_peer, slot->data, slot->size));
            slot->size = 0;
        }
    }
    w->frame++;
}

void free_wire(wire *w) {
    for (size_t i = 0; i < WIRE_SLOTS; i++) {
        tw_bytes_free(&w->packets[i]);
    }
}

void reseal(tw_bytes *message) {
    uint64_t checksum = twi_hash(message->data, message->size - sizeof checksum);
    memcpy(message->data + message->size - sizeof checksum, &checksum, sizeof checksum);
}

static void *metered_allocate(void *user, size_t size, size_t align) {
    meter *m = user;
    if (++m->calls == m->refuse) {
        return NULL;
    }
    m->live += size;
    return twi_alloc_aligned(NULL, size, align);
}

static void metered_release(void *user, void *memory, size_t size) {
    ((meter *)user)->live -= size;
    twi_free(NULL, memory, size);
}

tw_allocator metered(meter *m) {
    return (tw_allocator){metered_allocate, metered_release, m};
}
