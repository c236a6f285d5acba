/* Processors: two that see chunks, one that sees the world, and a resource that they read. */
#include "example.h"

TW_COMPONENT(Ball, (double, height), (double, speed));
TW_COMPONENT(Gravity, (double, pull, 10));

TW_PROCESSOR(fall, (write, Ball, ball), (resource, Gravity, gravity)) {
    for (size_t i = 0; i < count; i++) {
        ball[i].speed += gravity->pull;
        ball[i].height -= ball[i].speed;
    }
}

/* The despawn waits for the start of the next tick. */
TW_PROCESSOR(land, (read, Ball, ball)) {
    for (size_t i = 0; i < count; i++) {
        if (ball[i].height <= 0) {
            tw_buffer_despawn(tw_later(chunk, i), chunk->entities[i]);
        }
    }
}

TW_WORLD_PROCESSOR(report) {
    printf("tick %d: %zu balls\n", (int)tw_tick(world), tw_entity_count(world));
    return TW_OK;
}

static tw_status example(tw_world *world) {
    TW_TRY(tw_set_resource(world, TW_DEFAULT(Gravity)));
    for (int height = 1; height <= 100; height++) {
        TW_TRY(tw_spawn(world, NULL, TW_NEW(Ball, .height = height)));
    }
    TW_TRY(tw_add_processor(world, report, 0));
    TW_TRY(tw_add_processor(world, fall, 10));
    TW_TRY(tw_add_processor(world, land, 20));
    return tw_run(world, 5);
}
