#include "frame.h"

#include "definitions.inc"

static tw_status example(tw_world *world) {
    TW_TRY(tw_start_native(world, tw_plugin_entry.models[0], NULL));
    TW_TRY(tw_run(world, 4));
    assert(tw_get(world, 1, Tree)->height == 3);
    return TW_OK;
}
