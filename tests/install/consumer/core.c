#include "consumer.h"
#include "core/golden.h"

static tw_status use(tw_world *world, const char *plugin) {
    (void)plugin;
    TW_TRY(scene_start(world, 6000));
    TW_TRY(tw_run(world, 12));
    if (tw_hash(world) != GOLDEN_HASH) {
        return tw_fail(TW_MISMATCH, "%016" PRIx64 " is not the golden hash", tw_hash(world));
    }
    printf("the golden hash\n");
    return TW_OK;
}
