/* A command buffer records changes without a world. Played twice, it is a template. */
#include "example.h"

TW_COMPONENT(Horse, (int32_t, speed, 40));
TW_COMPONENT(Rider, (tw_entity, horse));

static tw_status example(tw_world *world) {
    tw_buffer *knight;
    TW_TRY(tw_buffer_create(NULL, &knight));
    tw_entity horse; /* provisional: each playback makes it a real one */
    tw_buffer_spawn(knight, &horse, TW_DEFAULT(Horse));
    tw_buffer_spawn(knight, NULL, TW_NEW(Rider, horse));

    tw_status status = TW_OK;
    for (int i = 0; i < 2 && status == TW_OK; i++) {
        status = tw_play(world, knight);
    }
    tw_buffer_destroy(&knight);

    TW_EACH(world, entity, (read, Rider, rider)) {
        printf("rider %u is on horse %u\n", tw_entity_id(entity), tw_entity_id(rider->horse));
    }
    return status;
}
