/* Tickwood beside plain arrays, flecs and EnTT.
 *
 * For each workload every contender builds the same scene. Then, in each round, they take turns,
 * in an order that changes by the round: untimed runs to bring their data back into cache, and
 * as many timed ones, for a few milliseconds at least. A workload that uses its scene up gets a new
 * one each round. The figure is the median of the rounds, and the contenders' checksums must agree.
 * Where a library can be used in several ways, each is a contender, and its column has the best.
 *
 * A first argument picks the workloads whose names contain it, or end in it if it ends in `$`. A
 * second picks contenders in the same way, which suits a profiler; `C++` gives only the last table,
 * of the C++ header beside the C macros. */
#include <malloc.h>
#include <stdio.h>

#include "measure.h"
#include "scenes/colony.h"
#include "scenes/frame.h"
#include "scenes/sprites.h"
#include "tickwood/random.h"
#include "workload.h"

enum { ROUNDS = 21, FRESH_ROUNDS = 7 };
enum { K1 = 1000, K10 = 10000, K100 = 100000, M1 = 1000000, M10 = 10000000 };

typedef struct workload {
    const char *name;
    scene scene;
    operation operation;
    size_t count;
    size_t repeats; /* timed runs in a round */
} workload;

static const workload workloads[] = {
    {"a game's frame, 1k", MIXED, FRAME, K1, 100},
    {"a game's frame, 10k", MIXED, FRAME, K10, 15},
    {"a game's frame, 100k", MIXED, FRAME, K100, 4},
    {"the frame with ordinary components, 1k", MIXED, ORDINARY_FRAME, K1, 100},
    {"the frame with ordinary components, 10k", MIXED, ORDINARY_FRAME, K10, 15},
    {"the frame with ordinary components, 100k", MIXED, ORDINARY_FRAME, K100, 4},
    {"the frame as processors, 8 ticks kept and hashed, 1k", MIXED, FRAME_AS_PROCESSORS, K1, 100},
    {"the frame as processors, 8 ticks kept and hashed, 10k", MIXED, FRAME_AS_PROCESSORS, K10, 15},
    {"the frame as processors, 8 ticks kept and hashed, 100k", MIXED, FRAME_AS_PROCESSORS, K100, 4},
    {"a colony, 1k", MIXED, COLONY, K1, 100},
    {"a colony, 10k", MIXED, COLONY, K10, 15},
    {"a colony, 100k", MIXED, COLONY, K100, 4},
    {"transforms down one tree of 4 children each, 100k", MIXED, PROPAGATE, K100, 4},
    {"transforms down trees of 10, 100k", MIXED, PROPAGATE_IN_SMALL_TREES, K100, 4},
    {"transforms down trees of 10, 10 reparented, 100k", MIXED, PROPAGATE_AND_REPARENT, K100, 2},
    {"sprites moved and sorted by depth, 100k", MIXED, SORT, K100, 1},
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
    {"random read through an accessor, 10k", MOVERS, RANDOM_READ, K10, 100},
    {"random read through an accessor, 100k", MOVERS, RANDOM_READ, K100, 10},
    {"random read through an accessor, 1M", MOVERS, RANDOM_READ, M1, 1},
    {"random write with tw_get_mut, 10k", MOVERS, RANDOM_GET_MUT, K10, 100},
    {"random write through an accessor, 10k", MOVERS, RANDOM_WRITE, K10, 100},
    {"add and remove one component, 1M", MOVERS, ADD_AND_REMOVE, M1, 1},
    {"add and remove a sparse component, 1M", MOVERS, ADD_AND_REMOVE_SPARSE, M1, 1},
    {"add and remove on a whole query, 1M", MOVERS, ADD_AND_REMOVE_ALL, M1, 1},
    {"fork, one write, drop, 1M", MOVERS, FORK, M1, 10},
    {"snapshot and tick, 8 components, 8 kept, 1M", EIGHT, SNAPSHOT_AND_TICK, M1, 1},
};

static const char *const libraries[] = {
    "Tickwood",
    "arrays",
#ifdef HAS_FLECS
    "flecs",
#endif
#ifdef HAS_ENTT
    "EnTT",
#endif
};

/* clang-format off */
static const contender *const contenders[] = {
    &tickwood_contender, &tickwood_sparse_frame, &tickwood_ordinary_frame,
    &tickwood_sparse_colony, &tickwood_ordinary_colony, &tickwood_sprites,
    &arrays_contender,
#ifdef HAS_FLECS
    &flecs_contender, &flecs_sparse_contender,
    &flecs_table_frame, &flecs_sparse_frame, &flecs_colony,
    &flecs_pair_sprites, &flecs_parent_sprites,
#endif
#ifdef HAS_ENTT
    &entt_contender, &entt_view_frame, &entt_group_frame, &entt_colony,
#endif
};
/* clang-format on */

enum {
    LIBRARIES = sizeof libraries / sizeof *libraries,
    CONTENDERS = sizeof contenders / sizeof *contenders
};

static bool is_picked(const char *name, const char *wanted) {
    char ended[128];
    snprintf(ended, sizeof ended, "%s$", name);
    return strstr(ended, wanted);
}

/* Lists the contenders that are wanted and have the operation, and returns how many. */
static size_t pick_field(operation needed, const char *wanted, const contender **field) {
    size_t count = 0;
    for (size_t c = 0; c < CONTENDERS; c++) {
        if (contenders[c]->run[needed] && is_picked(contenders[c]->name, wanted)) {
            field[count++] = contenders[c];
        }
    }
    return count;
}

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

/* Nanoseconds per entity for each contender. */
static void measure(const workload *load, const contender *const *field, size_t count,
                    double *results) {
    input in = make_input(load);
    bool is_used_up = load->scene == EMPTY || load->operation == DESPAWN;
    bool is_slow = is_used_up || load->operation == ADD_AND_REMOVE ||
                   load->operation == ADD_AND_REMOVE_SPARSE ||
                   load->operation == ADD_AND_REMOVE_ALL;
    size_t rounds = is_slow ? FRESH_ROUNDS : ROUNDS;
    void *worlds[CONTENDERS] = {0};
    double samples[CONTENDERS][ROUNDS] = {0};
    for (size_t round = 0; round < rounds; round++) {
        uint64_t expected = 0;
        bool has_expected = false;
        for (size_t turn = 0; turn < count; turn++) {
            size_t c = (round + (round % 2 ? count - turn : turn)) % count;
            const contender *who = field[c];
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

/* The least figure among a library's contenders, or 0 if it has none. */
static double best_of(const char *library, const contender *const *field, size_t count,
                      const double *figures) {
    double best = 0;
    for (size_t c = 0; c < count; c++) {
        if (strncmp(field[c]->name, library, strlen(library)) == 0 &&
            (best == 0 || figures[c] < best)) {
            best = figures[c];
        }
    }
    return best;
}

static void print_row(const char *name, const contender *const *field, size_t count,
                      const double *figures) {
    double best[LIBRARIES];
    printf("| %s |", name);
    for (size_t l = 0; l < LIBRARIES; l++) {
        best[l] = best_of(libraries[l], field, count, figures);
        printf(best[l] > 0 ? " %.3g |" : " |", best[l]);
    }
    for (size_t l = 1; l < LIBRARIES; l++) {
        double ratio = best[0] > 0 ? best[l] / best[0] : 0;
        printf(ratio == 0 ? " |" : ratio < 10 ? " %.2fx |" : " %.0fx |", ratio);
    }
    printf("\n");
    fflush(stdout);
}

static void print_header(void) {
    printf("Nanoseconds per entity. A ratio above 1 means that Tickwood is the better.\n\n| "
           "workload |");
    for (size_t c = 0; c < 2 * LIBRARIES - 1; c++) {
        printf(c < LIBRARIES ? " %s |" : " vs %s |",
               libraries[c < LIBRARIES ? c : c - LIBRARIES + 1]);
    }
    printf("\n|---|");
    for (size_t c = 0; c < 2 * LIBRARIES - 1; c++) {
        printf("--:|");
    }
    printf("\n");
}

/* Each workload that the C++ header has, beside the same one in the C macros. */
static void print_cpp_table(const char *wanted) {
    printf("\n| workload | C macros | C++ header | ratio |\n|---|--:|--:|--:|\n");
    for (size_t i = 0; i < sizeof workloads / sizeof *workloads; i++) {
        const workload *load = &workloads[i];
        bool is_frame = load->scene == MIXED;
        const contender *const pair[] = {is_frame ? &tickwood_sparse_frame : &tickwood_contender,
                                         is_frame ? &cpp_frame : &cpp_contender};
        if (pair[1]->run[load->operation] && load->scene != EIGHT && load->count < M10 &&
            is_picked(load->name, wanted)) {
            double results[2];
            measure(load, pair, 2, results);
            printf("| %s | %.3g | %.3g | %.2fx |\n", load->name, results[0], results[1],
                   results[0] / results[1]);
            fflush(stdout);
        }
    }
}

int main(int argc, char **argv) {
    static const char bytes_row[] = "resident bytes per entity, 1M";
    const char *wanted = argc > 1 ? argv[1] : "";
    const char *wanted_contenders = argc > 2 ? argv[2] : "";
    if (strcmp(wanted_contenders, "C++") == 0) {
        print_cpp_table(wanted);
        return 0;
    }
    const contender *field[CONTENDERS];
    double results[CONTENDERS];
    double bytes[CONTENDERS];
    size_t weighed = is_picked(bytes_row, wanted) ? pick_field(SPAWN, wanted_contenders, field) : 0;
    for (size_t c = 0; c < weighed; c++) {
        bytes[c] = in_fresh_process(bytes_per_entity, field[c]);
    }
    print_header();
    for (size_t i = 0; i < sizeof workloads / sizeof *workloads; i++) {
        if (is_picked(workloads[i].name, wanted)) {
            size_t count = pick_field(workloads[i].operation, wanted_contenders, field);
            measure(&workloads[i], field, count, results);
            print_row(workloads[i].name, field, count, results);
        }
    }
    if (weighed > 0) {
        print_row(bytes_row, field, pick_field(SPAWN, wanted_contenders, field), bytes);
    }
    if (strstr("own", wanted)) {
        print_own_table();
        const contender *const pair[] = {&tickwood_contender, &objects_contender};
        measure(&(workload){"", EIGHT, MOVE, M1, 1}, pair, 2, results);
        printf("| Position += Velocity on 1M heap objects behind pointers, against Tickwood | %.3g "
               "ns, %.0fx slower |\n",
               results[1], results[1] / results[0]);
    }
    if (!*wanted && !*wanted_contenders) {
        print_cpp_table(wanted);
    }
    return 0;
}
