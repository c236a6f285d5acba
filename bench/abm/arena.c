/* abm_arena ENTITIES
 *
 * Prints the CPU nanoseconds per entity of an arena tick. The walls widen with the number of
 * enemies, and a tenth of the entities are projectiles, topped up between ticks as they hit. They
 * do no damage, so the crowd stays the same. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "tickwood/arena.h"

enum { WARM_UP = 3, ENTITY_TICKS = 3000000 };

static tw_status top_up(tw_world *world, tw_rng *rng, size_t entities) {
    double reach = tw_resource(world, Walls)->reach;
    while (tw_entity_count(world) < entities) {
        Position from;
        from.x = tw_uniform(rng, -reach, reach);
        from.y = tw_uniform(rng, -reach, reach);
        TW_TRY(tw_arena_shoot(world, 0, &from, &(Velocity){4, 3}, 0));
    }
    return TW_OK;
}

static tw_status measure(tw_world *world, int32_t entities) {
    const Params params = {.dt = 0.1, .enemies = entities - entities / 10, .players = 1};
    TW_TRY(tw_start_native(world, &tw_arena_model, &params));
    tw_rng rng = tw_rng_for(1, 0);
    int ticks = ENTITY_TICKS / entities + 1;
    clock_t spent = 0;
    for (int tick = -WARM_UP; tick < ticks; tick++) {
        TW_TRY(top_up(world, &rng, (size_t)entities));
        clock_t start = clock();
        TW_TRY(tw_step(world));
        spent += tick >= 0 ? clock() - start : 0;
    }
    printf("%.2f\n", 1e9 * (double)spent / CLOCKS_PER_SEC / ticks / entities);
    return TW_OK;
}

int main(int argc, char **argv) {
    long entities = argc == 2 ? strtol(argv[1], NULL, 10) : 0;
    if (entities < 1 || entities > TW_MAX_ROWS) {
        (void)fprintf(stderr, "usage: %s ENTITIES\n", argv[0]);
        return 2;
    }
    tw_world *world = NULL;
    bool failed = tw_create(&(tw_world_options){.threads = 1}, &world) != TW_OK ||
                  measure(world, (int32_t)entities) != TW_OK;
    if (failed) {
        (void)fprintf(stderr, "%s\n", tw_error());
    }
    tw_destroy(&world);
    return failed;
}
