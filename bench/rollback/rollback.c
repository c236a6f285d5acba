/* What a rollback of 8 ticks costs, for 10,000 entities of 64 bytes in four components.
 *
 * A session runs 8 ticks on a wrong prediction and gets the true inputs in a packet. The timed part
 * is tw_session_settle: one restore, 8 ticks, 8 snapshots and, as all 8 are then confirmed, 8
 * hashes. "Processors aside" takes away 8 ticks of the same world with no session, so the copying
 * on write and the cache misses that snapshots cause stay in. The baseline keeps plain arrays, and
 * does one memcpy to restore, then a memcpy and an XXH3 of the whole state after each tick, with
 * its own processors' time taken away alike.
 *
 * Figures are medians of interleaved rounds. Allocations are calls to the world's allocator in all
 * the rounds after the warm-up, predicted ticks and packets included. */
#include <stdio.h>
#include <stdlib.h>

#include "base/hash.h"
#include "base/platform.h"
#include "tickwood/tickwood.h"

enum { ENTITIES = 10000, COLUMNS = 4, TICKS = 8, WARM_UP = 20, ROUNDS = 401, TARGET_US = 1000 };

TW_COMPONENT(Inputs, (array, uint8_t, push, 2));
TW_COMPONENT(Position, (array, float, v, 4));
TW_COMPONENT(Velocity, (array, float, v, 4));
TW_COMPONENT(Rotation, (array, float, v, 4));
TW_COMPONENT(Colour, (array, float, v, 4));

static inline void nudge(float *restrict values, size_t count, float by) {
    for (size_t i = 0; i < 4 * count; i++) {
        values[i] += by;
    }
}

#define NUDGER(name, Type)                                                                         \
    TW_PROCESSOR(name, (write, Type, column), (resource, Inputs, inputs)) {                        \
        nudge((float *)column, count, (float)inputs->push[1] + 1);                                 \
    }
NUDGER(move, Position)
NUDGER(accelerate, Velocity)
NUDGER(turn, Rotation)
NUDGER(fade, Colour)

static void must(tw_status status) {
    if (status != TW_OK) {
        fprintf(stderr, "%s\n", tw_error());
        exit(1);
    }
}

static void *counted_allocate(void *calls, size_t size, size_t align) {
    ++*(size_t *)calls;
    return aligned_alloc(align, twi_round_up(size, align));
}

static void counted_release(void *calls, void *memory, size_t size) {
    (void)calls, (void)size;
    free(memory);
}

static tw_world *new_world(int written, const tw_allocator *allocator) {
    tw_world *world;
    must(tw_create(&(tw_world_options){.allocator = *allocator}, &world));
    const tw_value values[] = {TW_DEFAULT(Position), TW_DEFAULT(Velocity), TW_DEFAULT(Rotation),
                               TW_DEFAULT(Colour)};
    must(tw_spawn_copies(world, ENTITIES, NULL, values, COLUMNS));
    must(tw_set_resource(world, TW_DEFAULT(Inputs)));
    const tw_processor *processors[] = {TW_PROCESSOR_OF(move), TW_PROCESSOR_OF(accelerate),
                                        TW_PROCESSOR_OF(turn), TW_PROCESSOR_OF(fade)};
    for (int i = 0; i < written; i++) {
        must(tw_add_processor_from(world, processors[i], i));
    }
    return world;
}

typedef struct peer {
    tw_world *world;
    tw_session *session;
    tw_bytes packet;
} peer;

static peer new_peer(uint32_t player, int written, const tw_allocator *allocator) {
    peer p = {.world = new_world(written, allocator), .packet.allocator = allocator};
    tw_session_options options = {.inputs = TW_TYPE(Inputs), .local_players = 1u << player};
    must(tw_session_create(p.world, &options, &p.session));
    must(tw_session_set_peer(p.session, 0, 2u >> player));
    return p;
}

static void free_peer(peer *p) {
    tw_bytes_free(&p->packet);
    tw_session_destroy(&p->session);
    tw_destroy(&p->world);
}

/* Reading also checks the sender's hash against the receiver's. */
static void tell(peer *from, peer *to) {
    from->packet.size = 0;
    must(tw_session_write(from->session, 0, &from->packet));
    must(tw_session_read(to->session, 0, from->packet.data, from->packet.size));
}

static double since(uint64_t start) {
    return (double)(twi_nanoseconds() - start) / 1e3;
}

static double time_rollback(peer *local, peer *remote, int round) {
    Inputs inputs = {{0, (uint8_t)(1 + round % 2)}};
    for (int i = 0; i < TICKS; i++) {
        must(tw_session_step(remote->session, &inputs, NULL));
    }
    for (int i = 0; i < TICKS; i++) {
        must(tw_session_step(local->session, &inputs, NULL));
    }
    tell(local, remote);
    tell(remote, local);
    uint64_t start = twi_nanoseconds();
    must(tw_session_settle(local->session));
    return since(start);
}

static double time_processors(tw_world *plain) {
    must(tw_step(plain)); /* brings it into the cache */
    uint64_t start = twi_nanoseconds();
    must(tw_run(plain, TICKS));
    return since(start);
}

static double time_arrays(int written) {
    static float state[COLUMNS * ENTITIES * 4], saved[TICKS + 1][COLUMNS * ENTITIES * 4];
    static volatile uint64_t hash;
    uint64_t start = twi_nanoseconds();
    double processors = 0;
    memcpy(state, saved[TICKS], sizeof state);
    for (int i = 1; i <= TICKS; i++) {
        uint64_t tick_start = twi_nanoseconds();
        nudge(state, (size_t)written * ENTITIES, 1);
        processors += since(tick_start);
        memcpy(saved[i], state, sizeof state);
        hash = hash ^ twi_hash(state, sizeof state);
    }
    return since(start) - processors;
}

static int compare_doubles(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median(double *times) {
    qsort(times, ROUNDS, sizeof *times, compare_doubles);
    return times[ROUNDS / 2];
}

static void measure(int written) {
    size_t allocations = 0;
    const tw_allocator counted = {counted_allocate, counted_release, &allocations}, plain = {0};
    peer local = new_peer(0, written, &counted), remote = new_peer(1, written, &plain);
    tw_world *bare = new_world(written, &plain);
    tell(&remote, &local); /* the handshake */
    for (int round = 0; round < WARM_UP; round++) {
        time_rollback(&local, &remote, round);
    }
    allocations = 0;
    double whole[ROUNDS], processors[ROUNDS], arrays[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        whole[round] = time_rollback(&local, &remote, round);
        processors[round] = time_processors(bare);
        arrays[round] = time_arrays(written);
    }
    tw_session_info info;
    tw_read_session(local.session, &info);
    if (info.rerun_ticks != (uint64_t)(WARM_UP + ROUNDS) * TICKS) {
        must(tw_fail(TW_FAILED, "not every round rolled back %d ticks", TICKS));
    }
    double aside = median(whole) - median(processors);
    printf("| %d of 64 | %.0f | %.0f | %.0f | %.2fx | %zu | %s |\n", 16 * written, median(whole),
           aside, median(arrays), median(arrays) / aside, allocations,
           aside < TARGET_US && allocations == 0 ? "met" : "missed");
    free_peer(&local);
    free_peer(&remote);
    tw_destroy(&bare);
}

int main(void) {
    printf("| bytes written per entity and tick | rollback of 8 ticks, us | processors aside, us "
           "| memcpy and hash, us | speed-up | allocations | under 1 ms, no allocation |\n"
           "|---|--:|--:|--:|--:|--:|---|\n");
    for (int written = 1; written <= COLUMNS; written *= 2) {
        measure(written);
    }
}
