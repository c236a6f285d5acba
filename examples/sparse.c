/* Effects that come and go are sparse, so gaining or losing one moves no row. */
#include "example.h"

TW_COMPONENT(Health, (int32_t, points, 10));
TW_SPARSE_COMPONENT(Burning, (int32_t, ticks_left));
TW_SPARSE_TAG(Shielded);

/* This goes through those that burn, however many others there are. */
TW_PROCESSOR(burn, (write, Burning, burning), (write, Health, health), (without, Shielded)) {
    for (size_t i = 0; i < count; i++) {
        health[i].points -= 2;
        if (--burning[i].ticks_left == 0) {
            tw_buffer_remove(tw_later(chunk, i), chunk->entities[i], Burning);
        }
    }
}

static tw_status example(tw_world *world) {
    tw_entity units[3];
    TW_TRY(tw_spawn_copies(world, 3, units, (tw_value[]){TW_DEFAULT(Health)}, 1));
    TW_TRY(tw_add(world, units[0], TW_NEW(Burning, 3)));
    TW_TRY(tw_add(world, units[1], TW_NEW(Burning, 3), TW_DEFAULT(Shielded)));
    TW_TRY(tw_add_processor(world, burn, 0));
    TW_TRY(tw_run(world, 5));

    TW_EACH(world, unit, (read, Health, health), (optional, Burning, burning)) {
        printf("unit %u has %d points%s\n", tw_entity_id(unit), health->points,
               burning ? ", and still burns" : "");
    }
    tw_stats stats;
    tw_read_stats(world, &stats);
    printf("they share %zu archetype\n", stats.archetypes);
    return TW_OK;
}
