#include <tickwood/store.h>

#include "consumer.h"

static tw_status use(tw_world *world, const char *plugin) {
    (void)plugin;
    tw_store *store;
    tw_world *past;
    TW_TRY(tw_store_open("data", NULL, &store));
    TW_TRY(tw_store_add(store, world, &(tw_stored_options){.name = "first"}, NULL));
    TW_TRY(tw_run(world, 10));
    TW_TRY(tw_store_read(store, "first", 4, &past));
    printf("tick %" PRId64 " was next\n", tw_tick(past));
    tw_destroy(&past);
    return tw_store_close(&store);
}
