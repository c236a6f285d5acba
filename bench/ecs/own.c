/* What has no counterpart in the peers: threads, tiny forks, hashing, and worlds made awkward. */
#include <malloc.h>
#include <stdio.h>

#include "measure.h"
#include "tickwood/tickwood.h"
#include "workload.h"

enum { ROUNDS = 11, M1 = 1000000, FORKS = 100000, MANY_TYPES = 1000, MANY_ARCHETYPES = 10000 };

typedef void action(tw_world *world);

/* The median nanoseconds of an action on each of two worlds, in turns. */
static void time_pair(action *act, size_t repeats, tw_world *a, tw_world *b, double results[2]) {
    double samples[2][ROUNDS];
    for (size_t turn = 0; turn < 2 * (size_t)ROUNDS; turn++) {
        tw_world *world = turn % 2 ? b : a;
        act(world);
        double start = now_in_nanoseconds();
        for (size_t i = 0; i < repeats; i++) {
            act(world);
        }
        samples[turn % 2][turn / 2] = (now_in_nanoseconds() - start) / (double)repeats;
    }
    results[0] = median(samples[0], ROUNDS);
    results[1] = median(samples[1], ROUNDS);
}

TW_PROCESSOR(move, (write, Position, p), (read, Velocity, v)) {
    for (size_t i = 0; i < count; i++) {
        move_one(&p[i], &v[i]);
    }
}

TW_PROCESSOR(swirl, (write, Velocity, v), (read, Position, p)) {
    for (size_t i = 0; i < count; i++) {
        v[i] = (Velocity){(float)tw_sin((double)p[i].y), (float)tw_cos((double)p[i].x)};
    }
}

static tw_world *movers(tw_world_options options, size_t count) {
    tw_world *world;
    tw_value values[] = {TW_NEW(Position, 1, 2), TW_NEW(Velocity, 0.5f, 0.25f)};
    must(tw_create(&options, &world));
    must(tw_spawn_copies(world, count, NULL, values, 2));
    must(tw_add_processor(world, move, 1));
    return world;
}

static void step(tw_world *world) {
    must(tw_step(world));
}

static void fork_and_drop(tw_world *world) {
    tw_world *fork;
    must(tw_fork(world, NULL, &fork));
    tw_destroy(&fork);
}

static tw_world *written_fork(const tw_world *world) {
    tw_world *fork;
    must(tw_fork(world, NULL, &fork));
    must(tw_set(fork, 5, TW_NEW(Position, 3, 4)));
    return fork;
}

static void fork_write_and_drop(tw_world *world) {
    tw_world *fork = written_fork(world);
    tw_destroy(&fork);
}

static void write_and_hash(tw_world *world) {
    tw_get_mut(world, 5, Position)->x += 1;
    tw_get_mut(world, 5, Position)->y = (float)(tw_hash(world) & 1);
}

static void step_and_hash(tw_world *world) {
    step(world);
    write_and_hash(world);
}

static void spawn_change_and_despawn(tw_world *world) {
    tw_entity entity;
    must(tw_spawn(world, &entity, TW_NEW(Position, 1, 2), TW_NEW(Velocity, 3, 4)));
    must(tw_add(world, entity, TW_NEW(Health, (int32_t)tw_get(world, entity, Position)->x)));
    must(tw_despawn(world, entity));
}

static void print_threads(void) {
    double results[2];
    tw_world *worlds[] = {
        movers((tw_world_options){0}, M1 / 4), movers((tw_world_options){.threads = 2}, M1 / 4),
        movers((tw_world_options){0}, 100), movers((tw_world_options){.threads = 2}, 100)};
    must(tw_add_processor(worlds[0], swirl, 0));
    must(tw_add_processor(worlds[1], swirl, 0));
    time_pair(step, 20, worlds[0], worlds[1], results);
    printf("| a second thread on a compute-bound tick, 250k | %.2fx |\n", results[0] / results[1]);
    time_pair(step, 10000, worlds[2], worlds[3], results);
    printf("| a tick of 100 entities, with one thread and with two | %.0f ns, %.0f ns |\n",
           results[0], results[1]);
    for (size_t i = 0; i < 4; i++) {
        tw_destroy(&worlds[i]);
    }
}

static double megabytes_of_forks(const void *world) {
    malloc_trim(0);
    double before = resident_bytes();
    for (size_t i = 0; i < FORKS; i++) {
        written_fork(world);
    }
    return (resident_bytes() - before) / 1e6;
}

static void print_forks_and_hashes(void) {
    double results[2];
    tw_world *small = movers((tw_world_options){0}, 9);
    tw_world *large = movers((tw_world_options){0}, M1);
    time_pair(fork_and_drop, 10000, small, large, results);
    printf("| fork and drop, 9 entities and 1M | %.0f ns, %.0f ns |\n", results[0], results[1]);
    time_pair(fork_write_and_drop, 1000, small, large, results);
    printf("| fork, one write, drop, 9 entities and 1M | %.0f ns, %.0f ns |\n", results[0],
           results[1]);
    printf("| 100,000 written-to forks of 9 entities | %.0f MB |\n",
           in_fresh_process(megabytes_of_forks, small));
    time_pair(write_and_hash, 100, large, large, results);
    printf("| hash of 1M after one write | %.1f us |\n", results[0] / 1e3);
    time_pair(step_and_hash, 4, large, large, results);
    printf("| a tick that writes all 1M, and its hash | %.0f us |\n", results[0] / 1e3);
    tw_destroy(&small);
    tw_destroy(&large);
}

static void *count_allocation(void *calls, size_t size, size_t align) {
    ++*(size_t *)calls;
    void *memory;
    return posix_memalign(&memory, align, size) == 0 ? memory : NULL;
}

static void release(void *calls, void *memory, size_t size) {
    (void)calls;
    (void)size;
    free(memory);
}

static void print_allocations(void) {
    size_t calls = 0;
    tw_world *world = movers(
        (tw_world_options){.history = KEPT_TICKS, .allocator = {count_allocation, release, &calls}},
        M1 / 10);
    must(tw_run(world, 50));
    calls = 0;
    must(tw_run(world, 1000));
    printf("| allocations in 1,000 steady ticks with history, 100k | %zu |\n", calls);
    tw_destroy(&world);
}

/* Gives one entity to each of many archetypes, over many types. */
static void clutter(tw_world *world) {
    static const tw_field field = {.name = "value", .kind = TW_F32};
    static tw_value types[MANY_TYPES];
    for (size_t t = 0; t < MANY_TYPES; t++) {
        char name[16];
        snprintf(name, sizeof name, "Type%zu", t);
        must(tw_define(world, &(tw_type){.name = name, .fields = &field, .field_count = t % 2},
                       &types[t].type));
    }
    for (size_t i = 0; i < MANY_ARCHETYPES; i++) {
        tw_value pair[] = {types[i % MANY_TYPES], types[(i + 1 + i / MANY_TYPES) % MANY_TYPES]};
        must(tw_spawn_values(world, NULL, pair, 2));
    }
}

/* Scatters the blocks, as hours of forking, despawning and spawning would. */
static void age(tw_world *world) {
    tw_rng rng = tw_rng_for(2, 0);
    for (size_t round = 0; round < 2000; round++) {
        tw_world *snapshot;
        must(tw_snapshot(world, &snapshot));
        for (size_t i = 0; i < 20; i++) {
            tw_entity victim = 6 + tw_random_below(&rng, M1 - 6);
            if (tw_despawn(world, victim) == TW_OK) {
                must(tw_spawn(world, NULL, TW_NEW(Position, 1, 2), TW_NEW(Velocity, 3, 4)));
            }
        }
        tw_destroy(&snapshot);
    }
}

static void print_slowdown(const char *what, action *spoil) {
    double ticks[2];
    double changes[2];
    double forks[2];
    tw_world *clean = movers((tw_world_options){0}, M1);
    tw_world *spoilt = movers((tw_world_options){0}, M1);
    spoil(spoilt);
    time_pair(step, 20, clean, spoilt, ticks);
    time_pair(spawn_change_and_despawn, 10000, clean, spoilt, changes);
    time_pair(fork_write_and_drop, 100, clean, spoilt, forks);
    printf("| time of a tick, of structural changes and of a written fork at 1M, %s | %.2fx, "
           "%.2fx, %.2fx |\n",
           what, ticks[1] / ticks[0], changes[1] / changes[0], forks[1] / forks[0]);
    tw_destroy(&clean);
    tw_destroy(&spoilt);
}

void print_own_table(void) {
    printf("\n| Tickwood alone | result |\n|---|--:|\n");
    print_threads();
    print_forks_and_hashes();
    print_allocations();
    print_slowdown("with 1,000 types and 10,000 archetypes beside", clutter);
    print_slowdown("after churn has scattered every block", age);
}
