/* One processor raises events, a later one reads them, and so does the program after the step. */
#include "example.h"

TW_COMPONENT(Cannon, (tw_entity, target), (int32_t, damage));
TW_COMPONENT(Health, (int32_t, left));
TW_COMPONENT(Hit, (tw_entity, target), (int32_t, damage));

TW_PROCESSOR(fire, (read, Cannon, cannon)) {
    for (size_t i = 0; i < count; i++) {
        tw_raise_row(chunk, i, TW_NEW(Hit, cannon[i].target, cannon[i].damage));
    }
}

TW_WORLD_PROCESSOR(hurt) {
    size_t count;
    const Hit *hits = tw_events(world, Hit, &count);
    for (size_t i = 0; i < count; i++) {
        Health *health = tw_get_mut(world, hits[i].target, Health);
        if (health) {
            health->left -= hits[i].damage;
        }
    }
    return TW_OK;
}

static tw_status example(tw_world *world) {
    tw_entity wall;
    TW_TRY(tw_spawn(world, &wall, TW_NEW(Health, 100)));
    TW_TRY(tw_spawn(world, NULL, TW_NEW(Cannon, wall, 10)));
    TW_TRY(tw_spawn(world, NULL, TW_NEW(Cannon, wall, 5)));
    TW_TRY(tw_add_processor(world, fire, 0));
    TW_TRY(tw_add_processor(world, hurt, 1));
    TW_TRY(tw_set_interval(world, "fire", 2, 0));

    TW_TRY(tw_raise(world, TW_NEW(Hit, wall, 1))); /* between ticks, so it is for the next */
    for (int tick = 0; tick < 3; tick++) {
        TW_TRY(tw_step(world));
        size_t count;
        const Hit *hits = tw_events(world, Hit, &count);
        printf("tick %d: the wall has %d left", tick, tw_get(world, wall, Health)->left);
        for (size_t i = 0; i < count; i++) {
            printf(", hit for %d", hits[i].damage);
        }
        printf("\n");
    }
    return TW_OK;
}
