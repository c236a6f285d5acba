#include <tickwood/model.h>

#include "frame.h"

static const tw_native_model decay_model = {.name = "decay"};

#include "definitions.inc"

static tw_status from_c(void) {
#include "from-c.inc"
    return TW_OK;
}

static tw_status example(tw_world *world) {
    TW_TRY(tw_start_native(world, tw_plugin_entry.models[0], NULL));
    return from_c();
}
