/* Tickwood beside plain arrays, flecs and EnTT.
 *
 * For each workload every contender builds the same scene. Then, in each round, they take turns,
 * in an order that changes by the round: untimed runs to bring their data back into cache, and
 * as many timed ones, for a few milliseconds at least. A workload that uses its scene up gets a new
 * one each round. The figure is the median of the rounds, and the contenders' checksums must agree.
 * An argument picks the workloads whose names contain it. */
#include <malloc.h>
#include <stdio.h>

#include "measure.h"
#include "tickwood/random.h"
#include "workload.h"

enum { ROUNDS = 21, FRESH_ROUNDS = 7, MOST_CONTENDERS = 4 };
enum { K10 = 10000, K100 = 100000, M1 = 1000000, M10 = 10000000 };

typedef struct workload {
    const char *name;
    scene scene;
    operation operation;
    size_t count;
    size_t repeats; /* timed runs in a round */
} workload;

static const workload workloads[] = {
    {"Position += Velocity, 10k", MOVERS, MOVE, K10, 1000},
    {"Position += Velocity, 1M", MOVERS, MOVE, M1, 20},
    {"Position += Velocity, 10M", MOVERS, MOVE, M10, 1},
    {"Transform and Rotation, 10k", TRANSFORMS, TURN, K10, 300},
    {"Transform and Rotation, 100k", TRANSFORMS, TURN, K100, 30},
    {"Transform and Rotation, 1M", TRANSFORMS, TURN, M1, 4},
    {"Transform and Rotation, 10M", TRANSFORMS, TURN, M10, 1},
    {"the same with the entity, 10k", TRANSFORMS, TURN_WITH_ENTITY, K10, 300},
    {"the same with the entity, 100k", TRANSFORMS, TURN_WITH_ENTITY, K100, 30},
    {"the same with the entity, 1M", TRANSFORMS, TURN_WITH_ENTITY, M1, 4},
    {"the same with the entity, 10M", TRANSFORMS, TURN_WITH_ENTITY, M10, 1},
    {"2 of 8 components, 1M", EIGHT, MOVE, M1, 20},
    {"256 archetypes, 10k", FRAGMENTED, MOVE, K10, 500},
    {"256 archetypes, 1M", FRAGMENTED, MOVE, M1, 20},
    {"tick of five processors, 1M", PARTICLES, FIVE_PROCESSORS, M1, 4},
    {"tick of five processors, 10M", PARTICLES, FIVE_PROCESSORS, M10, 1},
    {"spawn one by one, 1M", EMPTY, SPAWN, M1, 1},
    {"spawn in bulk, 1M", EMPTY, SPAWN_IN_BULK, M1, 1},
    {"despawn, 1M", MOVERS, DESPAWN, M1, 1},
    {"random get, 10k", MOVERS, RANDOM_GET, K10, 100},
    {"random get, 1M", MOVERS, RANDOM_GET, M1, 1},
    {"random get with tw_get_many, 1M", MOVERS, RANDOM_GET_BATCHED, M1, 1},
    {"add and remove one component, 1M", MOVERS, ADD_AND_REMOVE, M1, 1},
    {"add and remove on a whole query, 1M", MOVERS, ADD_AND_REMOVE_ALL, M1, 1},
    {"fork, one write, drop, 1M", MOVERS, FORK, M1, 10},
    {"snapshot and tick, 8 components, 8 kept, 1M", EIGHT, SNAPSHOT_AND_TICK, M1, 1},
};

static const contender *const contenders[] = {
    &tickwood_contender,
    &arrays_contender,
#ifdef HAS_FLECS
    &flecs_contender,
#endif
#ifdef HAS_ENTT
    &entt_contender,
#endif
};

enum { CONTENDERS = sizeof contenders / sizeof *contenders };

static input make_input(const workload *load) {
    Position *positions = allocate(load->count, sizeof *positions);
    Velocity *velocities = allocate(load->count, sizeof *velocities);
    uint32_t *shuffled = allocate(load->count, sizeof *shuffled);
    tw_rng rng = tw_rng_for(1, 0);
    for (uint32_t i = 0; i < load->count; i++) {
        positions[i] = (Position){(float)tw_uniform(&rng, 1, 100), (float)tw_uniform(&rng, 1, 100)};
        velocities[i] = (Velocity){(float)tw_uniform(&rng, -1, 1), (float)tw_uniform(&rng, -1, 1)};
        uint32_t other = tw_random_below(&rng, i + 1);
        shuffled[i] = shuffled[other];
        shuffled[other] = i;
    }
    return (input){load->scene, load->operation, load->count, positions, velocities, shuffled};
}

static void free_input(const input *in) {
    free((void *)in->positions);
    free((void *)in->velocities);
    free((void *)in->shuffled);
}

static double time_round(const contender *who, void *world, const input *in, size_t repeats) {
    double start = now_in_nanoseconds();
    for (size_t i = 0; i < repeats; i++) {
        who->run[in->operation](world, in);
    }
    return (now_in_nanoseconds() - start) / (double)(repeats * in->count);
}

/* Nanoseconds per entity for each contender; 0 where it has no such operation. */
static void measure(const workload *load, const contender *const *field, size_t count,
                    double *results) {
    input in = make_input(load);
    bool is_used_up = load->scene == EMPTY || load->operation == DESPAWN;
    bool is_slow =
        is_used_up || load->operation == ADD_AND_REMOVE || load->operation == ADD_AND_REMOVE_ALL;
    size_t rounds = is_slow ? FRESH_ROUNDS : ROUNDS;
    void *worlds[MOST_CONTENDERS] = {0};
    double samples[MOST_CONTENDERS][ROUNDS] = {0};
    for (size_t round = 0; round < rounds; round++) {
        uint64_t expected = 0;
        bool has_expected = false;
        for (size_t turn = 0; turn < count; turn++) {
            size_t c = (round + (round % 2 ? count - turn : turn)) % count;
            const contender *who = field[c];
            if (!who->run[in.operation]) {
                continue;
            }
            worlds[c] = worlds[c] ? worlds[c] : who->create(&in);
            time_round(who, worlds[c], &in, is_used_up ? 0 : load->repeats);
            samples[c][round] = time_round(who, worlds[c], &in, load->repeats);
            if (is_used_up || round + 1 == rounds) {
                uint64_t checksum = who->checksum(worlds[c], &in);
                expected = has_expected ? expected : checksum;
                has_expected = true;
                if (checksum != expected) {
                    give_up("the contenders' results differ");
                }
                who->destroy(worlds[c]);
                worlds[c] = NULL;
            }
        }
    }
    for (size_t c = 0; c < count; c++) {
        results[c] = median(samples[c], rounds);
    }
    free_input(&in);
}

static double bytes_per_entity(const void *argument) {
    const contender *who = argument;
    input in = make_input(&(workload){.scene = EMPTY, .operation = SPAWN, .count = M1});
    void *world = who->create(&in);
    malloc_trim(0);
    double before = resident_bytes();
    who->run[SPAWN](world, &in);
    malloc_trim(0);
    return (resident_bytes() - before) / M1;
}

static void print_row(const char *name, const double *results) {
    printf("| %s |", name);
    for (size_t c = 0; c < CONTENDERS; c++) {
        printf(results[c] > 0 ? " %.3g |" : " |", results[c]);
    }
    for (size_t c = 1; c < CONTENDERS; c++) {
        double ratio = results[c] / results[0];
        printf(ratio == 0 ? " |" : ratio < 10 ? " %.2fx |" : " %.0fx |", ratio);
    }
    printf("\n");
    fflush(stdout);
}

static void print_header(void) {
    printf("Nanoseconds per entity. A ratio above 1 means that Tickwood is the better.\n\n| "
           "workload |");
    for (size_t c = 0; c < 2 * CONTENDERS - 1; c++) {
        printf(c < CONTENDERS ? " %s |" : " vs %s |",
               contenders[c < CONTENDERS ? c : c - CONTENDERS + 1]->name);
    }
    printf("\n|---|");
    for (size_t c = 0; c < 2 * CONTENDERS - 1; c++) {
        printf("--:|");
    }
    printf("\n");
}

int main(int argc, char **argv) {
    const char *wanted = argc > 1 ? argv[1] : "";
    double results[CONTENDERS];
    double bytes[CONTENDERS];
    for (size_t c = 0; c < CONTENDERS; c++) {
        bytes[c] = in_fresh_process(bytes_per_entity, contenders[c]);
    }
    print_header();
    for (size_t i = 0; i < sizeof workloads / sizeof *workloads; i++) {
        if (strstr(workloads[i].name, wanted)) {
            measure(&workloads[i], contenders, CONTENDERS, results);
            print_row(workloads[i].name, results);
        }
    }
    print_row("resident bytes per entity, 1M", bytes);
    if (strstr("own", wanted)) {
        print_own_table();
        const contender *const pair[] = {&tickwood_contender, &objects_contender};
        measure(&(workload){"", EIGHT, MOVE, M1, 1}, pair, 2, results);
        printf("| Position += Velocity on 1M heap objects behind pointers, against Tickwood | %.3g "
               "ns, %.0fx slower |\n",
               results[1], results[1] / results[0]);
    }
    return 0;
}
