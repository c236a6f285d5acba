#include "frame.h"

TW_COMPONENT(Position, (float, x));
TW_COMPONENT(Name, (tw_text, text));

/* One agent's life: it sends `bytes`, and gets `data` from the agent `sender`. */
static tw_status agent(uint32_t me, uint32_t sender, const void *data, size_t size,
                       tw_bytes *sent) {
    tw_world *world;
    tw_replicator *replicator;
    tw_bytes bytes = {0};
#include "replication.inc"
    assert(size > 0 ? status == TW_OK && tw_entity_count(world) == 2 : status == TW_CORRUPT);
    *sent = bytes;
    tw_replicator_destroy(&replicator);
    tw_destroy(&world);
    return TW_OK;
}

static tw_status example(tw_world *world) {
    (void)world;
    tw_bytes first, second;
    TW_TRY(agent(1, 2, "", 0, &first));
    return agent(2, 1, first.data, first.size, &second);
}
