#include <tickwood/model.h>

#include "consumer.h"

static tw_status use(tw_world *world, const char *plugin) {
    static tw_library *library; /* it must outlive the world */
    TW_TRY(tw_library_create(&library));
    TW_TRY(tw_library_load(library, plugin));
    TW_TRY(tw_start_model(world, library, "decay", "{\"atoms\": 30, \"chance\": 0}"));
    TW_TRY(tw_run(world, 5));
    printf("%zu atoms\n", (size_t)tw_entity_count(world));
    return TW_OK;
}
