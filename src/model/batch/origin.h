/* Where a batch's new worlds come from. Most of starting a model does not depend on the seed, so
 * that is done once. A new world is a fork of the result, which is then given its entities. */
#ifndef TWI_MODEL_BATCH_ORIGIN_H
#define TWI_MODEL_BATCH_ORIGIN_H

#include "expr/rule.h"
#include "model/model.h"
#include "tickwood/batch.h"

typedef struct twi_batch_origin {
    tw_world *first; /* a snapshot: the parent of forks, or a whole world of the model */
    bool is_model;
    tw_world *base;   /* a snapshot of the model before layers are filled or anything is spawned */
    tw_world *shaped; /* the same with the archetypes of `first`, so its forks share one layout */
    const tw_native_model *native; /* or NULL */

    /* For a model file. */
    json_t *file;
    twi_model model;
    twi_spawner *spawners; /* for each item of its `spawn`; empty for a table or a network */
    size_t spawner_count;
} twi_batch_origin;

/* Close it even after a failure. */
tw_status twi_open_origin(twi_batch_origin *origin, const tw_batch_options *options);
void twi_close_origin(twi_batch_origin *origin);

/* Any threads may call this at once. After a failure `world` is NULL. */
tw_status twi_make_world(const twi_batch_origin *origin, uint64_t seed, tw_world **world);

/* A fork to keep in a batch. A world that was loaded finds its processors' code only when it first
 * steps, and the fast way must see that code sooner. After a failure `fork` is NULL. */
tw_status twi_fork_for_batch(const tw_world *world, tw_world **fork);

#endif
