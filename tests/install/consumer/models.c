#include <tickwood/models.h>

#include "consumer.h"

static tw_status use(tw_world *world, const char *plugin) {
    (void)plugin;
    TW_TRY(tw_start_native(world, &tw_boids_model, NULL));
    TW_TRY(tw_run(world, 5));
    printf("%zu birds\n", (size_t)tw_entity_count(world));
    return TW_OK;
}
