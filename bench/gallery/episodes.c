/* gallery_episodes MODEL PARAMS STEPS FIRST_SEED SEEDS [KEPT]
 *
 * Runs a model, given by name or by path, once per seed. Every tick is measured, and kept in memory
 * unless KEPT says how many are. Each line printed has the CPU seconds from creating the world to
 * destroying it, and then the last tick's metrics. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "tickwood/model.h"
#include "tickwood/tickwood.h"

typedef struct scene {
    tw_library *library;
    const char *model, *params;
    uint32_t steps, kept;
    size_t metric_count;
    double values[TW_MAX_METRICS];
} scene;

static tw_status play(scene *run, tw_world *world, tw_metrics **metrics) {
    if (strchr(run->model, '/')) {
        TW_TRY(tw_start_model_path(world, run->library, run->model, run->params));
    } else {
        TW_TRY(tw_start_model(world, run->library, run->model, run->params));
    }
    TW_TRY(tw_metrics_create(world, NULL, 0, metrics));
    run->metric_count = tw_metrics_count(*metrics);
    for (uint32_t step = 0; step < run->steps; step++) {
        TW_TRY(tw_step(world));
        TW_TRY(tw_metrics_read(*metrics, world, run->values));
    }
    return TW_OK;
}

static tw_status time_episode(scene *run, uint64_t seed) {
    clock_t start = clock();
    tw_world *world;
    tw_metrics *metrics = NULL;
    TW_TRY(tw_create(&(tw_world_options){.seed = seed, .history = run->kept}, &world));
    tw_status status = play(run, world, &metrics);
    tw_metrics_destroy(&metrics);
    tw_destroy(&world);
    TW_TRY(status);
    printf("%.9f", (double)(clock() - start) / CLOCKS_PER_SEC);
    for (size_t i = 0; i < run->metric_count; i++) {
        printf(" %.17g", run->values[i]);
    }
    putchar('\n');
    return TW_OK;
}

int main(int argc, char **argv) {
    if (argc != 6 && argc != 7) {
        (void)fprintf(stderr, "usage: %s MODEL PARAMS STEPS FIRST_SEED SEEDS [KEPT]\n", argv[0]);
        return 2;
    }
    scene run = {
        .model = argv[1], .params = argv[2], .steps = (uint32_t)strtoul(argv[3], NULL, 10)};
    run.kept = argc == 7 ? (uint32_t)strtoul(argv[6], NULL, 10) : run.steps;
    uint64_t first = strtoull(argv[4], NULL, 10), count = strtoull(argv[5], NULL, 10);
    tw_status status = tw_library_create(&run.library);
    for (uint64_t i = 0; status == TW_OK && i < count; i++) {
        status = time_episode(&run, first + i);
    }
    if (status != TW_OK) {
        (void)fprintf(stderr, "%s\n", tw_error());
    }
    tw_library_destroy(&run.library);
    return status != TW_OK;
}
